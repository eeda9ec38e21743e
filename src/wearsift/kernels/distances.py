"""Squared Euclidean distances from many points to a strip of rows."""

import numpy as np

from wearsift.kernels import layers
from wearsift.kernels.jit import compiled
from wearsift.kernels.simd import LANES, STRIP, load, splat, store


@compiled
def squared_distances(points: np.ndarray, rows: np.ndarray, factor: float) -> np.ndarray:
    """`factor` ‖point − row‖² as points x STRIP, for up to STRIP rows; the last fills the strip.

    Summing differences keeps close pairs exact in float32, which ‖a‖² − 2a·b + ‖b‖² does not.
    """
    count, width = points.shape
    if rows.shape[1] != width or not 0 < len(rows) <= STRIP:
        raise ValueError("the rows do not fit the model's points")
    x = layers.activations(1, width)
    layers.gather(rows, np.arange(len(rows), dtype=np.int32), x, np.empty(LANES, np.int64))
    spare = np.empty(layers.padded(count) * STRIP + 16, np.float32)
    out = spare[-np.int64(spare.ctypes.data) % 64 // 4 :]  # on a cache line, without zeroing it
    scale = splat(factor)
    for first in range(0, count, 4):
        i, j = np.uint64(first), np.uint64(min(first + 1, count - 1))
        k, m = np.uint64(min(first + 2, count - 1)), np.uint64(min(first + 3, count - 1))
        a = b = c = d = splat(0)
        for column in range(width):
            values = load(x, column * STRIP)
            gap = values - splat(points[i, column])
            a += gap * gap
            gap = values - splat(points[j, column])
            b += gap * gap
            gap = values - splat(points[k, column])
            c += gap * gap
            gap = values - splat(points[m, column])
            d += gap * gap
        for offset, total in enumerate((a, b, c, d)):
            store(out, (first + offset) * STRIP, total * scale)
    return out[: count * STRIP].reshape(count, STRIP)
