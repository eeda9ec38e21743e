"""Squared Euclidean distances from many points to a strip of rows."""

from typing import Any

import numpy as np

from wearsift.kernels import layers
from wearsift.kernels.jit import compiled
from wearsift.kernels.simd import STRIP, load, splat, store


@compiled(inline="always")
def four_distances(x: np.ndarray, s: int, points: np.ndarray, chosen: Any) -> Any:
    """The squared distances from strip `s` of the batch x to four rows of `points`.

    Summing differences keeps close pairs exact in float32, which ‖a‖² − 2a·b + ‖b‖² does not.
    """
    i, j, k, m = chosen
    a = b = c = d = splat(0)
    for column in range(points.shape[1]):
        values = load(x, (s * x.shape[1] + column) * STRIP)
        gap = values - splat(points[np.uint64(i), column])
        a += gap * gap
        gap = values - splat(points[np.uint64(j), column])
        b += gap * gap
        gap = values - splat(points[np.uint64(k), column])
        c += gap * gap
        gap = values - splat(points[np.uint64(m), column])
        d += gap * gap
    return a, b, c, d


@compiled
def squared_distances(points: np.ndarray, rows: np.ndarray, factor: float) -> np.ndarray:
    """`factor` ‖point − row‖² as points x STRIP, for up to STRIP rows; the last is repeated."""
    count, width = points.shape
    if rows.shape[1] != width or not 0 < len(rows) <= STRIP:
        raise ValueError("the rows do not fit the model's points")
    x = layers.as_batch(rows)
    spare = np.empty(layers.padded(count) * STRIP + 16, np.float32)
    out = spare[-np.int64(spare.ctypes.data) % 64 // 4 :]  # on a cache line, without zeroing it
    scale, last = splat(factor), count - 1
    for first in range(0, count, 4):
        chosen = first, min(first + 1, last), min(first + 2, last), min(first + 3, last)
        for offset, total in enumerate(four_distances(x, 0, points, chosen)):
            store(out, (first + offset) * STRIP, total * scale)
    return out[: count * STRIP].reshape(count, STRIP)
