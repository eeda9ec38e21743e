from typing import Annotated, Any

import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import normalize

from wearsift.detectors.deep.fixed_length import FixedLength
from wearsift.detectors.parameters import Count, Positive, Trial
from wearsift.networks.torch_descent import Descent, Feed, as_fake, as_real, perceptron
from wearsift.networks.torch_learner import Network
from wearsift.networks.training import Layout

_LEAST_CENTRE = 0.1  # keeps the centre from the origin, where a cosine means nothing


class NCAENetwork(Network):
    def __init__(self, layout: Layout) -> None:
        super().__init__(layout)
        (width,), hidden, latent = layout.shape, layout.hidden, layout.latent
        self.encoder = perceptron(width, hidden, latent)
        self.decoder = perceptron(latent, hidden, width)
        self.row_critic = perceptron(width, hidden, 1)
        self.code_critic = perceptron(latent, hidden, 1)

    def scores(self, x: Tensor) -> Tensor:
        return (self.decoder(self.encoder(x)) - x).square().mean(1)


class NCAE(FixedLength):
    """An autoencoder that learns to turn the rows least like its prototypes into prototypes.

    After Yu et al. 2021, "Normality-calibrated autoencoder for unsupervised anomaly detection on
    data contamination". The networks for tables and the schedule are ours.
    """

    architecture = NCAENetwork

    scaler: str = "minmax"  # centred rows give codes in all directions, and arbitrary suspects
    latent: Count | None = None  # a third of the sensors, from 2 to 32
    anomaly_ratio: Annotated[float, Field(ge=0, lt=1)] = 0.1  # τ, the suspects' share of a batch
    prototype_spread: Positive = 0.1  # σ
    reconstruction_weight: Positive = 10.0  # λ

    def _latent(self, sensors: int) -> int:
        return self.latent or min(32, max(2, sensors // 3))

    def _learn(self, network: NCAENetwork, feed: Feed, steps: int) -> None:
        encoder, decoder, rate = network.encoder, network.decoder, self.learning_rate
        row_critic, code_critic = network.row_critic, network.code_critic
        autoencoding = Descent([encoder, decoder], rate)
        generating = Descent([decoder], rate / 2, betas=(0.5, 0.999))
        judging = Descent([row_critic, code_critic], rate / 2, betas=(0.5, 0.999))
        centre = feed.tensor(network.map(encoder, feed.X).mean(axis=0))
        centre = centre.abs().clamp(min=_LEAST_CENTRE).copysign(centre)
        for step, (_, x) in enumerate(feed.batches(steps)):
            if step == steps * 2 // 3:
                for descent in (autoencoding, generating, judging):
                    descent.slow_down(10)
            codes = encoder(x)
            prototypes = decoder(centre + self.prototype_spread * feed.noise(codes))
            generating.step(as_real(row_critic(prototypes)).mean())
            with torch.no_grad():
                count = int(self.anomaly_ratio * len(x))
                suspects, nearest = least_normal(codes, encoder(prototypes), count)
                targets = x.index_copy(0, suspects, prototypes[nearest])
            error = (decoder(codes) - targets).square().sum(1)
            autoencoding.step(
                (self.reconstruction_weight * error + as_real(code_critic(codes))).mean()
            )
            real = as_real(row_critic(x)) + as_real(code_critic(centre + feed.noise(codes)))
            fake = as_fake(row_critic(prototypes.detach())) + as_fake(code_critic(codes.detach()))
            judging.step((real + fake).mean())
            centre = centre.lerp(codes.detach().mean(0), rate)

    def search_space(self, trial: Trial, width: int) -> dict[str, Any]:
        return super().search_space(trial, width) | {
            "latent": trial.suggest_int("latent", 2, min(32, max(2, width // 2)), log=True),
            "anomaly_ratio": trial.suggest_float("anomaly_ratio", 0.01, 0.3, log=True),
            "prototype_spread": trial.suggest_float("prototype_spread", 0.02, 1, log=True),
            "reconstruction_weight": trial.suggest_float(
                "reconstruction_weight", 0.1, 100, log=True
            ),
        }


def least_normal(codes: Tensor, prototypes: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The codes of least mean cosine similarity to the prototypes', and the nearest one to each."""
    similarity = normalize(codes) @ normalize(prototypes).T
    suspects = similarity.mean(1).topk(count, largest=False).indices
    return suspects, similarity[suspects].argmax(1)
