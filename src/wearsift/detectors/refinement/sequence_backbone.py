"""The backbones `lstm-ae` and `conv-ae`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wearsift.detectors.refinement.backbone import Member
from wearsift.kernels.windows import Matrix
from wearsift.networks.sequence import NETWORKS
from wearsift.networks.torch_descent import Descent, Feed
from wearsift.networks.training import Layout, Weights, steps_for
from wearsift.storage import Stored

_FEWEST_UNITS = 32


@dataclass
class SequenceAutoencoder(Stored):
    kind: str
    layout: Layout
    window: int
    weights: Weights
    updates: int

    def residuals(self, X: Matrix) -> np.ndarray:
        """The mean squared error of each window."""
        network = NETWORKS[self.kind].restored(self.layout, self.weights, "cpu", window=self.window)
        return network.in_float64(network.scores, X)


@dataclass
class SequenceBackbone:
    kind: str
    window: int
    device: str
    hidden: int  # the code's width, as in the dense autoencoder
    epochs: int
    min_updates: int
    batch_size: int
    learning_rate: float

    def train(
        self, X: np.ndarray, members: Sequence[Member], rng: np.random.Generator
    ) -> list[SequenceAutoencoder]:
        return [self._train(X, member, rng) for member in members]

    def _train(self, X: Matrix, member: Member, rng: np.random.Generator) -> SequenceAutoencoder:
        units, done = max(_FEWEST_UNITS, 2 * self.hidden), 0
        layout = Layout((X.shape[1] // self.window,), units, self.hidden)
        network = NETWORKS[self.kind].fresh(layout, rng, self.device, window=self.window)
        if member.start is not None:
            assert isinstance(member.start, SequenceAutoencoder)
            network.load(member.start.weights)
            done = member.start.updates
        weights = np.ones(len(X))
        if member.weights is not None:
            weights[member.rows] = member.weights / member.weights.mean()
        steps = steps_for(len(member.rows), self.batch_size, self.epochs, self.min_updates - done)
        feed = Feed(X, member.rows, self.batch_size, rng, self.device)
        descent = Descent([network], self.learning_rate)
        with network.learning():
            for rows, x in feed.batches(steps):
                descent.step((network.scores(x) * feed.tensor(weights[rows])).mean())
        return SequenceAutoencoder(self.kind, layout, self.window, network.weights(), done + steps)
