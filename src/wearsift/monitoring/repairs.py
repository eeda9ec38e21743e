"""After a repair, an asset learns how its sensors now differ from what the model expects."""

from copy import deepcopy
from dataclasses import dataclass

import numpy as np

from wearsift.kernels.jit import compiled
from wearsift.storage import Stored

LEARNING_ROWS = 256  # at least
_SETTLING = 12  # the first part in this many is taken on trust, and raises no alarm
_FAULTY = 4  # deviations, beyond which a later reading is not learned from
_STEEPEST = 3  # times the slope of a pure change of gain
_COUNT, _EXPECTED, _SHIFT, _VARIANCE, _COVARIANCE = range(5)


@dataclass
class Renewal(Stored):
    """Each sensor's shift is a line in its expected value, so a new gain holds at every load."""

    since: float  # the repair's end
    wanted: int  # rows to learn from
    rows: np.ndarray  # learned from so far: running, and stopped
    moments: np.ndarray  # for those two: 5 x sensors

    @classmethod
    def begun(cls, since: float, wanted: int, sensors: int) -> "Renewal":
        return cls(since, wanted, np.zeros(2), np.zeros((2, 5, sensors)))

    @classmethod
    def fit(
        cls, since: float, wanted: int, facts: tuple[np.ndarray, ...], usable: np.ndarray
    ) -> "Renewal":
        """From all the `usable` rows since a repair. `facts` are the arguments of `shifts`."""
        renewal = cls.begun(since, wanted, facts[0].shape[1])
        renewal._followed(*(each[usable] for each in facts), most=max(wanted, len(usable)))
        return renewal

    @property
    def settling_rows(self) -> int:
        return self.wanted // _SETTLING

    def shifts(
        self, readings: np.ndarray, excess: np.ndarray, noise: np.ndarray, stopped: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """What to take off each reading, and which rows are taken on trust. It learns in place."""
        return self._followed(readings, excess, noise, stopped, most=self.wanted)

    def settled_shifts(self, *facts: np.ndarray) -> np.ndarray:
        """The same, with nothing more learned."""
        return deepcopy(self)._followed(*facts, most=0)[0]

    def _followed(self, *facts: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
        readings, excess, noise, stopped = facts
        state = self.rows, self.moments, self.settling_rows, most
        return _learn(readings - excess, excess, noise, stopped, *state)

    def check_loaded(self) -> None:
        if self.rows.shape != (2,) or self.moments.shape[:-1] != (2, 5):
            raise ValueError("a repair's shapes disagree")


@compiled
def _learn(
    expected: np.ndarray,
    excess: np.ndarray,
    noise: np.ndarray,
    stopped: np.ndarray,
    rows: np.ndarray,
    moments: np.ndarray,
    settling: int,
    wanted: int,
) -> tuple[np.ndarray, np.ndarray]:
    if moments.shape[2] != excess.shape[1]:
        raise ValueError("the repair is for other columns")
    shifts, trusted = np.zeros(excess.shape), np.zeros(len(excess), np.bool_)
    for i in range(len(excess)):
        mode = int(stopped[i])
        trusted[i], early = rows[0] < settling, rows[mode] < settling
        for j in range(excess.shape[1]):
            own, x, y = moments[mode, :, j], expected[i, j], excess[i, j]
            if np.isnan(y):
                continue
            sound = early or not own[_COUNT] or abs(y - _shift(own, x)) < _FAULTY * noise[i, j]
            if sound and rows[mode] < wanted:
                # The very first rows are soon forgotten: the machine is still warming up.
                own[_COUNT] = min(own[_COUNT] + 1, settling / 3 if early else wanted)
                rate, dx, dy = 1 / own[_COUNT], x - own[_EXPECTED], y - own[_SHIFT]
                own[_EXPECTED] += rate * dx
                own[_SHIFT] += rate * dy
                own[_VARIANCE] = (1 - rate) * (own[_VARIANCE] + rate * dx * dx)
                own[_COVARIANCE] = (1 - rate) * (own[_COVARIANCE] + rate * dx * dy)
            shifts[i, j] = _shift(own, x)
        rows[mode] += not np.isnan(excess[i]).all()
    return shifts, trusted


@compiled
def _shift(moments: np.ndarray, expected: float) -> float:
    """The slope is bounded by the shift itself, or noise would grow with the seasons."""
    slope = 0.0
    if moments[_VARIANCE] > 0 and moments[_EXPECTED]:
        bound = _STEEPEST * moments[_SHIFT] / moments[_EXPECTED]
        slope = min(max(moments[_COVARIANCE] / moments[_VARIANCE], min(bound, 0)), max(bound, 0))
    return moments[_SHIFT] + slope * (expected - moments[_EXPECTED])
