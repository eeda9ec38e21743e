from typing import Annotated, Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from wearsift.detectors.classical.ocsvm import OCSVM
from wearsift.detectors.deep.fixed_length import FixedLength
from wearsift.detectors.parameters import Count, Natural, Trial
from wearsift.networks.torch_descent import Descent, Feed, as_fake, as_real, perceptron
from wearsift.networks.torch_learner import Network
from wearsift.networks.training import Layout

_OUTER_PHASE = 3 / 11  # of the steps go before the rounds, and as many after them


class ITSRNetwork(Network):
    median: Tensor
    limit: Tensor

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout)
        (width,), hidden, latent = layout.shape, layout.hidden, layout.latent
        self.encoder = perceptron(width, hidden, hidden, latent)
        self.decoder = perceptron(latent, hidden, hidden, width)
        self.critic = perceptron(latent, hidden, hidden, 1)
        # The training rows' median and 90th percentile of each sign.
        self.register_buffer("median", torch.zeros(2))
        self.register_buffer("limit", torch.ones(2))

    def errors(self, x: Tensor) -> Tensor:
        return (self.decoder(self.encoder(x)) - x).square().mean(1)

    def signs(self, x: Tensor) -> Tensor:
        """Of a fault: the log error, and the code's squared length (low prior density)."""
        return torch.stack([(self.errors(x) + 1e-12).log(), self.encoder(x).square().sum(1)], 1)

    def scores(self, x: Tensor) -> Tensor:
        """Above 1 where the paper's rule calls a row anomalous."""
        return ((self.signs(x) - self.median) / (self.limit - self.median).clamp(min=1e-6)).amax(1)


class ITSR(FixedLength):
    """An adversarial autoencoder that rejects the rows whose codes a one-class SVM finds odd.

    After Beggel, Pfeiffer and Bischl 2019, "Robust anomaly detection in images using adversarial
    autoencoders". The networks for tables, the schedule and the continuous score are ours.
    """

    architecture = ITSRNetwork
    per_row = (*FixedLength.per_row, "weights_")

    scaler: str = "minmax"
    latent: Count = 2
    nu: Annotated[float, Field(gt=0, lt=1)] = (
        0.02  # the share of the rows left that a round rejects
    )
    n_iterations: Natural = 10  # at 0 it is a plain adversarial autoencoder
    negative_weight: Annotated[float, Field(ge=-1, le=0)] = -0.1

    def _latent(self, sensors: int) -> int:
        return self.latent

    def _learn(self, network: ITSRNetwork, feed: Feed, steps: int) -> None:
        encoder, critic, rate = network.encoder, network.critic, self.learning_rate
        autoencoding = Descent([encoder, network.decoder], rate)
        judging, fooling = (
            Descent([part], rate / 2, betas=(0.5, 0.999)) for part in (critic, encoder)
        )
        weights = np.ones(len(feed.X))

        def train(steps: int) -> None:
            for rows, x in feed.batches(steps):
                weight = feed.tensor(weights[rows])
                autoencoding.step((weight * network.errors(x)).mean(), clip=1)
                codes, kept = encoder(x), weight.relu()
                verdicts = as_real(critic(feed.noise(codes))) + as_fake(critic(codes.detach()))
                judging.step((kept * verdicts).mean())
                fooling.step((kept * as_real(critic(codes))).mean())

        each_round = int((1 - 2 * _OUTER_PHASE) * steps / max(self.n_iterations, 1))
        last_phase = int(_OUTER_PHASE * steps)
        train(steps - last_phase - self.n_iterations * each_round)
        for _ in range(self.n_iterations):
            left = np.flatnonzero(weights)
            weights[left[self._outliers(network.map(encoder, feed.X)[left], feed.rng)]] = 0
            train(each_round)
        if (rejected := weights == 0).any():
            errors = network.map(network.errors, feed.X)
            weights[rejected & (errors > np.quantile(errors[rejected], 0.8))] = self.negative_weight
        train(last_phase)
        signs = network.map(network.signs, feed.X)
        network.median, network.limit = feed.tensor(np.quantile(signs, [0.5, 0.9], axis=0))
        self.weights_ = weights

    def _outliers(self, codes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        svm = OCSVM(nu=self.nu, scaler="none", random_state=int(rng.integers(2**31)))
        scores = svm.fit(self._finite(codes)).train_scores_
        return scores > np.quantile(scores, 1 - self.nu)

    def search_space(self, trial: Trial, width: int) -> dict[str, Any]:
        return super().search_space(trial, width) | {
            "latent": trial.suggest_int("latent", 2, 8),
            "nu": trial.suggest_float("nu", 0.005, 0.1, log=True),
            "n_iterations": trial.suggest_int("n_iterations", 2, 10),
            "negative_weight": trial.suggest_float("negative_weight", -0.5, 0),
        }

    def summary(self) -> dict[str, Any]:
        return super().summary() | {"removed_share": float(np.mean(self.weights_ < 1))}
