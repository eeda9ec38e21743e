"""The deep methods' dense networks without torch: training state, passes, and scoring.

Weights have the names that torch gives them: the layers of a part such as `encoder` are numbered
0, 2, 4, since an activation stands between each two.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from wearsift.kernels import layers
from wearsift.kernels.layers import LINEAR, RELU, activations, aligned_zeros
from wearsift.kernels.pieces import in_pieces
from wearsift.kernels.simd import STRIP
from wearsift.networks.dense import DenseNetwork
from wearsift.networks.training import Batches, Layout, Weights

Pass = tuple[np.ndarray, Callable[..., np.ndarray]]  # an output, and its backward pass
_CELLS_AT_ONCE = 2**16  # stays in the cache


class Parameters:
    """Flat weights in training, with their gradient and Adam's moments."""

    def __init__(self, flat: np.ndarray) -> None:
        self.flat, self.gradient = flat, aligned_zeros(len(flat))
        self.moments = aligned_zeros(2 * len(flat)).reshape(2, -1)


class CompiledNetwork(Parameters):
    def __init__(
        self, parts: dict[str, tuple[int, ...]], layout: Layout, rng: np.random.Generator
    ) -> None:
        """`parts` gives each part's widths, from its input to its output, which feeds the next."""
        first, *later = parts.values()
        widths = (*first, *(width for part in later for width in part[1:]))
        self.network = DenseNetwork.fresh(widths, layout.start, rng, layout.bias)
        super().__init__(self.network.weights)
        self.names = [f"{part}.{2 * i}" for part in parts for i in range(len(parts[part]) - 1)]
        self.bias = layout.bias
        dW, db = self.network.layers(self.gradient)
        # Without biases, their gradients go to arrays that Adam does not read, so they stay 0.
        self.layers = *self.network.layers(), dW, db if self.bias else tuple(map(np.copy, db))

    def weights_in(self, flat: np.ndarray) -> Weights:
        """Copies, from any array that is laid out like this network's."""
        views = replace(self.network, weights=flat).named(self.names, self.bias)
        return {name: view.copy() for name, view in views.items()}

    def forward(
        self, x: np.ndarray, slopes: tuple[float, ...], masks: dict[int, np.ndarray]
    ) -> Pass:
        """For products so large that Python may call them one by one. `masks` are dropout's."""
        (W, b, dW, db), values = self.layers, [x]
        for i, slope in enumerate(slopes):
            values.append(activations(len(x) * STRIP, len(W[i])))
            layers.forward(W[i], b[i], values[i], values[i + 1], slope)
            if i in masks:
                values[i + 1] *= masks[i]

        def backward(
            dy: np.ndarray, weights: bool = True, inputs: bool = True, slope: float = LINEAR
        ) -> np.ndarray:
            """Gradients are taken before the activation; `slope` is that of the one that made x."""
            for i in reversed(range(len(W))):
                if i in masks:
                    dy *= masks[i]
                if weights:
                    layers.gradient(dy, values[i], dW[i], db[i])
                if i or inputs:
                    dx = activations(len(x) * STRIP, W[i].shape[1])
                    layers.backward(W[i], dy, values[i], dx, slopes[i - 1] if i else slope)
                    dy = dx
            return dy

        return values[-1], backward


class CompiledLearner(CompiledNetwork):
    """A `Learner` whose whole step, with Adam's update, is one compiled function."""

    noise_width = step = 0
    rate: float

    def _run(self, batches: Batches, learn: bool, epoch: int = 0) -> np.ndarray:
        """Each batch's loss, taken before the update that follows it if `learn` is set."""
        raise NotImplementedError

    @property
    def adam(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, int, float]:
        return self.flat, self.gradient, self.moments, self.step, float(self.rate)

    def train(self, batches: Batches, epoch: int) -> None:
        self._run(batches, True, epoch)
        self.step += len(batches.rows)

    def losses(self, batches: Batches) -> np.ndarray:
        return self._run(batches, False)

    def weights(self) -> Weights:
        return self.weights_in(self.flat)


def dense_output(weights: Weights, part: str, x: np.ndarray, slope: float = RELU) -> np.ndarray:
    """One part's output, with a leaky ReLU between its layers and none after the last."""
    place = 0
    while (name := f"{part}.{place}.weight") in weights:
        x = np.maximum(x, slope * x) if place else x
        x = x @ weights[name].T + weights.get(f"{part}.{place}.bias", 0)
        place += 2
    return x


def in_float64(
    function: Callable[[np.ndarray], np.ndarray], X: np.ndarray, result: type = float
) -> np.ndarray:
    """Apply to pieces in float64, so that a row's result does not depend on its batch."""
    size = max(128, _CELLS_AT_ONCE // X.shape[1])
    return in_pieces(lambda x: function(x.astype(float)).astype(result), X, size, result)
