"""Sift's third question, for fleets that wear: how far has this asset moved from its baseline?"""

from dataclasses import dataclass

import numpy as np

from wearsift.preprocessing.fleet import Fleet
from wearsift.preprocessing.smoothing import smooth
from wearsift.preprocessing.steps import Steps
from wearsift.preprocessing.trends import growth, stages
from wearsift.storage import Stored

_SHARE_OF_LIFE = 0.2
_LONGEST_SPAN = 250


@dataclass
class Wear(Stored):
    """The distance of a slow mean from the baseline, over the sensors that follow wear."""

    origin: np.ndarray  # a reading at the baseline, scaled
    weights: np.ndarray
    span: float

    @classmethod
    def fit(cls, X: np.ndarray, fleet: Fleet | None, steps: Steps | None) -> "Wear | None":
        """None unless the steps found that the fleet wears."""
        if not (fleet and steps and steps.baselines and steps.baselines.wearing):
            return None
        origin = steps.scaling.apply(np.zeros((1, X.shape[1])))[0]
        lives = [np.nan_to_num(X[rows] - origin) for rows in stages(fleet)]
        steadiness = np.mean([growth(np.abs(life.mean(axis=1))) for life in lives], axis=0)
        noise = np.mean([life.var(axis=1, ddof=1).mean(axis=0) for life in lives], axis=0)
        weights = np.maximum(steadiness, 0.1) ** 2
        span = min(_SHARE_OF_LIFE * float(np.median(fleet.counts)), _LONGEST_SPAN)
        # In these units, one row's noise has length 1.
        weights /= np.sqrt((weights**2 * noise).sum()) + 1e-6
        return cls(origin, weights.astype(np.float32), max(span, 1))

    def apply(self, X: np.ndarray, fleet: Fleet | None) -> tuple[np.ndarray, np.ndarray]:
        """Each row's wear, in units of the slow mean's noise, and each sensor's drift."""
        drift = (X - self.origin) * self.weights
        averaged = np.ones(len(X))
        if fleet is not None:
            drift = smooth(drift, fleet, self.span, "wear")
            averaged = np.minimum(fleet.age + 1, self.span)
        # A mean of few rows is noisy, which must not be taken for wear.
        squared = np.square(drift).sum(axis=1, dtype=float) - (1 / averaged - 1 / self.span)
        return np.sqrt(np.maximum(squared, 0) * self.span), drift
