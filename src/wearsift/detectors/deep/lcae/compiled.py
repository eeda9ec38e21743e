"""The dense Lipschitz autoencoder's whole step as compiled code. `torch_learner` is its oracle.

Values for pairs of rows are laid out like activations: `pairs[s, i, r]` belongs to rows i and
`s * STRIP + r`.
"""

from typing import Any

import numpy as np

from wearsift.detectors.deep.lcae.loss import KERNEL_SCALES, SQUARED_FLOOR, Terms
from wearsift.kernels import layers
from wearsift.kernels.jit import compiled
from wearsift.kernels.layers import LINEAR, RELU, activations
from wearsift.kernels.simd import LANES, STRIP, load, splat, store
from wearsift.networks.compiled import CompiledLearner
from wearsift.networks.training import Batches, Layout

f32 = np.float32


class CompiledLCAE(CompiledLearner):
    def __init__(self, layout: Layout, terms: Terms, rate: float, rng: np.random.Generator) -> None:
        sizes = (layout.shape[0], layout.hidden, layout.latent)
        super().__init__({"encoder": sizes, "decoder": sizes[::-1]}, layout, rng)
        self.rate, self.noise_width = rate, layout.latent if terms.mmd_weight else 0
        self.settings = (*terms, layout.output == "tanh", KERNEL_SCALES, SQUARED_FLOOR)

    def _run(self, batches: Batches, learn: bool, epoch: int = 0) -> np.ndarray:
        rows = batches.rows.astype(np.int32)
        return _steps(batches.X, rows, batches.noise, self.layers, self.settings, self.adam, learn)


@compiled
def _steps(
    X: np.ndarray,
    batches: np.ndarray,
    noise: np.ndarray,
    network: Any,
    settings: Any,
    adam: Any,
    learn: bool,
) -> np.ndarray:
    W, b, dW, db = network
    mmd_weight, lipschitz_weight, bound, tanh, scales, floor = settings
    flat, gradient, moments, done, rate = adam
    count, width, hidden, latent = batches.shape[1], X.shape[1], len(b[0]), len(b[1])
    x, y, dy = activations(count, width), activations(count, width), activations(count, width)
    h1, h2, dh = activations(count, hidden), activations(count, hidden), activations(count, hidden)
    z, dz = activations(count, latent), activations(count, latent)
    paired = count if mmd_weight or lipschitz_weight else 0
    pairs, factors = activations(count, paired), activations(count, paired)
    # A mean over the batch weighs each place with this: the spare ones get 0.
    shares = layers.aligned_zeros(len(x) * STRIP)
    shares[:count] = 1 / count
    losses, scratch = np.empty(len(batches)), np.empty(LANES, np.int64)
    for step in range(len(batches)):
        layers.gather(X, batches[step], x, scratch)
        layers.forward(W[0], b[0], x, h1, RELU)
        layers.forward(W[1], b[1], h1, z, LINEAR)
        layers.forward(W[2], b[2], z, h2, RELU)
        layers.forward(W[3], b[3], h2, y, LINEAR)
        if tanh:
            _tanh(y.reshape(-1))
        loss = _squared_error(x, y, shares, dy)
        if lipschitz_weight:
            _squared_distances(x, x, pairs, True)
            _squared_distances(y, y, factors, True)
            loss += _hinge(pairs, factors, shares, count, lipschitz_weight, bound, floor)
            if learn:
                _add_pair_gradient(factors, y, y, dy)
        if learn:
            if tanh:
                for at in range(0, y.size, STRIP):
                    store(dy, at, load(dy, at) * (splat(1) - load(y, at) * load(y, at)))
            layers.gradient(dy, h2, dW[3], db[3])
            layers.backward(W[3], dy, h2, dh, RELU)
            layers.gradient(dh, z, dW[2], db[2])
            layers.backward(W[2], dh, z, dz, LINEAR)
        if mmd_weight:
            prior = layers.as_batch(noise[step])
            for term in range(3):  # k(z, z) − 2·k(z, prior) + k(prior, prior)
                u, v = z if term < 2 else prior, prior if term else z
                weight = -mmd_weight if term == 1 else mmd_weight
                _squared_distances(u, v, factors, term != 1)
                mean = _kernel(factors, shares, count, weight, scales, noise.shape[2])
                loss += 2 * mean if term == 1 else mean
                if learn and term < 2:
                    _add_pair_gradient(factors, u, v, dz)
        if learn:
            layers.gradient(dz, h1, dW[1], db[1])
            layers.backward(W[1], dz, h1, dh, RELU)
            layers.gradient(dh, x, dW[0], db[0])
            layers.adam(flat, gradient, moments, done + step + 1, rate)
        losses[step] = loss
    return losses


@layers.inner
def _tanh(values: np.ndarray) -> None:
    """To float32 precision, in vector arithmetic: Padé at a quarter of the angle, doubled twice."""
    for i in range(len(values)):
        u = f32(0.25) * values[i]
        u = f32(2.5) if u > f32(2.5) else f32(-2.5) if u < f32(-2.5) else u
        uu = u * u
        p, q = u * (f32(945) + uu * (f32(105) + uu)), f32(945) + uu * (f32(420) + f32(15) * uu)
        p, q = f32(2) * p * q, p * p + q * q
        values[i] = f32(2) * p * q / (p * p + q * q)


@layers.inner
def _squared_error(x: np.ndarray, y: np.ndarray, shares: np.ndarray, dy: np.ndarray) -> float:
    """The mean over rows of ‖y − x‖², with its gradient in dy."""
    total = f32(0)
    for s in range(len(x)):
        for k in range(x.shape[1]):
            for r in range(STRIP):
                error, share = y[s, k, r] - x[s, k, r], shares[np.uint64(s * STRIP + r)]
                dy[s, k, r] = f32(2) * share * error
                total += share * error * error
    return float(total)


@layers.inner
def _squared_distances(u: np.ndarray, v: np.ndarray, pairs: np.ndarray, same: bool) -> None:
    """From differences, so that equal rows give exactly 0. If u is v, half of them are mirrored."""
    width, room = u.shape[1], pairs.shape[1]
    for s in range(len(u)):
        mirrored = s * STRIP if same else 0
        for i in range(mirrored):
            strip, place = np.uint64(i // STRIP), np.uint64(i % STRIP)
            for r in range(STRIP):
                pairs[s, i, r] = pairs[strip, np.uint64(min(s * STRIP + r, room - 1)), place]
        for i in range(mirrored, room, 4):
            a = b = c = d = splat(0)
            strip, place = np.uint64(i // STRIP), np.uint64(i % STRIP)
            for k in range(width):
                column = load(u, (s * width + k) * STRIP)
                gap = column - splat(v[strip, k, place])
                a += gap * gap
                gap = column - splat(v[strip, k, place + np.uint64(1)])
                b += gap * gap
                gap = column - splat(v[strip, k, place + np.uint64(2)])
                c += gap * gap
                gap = column - splat(v[strip, k, place + np.uint64(3)])
                d += gap * gap
            for offset, total in enumerate((a, b, c, d)):
                store(pairs, (s * room + i + offset) * STRIP, total)


@layers.inner
def _hinge(
    before: np.ndarray,
    after: np.ndarray,
    shares: np.ndarray,
    count: int,
    weight: float,
    bound: float,
    floor: float,
) -> float:
    """The weighted Lipschitz penalty. Replaces `after` by each pair's factor in the gradient."""
    total, least_after = f32(0), f32(bound * floor)
    for s in range(len(after)):
        for i in range(after.shape[1]):
            row_weight = f32(weight / count if i < count else 0)
            for r in range(STRIP):
                share = row_weight * shares[np.uint64(s * STRIP + r)]
                a, b = before[s, i, r], after[s, i, r]
                apart = b > least_after
                a, b = a if a > f32(floor) else f32(floor), b if apart else least_after
                ratio = np.sqrt(b / a)
                share = share if ratio > f32(bound) else f32(0)
                total += share * (ratio - f32(bound))
                after[s, i, r] = f32(2) * share * ratio / b if apart else f32(0)
    return float(total)


@layers.inner
def _kernel(
    pairs: np.ndarray, shares: np.ndarray, count: int, weight: float, scales: Any, latent: int
) -> float:
    """The weighted mean of the MMD kernel. Replaces each distance by its factor in the gradient."""
    total = f32(0)
    for s in range(len(pairs)):
        for i in range(pairs.shape[1]):
            row_weight = f32(weight / count if i < count else 0)
            for r in range(STRIP):
                value = slope = f32(0)
                for number in range(len(scales)):
                    width = f32(2 * latent * scales[number])
                    inverse = f32(1) / (width + pairs[s, i, r])
                    value += width * inverse
                    slope -= width * inverse * inverse
                share = row_weight * shares[np.uint64(s * STRIP + r)]
                total += share * value
                pairs[s, i, r] = f32(4) * share * slope
    return float(total)


@layers.inner
def _add_pair_gradient(factors: np.ndarray, u: np.ndarray, v: np.ndarray, du: np.ndarray) -> None:
    """du[j] += Σ_i factor[i, j] · (u[j] − v[i]): the gradient of a function of pair distances."""
    width, room = u.shape[1], factors.shape[1]
    for s in range(len(u)):
        total = splat(0)
        for i in range(room):
            total += load(factors, (s * room + i) * STRIP)
        for k in range(0, width, 4):
            a = b = c = d = splat(0)
            for i in range(room):
                factor = load(factors, (s * room + i) * STRIP)
                strip, place = np.uint64(i // STRIP), np.uint64(i % STRIP)
                a += factor * splat(v[strip, k, place])
                b += factor * splat(v[strip, np.uint64(k + 1), place])
                c += factor * splat(v[strip, np.uint64(k + 2), place])
                d += factor * splat(v[strip, np.uint64(k + 3), place])
            for offset, weighted in enumerate((a, b, c, d)):
                at = (s * width + k + offset) * STRIP
                store(du, at, load(du, at) + total * load(u, at) - weighted)
