"""For fleets that wear: how far has this asset moved from its fixed baseline?"""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from wearsift.detectors.sift.view import Evidence, History, Readings, Scale, View
from wearsift.preprocessing.fleet import Fleet
from wearsift.preprocessing.smoothing import held, smooth
from wearsift.preprocessing.trends import growth, stages

_SHARE_OF_LIFE = 0.2
_LONGEST_SPAN = 250
_YOUNG = 5  # points, at most, for nine rows in ten of the first third of a life
_FEWEST_LIVES = 3  # one or two drifts cannot be told from wandering


@dataclass
class Wear(View):
    """The distance of a slow mean from the baseline, over the sensors that follow wear."""

    # Early wear is slight, and the other views' flicker must not outrank it.
    deadband: ClassVar[float] = 3

    origin: np.ndarray  # a reading at the baseline, scaled
    weights: np.ndarray
    span: float
    allowance: float  # the squared length that one row's noise seldom exceeds

    @classmethod
    def fit(cls, history: History) -> tuple[Self, np.ndarray] | None:
        X, fleet, steps = history.scaled, history.fleet, history.steps
        if not (fleet and steps.baselines and steps.baselines.wearing):
            return None
        origin = steps.scaling.apply(np.zeros((1, X.shape[1])))[0]
        lives = [np.nan_to_num(X[rows] - origin) for rows in stages(fleet)]
        # Wear moves a sensor the same way in most assets. Wandering moves it either way.
        ways = np.mean([growth(life.mean(axis=1)) for life in lives], axis=0)
        if len(lives) < _FEWEST_LIVES or np.abs(ways).max() < 0.5:
            return None
        steadiness = np.mean([growth(np.abs(life.mean(axis=1))) for life in lives], axis=0)
        noise = np.mean([life.var(axis=1, ddof=1).mean(axis=0) for life in lives], axis=0)
        weights = np.maximum(steadiness, 0) ** 2
        span = min(_SHARE_OF_LIFE * float(np.median(fleet.counts)), _LONGEST_SPAN)
        # In these units, one row's noise has length 1.
        weights /= np.sqrt((weights**2 * noise).sum()) + 1e-6
        allowance = 1 + 2 * float(np.sqrt(2 * np.square(weights**2 * noise).sum()))
        wear = cls(origin, weights.astype(np.float32), max(span, 1), allowance)
        return wear, wear.evidence(history).strength

    def scale(self, strength: np.ndarray, history: History) -> Scale:
        """Wear fills most of a life, so what recurs is no guide. Early life is.

        However far young assets drift, that must not raise the threshold over sudden faults.
        """
        assert history.blocks is not None and history.fleet is not None
        young = strength[history.fleet.age < history.fleet.counts[history.fleet.numbers] / 3]
        noise = np.ones(len(history.blocks.complete) + 1)
        return Scale(noise, noise, noise * _YOUNG / max(np.quantile(young, 0.9), _YOUNG))

    def evidence(self, readings: Readings) -> Evidence:
        X = readings.scaled
        if readings.fleet is not None:
            X = held(X, readings.fleet, "worn")
        strength, drift = self.apply(np.where(np.isnan(X), self.origin, X), readings.fleet)
        return Evidence(strength, np.square(drift), readings.linear)

    def apply(self, X: np.ndarray, fleet: Fleet | None) -> tuple[np.ndarray, np.ndarray]:
        """Each row's wear, in units of the slow mean's noise, and each sensor's drift."""
        drift = (X - self.origin) * self.weights
        averaged = np.ones(len(X))
        if fleet is not None:
            drift = smooth(drift, fleet, self.span, "wear", longest=1)
            averaged = np.minimum(fleet.age + 1, self.span)
        # A mean of few rows is noisy, which must not be taken for wear.
        squared = np.square(drift).sum(axis=1, dtype=float) - self.allowance * (
            1 / averaged - 1 / self.span
        )
        return np.sqrt(np.maximum(squared, 0) * self.span), drift
