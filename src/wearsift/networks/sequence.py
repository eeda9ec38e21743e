"""Autoencoders that read a window as a sequence: one of LSTMs, and one of convolutions."""

import math

from torch import Tensor, nn

from wearsift.networks.torch_learner import Network
from wearsift.networks.training import Layout


class SequenceNetwork(Network):
    """Takes and returns windows as rows. The layout's shape is that of one time step."""

    def __init__(self, layout: Layout, window: int) -> None:
        super().__init__(layout)
        self.window, (self.sensors,) = window, layout.shape

    def forward(self, x: Tensor) -> Tensor:
        return self.rebuilt(x.unflatten(1, (self.window, self.sensors))).flatten(1)

    def rebuilt(self, steps: Tensor) -> Tensor:
        """From and to batch x time x sensors."""
        raise NotImplementedError

    def scores(self, x: Tensor) -> Tensor:
        return (self(x) - x).square().mean(1)


class LSTMNetwork(SequenceNetwork):
    def __init__(self, layout: Layout, window: int) -> None:
        super().__init__(layout, window)
        self.encoder = nn.LSTM(self.sensors, layout.hidden, batch_first=True)
        self.to_code = nn.Linear(layout.hidden, layout.latent)
        self.decoder = nn.LSTM(layout.latent, layout.hidden, batch_first=True)
        self.to_sensors = nn.Linear(layout.hidden, self.sensors)

    def rebuilt(self, steps: Tensor) -> Tensor:
        code = self.to_code(self.encoder(steps)[0][:, -1:])
        latest_first = self.decoder(code.expand(-1, self.window, -1))[0]
        return self.to_sensors(latest_first.flip(1))


class ConvNetwork(SequenceNetwork):
    def __init__(self, layout: Layout, window: int) -> None:
        super().__init__(layout, window)
        channels, length = layout.hidden, math.ceil(window / 4)
        self.encoder = nn.Sequential(
            nn.Conv1d(self.sensors, channels, 3, stride=2, padding=1),
            nn.ReLU(),
            nn.Conv1d(channels, channels, 3, stride=2, padding=1),
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(channels * length, layout.latent),
        )
        self.decoder = nn.Sequential(
            nn.Linear(layout.latent, channels * length),
            nn.Unflatten(1, (channels, length)),
            nn.ReLU(),
            nn.ConvTranspose1d(channels, channels, 3, stride=2, padding=1, output_padding=1),
            nn.ReLU(),
            nn.ConvTranspose1d(channels, self.sensors, 3, stride=2, padding=1, output_padding=1),
        )

    def rebuilt(self, steps: Tensor) -> Tensor:
        return self.decoder(self.encoder(steps.mT)).mT[:, : self.window]


NETWORKS: dict[str, type[SequenceNetwork]] = {"lstm-ae": LSTMNetwork, "conv-ae": ConvNetwork}
