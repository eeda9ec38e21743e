"""Layers for the dense ALAD, on batches laid out as in `kernels.layers`.

The products are large enough for Python to call them one by one. Calling a network gives its
output, and a function that takes the output's gradient back to the input's.
"""

from collections.abc import Callable

import numpy as np

from wearsift.detectors.deep.alad.rules import LEAK, dropout_mask
from wearsift.kernels import layers
from wearsift.kernels.jit import compiled
from wearsift.kernels.layers import LINEAR, activations, aligned_zeros, padded
from wearsift.kernels.simd import LANES, STRIP
from wearsift.networks.compiled import FlatNetwork
from wearsift.networks.training import Layout

Pass = tuple[np.ndarray, Callable[..., np.ndarray]]
f32 = np.float32


class Stack(FlatNetwork):
    """Dense layers, each with its activation's slope. Dropout follows those that are not linear."""

    def __init__(
        self,
        name: str,
        widths: tuple[int, ...],
        slopes: tuple[float, ...],
        dropout: float,
        layout: Layout,
        rate: float,
        rng: np.random.Generator,
    ) -> None:
        super().__init__({name: widths}, layout, rate, rng)
        self.widths, self.slopes, self.dropout, self.rng = widths, slopes, dropout, rng

    def __call__(self, x: np.ndarray, count: int) -> Pass:
        W, b, dW, db = self.layers
        values, masks = [x], {}
        for i, slope in enumerate(self.slopes):
            y = activations(len(x) * STRIP, self.widths[i + 1])
            layers.forward(W[i], b[i], values[i], y, slope)
            if self.dropout and slope != LINEAR:
                mask = dropout_mask(2 * count, self.widths[i + 1], self.dropout, self.rng)
                masks[i] = stacked(strips(mask[:count]), strips(mask[count:]))
                y *= masks[i]
            values.append(y)

        def back(
            dy: np.ndarray, weights: bool = True, inputs: bool = True, slope: float = LINEAR
        ) -> np.ndarray:
            """Gradients are taken before the activation; `slope` is that of the one that made x."""
            for i in reversed(range(len(W))):
                if i in masks:
                    dy *= masks[i]
                if weights:
                    layers.gradient(dy, values[i], dW[i], db[i])
                if i or inputs:
                    dx = activations(len(x) * STRIP, self.widths[i])
                    layers.backward(W[i], dy, values[i], dx, self.slopes[i - 1] if i else slope)
                    dy = dx
            return dy

        return values[-1], back


class BatchNorm:
    """Over each half of the batch by itself, followed by the leaky ReLU."""

    def __init__(self, width: int) -> None:
        room = padded(width)
        self.flat, self.gradient = aligned_zeros(2 * room), aligned_zeros(2 * room)
        self.moments = np.zeros((2, 2 * room), f32)
        self.flat[:width] = 1  # the scales; the shifts follow them

    def __call__(self, x: np.ndarray, count: int) -> Pass:
        sides = x.reshape(2, -1, *x.shape[1:])
        y, factors = _normalise(sides, self.flat, count, LEAK)

        def back(dy: np.ndarray) -> np.ndarray:
            _normalise_back(sides, dy.reshape(sides.shape), factors, count, self.gradient)
            return dy

        return y.reshape(x.shape), back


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


@compiled
def strips(rows: np.ndarray) -> np.ndarray:
    x = activations(len(rows), rows.shape[1])
    layers.gather(rows, np.arange(len(rows), dtype=np.int32), x, np.empty(LANES, np.int64))
    return x


def stacked(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """One batch after another."""
    return np.concatenate([first, second], out=activations(2 * len(first) * STRIP, first.shape[1]))


def joined(left: np.ndarray, right: np.ndarray, width: int) -> np.ndarray:
    """Two batches of `width` columns, side by side."""
    both = activations(len(left) * STRIP, 2 * width)
    both[:, :width], both[:, width : 2 * width] = left[:, :width], right[:, :width]
    return both


def columns(x: np.ndarray, first: int, width: int) -> np.ndarray:
    part = activations(len(x) * STRIP, width)
    part[:, :width] = x[:, first : first + width]
    return part
