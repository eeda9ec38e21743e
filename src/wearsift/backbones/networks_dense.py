"""The deep methods' dense networks without torch: weights laid out for compiled steps, and scoring.

Each part (`encoder`, `decoder`) is two layers with a ReLU between, named as in `networks`.
"""

from collections.abc import Callable

import numpy as np

from wearsift.backbones.networks_training import Weights, fresh_weights
from wearsift.kernels.layers import aligned_zeros, padded

_LAYERS = (0, 2)  # their places in the torch sequence, where 1 is the ReLU
_CELLS_AT_ONCE = 2**16  # stays in the cache


class FlatNetwork:
    """Fresh layers in one padded array, with their gradients and Adam's moments."""

    def __init__(
        self, parts: dict[str, tuple[int, ...]], bias: bool, rate: float, rng: np.random.Generator
    ) -> None:
        """`parts` gives each part's numbers of inputs, hidden units and outputs."""
        shapes: dict[str, tuple[int, ...]] = {}
        for part, widths in parts.items():
            for place, inputs, outputs in zip(_LAYERS, widths, widths[1:], strict=False):
                shapes[f"{part}.{place}.weight"] = (outputs, inputs)
                shapes[f"{part}.{place}.bias"] = (outputs,)
        rooms = [tuple(map(padded, shape)) for shape in shapes.values()]
        ends = np.cumsum([np.prod(room) for room in rooms])
        self.flat, self.gradient = aligned_zeros(ends[-1]), aligned_zeros(ends[-1])
        self.moments = aligned_zeros(2 * ends[-1]).reshape(2, -1)
        self.rate, self.step = float(rate), 0
        views, gradients = (
            tuple(map(np.reshape, np.split(flat, ends[:-1]), rooms))
            for flat in (self.flat, self.gradient)
        )
        # Without biases, their gradients go to arrays that Adam does not read, so they stay 0.
        bias_gradients = gradients[1::2] if bias else tuple(map(np.zeros_like, views[1::2]))
        self.layers = views[0::2], views[1::2], gradients[0::2], bias_gradients
        self._unpadded = {
            name: view[tuple(map(slice, shape))]
            for (name, shape), view in zip(shapes.items(), views, strict=True)
            if bias or len(shape) == 2
        }
        for name, start in fresh_weights({n: shapes[n] for n in self._unpadded}, rng).items():
            self._unpadded[name][...] = start

    @property
    def adam(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, int, float]:
        return self.flat, self.gradient, self.moments, self.step, self.rate

    def weights(self) -> Weights:
        return {name: view.copy() for name, view in self._unpadded.items()}


def dense_output(weights: Weights, part: str, x: np.ndarray) -> np.ndarray:
    def layer(place: int, inputs: np.ndarray) -> np.ndarray:
        name = f"{part}.{place}"
        return inputs @ weights[f"{name}.weight"].T + weights.get(f"{name}.bias", 0)

    return layer(_LAYERS[1], np.maximum(layer(_LAYERS[0], x), 0))


def in_parts(function: Callable[[np.ndarray], np.ndarray], X: np.ndarray) -> np.ndarray:
    """Apply in float64, so that a row's result does not depend on its batch."""
    size = max(128, _CELLS_AT_ONCE // X.shape[1])
    return np.concatenate([function(X[i : i + size].astype(float)) for i in range(0, len(X), size)])
