"""Batch normalisation with a leaky ReLU after it, on batches laid out as in `kernels.layers`."""

import numpy as np

from wearsift.kernels import layers
from wearsift.kernels.jit import compiled
from wearsift.kernels.layers import aligned_zeros, padded
from wearsift.kernels.simd import STRIP
from wearsift.networks.compiled import Parameters, Pass

f32 = np.float32


class BatchNorm(Parameters):
    """Over each half of the batch by itself."""

    def __init__(self, width: int) -> None:
        super().__init__(aligned_zeros(2 * padded(width)))
        self.flat[:width] = 1  # the scales; the shifts follow them

    def forward(self, x: np.ndarray, count: int, slope: float) -> Pass:
        sides = x.reshape(2, -1, *x.shape[1:])
        y, factors = _normalise(sides, self.flat, count, slope)

        def backward(dy: np.ndarray) -> np.ndarray:
            _normalise_back(sides, dy.reshape(sides.shape), factors, count, self.gradient)
            return dy

        return y.reshape(x.shape), backward


@compiled
def _normalise(
    x: np.ndarray, weights: np.ndarray, count: int, leak: float
) -> tuple[np.ndarray, np.ndarray]:
    """Standardises x in place. Returns the output, and each column's scale over its deviation."""
    _, half, width, _ = x.shape
    y, factors = aligned_zeros(x.size).reshape(x.shape), np.empty((2, width), f32)
    for side in range(2):
        for k in range(width):
            mean = variance = f32(0)
            for s in range(half):
                for r in range(STRIP):
                    mean += x[side, s, k, r] / f32(count) if s * STRIP + r < count else f32(0)
            for s in range(half):
                for r in range(STRIP):
                    gap = x[side, s, k, r] - mean if s * STRIP + r < count else f32(0)
                    x[side, s, k, r] = gap
                    variance += gap * gap
            inverse = f32(1) / np.sqrt(variance / f32(count) + f32(1e-5))
            scale, shift = weights[k], weights[width + k]
            factors[side, k] = scale * inverse
            for s in range(half):
                for r in range(STRIP):
                    x[side, s, k, r] *= inverse
                    value = scale * x[side, s, k, r] + shift
                    y[side, s, k, r] = value if value > 0 else f32(leak) * value
    return y, factors


@layers.inner
def _normalise_back(
    x: np.ndarray, dy: np.ndarray, factors: np.ndarray, count: int, gradient: np.ndarray
) -> None:
    """x is standardised. Replaces dy by the input's gradient."""
    _, half, width, _ = x.shape
    for k in range(width):
        gradient[k] = gradient[width + k] = 0
        for side in range(2):
            along = total = f32(0)
            for s in range(half):
                for r in range(STRIP):
                    along += dy[side, s, k, r] * x[side, s, k, r]
                    total += dy[side, s, k, r]
            gradient[k] += along
            gradient[width + k] += total
            for s in range(half):
                for r in range(STRIP):
                    free = dy[side, s, k, r] - (total + along * x[side, s, k, r]) / f32(count)
                    dy[side, s, k, r] = factors[side, k] * free if s * STRIP + r < count else f32(0)
