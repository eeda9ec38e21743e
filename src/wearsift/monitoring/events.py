"""An event: one asset's alarms, with what its sensors read and how that developed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from wearsift.storage import Stored

NAMED_SENSORS = 3
WORTH_NAMING = 0.25  # of the first sensor's contribution
_STAGES = 32  # of an event's course, at most; each has a power of two of its rows
_FEWEST_FOR_TREND = 24  # rows
_CHANGED = 1.2  # the ratio of a deviation to its earlier size
_ROW, _TIME, _PEAK = range(3)


@dataclass
class Evidence:
    """Alarm rows. The matrices have a column for each sensor."""

    times: np.ndarray
    scores: np.ndarray  # -inf for a row with none: it carries an alarm on, but says nothing of it
    shares: np.ndarray  # of the blame
    readings: np.ndarray
    expected: np.ndarray
    excess: np.ndarray  # the deviation as the detector saw it: a counter's is that of its rate

    def __getitem__(self, rows: slice) -> "Evidence":
        return Evidence(*(column[rows] for column in vars(self).values()))


@dataclass
class Event(Stored):
    """Alarms of one asset with no long pause between them. Times are numbers."""

    start: float
    end: float
    rows: int  # that alarm
    peak: float
    peak_time: float
    sensor: int  # that is most to blame in the peak row; -1 if that is not known
    blame: np.ndarray  # each sensor's share of each alarm row, summed
    readings: np.ndarray  # of each sensor, in the peak row
    expected: np.ndarray
    stages: np.ndarray  # for each: its first row's number and time, and its highest score
    sums: np.ndarray  # stages x 2 x sensors: how many readings, and their deviations' total

    @classmethod
    def begun(cls, time: float, sensors: int) -> "Event":
        unknown = np.full(sensors, np.nan)
        course = np.empty((0, 3)), np.empty((0, 2, sensors))
        return cls(time, time, 0, -np.inf, time, -1, np.zeros(sensors), unknown, unknown, *course)

    def extended(self, later: Evidence) -> "Event":
        """The same whichever pieces the rows come in."""
        total, known = self.rows + len(later.times), ~np.isnan(later.excess)
        stages = np.vstack([self.stages, np.c_[self.rows : total, later.times, later.scores]])
        sums = np.vstack([self.sums, np.stack([known, np.where(known, later.excess, 0)], axis=1)])
        length = 1 << ((total - 1) // _STAGES).bit_length()
        firsts = np.flatnonzero(np.diff(stages[:, _ROW] // length, prepend=-1))
        event = replace(
            self,
            end=later.times[-1].item(),
            rows=total,
            blame=self.blame + later.shares.sum(axis=0, dtype=float),
            stages=np.c_[stages[firsts, :_PEAK], np.maximum.reduceat(stages[:, _PEAK], firsts)],
            sums=np.add.reduceat(sums, firsts),
        )
        if later.scores[top := later.scores.argmax()] > self.peak:
            event.peak, event.peak_time = later.scores[top].item(), later.times[top].item()
            event.readings, event.expected = later.readings[top].copy(), later.expected[top].copy()
            event.sensor = int(later.shares[top].argmax())
        return event

    @property
    def at_peak(self) -> tuple[float, float]:
        """What the peak's sensor read, and what was expected of it."""
        known = self.sensor >= 0
        return (
            (self.readings[self.sensor], self.expected[self.sensor]) if known else (np.nan, np.nan)
        )

    def sensors(self, names: Sequence[str]) -> list[str]:
        return [names[sensor] for sensor in blamed(self.blame)]

    def peak_before(self, time: float) -> float:
        earlier = self.stages[self.stages[:, _TIME] < time, _PEAK]
        return float(earlier.max()) if len(earlier) else self.peak

    @property
    def signature(self) -> np.ndarray:
        """The blame, with the way that each sensor deviated."""
        return np.copysign(self.blame, self.sums[:, 1].sum(axis=0))

    def mean_excess(self, sensor: int) -> float:
        count, total = self.sums[:, :, sensor].sum(axis=0)
        return total / count if count else np.nan

    @property
    def trend(self) -> str:
        """The first sensor's deviation in the last third, against that in the middle one."""
        if self.sums[:, 0, self.blame.argmax()].sum() < _FEWEST_FOR_TREND:
            return ""
        thirds = np.array_split(self.sums[:, :, self.blame.argmax()], 3)
        (before, was), (after, now) = (np.abs(third.sum(axis=0)) for third in thirds[1:])
        if not (before and after):
            return ""
        was, now = was / before, now / after
        return (
            "worsening" if now > _CHANGED * was else "easing" if was > _CHANGED * now else "steady"
        )

    def of_sensors(self, places: np.ndarray) -> "Event":
        """For another model. `places` has each of its sensors' number here, or -1."""
        places = np.where(places < len(self.blame), places, -1)

        def taken(values: np.ndarray, absent: float) -> np.ndarray:
            return np.where(places >= 0, values[..., places], absent)

        return replace(
            self,
            sensor=next(iter(np.flatnonzero((places == self.sensor) & (places >= 0)).tolist()), -1),
            blame=taken(self.blame, 0),
            readings=taken(self.readings, np.nan),
            expected=taken(self.expected, np.nan),
            sums=taken(self.sums, 0),
        )

    def check_loaded(self) -> None:
        shapes = {self.blame.shape, self.readings.shape, self.expected.shape, self.sums.shape[2:]}
        if len(shapes) > 1 or self.stages.shape != (len(self.sums), 3):
            raise ValueError("an event's shapes disagree")


def shares(contributions: np.ndarray) -> np.ndarray:
    """Each row's contributions scaled to a sum of 1, so that one wild row cannot name an event."""
    totals = contributions.sum(axis=1, keepdims=True, dtype=float)
    return (contributions / np.where(totals > 0, totals, 1)).astype(np.float32)


def blamed(blame: np.ndarray) -> list[int]:
    """The sensors most to blame, without those that trail far behind."""
    ranked = np.argsort(-blame, kind="stable")[:NAMED_SENSORS]
    return [i for i in ranked.tolist() if blame[i] > WORTH_NAMING * blame[ranked[0]]]


def named(blame: np.ndarray, sensors: Sequence[str]) -> str:
    return ", ".join(sensors[i] for i in blamed(blame))
