import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from pydantic import Field

from wearsift.detectors.base import Training
from wearsift.detectors.refinement.backbone import Member
from wearsift.detectors.refinement.dense import DenseBackbone, Lesson, split
from wearsift.detectors.refinement.framework import Framework
from wearsift.errors import Declined
from wearsift.kernels import layers
from wearsift.kernels.jit import compiled
from wearsift.kernels.layers import LINEAR, RELU, activations
from wearsift.kernels.simd import LANES, STRIP, load, splat, store

if TYPE_CHECKING:
    from optuna import Trial

WARM_UP = 2 / 30  # the share of the epochs without marks: the paper's 2 at our 30
FLOOR = 1e-6
GRADIENT_NORM = 1.0


class LOE(Framework):
    """Latent outlier exposure: each batch's worst rows are trained on as if they were anomalies.

    After Qiu et al. 2022, "Latent outlier exposure for anomaly detection with contaminated
    data". Its use with an autoencoder, with 1/residual as the opposing loss, is ours.
    """

    anomaly_ratio: Annotated[float, Field(ge=0, lt=1)] = 0.1  # the paper's α
    soft: bool = False  # marked rows count half as anomalies and half as normal

    def _refine(self, training: Training) -> None:
        self.models_ = self._train(training.X, [Member(np.arange(len(training.X)))], training.rng)

    def _backbone(self, width: int, epochs: int) -> "ExposingBackbone":
        if (self.backbone, self.device) != ("dense", "cpu"):
            raise Declined("LOE relabels inside each batch, so it needs the dense CPU backbone")
        label = 0.5 if self.soft else 1.0
        settings = vars(super()._backbone(width, epochs))
        return ExposingBackbone(**settings, share=self.anomaly_ratio, label=label)

    def search_space(self, trial: "Trial", width: int) -> dict[str, Any]:
        return super().search_space(trial, width) | {
            "anomaly_ratio": trial.suggest_float("anomaly_ratio", 0.01, 0.3, log=True),
            "soft": trial.suggest_categorical("soft", [False, True]),
        }


@dataclass
class ExposingBackbone(DenseBackbone):
    share: float
    label: float

    def _teach(self, X: np.ndarray, lessons: list[Lesson]) -> None:
        for lesson in lessons:
            weights, shape = lesson.model.weights, (lesson.model.width, lesson.model.hidden)
            grad = np.zeros_like(weights)
            _train(
                X,
                lesson.rows,
                (weights, *split(weights, *shape)),
                (grad, *split(grad, *shape)),
                lesson.epochs,
                min(self.batch_size, len(lesson.rows)),
                float(self.learning_rate),
                float(self.share),
                self.label,
                lesson.seed,
            )


@compiled
def _train(
    X: np.ndarray,
    rows: np.ndarray,
    network: tuple,
    gradients: tuple,
    epochs: int,
    batch_size: int,
    rate: float,
    share: float,
    label: float,
    seed: int,
) -> None:
    """Adam on the mean of (1 − y)·r + y/r, where y is `label` for marked rows and else 0."""
    weights, encoder, encoder_bias, decoder, decoder_bias = network
    grad, d_encoder, d_encoder_bias, d_decoder, d_decoder_bias = gradients
    width, moments = X.shape[1], np.zeros((2, len(weights)), np.float32)
    x, y = activations(batch_size, width), activations(batch_size, width)
    code, d_code = activations(batch_size, len(encoder)), activations(batch_size, len(encoder))
    factors, scratch = layers.aligned_zeros(len(x) * STRIP), np.empty(LANES, np.int64)
    step = 0
    for epoch in range(epochs):
        seed = layers.shuffle(rows, seed)
        for first in range(0, len(rows), batch_size):
            batch = rows[first : first + batch_size]
            marked = int(share * len(batch)) if epoch >= round(WARM_UP * epochs) else 0
            layers.gather(X, batch, x, scratch)
            layers.forward(encoder, encoder_bias, x, code, RELU)
            layers.forward(decoder, decoder_bias, code, y, LINEAR)
            _loss_gradient(x, y, width, len(batch), marked, label, factors)
            layers.gradient(y, code, d_decoder, d_decoder_bias)
            layers.backward(decoder, y, code, d_code, RELU)
            layers.gradient(d_code, x, d_encoder, d_encoder_bias)
            _clip(grad)
            step += 1
            layers.adam(weights, grad, moments, step, rate)


@compiled
def _loss_gradient(
    x: np.ndarray,
    y: np.ndarray,
    width: int,
    rows: int,
    marked: int,
    label: float,
    factors: np.ndarray,
) -> None:
    """Replace the output y by the gradient of the loss. `factors` is scratch space."""
    size = x.shape[1] * STRIP
    for s in range(len(x)):
        total = splat(0)
        for at in range(s * size, (s + 1) * size, STRIP):
            error = load(y, at) - load(x, at)
            total += error * error
        store(factors, s * STRIP, total * splat(1 / width))
    residuals = factors[:rows].copy()
    for i in range(len(factors)):
        slope = 1.0 if i < rows else 0.0
        # The paper ranks by r − 1/r, which rises with r. Counting beats sorting at this size.
        if i < rows and marked and _count_above(residuals, residuals[i]) < marked:
            slope = 1 - label - label / (residuals[i] + FLOOR) ** 2
        factors[i] = slope * 2 / (rows * width)
    for s in range(len(x)):
        for at in range(s * size, (s + 1) * size, STRIP):
            store(y, at, (load(y, at) - load(x, at)) * load(factors, s * STRIP))


@compiled(inline="always")
def _count_above(values: np.ndarray, limit: float) -> int:
    """Others that are at least as large, so that a batch of equal rows marks none."""
    count = np.float32(-1)
    for i in range(len(values)):
        count += np.float32(values[i] >= limit)
    return int(count)


@layers.inner
def _clip(grad: np.ndarray) -> None:
    squares = 0.0
    for i in range(len(grad)):
        squares += np.float64(grad[i]) ** 2
    factor = np.float32(min(1.0, GRADIENT_NORM / math.sqrt(squares)))
    for i in range(len(grad)):
        grad[i] *= factor
