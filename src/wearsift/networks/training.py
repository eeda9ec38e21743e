"""The training loop of the deep methods: epochs of batches, until validation stops improving."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

from wearsift.errors import Diverged
from wearsift.kernels.pieces import pieces
from wearsift.kernels.windows import addressable
from wearsift.storage import Stored

Weights = dict[str, np.ndarray]  # named and shaped as in the torch network's state
Start = Literal["torch", "glorot", "small"]  # how the first weights are drawn
_STEPS_AT_ONCE = 256  # bounds the noise that is held in memory


@dataclass
class Layout(Stored):
    """All that it takes to build a method's network again."""

    shape: tuple[int, ...]  # of one input: (columns,) or (channels, side, side)
    hidden: int  # units of a hidden layer, or channels of the first convolution
    latent: int
    bias: bool = True
    output: Literal["linear", "tanh", "sigmoid"] = "linear"  # the decoder's last activation
    start: Start = "torch"

    @property
    def images(self) -> bool:
        return len(self.shape) > 1


@dataclass
class Batches:
    """Batches of one size, with their random draws, so that every backend takes the same steps."""

    X: np.ndarray
    rows: np.ndarray  # steps x batch size: positions in X
    noise: np.ndarray  # steps x batch size x noise width, from N(0, 1)

    def turn(self, step: int, player: int) -> int:
        """Which batch a player takes at a step: the second is half the run ahead of the first."""
        return (step + player * len(self.rows) // 2) % len(self.rows)


class Learner(Protocol):
    """A network with its objective and optimiser."""

    noise_width: int

    def train(self, batches: Batches, epoch: int) -> None:
        """Take one step on each batch."""

    def losses(self, batches: Batches) -> np.ndarray:
        """The validation loss of each batch."""

    def weights(self) -> Weights:
        """A copy of what it has learned."""


@dataclass
class Outcome(Stored):
    weights: Weights  # as they were after the best epoch
    losses: list[float]  # on the validation rows, after each epoch
    updates: int

    @property
    def best_epoch(self) -> int:
        return int(np.argmin(self.losses)) + 1


@dataclass
class Subset:
    """Some rows of X, which is not copied."""

    X: np.ndarray
    positions: np.ndarray

    def batches(
        self, size: int, noise_width: int, rng: np.random.Generator, passes: int = 1
    ) -> Iterator[Batches]:
        """Shuffled passes."""
        order = np.concatenate([rng.permutation(self.positions) for _ in range(passes)])
        rows = in_batches(order, min(size, max(2, len(self.positions))))
        for part in pieces(rows, _STEPS_AT_ONCE):
            noise = rng.standard_normal((*part.shape, noise_width), np.float32)
            yield Batches(*addressable(self.X, part), noise)


@dataclass
class Schedule:
    epochs: int
    min_updates: int
    batch_size: int
    patience: int

    def run(
        self, learner: Learner, train: Subset, validation: Subset, rng: np.random.Generator
    ) -> Outcome:
        """Stop after `patience` epochs that do not beat the best one, and keep that one."""
        steps = max(1, len(train.positions) / self.batch_size)
        passes = max(1, math.ceil(self.min_updates / (self.epochs * steps)))
        # The same pairs and draws judge every epoch, so that only the weights differ.
        checks = list(validation.batches(self.batch_size, learner.noise_width, rng))
        outcome = Outcome({}, [], 0)
        for epoch in range(1, self.epochs + 1):
            for batches in train.batches(self.batch_size, learner.noise_width, rng, passes):
                learner.train(batches, epoch)
                outcome.updates += len(batches.rows)
            loss = float(
                np.concatenate([learner.losses(part) for part in checks]).mean(dtype=float)
            )
            if not math.isfinite(loss):
                raise Diverged(
                    f"training diverged: the validation loss was {loss} after epoch {epoch}; "
                    "try a lower learning_rate"
                )
            outcome.losses.append(loss)
            if outcome.best_epoch == epoch:
                outcome.weights = learner.weights()
            elif epoch - outcome.best_epoch >= self.patience:
                break
        return outcome


def in_batches(order: np.ndarray, size: int) -> np.ndarray:
    """One batch in each row. A short last batch is filled up with rows from the start."""
    size = min(size, max(2, len(order)))  # pairs and batch norm need two rows
    return np.resize(order, (math.ceil(len(order) / size), size))


def steps_for(rows: int, batch_size: int, epochs: int, min_updates: int) -> int:
    """The steps of whole epochs: `epochs` of them, or enough to reach `min_updates`."""
    batches = math.ceil(rows / batch_size)
    return batches * max(int(epochs), math.ceil(min_updates / batches))


def initialise(weights: Weights, start: Start, rng: np.random.Generator) -> None:
    """Draw the first weights of a network's layers, the same for every backend."""
    for name, array in weights.items():
        if start == "torch":
            inputs = weights[name.replace(".bias", ".weight")][0].size
            array[...] = rng.uniform(-1, 1, array.shape) / math.sqrt(inputs)
        elif name.endswith(".bias"):
            array[...] = 0
        elif start == "glorot":
            bound = math.sqrt(6 / sum(array.shape))
            array[...] = rng.uniform(-bound, bound, array.shape)
        else:
            array[...] = rng.normal(0, 0.01, array.shape)
