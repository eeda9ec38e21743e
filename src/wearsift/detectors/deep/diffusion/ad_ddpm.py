from typing import Annotated, Any

import torch
from pydantic import Field
from torch import Tensor, nn

from wearsift.detectors.deep.diffusion.schedule import noise_variances
from wearsift.detectors.deep.fixed_length import FixedLength
from wearsift.detectors.parameters import NonNegative, Trial
from wearsift.networks.torch_descent import Descent, Feed, perceptron
from wearsift.networks.torch_learner import Network
from wearsift.networks.training import Layout

_VARIANCES = noise_variances(1000)
_BLOCKS, _DRAWS = 3, 8
_WARM_UP = 0.1  # the share of the steps without the filter


class Denoiser(Network):
    """A residual network that tells the noise in a row. Scores use one variance and fixed draws."""

    variance: Tensor
    draws: Tensor

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout)
        (width,), hidden = layout.shape, layout.hidden
        self.rows, self.time = nn.Linear(width, hidden), perceptron(1, hidden, hidden)
        self.blocks = nn.ModuleList(
            perceptron(hidden, layout.latent, hidden) for _ in range(_BLOCKS)
        )
        self.last = nn.Linear(hidden, width)
        self.register_buffer("variance", torch.zeros(1, 1))
        self.register_buffer("draws", torch.zeros(_DRAWS, width))

    def forward(self, x: Tensor, variance: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        """Diffuse the rows. Returns the error of each one's estimated noise, and its features."""
        noisy = (1 - variance).sqrt() * x + variance.sqrt() * noise
        features = self.rows(noisy) + self.time(variance.sqrt())
        for block in self.blocks:
            features = features + block(features)
        return (self.last(features) - noise).square().mean(1), features

    def scores(self, x: Tensor) -> Tensor:
        return torch.stack([self(x, self.variance, draw)[0] for draw in self.draws]).mean(0)


class ADDDPM(FixedLength):
    """A denoising diffusion model that leaves out each batch's worst rows, and sets them apart.

    In the spirit of Wen et al. 2025, AD-DDPM, of which we saw only the abstract. The network, the
    filter, the contrastive term and the score are ours.
    """

    architecture = Denoiser

    anomaly_ratio: Annotated[float, Field(ge=0, lt=1)] = 0.1  # the share filtered from each batch
    contrast_weight: NonNegative = 0.1
    diffusion_step: Annotated[int, Field(ge=1, le=1000)] = 250  # at which rows are judged

    def _latent(self, sensors: int) -> int:
        return 2 * self.hidden

    def _learn(self, network: Denoiser, feed: Feed, steps: int) -> None:
        network.variance.fill_(_VARIANCES[self.diffusion_step - 1])
        half = feed.noise(network.draws[: _DRAWS // 2])
        network.draws = torch.cat([half, -half])  # opposite pairs favour no direction
        descent = Descent([network], self.learning_rate)
        for step, (_, x) in enumerate(feed.batches(steps)):
            variances = feed.tensor(feed.rng.choice(_VARIANCES, (len(x), 1)))
            errors, features = network(x, variances, feed.noise(x))
            count = int(self.anomaly_ratio * len(x))
            if step < _WARM_UP * steps or not count:
                descent.step(errors.mean())
                continue
            with torch.no_grad():
                worst_first = network(x, network.variance, feed.noise(x[0]))[0].argsort(
                    descending=True
                )
            filtered, kept = worst_first[:count], worst_first[count:]
            contrast = likeness(features[filtered], features[kept].detach())
            descent.step(errors[kept].mean() + self.contrast_weight * contrast)

    def search_space(self, trial: Trial, width: int) -> dict[str, Any]:
        return super().search_space(trial, width) | {
            "anomaly_ratio": trial.suggest_float("anomaly_ratio", 0.01, 0.3, log=True),
            "contrast_weight": trial.suggest_float("contrast_weight", 0, 1),
            "diffusion_step": trial.suggest_int("diffusion_step", 25, 400, log=True),
        }


def likeness(filtered: Tensor, kept: Tensor) -> Tensor:
    """The mean cosine similarity of the filtered rows to the kept rows' mean, where above 0."""
    return nn.functional.cosine_similarity(filtered, kept.mean(0, keepdim=True)).relu().mean()
