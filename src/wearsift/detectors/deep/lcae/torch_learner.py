"""The Lipschitz continuous autoencoder in torch: for images, for GPUs, and as the oracle."""

import torch
from torch import Tensor

from wearsift.detectors.deep.lcae.loss import KERNEL_SCALES, SQUARED_FLOOR, Terms
from wearsift.networks import architectures
from wearsift.networks.torch_learner import Network
from wearsift.networks.training import Layout


class LCAENetwork(Network):
    def __init__(self, layout: Layout, terms: Terms | None = None) -> None:
        super().__init__(layout)
        self.encoder, self.decoder = architectures.encoder(layout), architectures.decoder(layout)
        self.terms = terms
        self.noise_width = layout.latent if terms and terms.mmd_weight else 0

    def forward(self, x: Tensor) -> Tensor:
        return self.decoder(self.encoder(x))

    def scores(self, x: Tensor) -> Tensor:
        return (self(x) - x).square().flatten(1).mean(1)

    def loss(self, x: Tensor, noise: Tensor) -> Tensor:
        assert self.terms is not None
        mmd_weight, lipschitz_weight, bound = self.terms
        code = self.encoder(x)
        rebuilt = self.decoder(code).to(x.dtype)
        with torch.autocast(x.device.type, enabled=False):
            # Summed over columns or channels, and averaged over rows and pixels.
            loss = (rebuilt - x).square().sum(1).mean()
            if mmd_weight:
                loss = loss + mmd_weight * squared_mmd(code.to(x.dtype), noise)
            if lipschitz_weight:
                penalty = lipschitz_penalty(x.flatten(1), rebuilt.flatten(1), bound)
                loss = loss + lipschitz_weight * penalty
        return loss


def squared_mmd(codes: Tensor, prior: Tensor) -> Tensor:
    """The biased estimate, under a sum of inverse multiquadric kernels, for samples of one size."""
    count, latent = codes.shape
    widths = 2 * latent * codes.new_tensor(KERNEL_SCALES)[:, None, None]
    kernel = (widths / (widths + _squared_distances(torch.cat([codes, prior])))).sum(0)
    within = kernel[:count, :count] + kernel[count:, count:]
    return (within - 2 * kernel[:count, count:]).mean()


def lipschitz_penalty(x: Tensor, rebuilt: Tensor, bound: float) -> Tensor:
    """The mean, over all pairs, of how far the ratio of distances passes the bound."""
    # Clamping before the root keeps the gradient finite where two rows are equal.
    before = _squared_distances(x).clamp(min=SQUARED_FLOOR)
    after = _squared_distances(rebuilt).clamp(min=bound * SQUARED_FLOOR)
    return ((after / before).sqrt() - bound).relu().mean()


def _squared_distances(rows: Tensor) -> Tensor:
    """From one matrix product. Centring first keeps close pairs from cancelling to noise."""
    centred = rows - rows.detach().mean(0)
    products = centred @ centred.T
    norms = products.diagonal()
    return (norms + norms[:, None] - 2 * products).clamp(min=0)
