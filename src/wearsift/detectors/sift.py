"""The default detector."""

from typing import ClassVar

import numpy as np
from scipy.spatial.distance import cdist

from wearsift.detectors.base import Detector, Training
from wearsift.detectors.parameters import Count, Natural


class Sift(Detector):
    """Distance to the nearest rows in small random bags, on a robust scale."""

    uses_conditions: ClassVar[bool] = True

    baseline: Natural = 20
    scaler: str = "arcsinh"
    smoothing: Count = 5

    def _fit(self, training: Training) -> np.ndarray:
        X = training.X
        picks = [training.rng.permutation(len(X))[:64] for _ in range(8)]
        self.bags_ = X[np.array(picks)]
        scores = self._score(X)
        centre = np.median(scores)
        self.suspect_ = scores > centre + 3 * 1.4826 * np.median(np.abs(scores - centre))
        self.contamination_ = float(self.suspect_.mean())
        return scores

    def _score(self, X: np.ndarray) -> np.ndarray:
        return np.mean([np.sort(cdist(X, bag))[:, :8].mean(axis=1) for bag in self.bags_], axis=0)


class SiftInformed(Sift):
    """Sift, shown a few known faults."""

    informed: ClassVar[bool] = True
