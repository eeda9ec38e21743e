"""Excursions that come back at a regular interval, such as a weekly flush."""

import numpy as np

from wearsift.kernels.jit import compiled
from wearsift.preprocessing.fleet import Fleet

_FAR = 2.5  # the arcsinh of six mean deviations
_PUNCTUAL = 0.05  # the share by which an interval may differ from the one before it


def routines(X: np.ndarray, fleet: Fleet) -> list[tuple[str, int, int, float]]:
    """In scaled rows: each one's asset, sensor, number of returns, and interval in usual rows."""
    onsets, regular, intervals = _count(X, fleet.numbers, fleet.elapsed, len(fleet.names))
    found = np.argwhere((regular >= 2) & (2 * regular >= onsets)).tolist()
    return [
        (fleet.names[a], j, int(onsets[a, j]), intervals[a, j] / regular[a, j]) for a, j in found
    ]


@compiled
def _count(X: np.ndarray, assets: np.ndarray, elapsed: np.ndarray, count: int) -> np.ndarray:
    figures = np.zeros((6, count, X.shape[1]))
    onsets, regular, intervals, began, ended, apart = figures
    clocks = np.zeros(count)
    for i in range(len(X)):
        a = assets[i]
        clocks[a] += elapsed[i]
        for j in range(X.shape[1]):
            if abs(X[i, j]) > _FAR:
                # A pause shorter than the excursion so far, or than a few rows, is part of it.
                if not onsets[a, j] or clocks[a] - ended[a, j] > ended[a, j] - began[a, j] + 10:
                    interval = clocks[a] - began[a, j]
                    if abs(interval - apart[a, j]) < _PUNCTUAL * interval:
                        regular[a, j] += 1
                        intervals[a, j] += interval
                    onsets[a, j] += 1
                    began[a, j], apart[a, j] = clocks[a], interval
                ended[a, j] = clocks[a]
    return figures[:3]
