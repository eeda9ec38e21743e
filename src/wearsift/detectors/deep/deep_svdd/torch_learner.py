"""Deep SVDD in torch: for images, for GPUs, and as the oracle of the compiled step."""

import torch
from torch import Tensor, nn

from wearsift.detectors.deep.deep_svdd.loss import Sphere, centre_of
from wearsift.networks import architectures
from wearsift.networks.torch_learner import Network
from wearsift.networks.training import Layout, Subset


class SVDDNetwork(Network):
    centre: Tensor
    squared_radius: Tensor

    def __init__(self, layout: Layout, sphere: Sphere | None = None) -> None:
        super().__init__(layout)
        self.encoder = (
            _lenet(layout) if layout.shape[1:] == (32, 32) else architectures.encoder(layout)
        )
        self.sphere = sphere or Sphere()
        self.weight_decay = self.sphere.weight_decay
        self.register_buffer("centre", torch.zeros(layout.latent))
        self.register_buffer("squared_radius", torch.zeros(()), persistent=False)

    def place_centre(self, train: Subset) -> None:
        codes = self.map(self.encoder, train.X)[train.positions]
        self.centre.copy_(torch.from_numpy(centre_of(codes)))

    def scores(self, x: Tensor) -> Tensor:
        return (self.encoder(x) - self.centre).square().sum(1)

    def loss(self, x: Tensor, noise: Tensor) -> Tensor:
        distances = self.scores(x)
        if not self.sphere.soft:
            return distances.mean()
        outside = (distances - self.squared_radius).relu().mean()
        loss = self.squared_radius + self.sphere.outside_weight * outside
        if self.training and self.sphere.moves_radius(self.epoch):
            self.squared_radius = distances.detach().sqrt().quantile(1 - self.sphere.nu).square()
        return loss


def _lenet(layout: Layout) -> nn.Sequential:
    """Ruff et al.'s network for MNIST."""
    layers: list[nn.Module] = []
    inputs = layout.shape[0]
    for outputs in (layout.hidden, max(1, layout.hidden // 2)):
        # The activation keeps the order of values, so pooling before it gives the same for less.
        layers += [
            architectures.convolution(inputs, outputs, stride=1, bias=False),
            nn.BatchNorm2d(outputs, eps=1e-4, affine=layout.bias),
            nn.MaxPool2d(2),
            nn.LeakyReLU(),
        ]
        inputs = outputs
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(inputs * 64, layout.latent, layout.bias))
