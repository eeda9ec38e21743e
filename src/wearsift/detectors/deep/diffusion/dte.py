from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from wearsift.detectors.deep.diffusion.schedule import noise_variances
from wearsift.detectors.deep.fixed_length import FixedLength
from wearsift.detectors.parameters import Count, Trial
from wearsift.networks.torch_descent import Descent, Feed, perceptron
from wearsift.networks.torch_learner import Network
from wearsift.networks.training import Layout

_WEIGHT_DECAY = 5e-4


class DTENetwork(Network):
    def __init__(self, layout: Layout) -> None:
        super().__init__(layout)
        (width,), hidden = layout.shape, layout.hidden
        self.first = perceptron(width, hidden, 2 * hidden)
        self.second, self.last = nn.Linear(2 * hidden, hidden), nn.Linear(hidden, layout.latent)

    def forward(self, x: Tensor, dropout: Callable[[Tensor], Tensor] = lambda same: same) -> Tensor:
        """The probability of each bin of diffusion time."""
        hidden = self.second(dropout(self.first(x).relu()))
        return self.last(dropout(hidden.relu())).softmax(1)

    def scores(self, x: Tensor) -> Tensor:
        """The expected bin."""
        return self(x) @ torch.arange(self.layout.latent).to(x)


class DTE(FixedLength):
    """A network tells how much noise was added to a row; a fault looks as if much had been.

    The categorical model of Livernoche et al. 2024, "On diffusion modeling for anomaly detection".
    """

    architecture = DTENetwork

    hidden: Count = 128
    diffusion_steps: Annotated[int, Field(ge=2)] = 400  # T
    bins: Annotated[int, Field(ge=2)] = 7

    def _latent(self, sensors: int) -> int:
        return self.bins

    def _learn(self, network: DTENetwork, feed: Feed, steps: int) -> None:
        def dropout(units: Tensor) -> Tensor:
            return units * feed.tensor(2 * feed.rng.integers(2, size=units.shape, dtype=np.uint8))

        deviations = np.sqrt(noise_variances(self.diffusion_steps))
        descent = Descent([network], self.learning_rate, weight_decay=_WEIGHT_DECAY)
        for _, x in feed.batches(steps):
            times = feed.rng.integers(self.diffusion_steps, size=len(x))
            noisy = x + feed.tensor(deviations[times, None]) * feed.noise(x)
            bins = feed.tensor(self.bins * times // self.diffusion_steps).long()
            # Probabilities in the place of logits, as in the authors' code.
            descent.step(nn.functional.cross_entropy(network(noisy, dropout), bins))

    def search_space(self, trial: Trial, width: int) -> dict[str, Any]:
        return super().search_space(trial, width) | {
            "hidden": trial.suggest_int("hidden", 64, 512, log=True),
            "diffusion_steps": trial.suggest_int("diffusion_steps", 100, 1000, log=True),
            "bins": trial.suggest_int("bins", 3, 15),
        }
