"""The dense autoencoder in torch, with all members trained as one batched model."""

import math

import numpy as np
import torch

from wearsift.kernels.layers import shuffle
from wearsift.kernels.windows import Matrix, Windows
from wearsift.networks.autoencoder import TrainingPlan
from wearsift.networks.torch_learner import require_device

_STEPS_AT_ONCE = 256  # batches sent to the device together


def train_batched(
    X: Matrix, plans: list[TrainingPlan], batch_size: int, rate: float, device: str = "cpu"
) -> None:
    """Takes the steps of `train_compiled`, from the same weights and on the same batches."""
    require_device(device)
    rows = X if isinstance(X, Windows) else torch.from_numpy(X).to(device)
    views = [list(map(np.atleast_2d, plan.model.named().values())) for plan in plans]
    weights = [
        torch.tensor(np.stack(layer), device=device, requires_grad=True)
        for layer in zip(*views, strict=True)
    ]
    encoder, encoder_bias, decoder, decoder_bias = weights
    optimiser = torch.optim.Adam(weights, rate, fused=True)
    streams = [_Batches(plan, batch_size) for plan in plans]
    step = 0
    # Members end at different steps; each one's weights are copied out at its own end.
    for end in sorted({stream.steps for stream in streams}):
        while step < end:
            count = min(_STEPS_AT_ONCE, end - step)
            taken = zip(*(stream.take(count) for stream in streams), strict=True)
            batches, shares = (torch.tensor(np.stack(t, 1), device=device) for t in taken)
            for batch, share in zip(batches, shares, strict=True):
                x = torch.as_tensor(
                    rows[batch.cpu().numpy() if rows is X else batch], device=device
                )
                code = torch.baddbmm(encoder_bias, x, encoder.mT).relu()
                error = torch.baddbmm(decoder_bias, code, decoder.mT) - x
                optimiser.zero_grad()
                (error.square().mean(2) * share).sum().backward()
                optimiser.step()
            step += count
        for member, stream in enumerate(streams):
            if stream.steps == end:
                for view, trained in zip(views[member], weights, strict=True):
                    view[...] = trained[member].detach().cpu().numpy()


class _Batches:
    """One member's endless batches: the rows, and each one's share of the loss."""

    def __init__(self, plan: TrainingPlan, size: int) -> None:
        self.plan, self.size = plan, size
        self.per_epoch = math.ceil(len(plan.rows) / size)
        self.steps = plan.epochs * self.per_epoch
        self.rows, self.shares = np.empty((0, size), np.int64), np.empty((0, size), np.float32)

    def take(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        epochs = [
            self._epoch() for _ in range(math.ceil((count - len(self.rows)) / self.per_epoch))
        ]
        rows, shares = map(np.concatenate, zip((self.rows, self.shares), *epochs, strict=True))
        self.rows, self.shares = rows[count:], shares[count:]
        return rows[:count], shares[:count]

    def _epoch(self) -> tuple[np.ndarray, np.ndarray]:
        plan = self.plan
        plan.seed = shuffle(plan.rows, plan.seed)
        rows = np.resize(plan.rows, (self.per_epoch, self.size))
        shares = (np.arange(rows.size) < len(plan.rows)).astype(np.float32).reshape(rows.shape)
        shares /= shares.sum(axis=1, keepdims=True)
        return rows, shares * plan.row_weights[rows] if len(plan.row_weights) else shares
