"""A trailing exponential mean of each column, within each asset."""

import numpy as np

from wearsift.kernels.jit import compiled
from wearsift.preprocessing.fleet import Fleet


def smooth(X: np.ndarray, fleet: Fleet, span: float, key: str = "level") -> np.ndarray:
    """An asset's first rows get their plain mean, so that no start value leaks into them."""
    smoothed = np.empty_like(X)
    _smooth(X, fleet.numbers, fleet.age, 2 / (span + 1), fleet.memory(key, X.shape[1]), smoothed)
    return smoothed


@compiled
def _smooth(
    X: np.ndarray,
    assets: np.ndarray,
    age: np.ndarray,
    rate: float,
    levels: np.ndarray,
    out: np.ndarray,
) -> None:
    for i in range(len(X)):
        level, weight = levels[assets[i]], max(rate, 1 / (age[i] + 1))
        for j in range(X.shape[1]):
            level[j] += weight * (X[i, j] - level[j])
            out[i, j] = level[j] if abs(level[j]) > 1e-15 else 0  # denormals are slow to square
