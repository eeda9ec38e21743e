"""The encoders and decoders of Kim et al. (2020), for tables and for images, in torch."""

from itertools import pairwise

from torch import nn

from wearsift.networks.training import Layout

_OUTPUTS = {"linear": nn.Identity, "tanh": nn.Tanh, "sigmoid": nn.Sigmoid}


def convolution(
    inputs: int, outputs: int, stride: int = 2, kernel: int = 5, bias: bool = True
) -> nn.Conv2d:
    """Divides the image's side by the stride."""
    return nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=bias)


def enlargements(channels: list[int], image_channels: int) -> list[nn.Module]:
    """Double the side from each number of channels to the next, then draw the image."""
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(channels):
        doubling = nn.ConvTranspose2d(inputs, outputs, 5, 2, 2, output_padding=1, bias=False)
        layers += [doubling, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]
    return [*layers, nn.ConvTranspose2d(channels[-1], image_channels, 5, 1, 2)]


def encoder(layout: Layout) -> nn.Sequential:
    inputs, hidden, latent, bias = layout.shape[0], layout.hidden, layout.latent, layout.bias
    if not layout.images:
        return nn.Sequential(
            nn.Linear(inputs, hidden, bias), nn.ReLU(), nn.Linear(hidden, latent, bias)
        )
    layers: list[nn.Module] = []
    for level in range(4):
        outputs = hidden * 2**level
        # Batch norm would cancel the convolution's own bias.
        layers += [
            convolution(inputs, outputs, stride=2 if level else 1, bias=False),
            nn.BatchNorm2d(outputs, affine=bias),
            nn.ReLU(inplace=True),
        ]
        inputs = outputs
    cells = inputs * (layout.shape[1] // 8) ** 2
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(cells, latent, bias))


def decoder(layout: Layout) -> nn.Sequential:
    outputs, hidden, latent = layout.shape[0], layout.hidden, layout.latent
    last = _OUTPUTS[layout.output]()
    if not layout.images:
        return nn.Sequential(nn.Linear(latent, hidden), nn.ReLU(), nn.Linear(hidden, outputs), last)
    side = layout.shape[1] // 8
    return nn.Sequential(
        nn.Linear(latent, 8 * hidden * side**2),
        nn.Unflatten(1, (8 * hidden, side, side)),
        *enlargements([8 * hidden, 4 * hidden, 2 * hidden, hidden], outputs),
        last,
    )
