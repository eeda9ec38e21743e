"""ALAD's five networks and their game in torch: for images, for GPUs, and as the oracle."""

from copy import deepcopy
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import softplus
from torch.optim.swa_utils import get_ema_multi_avg_fn

from wearsift.detectors.deep.alad.rules import LEAK, MOMENTUM, average_decay, dropout_mask
from wearsift.networks.architectures import convolution, enlargements
from wearsift.networks.torch_learner import Loss, Network
from wearsift.networks.training import Layout


class Scorer(Network):
    """What a score needs: the encoder, the generator, and the features of the (x, x′) critic."""

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout)
        parts = _image_scorer(layout) if layout.images else _dense_scorer(layout)
        self.encoder, self.generator, self.features = parts

    def forward(self, x: Tensor) -> Tensor:
        return self.generator(self.encoder(x))

    def scores(self, x: Tensor) -> Tensor:
        same, different = self.features(_paired(x, self(x))).chunk(2)
        return (same - different).abs().sum(1)


class ALADNetwork(Network):
    momentum = MOMENTUM

    def __init__(self, layout: Layout, on_score: bool = False) -> None:
        super().__init__(layout)
        self.noise_width, self.steps, self.on_score = layout.latent, 0, on_score
        self.live = Scorer(layout)
        critics = _image_critics(layout) if layout.images else _dense_critics(layout)
        self.of_x, self.of_z, self.of_xz, self.of_xx, self.of_zz = critics
        self.average = deepcopy(self.live).requires_grad_(False)
        self.averaged = list(self.average.parameters()), list(self.live.parameters())

    def initialise(self, rng: np.random.Generator) -> None:
        super().initialise(rng)
        for layer in self.modules():
            if isinstance(layer, Dropout):
                layer.rng = rng
        self.average.load_state_dict(self.live.state_dict())

    def players(self) -> list[tuple[Loss, list[nn.Parameter]]]:
        critics = (self.of_x, self.of_z, self.of_xz, self.of_xx, self.of_zz, self.live.features)
        generators = (self.live.encoder, self.live.generator)
        return [
            (self.critics_loss, [weight for part in critics for weight in part.parameters()]),
            (self.generators_loss, [weight for part in generators for weight in part.parameters()]),
        ]

    def critics_loss(self, x: Tensor, z: Tensor) -> Tensor:
        """Cross-entropy with label 1 for (x, E(x)), (x, x), (z, z), and 0 for their rivals."""
        with torch.no_grad():
            made = self._made(x, z)
        return softplus(-self._margins(x, z, *made)).sum() / len(x)

    def generators_loss(self, x: Tensor, z: Tensor) -> Tensor:
        """The same six terms with the labels swapped."""
        return softplus(self._margins(x, z, *self._made(x, z))).sum() / len(x)

    def _made(self, x: Tensor, z: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        code, generated = self.live.encoder(x), self.live.generator(z)
        return code, generated, self.live.generator(code), self.live.encoder(generated)

    def _margins(
        self,
        x: Tensor,
        z: Tensor,
        code: Tensor,
        generated: Tensor,
        x_again: Tensor,
        z_again: Tensor,
    ) -> Tensor:
        """The six logits of each row, signed so that a critic that is right gives a positive one.

        Both sides of a contest go through a critic as one batch, except where batch norm would
        mix them.
        """
        with torch.set_grad_enabled(not generated.requires_grad):  # the generators cannot change x
            seen_x = self.of_x(x)
        seen = torch.cat([seen_x, self.of_x(generated)])
        xz = self.of_xz(torch.cat([seen, self.of_z(torch.cat([code, z]))], 1))
        xx = self.of_xx(self.live.features(_paired(x, x_again)))
        real, made = torch.cat([xz, xx, self.of_zz(_paired(z, z_again))], 1).float().chunk(2)
        return torch.cat([real, -made])

    def after_step(self) -> None:
        self.steps += 1
        get_ema_multi_avg_fn(average_decay(self.steps))(*self.averaged, None)

    def loss(self, x: Tensor, noise: Tensor) -> Tensor:
        scorer = self.kept()
        return (scorer.scores(x) if self.on_score else (scorer(x) - x).square()).mean()

    def kept(self) -> Scorer:
        """The averaged weights, with the batch-norm statistics that training has gathered."""
        for mine, gathered in zip(self.average.buffers(), self.live.buffers(), strict=True):
            mine.copy_(gathered)
        return self.average


class Dropout(nn.Module):
    """Draws from our generator, where torch's own would move the global one."""

    rng: np.random.Generator

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, x: Tensor) -> Tensor:
        if not self.training:
            return x
        return x * torch.from_numpy(dropout_mask(len(x), x.shape[1], self.rate, self.rng)).to(x)


def _paired(original: Tensor, again: Tensor) -> Tensor:
    """The batch (original, original), followed by the batch (original, again)."""
    return torch.cat([torch.cat([original, original]), torch.cat([original, again])], 1)


def _leaky() -> nn.Module:
    return nn.LeakyReLU(LEAK, inplace=True)


def _dense(widths: list[int], dropout: float) -> list[nn.Module]:
    blocks = ((nn.Linear(*pair), _leaky(), Dropout(dropout)) for pair in pairwise(widths))
    return [layer for block in blocks for layer in block]


def _halvings(channels: list[int], kernel: int, normed_from: int) -> list[nn.Module]:
    layers: list[nn.Module] = []
    for level, (inputs, outputs) in enumerate(pairwise(channels)):
        normed = level >= normed_from
        layers.append(convolution(inputs, outputs, kernel=kernel, bias=not normed))
        layers += [nn.BatchNorm2d(outputs), _leaky()] if normed else [_leaky()]
    return layers


def _dense_scorer(layout: Layout) -> list[nn.Sequential]:
    d, h, latent = layout.shape[0], layout.hidden, layout.latent
    widening = nn.Linear(latent, h), nn.ReLU(), nn.Linear(h, 2 * h), nn.ReLU()
    return [
        nn.Sequential(nn.Linear(d, h), _leaky(), nn.Linear(h, latent)),
        nn.Sequential(*widening, nn.Linear(2 * h, d)),
        nn.Sequential(nn.Linear(2 * d, 2 * h), _leaky()),
    ]


def _dense_critics(layout: Layout) -> list[nn.Sequential]:
    """On x, on z, on those two results, on the (x, x′) features, and on (z, z′)."""
    wide, narrow, latent = 2 * layout.hidden, max(1, layout.hidden // 2), layout.latent
    return [
        nn.Sequential(nn.Linear(layout.shape[0], wide, False), nn.BatchNorm1d(wide), _leaky()),
        nn.Sequential(*_dense([latent, wide], 0.5)),
        nn.Sequential(*_dense([2 * wide, wide], 0.5), nn.Linear(wide, 1)),
        nn.Sequential(Dropout(0.2), nn.Linear(wide, 1)),
        nn.Sequential(*_dense([2 * latent, narrow], 0.2), nn.Linear(narrow, 1)),
    ]


def _image_channels(layout: Layout) -> list[int]:
    """Of each halving, down to 4 x 4: three for 32 x 32 images, four for 64 x 64."""
    return [layout.hidden * 2**level for level in range(3 if layout.shape[1] == 32 else 4)]


def _pair_channels(layout: Layout) -> list[int]:
    """Of the (x, x′) critic's halvings, down to 8 x 8."""
    if layout.shape[1] == 32:
        return [max(1, layout.hidden // 2), layout.hidden]
    return _image_channels(layout)[:3]


def _image_scorer(layout: Layout) -> list[nn.Sequential]:
    colours, latent, channels = layout.shape[0], layout.latent, _image_channels(layout)
    deepest, pairs = channels[-1], _pair_channels(layout)
    # A convolution as large as its image is a dense layer, which runs faster.
    reading = *_halvings([colours, *channels], 5, 0), nn.Flatten(), nn.Linear(16 * deepest, latent)
    seed = nn.Linear(latent, 64 * deepest, False), nn.Unflatten(1, (deepest, 8, 8))
    drawing = nn.BatchNorm2d(deepest), nn.ReLU(), *enlargements(channels[::-1], colours)
    return [
        nn.Sequential(*reading),
        nn.Sequential(*seed, *drawing, nn.Tanh()),
        nn.Sequential(*_halvings([2 * colours, *pairs], 5, len(pairs)), nn.Flatten()),
    ]


def _image_critics(layout: Layout) -> list[nn.Sequential]:
    """In the order of `_dense_critics`."""
    colours, latent, channels = layout.shape[0], layout.latent, _image_channels(layout)[-3:]
    deepest, pairs = channels[-1], _pair_channels(layout)
    cells, narrow = deepest * (layout.shape[1] // 8) ** 2, max(1, pairs[0] // 2)
    return [
        nn.Sequential(*_halvings([colours, *channels], 4, 1), nn.Flatten()),
        nn.Sequential(*_dense([latent, deepest, deepest], 0.2)),
        nn.Sequential(*_dense([cells + deepest, 2 * deepest], 0.2), nn.Linear(2 * deepest, 1)),
        nn.Sequential(Dropout(0.2), nn.Linear(64 * pairs[-1], 1)),
        nn.Sequential(*_dense([2 * latent, pairs[0], narrow], 0.2), nn.Linear(narrow, 1)),
    ]
