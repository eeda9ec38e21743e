"""Readings so far out, such as a logger's -9999, that they would drown a column's scale."""

import numpy as np

from wearsift.preprocessing.scaling import column_medians, thinned

_SAMPLE = 1024
_FAR = 200  # times the distance from the median that nine readings in ten stay within
_GAP = 20  # times the farthest of the other readings: a long tail is no glitch


def without_glitches(X: np.ndarray) -> np.ndarray:
    """A copy of X with such cells missing, or X itself if no cell is far out.

    A column that mostly rests at one value has no spread to judge by, and is left alone.
    """
    sample = thinned(X, _SAMPLE)
    centre = column_medians(sample)
    distances = np.sort(np.nan_to_num(np.abs(sample - centre)), axis=0)
    usual, wide = distances[len(sample) // 2], distances[len(sample) * 9 // 10]
    with np.errstate(over="ignore"):
        reach = np.where(usual > 0, _FAR * wide, np.inf)
        farthest = np.fmax(np.fmax.reduce(X) - centre, centre - np.fmin.reduce(X))
        suspects = np.flatnonzero(farthest > reach)
        cleaned = X.copy() if len(suspects) else X
        for column in suspects:
            distance = np.abs(X[:, column] - centre[column])
            tail = distance.max(where=distance <= reach[column], initial=0)
            cleaned[distance > max(reach[column], _GAP * tail), column] = np.nan
    return cleaned
