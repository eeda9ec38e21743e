"""The dense autoencoder d → hidden → d, with a ReLU between, trained by compiled code."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wearsift.kernels import layers
from wearsift.kernels.jit import compiled
from wearsift.kernels.layers import LINEAR, RELU, activations
from wearsift.kernels.simd import LANES, STRIP, load, splat, store
from wearsift.kernels.threads import in_threads
from wearsift.kernels.windows import Matrix, Windows, fill_windows, piecewise
from wearsift.networks.dense import DenseNetwork, Layers

_RESIDUAL_FLOOR = 1e-6  # keeps 1/residual finite
_GRADIENT_NORM = 1.0  # the most, under outlier exposure


@dataclass
class Autoencoder(DenseNetwork):
    updates: int = 0

    def residuals(self, X: Matrix) -> np.ndarray:
        """The mean squared error of each row."""
        return piecewise(lambda rows: _residuals(self.checked(rows), self.layers()), X)

    def reconstruct(self, X: np.ndarray) -> np.ndarray:
        (W, b), width = self.layers(), self.widths[0]
        code = self.checked(X) @ W[0][:, :width].T + b[0]
        rebuilt = np.maximum(code, 0, out=code) @ W[1][:width].T
        return np.add(rebuilt, b[1][:width], out=rebuilt)

    def _has_its_architecture(self) -> bool:
        return self.widths[2:] == self.widths[:1]


@dataclass
class TrainingPlan:
    """One model's training, settled before it starts so that every backend does the same."""

    model: Autoencoder  # updated in place
    rows: np.ndarray
    row_weights: np.ndarray  # by position in X, with mean 1 over `rows`; empty if all are equal
    epochs: int
    seed: int


class Exposure(NamedTuple):
    """Outlier exposure: the loss is (1 − y)·r + y/r, where y is 0 but for a batch's worst rows."""

    share: float  # of the batch
    label: float  # their y
    warm_up: float  # the share of the epochs in which no row is marked


def train_compiled(
    X: Matrix,
    plans: list[TrainingPlan],
    batch_size: int,
    rate: float,
    exposure: Exposure | None = None,
) -> None:
    rows, links = (X.rows, (X.previous, X.ends, X.length)) if isinstance(X, Windows) else (X, None)

    def train(plan: TrainingPlan) -> None:
        model, grad = plan.model, layers.aligned_zeros(len(plan.model.weights))
        network = model.weights, model.layers(), grad, model.layers(grad)
        schedule = plan.epochs, min(batch_size, len(plan.rows)), float(rate), plan.seed
        _train(rows, links, plan.rows, plan.row_weights, network, schedule, exposure)

    in_threads(train, plans)


@compiled
def _train(
    X: np.ndarray,
    links: tuple | None,
    rows: np.ndarray,
    row_weights: np.ndarray,
    network: tuple,
    schedule: tuple,
    exposure: Exposure | None,
) -> None:
    """Adam on the weighted mean of the rows' losses. With `links`, on windows over X."""
    # Indexing a tuple of arrays inside the loop would count references at every step.
    weights, ((W0, W1), (b0, b1)), grad, ((dW0, dW1), (db0, db1)) = network
    epochs, batch_size, rate, seed = schedule
    width, moments = X.shape[1], layers.aligned_zeros(2 * len(grad)).reshape(2, len(grad))
    if links is not None:
        previous, ends, length = links
        width *= length
        built, places = np.empty((batch_size, width), np.float32), np.arange(batch_size)
    x, y = activations(batch_size, width), activations(batch_size, width)
    code, d_code = activations(batch_size, len(b0)), activations(batch_size, len(b0))
    factors, scratch = layers.aligned_zeros(len(x) * STRIP), np.empty(LANES, np.int64)
    # Rows that outgrow the nearer caches are fetched ahead, a quarter of a batch at a time.
    step, some = 0, (batch_size + 3) // 4 if X.size > 2**20 else 0
    for epoch in range(epochs):
        seed = layers.shuffle(rows, seed)
        for first in range(0, len(rows), batch_size):
            batch = rows[first : first + batch_size]
            if links is not None:
                fill_windows(X, previous, ends[batch], built)
                layers.gather(built, places[: len(batch)], x, scratch)
            else:
                layers.gather(X, batch, x, scratch)
            layers.prefetch_rows(X, rows, first + batch_size, some)
            layers.forward(W0, b0, x, code, RELU)
            layers.prefetch_rows(X, rows, first + batch_size + some, some)
            layers.forward(W1, b1, code, y, LINEAR)
            scale = 2 / (len(batch) * width)
            _weigh(batch, row_weights, scale, factors)
            if exposure is not None and epoch >= round(exposure.warm_up * epochs):
                _expose(x, y, width, len(batch), exposure, scale, factors)
            _loss_gradient(x, y, factors)
            layers.prefetch_rows(X, rows, first + batch_size + 2 * some, some)
            layers.gradient(y, code, dW1, db1)
            layers.prefetch_rows(X, rows, first + batch_size + 3 * some, some)
            layers.backward(W1, y, code, d_code, RELU)
            layers.gradient(d_code, x, dW0, db0)
            if exposure is not None:
                _clip(grad)
            step += 1
            layers.adam(weights, grad, moments, step, rate)


@layers.inner(forceinline=True)
def _weigh(batch: np.ndarray, row_weights: np.ndarray, scale: float, factors: np.ndarray) -> None:
    """Set the factor of each row's error in the gradient: 0 in the batch's spare places."""
    for i in range(len(factors)):
        factors[i] = scale if i < len(batch) else 0
    if len(row_weights):
        for i in range(len(batch)):
            factors[i] *= row_weights[np.uint32(batch[i])]


@compiled
def _expose(
    x: np.ndarray,
    y: np.ndarray,
    width: int,
    count: int,
    exposure: Exposure,
    scale: float,
    factors: np.ndarray,
) -> None:
    """Set the factors of the worst of the batch's `count` rows."""
    residuals, marked = np.empty_like(factors), int(exposure.share * count)
    _mean_squared_errors(x, y, width, residuals, 0)
    for i in range(count):
        # The paper ranks by r − 1/r, which rises with r. Counting beats sorting at this size.
        others_as_large = np.float32(-1)
        for j in range(count):
            others_as_large += np.float32(residuals[j] >= residuals[i])
        if others_as_large < marked:  # so a batch of equal rows marks none
            opposing = exposure.label / (residuals[i] + _RESIDUAL_FLOOR) ** 2
            factors[i] = (1 - exposure.label - opposing) * scale


@layers.inner(forceinline=True)
def _loss_gradient(x: np.ndarray, y: np.ndarray, factors: np.ndarray) -> None:
    """Replace the output y by the gradient of the loss."""
    for s in range(len(x)):
        factor = load(factors, s * STRIP)
        for at in range(s * x.shape[1] * STRIP, (s + 1) * x.shape[1] * STRIP, STRIP):
            store(y, at, (load(y, at) - load(x, at)) * factor)


@layers.inner
def _clip(grad: np.ndarray) -> None:
    squares = 0.0
    for i in range(len(grad)):
        squares += np.float64(grad[i]) ** 2
    factor = np.float32(min(1.0, _GRADIENT_NORM / math.sqrt(squares)))
    for i in range(len(grad)):
        grad[i] *= factor


@layers.inner
def _mean_squared_errors(
    x: np.ndarray, y: np.ndarray, width: int, out: np.ndarray, first: int
) -> None:
    """Of each row of the batch, into `out` from `first` on."""
    for s in range(len(x)):
        total, start = splat(0), s * x.shape[1] * STRIP
        for at in range(start, start + width * STRIP, STRIP):
            error = load(y, at) - load(x, at)
            total += error * error
        store(out, first + s * STRIP, total * splat(1 / width))


@compiled
def _residuals(X: np.ndarray, network: Layers) -> np.ndarray:
    ((W0, W1), (b0, b1)), width = network, X.shape[1]
    x, code, y = activations(1, width), activations(1, len(b0)), activations(1, width)
    rows, scratch = np.arange(len(X), dtype=np.int32), np.empty(LANES, np.int64)
    out = np.empty(len(X) + STRIP, np.float32)
    for first in range(0, len(X), STRIP):
        layers.gather(X, rows[first : first + STRIP], x, scratch)
        layers.forward(W0, b0, x, code, RELU)
        layers.forward(W1, b1, code, y, LINEAR)
        _mean_squared_errors(x, y, width, out, first)
    return out[: len(X)]
