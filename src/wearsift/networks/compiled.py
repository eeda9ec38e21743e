"""The deep methods' dense networks without torch: weights laid out for compiled steps, and scoring.

Weights have the names that torch gives them: the layers of a part such as `encoder` are numbered
0, 2, 4, since an activation stands between each two.
"""

import math
from collections.abc import Callable
from itertools import accumulate, pairwise

import numpy as np

from wearsift.kernels.layers import RELU, aligned_zeros, padded
from wearsift.networks.training import Layout, Weights, fresh_weights

_CELLS_AT_ONCE = 2**16  # stays in the cache


class FlatNetwork:
    """Fresh layers in one padded array, with their gradients and Adam's moments."""

    def __init__(
        self,
        parts: dict[str, tuple[int, ...]],
        layout: Layout,
        rate: float,
        rng: np.random.Generator,
    ) -> None:
        """`parts` gives each part's widths, from its input to its output."""
        shapes: dict[str, tuple[int, ...]] = {}
        for part, widths in parts.items():
            for number, (inputs, outputs) in enumerate(pairwise(widths)):
                shapes[f"{part}.{2 * number}.weight"] = (outputs, inputs)
                shapes[f"{part}.{2 * number}.bias"] = (outputs,)
        self._shapes, self._bias = shapes, layout.bias
        size = sum(math.prod(map(padded, shape)) for shape in shapes.values())
        self.flat, self.gradient = aligned_zeros(size), aligned_zeros(size)
        self.moments = aligned_zeros(2 * size).reshape(2, size)
        self.rate, self.step = float(rate), 0
        views, gradients = self._padded(self.flat), self._padded(self.gradient)
        # Without biases, their gradients go to an array that Adam does not read, so they stay 0.
        of_biases = gradients if layout.bias else self._padded(np.zeros_like(self.flat))
        self.layers = views[0::2], views[1::2], gradients[0::2], of_biases[1::2]
        named = self._named(self.flat)
        for name, start in fresh_weights({n: shapes[n] for n in named}, layout, rng).items():
            named[name][...] = start

    @property
    def adam(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, int, float]:
        return self.flat, self.gradient, self.moments, self.step, self.rate

    def weights(self) -> Weights:
        return self.weights_in(self.flat)

    def weights_in(self, flat: np.ndarray) -> Weights:
        """Copies, from any array that is laid out like this network's."""
        return {name: view.copy() for name, view in self._named(flat).items()}

    def _padded(self, flat: np.ndarray) -> tuple[np.ndarray, ...]:
        rooms = [tuple(map(padded, shape)) for shape in self._shapes.values()]
        ends = list(accumulate(map(math.prod, rooms)))
        return tuple(map(np.ndarray.reshape, np.split(flat, ends[:-1]), rooms))

    def _named(self, flat: np.ndarray) -> Weights:
        return {
            name: view[tuple(map(slice, shape))]
            for (name, shape), view in zip(self._shapes.items(), self._padded(flat), strict=True)
            if self._bias or len(shape) == 2
        }


def dense_output(weights: Weights, part: str, x: np.ndarray, slope: float = RELU) -> np.ndarray:
    """One part's output, with a leaky ReLU between its layers and none after the last."""
    place = 0
    while (name := f"{part}.{place}.weight") in weights:
        x = np.maximum(x, slope * x) if place else x
        x = x @ weights[name].T + weights.get(f"{part}.{place}.bias", 0)
        place += 2
    return x


def in_parts(function: Callable[[np.ndarray], np.ndarray], X: np.ndarray) -> np.ndarray:
    """Apply in float64, so that a row's result does not depend on its batch."""
    size = max(128, _CELLS_AT_ONCE // X.shape[1])
    return np.concatenate([function(X[i : i + size].astype(float)) for i in range(0, len(X), size)])
