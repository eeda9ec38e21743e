"""The dense Deep SVDD's whole step as compiled code. `torch_learner` is its oracle."""

from functools import partial
from typing import Any

import numpy as np

from wearsift.detectors.deep.deep_svdd.loss import Sphere, centre_of
from wearsift.kernels import layers
from wearsift.kernels.jit import compiled
from wearsift.kernels.layers import LINEAR, RELU, activations
from wearsift.kernels.simd import LANES, STRIP
from wearsift.kernels.windows import piecewise
from wearsift.networks.compiled import CompiledLearner, dense_output, in_float64
from wearsift.networks.training import Batches, Layout, Subset, Weights


class CompiledSVDD(CompiledLearner):
    def __init__(
        self, layout: Layout, sphere: Sphere, rate: float, train: Subset, rng: np.random.Generator
    ) -> None:
        sizes = (layout.shape[0], layout.hidden, layout.latent)
        super().__init__({"encoder": sizes}, layout, rng)
        encode = partial(dense_output, super().weights(), "encoder")
        codes = piecewise(partial(in_float64, encode), train.X)
        self.sphere, self.centre = sphere, centre_of(codes[train.positions])
        self.rate, self.squared_radius = rate, np.zeros(1)

    def weights(self) -> Weights:
        return super().weights() | {"centre": self.centre}

    def _run(self, batches: Batches, learn: bool, epoch: int = 0) -> np.ndarray:
        sphere, rows = self.sphere, batches.rows.astype(np.int32)
        move_radius = sphere.moves_radius(epoch)
        settings = sphere.outside_weight, sphere.nu, sphere.weight_decay, learn, move_radius
        state = self.layers, self.adam, self.centre, self.squared_radius
        return _steps(batches.X, rows, state, settings)


@compiled
def _steps(X: np.ndarray, batches: np.ndarray, state: Any, settings: Any) -> np.ndarray:
    (W, b, dW, db), (flat, gradient, moments, done, rate), centre, squared_radius = state
    outside_weight, nu, weight_decay, learn, move_radius = settings
    count, hidden = batches.shape[1], len(b[0])
    x, z = activations(count, X.shape[1]), activations(count, len(centre))
    h, dh = activations(count, hidden), activations(count, hidden)
    scratch = np.empty(LANES, np.int64)
    distances, losses = np.empty(len(x) * STRIP, np.float32), np.empty(len(batches))
    for step in range(len(batches)):
        layers.gather(X, batches[step], x, scratch)
        layers.forward(W[0], b[0], x, h, RELU)
        layers.forward(W[1], b[1], h, z, LINEAR)
        losses[step] = _loss(z, centre, squared_radius[0], outside_weight, count, distances)
        if move_radius:
            squared_radius[0] = _radius(distances[:count], nu) ** 2
        if learn:
            layers.gradient(z, h, dW[1], db[1])
            layers.backward(W[1], z, h, dh, RELU)
            layers.gradient(dh, x, dW[0], db[0])
            for i in range(len(flat)):
                # Decay would take a dead unit's weights into the subnormal numbers, which are slow.
                flat[i] = np.float32(0) if abs(flat[i]) < np.float32(1e-12) else flat[i]
                gradient[i] += np.float32(weight_decay) * flat[i]
            layers.adam(flat, gradient, moments, done + step + 1, rate)
    return losses


@layers.inner
def _loss(
    z: np.ndarray,
    centre: np.ndarray,
    squared_radius: float,
    weight: float,
    count: int,
    distances: np.ndarray,
) -> float:
    """R² + weight · mean max(0, ‖z − c‖² − R²). Replaces the codes z by their gradient."""
    outside = 0.0
    for i in range(len(distances)):
        strip, place, distance = np.uint64(i // STRIP), np.uint64(i % STRIP), np.float32(0)
        for k in range(len(centre)):
            z[strip, k, place] -= centre[k]
            distance += z[strip, k, place] ** 2
        counts = i < count and not distance <= squared_radius  # NaN counts, and so is noticed
        outside += float(distance) - squared_radius if counts else 0
        distances[i] = distance
        for k in range(len(centre)):
            z[strip, k, place] *= np.float32(2 * weight / count if counts else 0)
    return squared_radius + weight * outside / count


@layers.inner
def _radius(squared: np.ndarray, nu: float) -> float:
    """The 1 − ν quantile of the distances. Counting ranks beats sorting at the size of a batch."""
    rank = (1 - nu) * (len(squared) - 1)
    below = above = np.float32(0)
    for value in squared:
        smaller = 0
        for j in range(len(squared)):
            smaller += squared[j] < value
        below = max(below, value) if smaller <= int(rank) else below
        above = max(above, value) if smaller <= int(rank) + 1 else above
    return np.sqrt(below) + (rank - int(rank)) * (np.sqrt(above) - np.sqrt(below))
