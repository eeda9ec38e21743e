"""From the scores of a history with faults in it, to the threshold for a false-alarm budget."""

from dataclasses import dataclass
from math import expm1, isfinite
from statistics import NormalDist

import numpy as np

from wearsift.errors import InputError
from wearsift.storage import Stored

_z = NormalDist().inv_cdf
_CLIP = 3.0  # rows further out than this many deviations are not judged normal
_FLANK = 0.15  # the curve goes through this quantile, the median, and the mirror quantile
_MOST_SKEW = 0.5


@dataclass
class Calibration(Stored):
    """Healthy scores as a bell curve with a longer right tail (Tukey's g-distribution)."""

    centre: float
    spread: float
    skew: float

    @classmethod
    def fit(cls, scores: np.ndarray, contamination: float | None = None) -> "Calibration":
        """Fit the curve, leave out the rows beyond its reach, and repeat until it settles."""
        ordered = np.sort(scores)
        normal = max(2, round(len(ordered) * (1 - (contamination or 0))))
        for _ in range(100):
            curve = cls._through(ordered[:normal])
            within = int(ordered.searchsorted(curve.at(_CLIP), side="right"))
            if within == normal or contamination == 0:
                break
            normal = within
        return curve

    @classmethod
    def _through(cls, ordered: np.ndarray) -> "Calibration":
        places = np.array([_FLANK, 0.5, 1 - _FLANK]) * (len(ordered) - 1)
        low, centre, high = np.interp(places, np.arange(len(ordered)), ordered).tolist()
        z = _z(1 - _FLANK)
        if not low < centre < high:  # most rows are alike, as with switches and counters
            return cls(centre, max(float(ordered.std()), 1e-6 * abs(centre), 1e-12), 0.0)
        skew = float(np.clip(np.log((high - centre) / (centre - low)) / z, 0, _MOST_SKEW))
        return cls(centre, (high - low) / (_stretched(z, skew) - _stretched(-z, skew)), skew)

    def at(self, deviations: float) -> float:
        return self.centre + self.spread * _stretched(deviations, self.skew)

    def threshold(self, budget: float) -> float:
        """The score that this share of healthy rows exceeds."""
        require_budget(budget)
        return self.at(-_z(budget))

    def health(self, scores: np.ndarray, threshold: float) -> np.ndarray:
        """100 up to the usual healthy score, 50 at the threshold, 20 at twice that distance."""
        excess = np.clip((scores - self.centre) / (threshold - self.centre), 0, 1e6)
        return 100 / (1 + excess**2)

    def check_loaded(self) -> None:
        if not (isfinite(self.centre + self.spread) and self.spread > 0 and 0 <= self.skew <= 1):
            raise ValueError("its threshold is not a number")


def require_budget(budget: float) -> None:
    if not 0 < budget < 0.5:
        raise InputError(f"budget {budget} must be a share above 0 and below 0.5, such as 0.001")


def _stretched(z: float, skew: float) -> float:
    return expm1(skew * z) / skew if skew else z
