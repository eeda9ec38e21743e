"""The dense autoencoder d → hidden → d, with a ReLU between, trained by compiled code."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from wearsift.detectors.refinement.backbone import Member
from wearsift.kernels import layers
from wearsift.kernels.jit import compiled
from wearsift.kernels.layers import LINEAR, RELU, activations, padded
from wearsift.kernels.simd import LANES, STRIP, load, splat, store
from wearsift.kernels.threads import in_threads
from wearsift.storage import Stored


@dataclass
class Autoencoder(Stored):
    width: int
    hidden: int
    weights: np.ndarray  # flat; `split` shows the layers
    updates: int = 0

    @classmethod
    def fresh(cls, width: int, hidden: int, rng: np.random.Generator) -> "Autoencoder":
        """Glorot's uniform weights, and no bias."""
        model = cls(width, hidden, np.zeros(_size(width, hidden), np.float32))
        encoder, _, decoder, _ = split(model.weights, width, hidden)
        bound = math.sqrt(6 / (width + hidden))
        encoder[:hidden, :width] = rng.uniform(-bound, bound, (hidden, width))
        decoder[:width, :hidden] = rng.uniform(-bound, bound, (width, hidden))
        return model

    def residuals(self, X: np.ndarray) -> np.ndarray:
        """The mean squared error of each row."""
        return _residuals(self._checked(X), self.weights, self.hidden)

    def reconstruct(self, X: np.ndarray) -> np.ndarray:
        encoder, encoder_bias, decoder, decoder_bias = split(self.weights, self.width, self.hidden)
        code = self._checked(X) @ encoder[:, : self.width].T + encoder_bias
        rebuilt = np.maximum(code, 0, out=code) @ decoder[: self.width].T
        return np.add(rebuilt, decoder_bias[: self.width], out=rebuilt)

    def _checked(self, X: np.ndarray) -> np.ndarray:
        if X.shape[1] != self.width:
            raise ValueError(f"the autoencoder takes {self.width} columns, not {X.shape[1]}")
        return np.ascontiguousarray(X, np.float32)

    def check_loaded(self) -> None:
        shape = (_size(self.width, self.hidden),)
        if min(self.width, self.hidden) < 1 or self.weights.shape != shape:
            raise ValueError("the autoencoder's weights do not fit its layers")


@dataclass
class Lesson:
    """A member's training, settled before it starts so that every backend does the same."""

    model: Autoencoder  # updated in place
    rows: np.ndarray
    row_weights: np.ndarray  # by position in X, with mean 1 over `rows`; empty if all are equal
    epochs: int
    seed: int


@dataclass
class DenseBackbone:
    hidden: int
    epochs: int
    min_updates: int
    batch_size: int
    learning_rate: float

    def train(
        self, X: np.ndarray, members: Sequence[Member], rng: np.random.Generator
    ) -> list[Autoencoder]:
        lessons = [self._lesson(X, member, rng) for member in members]
        self._teach(np.ascontiguousarray(X, np.float32), lessons)
        return [lesson.model for lesson in lessons]

    def _lesson(self, X: np.ndarray, member: Member, rng: np.random.Generator) -> Lesson:
        start = member.start or Autoencoder.fresh(X.shape[1], self.hidden, rng)
        assert isinstance(start, Autoencoder)
        row_weights = np.zeros(0 if member.weights is None else len(X), np.float32)
        if member.weights is not None:
            row_weights[member.rows] = member.weights / member.weights.mean()
        batches = math.ceil(len(member.rows) / self.batch_size)
        epochs = max(self.epochs, math.ceil((self.min_updates - start.updates) / batches))
        return Lesson(
            model=replace(
                start, weights=start.weights.copy(), updates=start.updates + epochs * batches
            ),
            rows=member.rows.astype(np.int32),
            row_weights=row_weights,
            epochs=epochs,
            seed=int(rng.integers(2**63)),
        )

    def _teach(self, X: np.ndarray, lessons: list[Lesson]) -> None:
        def teach(lesson: Lesson) -> None:
            _train(
                X,
                lesson.rows,
                lesson.row_weights,
                lesson.model.weights,
                lesson.model.hidden,
                lesson.epochs,
                min(self.batch_size, len(lesson.rows)),
                float(self.learning_rate),
                lesson.seed,
            )

        in_threads(teach, lessons)


def _size(width: int, hidden: int) -> int:
    return 2 * padded(width) * padded(hidden) + padded(width) + padded(hidden)


@compiled
def split(flat: np.ndarray, width: int, hidden: int) -> tuple[np.ndarray, ...]:
    """Views of the encoder's weights and bias, then the decoder's."""
    d, h = padded(width), padded(hidden)
    encoder, decoder = flat[: h * d].reshape(h, d), flat[h * d : 2 * h * d].reshape(d, h)
    return encoder, flat[2 * h * d : 2 * h * d + h], decoder, flat[2 * h * d + h :]


@compiled
def _train(
    X: np.ndarray,
    rows: np.ndarray,
    row_weights: np.ndarray,
    weights: np.ndarray,
    hidden: int,
    epochs: int,
    batch_size: int,
    rate: float,
    seed: int,
) -> None:
    """Adam on the weighted mean of the rows' residuals."""
    width, size = X.shape[1], len(weights)
    grad, moments = layers.aligned_zeros(size), layers.aligned_zeros(2 * size).reshape(2, size)
    encoder, encoder_bias, decoder, decoder_bias = split(weights, width, hidden)
    d_encoder, d_encoder_bias, d_decoder, d_decoder_bias = split(grad, width, hidden)
    x, y = activations(batch_size, width), activations(batch_size, width)
    code, d_code = activations(batch_size, hidden), activations(batch_size, hidden)
    factors, scratch = layers.aligned_zeros(len(x) * STRIP), np.empty(LANES, np.int64)
    # Rows that outgrow the nearer caches are fetched ahead, a quarter of a batch at a time.
    step, some = 0, (batch_size + 3) // 4 * (X.size > 2**20)
    for _ in range(epochs):
        seed = layers.shuffle(rows, seed)
        for first in range(0, len(rows), batch_size):
            batch = rows[first : first + batch_size]
            layers.gather(X, batch, x, scratch)
            layers.expect(X, rows, first + batch_size, some)
            layers.forward(encoder, encoder_bias, x, code, RELU)
            layers.expect(X, rows, first + batch_size + some, some)
            layers.forward(decoder, decoder_bias, code, y, LINEAR)
            _loss_gradient(x, y, batch, row_weights, 2 / (len(batch) * width), factors)
            layers.expect(X, rows, first + batch_size + 2 * some, some)
            layers.gradient(y, code, d_decoder, d_decoder_bias)
            layers.expect(X, rows, first + batch_size + 3 * some, some)
            layers.backward(decoder, y, code, d_code, RELU)
            layers.gradient(d_code, x, d_encoder, d_encoder_bias)
            step += 1
            layers.adam(weights, grad, moments, step, rate)


@layers.inner
def _loss_gradient(
    x: np.ndarray,
    y: np.ndarray,
    batch: np.ndarray,
    row_weights: np.ndarray,
    scale: float,
    factors: np.ndarray,
) -> None:
    """Replace the output y by the gradient of the loss."""
    for i in range(len(factors)):
        factors[i] = scale if i < len(batch) else 0
    if len(row_weights):
        for i in range(len(batch)):
            factors[i] *= row_weights[np.uint32(batch[i])]
    for s in range(len(x)):
        factor = load(factors, s * STRIP)
        for at in range(s * x.shape[1] * STRIP, (s + 1) * x.shape[1] * STRIP, STRIP):
            store(y, at, (load(y, at) - load(x, at)) * factor)


@compiled
def _residuals(X: np.ndarray, weights: np.ndarray, hidden: int) -> np.ndarray:
    width = X.shape[1]
    encoder, encoder_bias, decoder, decoder_bias = split(weights, width, hidden)
    x, code, y = activations(1, width), activations(1, hidden), activations(1, width)
    rows, scratch = np.arange(len(X), dtype=np.int32), np.empty(LANES, np.int64)
    out = np.empty(len(X) + STRIP, np.float32)
    for first in range(0, len(X), STRIP):
        layers.gather(X, rows[first : first + STRIP], x, scratch)
        layers.forward(encoder, encoder_bias, x, code, RELU)
        layers.forward(decoder, decoder_bias, code, y, LINEAR)
        total = splat(0)
        for at in range(0, width * STRIP, STRIP):
            error = load(y, at) - load(x, at)
            total += error * error
        store(out, first, total * splat(1 / width))
    return out[: len(X)]
