"""The dense ALAD on the compiled layers. `torch_learner` is its oracle, and explains the game.

The two sides of a contest go through a critic as the two halves of one batch.
"""

from functools import partial

import numpy as np
from scipy.special import expit

from wearsift.detectors.deep.alad.rules import LEAK, MOMENTUM, average_decay, dropout_mask
from wearsift.kernels import layers
from wearsift.kernels.layers import LINEAR, RELU, activations, as_batch
from wearsift.kernels.simd import STRIP
from wearsift.networks.batch_norm import BatchNorm
from wearsift.networks.compiled import CompiledNetwork, Parameters, Pass, dense_output
from wearsift.networks.training import Batches, Layout, Weights


def _rebuilt(weights: Weights, x: np.ndarray) -> np.ndarray:
    return dense_output(weights, "generator", dense_output(weights, "encoder", x, LEAK))


def dense_scores(weights: Weights, x: np.ndarray) -> np.ndarray:
    """‖h(x, x) − h(x, G(E(x)))‖₁, where h is the hidden layer of the (x, x′) critic."""
    of_first, of_second = np.hsplit(weights["features.0.weight"], 2)
    shared = x @ of_first.T + weights["features.0.bias"]
    same, different = (shared + second @ of_second.T for second in (x, _rebuilt(weights, x)))
    return np.abs(np.maximum(same, LEAK * same) - np.maximum(different, LEAK * different)).sum(1)


class _Part(CompiledNetwork):
    """Dense layers, each with its activation's slope. Dropout follows the first, if at all."""

    def __init__(
        self,
        layout: Layout,
        rng: np.random.Generator,
        name: str,
        widths: tuple[int, ...],
        *slopes: float,
        dropout: float = 0,
    ) -> None:
        super().__init__({name: widths}, layout, rng)
        self.slopes, self.dropout, self.rng = slopes, dropout, rng

    def __call__(self, x: np.ndarray, count: int) -> Pass:
        masks = {}
        if self.dropout:
            mask = dropout_mask(2 * count, self.network.widths[1], self.dropout, self.rng)
            masks[0] = _stacked(as_batch(mask[:count]), as_batch(mask[count:]))
        return self.forward(x, self.slopes, masks)


class CompiledALAD:
    def __init__(
        self, layout: Layout, rate: float, on_score: bool, rng: np.random.Generator
    ) -> None:
        part = partial(_Part, layout, rng)
        d, h, latent = layout.shape[0], layout.hidden, layout.latent
        self.encoder = part("encoder", (d, h, latent), LEAK, LINEAR)
        self.generator = part("generator", (latent, h, 2 * h, d), RELU, RELU, LINEAR)
        self.features = part("features", (2 * d, 2 * h), LEAK, dropout=0.2)
        self.of_x, self.norm = part("of_x", (d, 2 * h), LINEAR), BatchNorm(2 * h)
        self.of_z = part("of_z", (latent, 2 * h), LEAK, dropout=0.5)
        self.of_xz = part("of_xz", (4 * h, 2 * h, 1), LEAK, LINEAR, dropout=0.5)
        self.of_xx = part("of_xx", (2 * h, 1), LINEAR)
        self.of_zz = part("of_zz", (2 * latent, max(1, h // 2), 1), LEAK, LINEAR, dropout=0.2)
        self.generators: list[_Part] = [self.encoder, self.generator]
        self.critics: list[Parameters] = [self.features, self.of_x, self.norm, self.of_z]
        self.critics += [self.of_xz, self.of_xx, self.of_zz]
        self.averages = {kept: kept.flat.copy() for kept in (*self.generators, self.features)}
        self.on_score = on_score
        self.layout, self.noise_width, self.rate, self.step = layout, latent, float(rate), 0

    def train(self, batches: Batches, epoch: int) -> None:
        for step in range(len(batches.rows)):
            self.step += 1
            for player in (0, 1):
                own = batches.turn(step, player)
                x, z = as_batch(batches.X[batches.rows[own]]), as_batch(batches.noise[own])
                self._gradients(x, z, batches.rows.shape[1], critics=not player)
                for part in self.generators if player else self.critics:
                    self._adam(part)
            for part, average in self.averages.items():
                average += np.float32(1 - average_decay(self.step)) * (part.flat - average)

    def _adam(self, part: Parameters) -> None:
        """The kernel's β₁ is 0.9: shrinking its running mean and scaling its step gives ours."""
        part.moments[0] *= np.float32(MOMENTUM / 0.9)
        gain = (1 - MOMENTUM) / (1 - MOMENTUM**self.step) * (1 - 0.9**self.step) / (1 - 0.9)
        layers.adam(part.flat, part.gradient, part.moments, self.step, self.rate * gain)

    def _gradients(self, x: np.ndarray, z: np.ndarray, count: int, critics: bool) -> None:
        """Of one player's loss, for that player's weights."""
        d, wide, latent = self.layout.shape[0], 2 * self.layout.hidden, self.layout.latent
        half = len(x)
        code, back_code = self.encoder(x, count)
        made, back_made = self.generator(_stacked(z, code), count)
        generated, x_again = made[:half], made[half:]
        z_again, back_z_again = self.encoder(generated, count)

        raw, back_raw = self.of_x(_stacked(x, generated), count)
        x_features, back_x_features = self.norm.forward(raw, count, LEAK)
        z_features, back_z_features = self.of_z(_stacked(code, z), count)
        xz, back_xz = self.of_xz(_joined(x_features, z_features, wide), count)
        features, back_features = self.features(
            _joined(_stacked(x, x), _stacked(x, x_again), d), count
        )
        xx, back_xx = self.of_xx(features, count)
        zz, back_zz = self.of_zz(_joined(_stacked(z, z), _stacked(z, z_again), latent), count)

        shares = (np.arange(half * STRIP) < count).reshape(half, STRIP) / np.float32(count)
        labels = np.array([critics, not critics], np.float32).reshape(2, 1, 1)
        for logits in (xz, xx, zz):  # each becomes the gradient of its cross-entropy
            sides = logits.reshape(2, half, -1, STRIP)[:, :, 0]
            sides[...] = (expit(sides) - labels) * shares

        back = {"weights": critics, "inputs": not critics}
        d_joint = back_xz(xz, weights=critics, slope=LEAK)
        d_rows = back_raw(back_x_features(_columns(d_joint, 0, wide)), **back)
        d_codes = back_z_features(_columns(d_joint, wide, wide), **back)
        d_x_pair = back_features(back_xx(xx, weights=critics, slope=LEAK), **back)
        d_z_pair = back_zz(zz, **back)
        if critics:
            return
        d_generated = back_z_again(_columns(d_z_pair[half:], latent, latent)) + d_rows[half:]
        second_use = self.encoder.gradient.copy()
        d_inputs = back_made(_stacked(d_generated, _columns(d_x_pair[half:], d, d)))
        back_code(d_inputs[half:] + d_codes[:half], inputs=False)
        self.encoder.gradient += second_use

    def losses(self, batches: Batches) -> np.ndarray:
        weights, inputs = self.weights(), (batches.X[rows] for rows in batches.rows)
        if self.on_score:
            return np.array([dense_scores(weights, x).mean() for x in inputs])
        return np.array([np.square(_rebuilt(weights, x) - x).mean() for x in inputs])

    def weights(self) -> Weights:
        parts = (part.weights_in(average) for part, average in self.averages.items())
        return {name: array for part in parts for name, array in part.items()}


def _stacked(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """One batch after another."""
    return np.concatenate([first, second], out=activations(2 * len(first) * STRIP, first.shape[1]))


def _joined(left: np.ndarray, right: np.ndarray, width: int) -> np.ndarray:
    """Two batches of `width` columns, side by side."""
    both = activations(len(left) * STRIP, 2 * width)
    both[:, :width], both[:, width : 2 * width] = left[:, :width], right[:, :width]
    return both


def _columns(x: np.ndarray, first: int, width: int) -> np.ndarray:
    part = activations(len(x) * STRIP, width)
    part[:, :width] = x[:, first : first + width]
    return part
