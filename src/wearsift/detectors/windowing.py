"""What the parameter `window` does around any method."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from wearsift.kernels.windows import Matrix, Windows
from wearsift.preprocessing.fleet import Fleet
from wearsift.preprocessing.windows import mean_by_sensor, window_means, windows

Assessed = tuple[np.ndarray, np.ndarray, np.ndarray]  # scores, blame, and the rows as if normal


@dataclass
class Windowing:
    length: int
    has_memory: bool  # such a method gets single rows, and its results are averaged instead

    @property
    def averages(self) -> bool:
        return self.length > 1 and self.has_memory

    def inputs(self, X: np.ndarray, fleet: Fleet | None) -> Matrix:
        if fleet is None or self.length == 1 or self.has_memory:
            return X
        return windows(X, fleet, self.length)

    def scores(self, scores: np.ndarray, fleet: Fleet | None) -> np.ndarray:
        return self._averaged(scores, fleet, "window_scores")

    def fitted_scores(self, scores: np.ndarray, fleet: Fleet | None, sensors: int) -> np.ndarray:
        """`scores`, leaving a state for `assess` in which no sensor is to blame yet."""
        if fleet is not None and self.averages:
            fleet.memory("window_blame", self.length - 1, sensors)
        return self.scores(scores, fleet)

    def assess(
        self,
        assess: Callable[[np.ndarray, Fleet | None], Assessed],
        X: np.ndarray,
        fleet: Fleet | None,
    ) -> Assessed:
        """A sensor's blame is its mean over the window, and its normal value the latest row's."""
        found = self.inputs(X, fleet)
        if not isinstance(found, Windows):
            scores, blame, normal = assess(X, fleet)
            return self.scores(scores, fleet), self._averaged(blame, fleet, "window_blame"), normal
        parts = []
        for piece in found.pieces():
            scores, blame, normal = assess(found[piece], None)
            latest = normal[:, -X.shape[1] :].copy()
            parts.append((scores, mean_by_sensor(blame, self.length), latest))
        scores, blame, normal = map(np.concatenate, zip(*parts, strict=True))
        return scores, blame, normal

    def _averaged(self, results: np.ndarray, fleet: Fleet | None, key: str) -> np.ndarray:
        if fleet is None or not self.averages:
            return results
        return window_means(results, fleet, self.length, key)
