"""Dense layers for compiled training loops, with the rows of a batch in the vector lanes.

A batch of activations has shape (strips, width, STRIP): `x[s, j, r]` is column j of row
`s * STRIP + r`. Weights have shape (outputs, inputs). Every width is padded with zeros to a
multiple of 4, and the padding stays zero through training. All arrays are float32.
"""

from typing import Any

import numpy as np

from wearsift.kernels.jit import compiled
from wearsift.kernels.simd import (
    LANES,
    QUARTER,
    STRIP,
    load,
    load_quarters,
    prefetch,
    splat,
    store,
    store_quarter_sums,
    transpose_block,
    where_positive,
)

LINEAR, RELU = 1.0, 0.0  # activations, as their slope below zero

# These functions allocate nothing, so counting references to their arrays would be pure cost.
inner = compiled(_nrt=False)


@compiled
def padded(width: int) -> int:
    return (width + 3) // 4 * 4


@compiled
def aligned_zeros(size: int) -> np.ndarray:
    """Zeros that start on a cache line: a vector across two lines loads at half speed."""
    spare = np.zeros(size + 16, np.float32)
    start = -np.int64(spare.ctypes.data) % 64 // 4
    return spare[start : start + size]


@compiled
def activations(rows: int, width: int) -> np.ndarray:
    """Room for a batch."""
    strips = (rows + STRIP - 1) // STRIP
    return aligned_zeros(strips * padded(width) * STRIP).reshape(strips, padded(width), STRIP)


@compiled
def gather(X: np.ndarray, rows: np.ndarray, x: np.ndarray, starts: np.ndarray) -> None:
    """Copy `X[rows]` into the batch `x`, whose spare places repeat the last row.

    `starts` is scratch space for LANES int64 values.
    """
    width, room = X.shape[1], x.shape[1]
    for first in range(0, len(x) * STRIP, LANES):
        for i in range(LANES):
            starts[i] = rows[min(first + i, len(rows) - 1)] * width
        offset = first // STRIP * room * STRIP + first % STRIP
        for j in range(0, width, LANES):
            transpose_block(X, starts, j, width - j, x, offset + j * STRIP, room - j)


@compiled
def as_batch(X: np.ndarray) -> np.ndarray:
    """All rows of X, as a new batch."""
    x = activations(len(X), X.shape[1])
    gather(X, np.arange(len(X), dtype=np.int32), x, np.empty(LANES, np.int64))
    return x


@inner
def prefetch_rows(X: np.ndarray, rows: np.ndarray, first: int, count: int) -> None:
    """Fetch rows that a later `gather` needs, while the arithmetic goes on."""
    width = X.shape[1]
    for i in range(first, min(first + count, len(rows))):
        start = np.int64(rows[np.uint64(i)]) * width
        for j in range(0, width, 16):
            prefetch(X, start + j)
        prefetch(X, start + width - 1)


@compiled(inline="always")
def _four_products(W: np.ndarray, first: int, x: np.ndarray, s: int, sums: Any) -> Any:
    """Add rows `first` to `first + 3` of W, times strip `s` of x, to four sums."""
    a, b, c, d = sums
    width = x.shape[1]
    for k in range(width):
        column = load(x, (s * width + k) * STRIP)
        a += splat(W[first, k]) * column
        b += splat(W[np.uint64(first + 1), k]) * column
        c += splat(W[np.uint64(first + 2), k]) * column
        d += splat(W[np.uint64(first + 3), k]) * column
    return a, b, c, d


@inner
def forward(W: np.ndarray, bias: np.ndarray, x: np.ndarray, y: np.ndarray, slope: float) -> None:
    """y = activation(W x + bias)."""
    width, leak = y.shape[1], splat(slope)
    for s in range(len(x)):
        for j in range(0, width, 4):
            sums = splat(bias[j]), splat(bias[j + 1]), splat(bias[j + 2]), splat(bias[j + 3])
            at = (s * width + j) * STRIP
            for value in _four_products(W, j, x, s, sums):
                store(
                    y, at, value if slope == LINEAR else where_positive(value, value, value * leak)
                )
                at += STRIP


@inner
def backward(W: np.ndarray, dy: np.ndarray, x: np.ndarray, dx: np.ndarray, slope: float) -> None:
    """dx = the gradient before the activation that made this layer's input x."""
    width, leak, zero, transposed = x.shape[1], splat(slope), splat(0), W.T
    for s in range(len(x)):
        for j in range(0, width, 4):
            at = (s * width + j) * STRIP
            for value in _four_products(transposed, j, dy, s, (zero, zero, zero, zero)):
                store(dx, at, where_positive(load(x, at), value, value * leak))
                at += STRIP


@inner
def gradient(dy: np.ndarray, x: np.ndarray, dW: np.ndarray, dbias: np.ndarray) -> None:
    """dW = dy xᵀ and dbias = dy, each summed over the batch. Spare rows need dy = 0."""
    outputs, inputs, zero = dy.shape[1], x.shape[1], splat(0)
    for j in range(0, outputs, 4):
        for k in range(0, inputs, 4):
            a = b = c = d = zero
            for s in range(len(x)):
                left, right = (s * outputs + j) * STRIP, (s * inputs + k) * STRIP
                for r in range(0, STRIP, QUARTER):
                    columns = load_quarters(x, right + r, STRIP)
                    a += load_quarters(dy, left + r, 0) * columns
                    b += load_quarters(dy, left + r + STRIP, 0) * columns
                    c += load_quarters(dy, left + r + 2 * STRIP, 0) * columns
                    d += load_quarters(dy, left + r + 3 * STRIP, 0) * columns
            store_quarter_sums(dW, j * inputs + k, inputs, (a, b, c, d))
        total = zero
        for s in range(len(x)):
            for r in range(0, STRIP, QUARTER):
                total += load_quarters(dy, (s * outputs + j) * STRIP + r, STRIP)
        store_quarter_sums(dbias, j, 0, (total, total, total, total))


@inner
def adam(
    weights: np.ndarray, grad: np.ndarray, moments: np.ndarray, step: int, rate: float
) -> None:
    """Update number `step` (from 1) of flat weights, at Adam's usual β and ε."""
    f = np.float32
    size, unbias = f(rate / (1 - 0.9 ** float(step))), f((1 - 0.999 ** float(step)) ** -0.5)
    for i in range(len(weights)):
        mean = f(0.9) * moments[0, i] + f(0.1) * grad[i]
        square = f(0.999) * moments[1, i] + f(0.001) * grad[i] * grad[i]
        # A dead unit's moments would decay into subnormal numbers, which are slow.
        moments[0, i] = f(0) if abs(mean) < f(1e-30) else mean
        moments[1, i] = f(0) if square < f(1e-30) else square
        weights[i] -= size * mean / (np.sqrt(square) * unbias + f(1e-8))


@inner
def shuffle(items: np.ndarray, state: int) -> int:
    """Fisher-Yates on a 64-bit congruential generator. Returns the generator's next state."""
    bits = np.uint64(state)
    for i in range(len(items) - 1, 0, -1):
        bits = bits * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        j = (bits >> np.uint64(32)) * np.uint64(i + 1) >> np.uint64(32)
        items[np.uint64(i)], items[j] = items[j], items[np.uint64(i)]
    return np.int64(bits)  # type: ignore[return-value]
