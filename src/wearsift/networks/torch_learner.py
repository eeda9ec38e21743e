"""Train and run any of the deep methods' networks in torch."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch import Tensor, nn

from wearsift.errors import InputError
from wearsift.kernels.windows import Matrix
from wearsift.networks.training import Batches, Layout, Weights, initialise

Loss = Callable[[Tensor, Tensor], Tensor]  # of a batch and its noise
_CELLS_AT_ONCE = 2**17  # of input, when nothing is learned; the activations then stay small
_DRAWN = nn.Linear, nn.Conv1d, nn.Conv2d, nn.ConvTranspose1d, nn.ConvTranspose2d, nn.LSTM


class Network(nn.Module):
    """A method's layers and its objective."""

    momentum: ClassVar[float] = 0.9  # Adam's β₁
    weight_decay = 0.0
    noise_width = 0
    epoch = 0  # from 1; the learner sets it

    def __init__(self, layout: Layout) -> None:
        super().__init__()
        self.layout = layout

    def loss(self, x: Tensor, noise: Tensor) -> Tensor:
        """What early stopping watches and, unless `players` says otherwise, training lowers."""
        raise NotImplementedError

    def scores(self, x: Tensor) -> Tensor:
        raise NotImplementedError

    def players(self) -> list[tuple[Loss, list[nn.Parameter]]]:
        """Each loss with the weights that it moves. They take turns within a step."""
        return [(self.loss, list(self.parameters()))]

    def after_step(self) -> None:
        pass

    def kept(self) -> "Network":
        """The part whose weights a model file holds."""
        return self

    def initialise(self, rng: np.random.Generator) -> None:
        drawn = {
            name: weight.detach().numpy()
            for prefix, layer in self.named_modules()
            if isinstance(layer, _DRAWN)
            for name, weight in layer.named_parameters(prefix)
            if weight.requires_grad
        }
        initialise(drawn, self.layout.start, rng)

    @classmethod
    def fresh(cls, layout: Layout, rng: np.random.Generator, device: str, **settings: Any) -> Self:
        require_device(device)
        network = cls._built(layout, **settings)
        network.initialise(rng)
        return network._placed(device)

    @classmethod
    def restored(cls, layout: Layout, weights: Weights, device: str, **settings: Any) -> Self:
        """Ready to score, on the processor if this machine lacks the device that trained it."""
        network = cls._built(layout, **settings)
        network.load(weights)
        return network._placed(device if _exists(device) else "cpu")

    @classmethod
    def _built(cls, layout: Layout, **settings: Any) -> Self:
        with torch.random.fork_rng(devices=[]):  # new layers draw from the global generator
            return cls(layout, **settings)

    def _placed(self, device: str) -> Self:
        return self.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def weights(self) -> Weights:
        """A copy of what a model file holds."""
        state = self.kept().state_dict()
        return {name: tensor.cpu().numpy().copy() for name, tensor in state.items()}

    def load(self, weights: Weights) -> None:
        self.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})

    def batch(self, X: np.ndarray) -> Tensor:
        """Rows as they are; image bytes as floats in the range that the decoder can draw."""
        x = torch.tensor(X, device=(weight := next(self.parameters())).device).to(weight.dtype)
        if not self.layout.images:
            return x
        if x.shape[1:] != self.layout.shape:
            x = nn.functional.interpolate(x, self.layout.shape[1:], mode="bilinear", antialias=True)
        x = x / 127.5 - 1 if self.layout.output == "tanh" else x / 255
        return x.contiguous(memory_format=torch.channels_last)

    def map(self, function: Callable[[Tensor], Tensor], X: Matrix) -> np.ndarray:
        """Apply one of the network's functions to X, a part at a time."""
        size = max(1, _CELLS_AT_ONCE // max(X[0].size, int(np.prod(self.layout.shape)), 64))
        with self.evaluating():
            parts = (function(self.batch(X[at : at + size])) for at in range(0, len(X), size))
            return np.concatenate([part.cpu().numpy().copy() for part in parts])

    def in_float64(self, function: Callable[[Tensor], Tensor], X: Matrix) -> np.ndarray:
        """`map`, so that a row's result does not depend on its batch. The network stays float64."""
        return self.double().map(function, X)

    @contextmanager
    def learning(self) -> Iterator[None]:
        with torch.enable_grad(), _repeatable():
            yield

    @contextmanager
    def evaluating(self) -> Iterator[None]:
        self.eval()
        with torch.no_grad(), _repeatable():
            yield
        self.train()


class TorchLearner:
    """Adam on each of the network's losses in turn."""

    def __init__(self, network: Network, learning_rate: float, bfloat16: bool = False) -> None:
        self.network, self.noise_width = network, network.noise_width
        self.device, self.bfloat16 = next(network.parameters()).device, bool(bfloat16)
        adam: dict[str, Any] = {
            "betas": (network.momentum, 0.999),
            "weight_decay": network.weight_decay,
        }
        self.players = [
            (loss, moved, torch.optim.Adam(moved, learning_rate, fused=True, **adam))
            for loss, moved in network.players()
        ]

    def train(self, batches: Batches, epoch: int) -> None:
        self.network.epoch = epoch
        noise = torch.from_numpy(batches.noise).to(self.device)
        with self.network.learning():
            for step in range(len(batches.rows)):
                for turn, (loss_of, moved, optimiser) in enumerate(self.players):
                    own = batches.turn(step, turn)
                    x = self.network.batch(batches.X[batches.rows[own]])
                    with torch.autocast(self.device.type, torch.bfloat16, self.bfloat16):
                        loss = loss_of(x, noise[own])
                    loss.backward(inputs=moved)
                    optimiser.step()
                    optimiser.zero_grad()  # frees the gradients before the next player's turn
                self.network.after_step()

    def losses(self, batches: Batches) -> np.ndarray:
        network, noise = self.network, torch.from_numpy(batches.noise).to(self.device)
        inputs = (network.batch(batches.X[rows]) for rows in batches.rows)
        with network.evaluating():
            return np.array([loss.item() for loss in map(network.loss, inputs, noise)])

    def weights(self) -> Weights:
        return self.network.weights()


def _repeatable() -> AbstractContextManager[None]:
    """Left to itself, cuDNN may pick convolutions whose sums differ from run to run."""
    cudnn = torch.backends.cudnn
    return cudnn.flags(enabled=cudnn.enabled, benchmark=False, deterministic=True)


def require_device(device: str) -> None:
    if not _exists(device):
        raise InputError(f"device={device!r}, but torch finds no such GPU")


def _exists(device: str) -> bool:
    wanted = torch.device(device)
    return (wanted.index or 0) < torch.get_device_module(wanted).device_count()
