"""The peer: a tight torch loop that trains one autoencoder at a time."""

from dataclasses import dataclass

import numpy as np
import torch

from wearsift.detectors.refinement.dense import DenseBackbone, Lesson, split


@dataclass
class PlainTorch(DenseBackbone):
    """Stands in for the compiled training loop; all else in a method stays as it is."""

    def _teach(self, X: np.ndarray, lessons: list[Lesson]) -> None:
        for lesson in lessons:
            self._teach_one(torch.from_numpy(X), lesson)

    def _teach_one(self, X: torch.Tensor, lesson: Lesson) -> None:
        views = split(lesson.model.weights, lesson.model.width, lesson.model.hidden)
        d = lesson.model.width
        views = views[0][:, :d], views[1], views[2][:d], views[3][:d]
        weights = [torch.tensor(view, requires_grad=True) for view in views]
        encoder, encoder_bias, decoder, decoder_bias = weights
        optimiser = torch.optim.Adam(weights, self.learning_rate, fused=True)
        linear, rng = torch.nn.functional.linear, np.random.default_rng(lesson.seed)
        row_weights = torch.from_numpy(lesson.row_weights)
        for _ in range(lesson.epochs):
            order = torch.from_numpy(rng.permutation(lesson.rows))
            for rows, x in zip(
                order.split(self.batch_size), X[order].split(self.batch_size), strict=True
            ):
                y = linear(linear(x, encoder, encoder_bias).relu(), decoder, decoder_bias)
                if len(row_weights):
                    loss = ((y - x).square().mean(1) * row_weights[rows]).mean()
                else:
                    loss = torch.nn.functional.mse_loss(y, x)
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
        for view, trained in zip(views, weights, strict=True):
            view[...] = trained.detach().numpy()
