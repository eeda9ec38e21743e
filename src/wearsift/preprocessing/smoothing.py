"""Trailing exponential means, and held values, of each column within each asset."""

import numpy as np

from wearsift.kernels.jit import compiled
from wearsift.preprocessing.fleet import Fleet


def smooth(
    X: np.ndarray, fleet: Fleet, span: float, key: str = "level", longest: float = np.inf
) -> np.ndarray:
    """An asset's first rows get their plain mean, so that no start value leaks into them.

    The mean forgets by the clock, but by no more than `longest` usual intervals for one row.
    """
    rates = 1 - (1 - 2 / (span + 1)) ** np.minimum(fleet.elapsed, longest)
    weights, smoothed = np.maximum(rates, 1 / (fleet.age + 1)), np.empty_like(X)
    _smooth(X, fleet.numbers, weights, fleet.memory(key, X.shape[1]), smoothed)
    return smoothed


def held(X: np.ndarray, fleet: Fleet, key: str) -> np.ndarray:
    """Each missing cell takes its column's last value, if the asset has had one."""
    filled = np.array(X, order="C")
    _hold(filled, fleet.numbers, fleet.memory(key, 2, X.shape[1]))
    return filled


@compiled
def _smooth(
    X: np.ndarray, assets: np.ndarray, weights: np.ndarray, levels: np.ndarray, out: np.ndarray
) -> None:
    for i in range(len(X)):
        level = levels[assets[i]]
        for j in range(X.shape[1]):
            level[j] += weights[i] * (X[i, j] - level[j])
            out[i, j] = level[j] if abs(level[j]) > 1e-15 else 0  # denormals are slow to square


@compiled
def _hold(X: np.ndarray, assets: np.ndarray, memories: np.ndarray) -> None:
    for i in range(len(X)):
        last, seen = memories[assets[i], 0], memories[assets[i], 1]
        for j in range(X.shape[1]):
            if not np.isnan(X[i, j]):
                last[j], seen[j] = X[i, j], 1
            elif seen[j]:
                X[i, j] = last[j]
