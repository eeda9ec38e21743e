from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from wearsift.detectors.base import Detector, Training
from wearsift.detectors.parameters import SCALERS, Count, Trial
from wearsift.errors import Declined
from wearsift.kernels.distances import squared_distances
from wearsift.kernels.jit import compiled
from wearsift.kernels.pieces import in_pieces, pieces
from wearsift.kernels.simd import STRIP, load, store, where_positive

_POINTS_AT_ONCE = 2048  # their distances to a strip of rows stay in the processor's cache


class KNN(Detector):
    """The distance to the k-th nearest training row, or the mean distance to the nearest k.

    Ramaswamy, Rastogi and Shim 2000, "Efficient algorithms for mining outliers from large data
    sets".
    """

    takes_windows = True

    n_neighbors: Count = 5
    method: Literal["largest", "mean"] = "largest"
    max_rows: Annotated[int, Field(ge=2)] | None = 20_000  # None keeps all, at quadratic cost

    def _fit(self, training: Training) -> None:
        if len(training.X) < 2:
            raise Declined("KNN needs at least 2 rows, not n_samples=1")
        # In random order, a nearer neighbour soon becomes rare, which is what makes search fast.
        self.points_ = training.X[training.rng.permutation(len(training.X))[: self.max_rows]]

    def _score(self, X: np.ndarray) -> np.ndarray:
        return in_pieces(self._score_strip, X, STRIP)

    def _score_strip(self, rows: np.ndarray) -> np.ndarray:
        k = min(self.n_neighbors, len(self.points_) - 1)
        nearest = np.full((k + 1, STRIP), np.finfo(np.float32).max)
        for points in pieces(self.points_, _POINTS_AT_ONCE):
            _keep_nearest(squared_distances(points, rows, 1.0), nearest)
        # One identical point is taken to be the row itself, which is not its own neighbour.
        distances = np.sqrt(np.where(nearest[0] == 0, nearest[1:], nearest[:-1]), dtype=float)
        return (distances[-1] if self.method == "largest" else distances.mean(axis=0))[: len(rows)]

    def check_loaded(self) -> None:
        if hasattr(self, "points_") and min(self.n_neighbors, len(self.points_) - 1) < 1:
            raise ValueError("KNN has no neighbours")

    def search_space(self, trial: Trial, width: int) -> dict[str, Any]:
        return {
            "scaler": trial.suggest_categorical("scaler", SCALERS),
            "n_neighbors": trial.suggest_int("n_neighbors", 1, 50, log=True),
            "method": trial.suggest_categorical("method", ["largest", "mean"]),
            # Fewer reference rows also thin out clusters of faults, which hide from a small k.
            "max_rows": trial.suggest_int("max_rows", 128, 20_000, log=True),
        }

    def summary(self) -> dict[str, Any]:
        return {"fitted_rows": len(self.points_)}


@compiled
def _keep_nearest(distances: np.ndarray, nearest: np.ndarray) -> None:
    """Merge each column of `distances` into that column of `nearest`, which stays sorted."""
    last = np.uint64(len(nearest) - 1)
    for point in range(len(distances)):
        nearer = np.int32(0)
        for r in range(STRIP):
            nearer = np.int32(nearer + np.int32(distances[point, r] < nearest[last, r]))
        if nearer:
            carried = load(distances, point * STRIP)
            for at in range(0, nearest.size, STRIP):
                held = load(nearest, at)
                store(nearest, at, where_positive(held - carried, carried, held))
                carried = where_positive(held - carried, held, carried)
