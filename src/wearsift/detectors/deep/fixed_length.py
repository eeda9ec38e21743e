"""What the methods share that train a torch network on rows for a set number of steps."""

from typing import Any, ClassVar

import numpy as np

from wearsift.detectors.base import Detector, Training
from wearsift.detectors.parameters import SCALERS, Count, Device, Natural, Positive, Trial
from wearsift.errors import Declined
from wearsift.networks.torch_descent import Feed
from wearsift.networks.torch_learner import Network
from wearsift.networks.training import Layout, steps_for


class FixedLength(Detector):
    """A method gives its `architecture`, its `_latent` width, and its algorithm as `_learn`."""

    architecture: ClassVar[type[Network]]
    takes_windows: ClassVar[bool] = True

    hidden: Count = 64
    epochs: Count = 30
    min_updates: Natural = 1500  # small data trains for more epochs, to reach this many steps
    batch_size: Count = 128
    learning_rate: Positive = 1e-3
    device: Device = "cpu"

    def _latent(self, sensors: int) -> int:
        raise NotImplementedError

    def _learn(self, network: Any, feed: Feed, steps: int) -> None:
        """Train the network on so many batches."""
        raise NotImplementedError

    def _fit(self, training: Training) -> None:
        (count, width), rng = training.X.shape, training.rng
        if count < 2:
            raise Declined(f"{type(self).__name__} needs at least 2 rows, not n_samples=1")
        self.layout_ = Layout((width,), int(self.hidden), int(self._latent(width // self.window)))
        network = self.architecture.fresh(self.layout_, rng, self.device)
        feed = Feed(training.X, np.arange(count), self.batch_size, rng, self.device)
        self.updates_ = steps_for(count, self.batch_size, self.epochs, self.min_updates)
        with network.learning():
            self._learn(network, feed, self.updates_)
        self.network_ = network.weights()

    def _score(self, X: np.ndarray) -> np.ndarray:
        network = self.architecture.restored(self.layout_, self.network_, "cpu")
        return network.in_float64(network.scores, X)

    def search_space(self, trial: Trial, width: int) -> dict[str, Any]:
        return {
            "scaler": trial.suggest_categorical("scaler", SCALERS),
            "learning_rate": trial.suggest_float("learning_rate", 1e-4, 1e-2, log=True),
        }

    def summary(self) -> dict[str, Any]:
        return {"networks": 1, "updates": self.updates_}
