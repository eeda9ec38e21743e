"""The parts of a training loop in torch, for methods that write the loop out themselves."""

from collections.abc import Iterable, Iterator
from itertools import chain, count, islice, pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from wearsift.kernels.windows import Matrix
from wearsift.networks.training import in_batches


class Feed:
    """Shuffled batches and random draws on a device. All come from `rng`, on every device alike."""

    def __init__(
        self, X: Matrix, rows: np.ndarray, size: int, rng: np.random.Generator, device: str
    ) -> None:
        self.X, self.rng, self.device = X, rng, device
        self._rows = chain.from_iterable(in_batches(rng.permutation(rows), size) for _ in count())

    def batches(self, steps: int) -> Iterator[tuple[np.ndarray, Tensor]]:
        """The next batches, going on from the last call: the positions in X, and those rows."""
        for rows in islice(self._rows, steps):
            yield rows, self.tensor(self.X[rows])

    def noise(self, like: Tensor) -> Tensor:
        return self.tensor(self.rng.standard_normal(like.shape, np.float32))

    def tensor(self, values: np.ndarray) -> Tensor:
        return torch.as_tensor(values, dtype=torch.float32, device=self.device)


class Descent:
    """Adam on some parts of a network."""

    def __init__(self, parts: Iterable[nn.Module], rate: float, **adam: Any) -> None:
        self.moved = [weight for part in parts for weight in part.parameters()]
        self.adam = torch.optim.Adam(self.moved, float(rate), fused=True, **adam)

    def step(self, loss: Tensor, clip: float | None = None) -> None:
        """Lower the loss. `clip` is the most that the gradient's norm may be."""
        loss.backward(inputs=self.moved)
        if clip is not None:
            nn.utils.clip_grad_norm_(self.moved, clip)
        self.adam.step()
        self.adam.zero_grad()

    def slow_down(self, factor: float) -> None:
        self.adam.param_groups[0]["lr"] /= factor


def perceptron(*widths: int) -> nn.Sequential:
    """Dense layers with a ReLU between each two."""
    layers = [layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


def as_real(logits: Tensor) -> Tensor:
    """Each row's cross-entropy, where a discriminator should call it real."""
    return nn.functional.softplus(-logits[:, 0])


def as_fake(logits: Tensor) -> Tensor:
    return as_real(-logits)
