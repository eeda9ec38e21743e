"""LCAE, Deep SVDD and ALAD as plain eager torch loops: the peers of `bench_lipschitz`.

They take our layers and first weights, in torch's usual memory layout and with its own dropout.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from wearsift.detectors.deep.alad.rules import average_decay
from wearsift.detectors.deep.alad.torch_learner import ALADNetwork, Dropout
from wearsift.detectors.deep.deep_svdd.torch_learner import SVDDNetwork
from wearsift.detectors.deep.lcae.loss import KERNEL_SCALES
from wearsift.detectors.deep.lcae.torch_learner import LCAENetwork

Step = Callable[[Tensor, Tensor], None]  # takes a batch and its noise
RATE = 2e-4


def _descend(optimiser: torch.optim.Optimizer, loss: Tensor) -> None:
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()


def lcae(network: LCAENetwork) -> Step:
    optimiser = torch.optim.Adam(network.parameters(), RATE)
    mmd_weight, lipschitz_weight, bound = network.terms

    def kernel(u: Tensor, v: Tensor) -> Tensor:
        squares, width = torch.cdist(u, v) ** 2, 2 * u.shape[1]
        return sum(width * scale / (width * scale + squares) for scale in KERNEL_SCALES).mean()

    def step(x: Tensor, prior: Tensor) -> None:
        z = network.encoder(x)
        y = network.decoder(z)
        before = torch.cdist(x.flatten(1), x.flatten(1)).clamp(min=1e-2)
        after = torch.cdist(y.flatten(1), y.flatten(1)).clamp(min=1e-2 * bound**0.5)
        loss = ((y - x) ** 2).sum(1).mean() + lipschitz_weight * (
            after / before - bound
        ).relu().mean()
        if mmd_weight:
            loss = loss + mmd_weight * (kernel(z, z) + kernel(prior, prior) - 2 * kernel(z, prior))
        _descend(optimiser, loss)

    return step


def deep_svdd(network: SVDDNetwork) -> Step:
    optimiser = torch.optim.Adam(network.parameters(), RATE, weight_decay=network.weight_decay)

    def step(x: Tensor, _: Tensor) -> None:
        _descend(optimiser, ((network.encoder(x) - network.centre) ** 2).sum(1).mean())

    return step


def alad(network: ALADNetwork) -> Step:
    for part in network.children():
        for i, layer in enumerate(list(part.children())):
            if isinstance(layer, Dropout):
                part[i] = nn.Dropout(layer.rate)
    critics, makers = (
        torch.optim.Adam(weights, RATE, (0.5, 0.999)) for _, weights in network.players()
    )
    E, G = network.live.encoder, network.live.generator

    def loss(x: Tensor, z: Tensor, real: float) -> Tensor:
        with torch.set_grad_enabled(not real):
            code, generated = E(x), G(z)
            x_again, z_again = G(code), E(generated)
        total = 0
        for label, a, b, x2, z2 in (
            (real, x, code, x, z),
            (1 - real, generated, z, x_again, z_again),
        ):
            for logits in (
                network.of_xz(torch.cat([network.of_x(a), network.of_z(b)], 1)),
                network.of_xx(network.live.features(torch.cat([x, x2], 1))),
                network.of_zz(torch.cat([z, z2], 1)),
            ):
                total += binary_cross_entropy_with_logits(logits, torch.full_like(logits, label))
        return total

    def step(x: Tensor, z: Tensor) -> None:
        _descend(critics, loss(x, z, 1.0))
        _descend(makers, loss(x, torch.randn_like(z), 0.0))
        network.steps += 1
        with torch.no_grad():
            for average, weight in zip(*network.averaged, strict=True):
                average.lerp_(weight, 1 - average_decay(network.steps))

    return step
