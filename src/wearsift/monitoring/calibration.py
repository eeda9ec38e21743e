"""From the scores of a history with faults in it, to the threshold for a false-alarm budget."""

from dataclasses import dataclass, replace
from math import expm1, isfinite
from statistics import NormalDist

import numpy as np

from wearsift.errors import InputError
from wearsift.preprocessing.levels import judged_normal
from wearsift.storage import Stored

_z = NormalDist().inv_cdf
_FLANK = 0.15  # the curve goes through this quantile, the median, and the mirror quantile
_ROWS_PER_FREEDOM = 20  # neighbouring scores are alike, and quantiles use rows less well than means
_SHARES = np.logspace(-6, -1, 21)
_MOST_SKEW = 0.3  # more is taken for faults that are too mild to clip


@dataclass
class Calibration(Stored):
    """Healthy scores as a bell curve with a longer right tail (Tukey's g-distribution)."""

    centre: float
    spread: float
    skew: float
    rows: int  # that it was fitted to
    highest: float  # of the history's scores, faulty ones included
    tail: tuple[float, ...] = ()  # the scores that each of `_SHARES` of healthy rows exceeded

    @classmethod
    def fit(cls, scores: np.ndarray, contamination: float | None = None) -> "Calibration":
        """Fit the curve to the scores judged normal."""
        normal, highest = np.sort(scores), float(scores.max())
        if contamination != 0:
            count = max(2, round(len(scores) * (1 - (contamination or 0))))
            normal = judged_normal(normal, count)[0]
        places = np.array([_FLANK, 0.5, 1 - _FLANK]) * (len(normal) - 1)
        low, centre, high = np.interp(places, np.arange(len(normal)), normal).tolist()
        if low < centre < high:
            z = _z(1 - _FLANK)
            skew = float(np.clip(np.log((high - centre) / (centre - low)) / z, 0, _MOST_SKEW))
            spread = (high - low) / (_stretched(z, skew) - _stretched(-z, skew))
        else:  # most rows are alike, as with switches and counters
            skew, spread = 0.0, float(normal.std())
        return cls(centre, max(spread, 1e-6 * abs(centre), 1e-12), skew, len(normal), highest)

    def with_tail(self, healthy: np.ndarray) -> "Calibration":
        """Where it is known which rows are healthy, their own tail counts if it is the longer."""
        return replace(self, tail=tuple(np.quantile(healthy, 1 - _SHARES).tolist()))

    def threshold(self, budget: float) -> float:
        """The score that this share of healthy rows exceeds."""
        require_budget(budget)
        # A curve from few rows is itself in doubt. This is the first term of Student's t.
        z, freedom = -_z(budget), max(3, self.rows / _ROWS_PER_FREEDOM)
        z *= 1 + (z * z + 1) / (4 * freedom)
        threshold = self.centre + self.spread * _stretched(z, self.skew)
        if self.tail and budget <= _SHARES[-1]:
            threshold = max(threshold, float(np.interp(np.log(budget), np.log(_SHARES), self.tail)))
        # Some methods' scores have a ceiling, which the curve knows nothing of. In a long history
        # the highest score is itself well within the budget.
        enough = self.rows * budget >= 5 and self.highest > self.centre
        return min(threshold, self.highest) if enough else threshold

    def health(self, scores: np.ndarray, threshold: float) -> np.ndarray:
        """100 up to the usual healthy score, 50 at the threshold, 20 at twice that distance."""
        excess = np.clip((scores - self.centre) / (threshold - self.centre), 0, 1e6)
        return 100 / (1 + excess**2)

    def check_loaded(self) -> None:
        if not (
            isfinite(self.centre + self.spread + self.rows + self.highest)
            and self.spread > 0
            and 0 <= self.skew <= 1
        ):
            raise ValueError("its threshold is not a number")


def require_budget(budget: float) -> None:
    if not 0 < budget < 0.5:
        raise InputError(f"budget {budget} must be a share above 0 and below 0.5, such as 0.001")


def _stretched(z: float, skew: float) -> float:
    return expm1(skew * z) / skew if skew else z
