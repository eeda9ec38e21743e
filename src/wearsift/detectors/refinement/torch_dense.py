"""The dense autoencoder in torch, with all members trained as one batched model."""

import math
from dataclasses import dataclass

import numpy as np
import torch

from wearsift.detectors.refinement.dense import DenseBackbone, Lesson, split
from wearsift.errors import InputError
from wearsift.kernels.layers import shuffle

_STEPS_AT_ONCE = 256  # batches sent to the device together


@dataclass
class TorchBackbone(DenseBackbone):
    """Takes the compiled backbone's steps, from the same weights and on the same batches."""

    device: str = "cpu"

    def _teach(self, X: np.ndarray, lessons: list[Lesson]) -> None:
        if self.device.startswith("cuda") and not torch.cuda.is_available():
            raise InputError(f"device={self.device!r}, but torch finds no GPU")
        rows = torch.from_numpy(X).to(self.device)
        views = [_layers(lesson) for lesson in lessons]
        weights = [
            torch.tensor(np.stack(layer), device=self.device, requires_grad=True)
            for layer in zip(*views, strict=True)
        ]
        encoder, encoder_bias, decoder, decoder_bias = weights
        optimiser = torch.optim.Adam(weights, self.learning_rate, fused=True)
        streams = [_Batches(lesson, self.batch_size) for lesson in lessons]
        step = 0
        # Members end at different steps; each one's weights are copied out at its own end.
        for end in sorted({stream.steps for stream in streams}):
            while step < end:
                count = min(_STEPS_AT_ONCE, end - step)
                taken = zip(*(stream.take(count) for stream in streams), strict=True)
                batches, shares = (torch.tensor(np.stack(t, 1), device=self.device) for t in taken)
                for batch, share in zip(batches, shares, strict=True):
                    x = rows[batch]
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


def _layers(lesson: Lesson) -> list[np.ndarray]:
    """Views of the model's layers without their padding."""
    d, h = lesson.model.width, lesson.model.hidden
    encoder, encoder_bias, decoder, decoder_bias = split(lesson.model.weights, d, h)
    return [encoder[:h, :d], encoder_bias[None, :h], decoder[:d, :h], decoder_bias[None, :d]]


class _Batches:
    """One member's endless batches: the rows, and each one's share of the loss."""

    def __init__(self, lesson: Lesson, size: int) -> None:
        self.lesson, self.size = lesson, size
        self.per_epoch = math.ceil(len(lesson.rows) / size)
        self.steps = lesson.epochs * self.per_epoch
        self.rows, self.shares = np.empty((0, size), np.int64), np.empty((0, size), np.float32)

    def take(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        epochs = [
            self._epoch() for _ in range(math.ceil((count - len(self.rows)) / self.per_epoch))
        ]
        rows, shares = map(np.concatenate, zip((self.rows, self.shares), *epochs, strict=True))
        self.rows, self.shares = rows[count:], shares[count:]
        return rows[:count], shares[:count]

    def _epoch(self) -> tuple[np.ndarray, np.ndarray]:
        lesson = self.lesson
        lesson.seed = shuffle(lesson.rows, lesson.seed)
        rows = np.resize(lesson.rows, (self.per_epoch, self.size))
        shares = (np.arange(rows.size) < len(lesson.rows)).astype(np.float32).reshape(rows.shape)
        shares /= shares.sum(axis=1, keepdims=True)
        return rows, shares * lesson.row_weights[rows] if len(lesson.row_weights) else shares
