"""The one layout of dense weights: each layer's matrix, then its bias, in one flat array.

Both are padded as `kernels.layers` asks. Gradients and an optimiser's moments lie the same way.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from wearsift.kernels.layers import aligned_zeros, padded
from wearsift.networks.training import Start, Weights, initialise
from wearsift.storage import Stored

Layers = tuple[tuple[np.ndarray, ...], tuple[np.ndarray, ...]]  # the matrices, and the biases


@dataclass
class DenseNetwork(Stored):
    widths: tuple[int, ...]  # from the input to the output
    weights: np.ndarray

    @classmethod
    def fresh(
        cls, widths: tuple[int, ...], start: Start, rng: np.random.Generator, bias: bool = True
    ) -> Self:
        network = cls(widths, aligned_zeros(_size(widths)))
        initialise(network.named(bias=bias), start, rng)
        return network

    def layers(self, flat: np.ndarray | None = None) -> Layers:
        """Padded views of the weights, or of another array that is laid out like them."""
        rest, matrices, biases = self.weights if flat is None else flat, [], []
        for inputs, outputs in pairwise(map(padded, self.widths)):
            end = outputs * inputs
            matrices.append(rest[:end].reshape(outputs, inputs))
            biases.append(rest[end : end + outputs])
            rest = rest[end + outputs :]
        return tuple(matrices), tuple(biases)

    def named(self, names: Sequence[str] = (), bias: bool = True) -> Weights:
        """Views without the padding, as torch would hold layers of these names."""
        views = {}
        for i, (matrix, offset) in enumerate(zip(*self.layers(), strict=True)):
            name, (inputs, outputs) = names[i] if names else i, self.widths[i : i + 2]
            views[f"{name}.weight"] = matrix[:outputs, :inputs]
            if bias:
                views[f"{name}.bias"] = offset[:outputs]
        return views

    def checked(self, X: np.ndarray) -> np.ndarray:
        """X as compiled code, which checks no bounds, may read it."""
        if X.shape[1] != self.widths[0]:
            raise ValueError(f"the network takes {self.widths[0]} columns, not {X.shape[1]}")
        return np.ascontiguousarray(X, np.float32)

    def check_loaded(self) -> None:
        fits = min(self.widths) >= 1 and self.weights.shape == (_size(self.widths),)
        if not (fits and self._has_its_architecture()):
            raise ValueError("the network's weights do not fit its layers")

    def _has_its_architecture(self) -> bool:
        """Whether the widths are those that a subclass's compiled code relies on."""
        return True


def _size(widths: tuple[int, ...]) -> int:
    return sum((inputs + 1) * outputs for inputs, outputs in pairwise(map(padded, widths)))
