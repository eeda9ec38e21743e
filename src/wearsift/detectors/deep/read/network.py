"""READ's Q-network, d → 128 → 10 → 2, and its double-DQN update, in compiled code."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from wearsift.kernels import layers
from wearsift.kernels.jit import compiled
from wearsift.kernels.layers import LINEAR, RELU, activations, padded
from wearsift.kernels.simd import LANES, STRIP
from wearsift.storage import Stored

HIDDEN, EMBEDDING, ACTIONS = 128, 10, 2
LEAK = 0.01
DISCOUNT = 0.9
BATCH = 128
GRADIENT_LIMIT = 125.0
RATE, SMOOTHING, MOMENTUM, EPSILON, WEIGHT_DECAY = 7.5e-5, 0.99, 0.95, 5e-3, 1e-3  # of RMSprop


@dataclass
class QNetwork(Stored):
    width: int
    weights: np.ndarray  # flat; `split` shows the layers

    @classmethod
    def fresh(cls, width: int, rng: np.random.Generator) -> "QNetwork":
        """Weights and biases uniform within ±1/√inputs, as torch draws them."""
        network = cls(width, np.zeros(_size(width), np.float32))
        for (inputs, outputs), (W, bias) in zip(
            pairwise((width, HIDDEN, EMBEDDING, ACTIONS)),
            split(network.weights, width),
            strict=True,
        ):
            W[:outputs, :inputs] = rng.uniform(-1, 1, (outputs, inputs)) / np.sqrt(inputs)
            bias[:outputs] = rng.uniform(-1, 1, outputs) / np.sqrt(inputs)
        return network

    def outputs(self, X: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The embedding φ and the action values Q of `X[rows]`, with a column per row."""
        if X.shape[1] != self.width:
            raise ValueError(f"the network takes {self.width} columns, not {X.shape[1]}")
        return _outputs(X, rows, self.weights)

    def check_loaded(self) -> None:
        if self.width < 1 or self.weights.shape != (_size(self.width),):
            raise ValueError("the network's weights do not fit its layers")


class Learner:
    """The online network, its target network, and the optimiser's memory."""

    def __init__(self, X: np.ndarray, network: QNetwork) -> None:
        self.X, self.online = X, network
        self.target = QNetwork(network.width, network.weights.copy())
        self._memory = np.zeros((3, len(network.weights)), np.float32)
        widths = network.width, HIDDEN, EMBEDDING, ACTIONS, HIDDEN, EMBEDDING
        self._room = tuple(activations(BATCH, width) for width in widths)

    def outputs(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.online.outputs(self.X, rows)

    def learn(self, moves: np.ndarray, rewards: np.ndarray, batch: np.ndarray) -> None:
        """One update on BATCH of the moves, whose three rows are state, action and next state."""
        weights = self.online.weights, self.target.weights
        _learn(self.X, moves, rewards, batch, *weights, self._memory, self._room)

    def follow(self, share: float) -> None:
        """Move the target network this share of the way to the online one."""
        self.target.weights += np.float32(share) * (self.online.weights - self.target.weights)


def _size(width: int) -> int:
    widths = map(padded, (width, HIDDEN, EMBEDDING, ACTIONS))
    return sum((inputs + 1) * outputs for inputs, outputs in pairwise(widths))


@compiled
def _layer(flat: np.ndarray, inputs: int, outputs: int) -> tuple[tuple, np.ndarray]:
    """A layer's weights and bias from the front of `flat`, and what is left of it."""
    inputs, outputs = padded(inputs), padded(outputs)
    end = outputs * inputs
    return (flat[:end].reshape(outputs, inputs), flat[end : end + outputs]), flat[end + outputs :]


@compiled
def split(flat: np.ndarray, width: int) -> tuple[tuple, tuple, tuple]:
    """Views of the three layers, each as weights and bias."""
    first, flat = _layer(flat, width, np.int64(HIDDEN))
    second, flat = _layer(flat, np.int64(HIDDEN), np.int64(EMBEDDING))
    return first, second, _layer(flat, np.int64(EMBEDDING), np.int64(ACTIONS))[0]


@layers.inner
def _forward(net: tuple, x: np.ndarray, hidden: np.ndarray, phi: np.ndarray, q: np.ndarray) -> None:
    layers.forward(net[0][0], net[0][1], x, hidden, LEAK)
    layers.forward(net[1][0], net[1][1], hidden, phi, RELU)
    layers.forward(net[2][0], net[2][1], phi, q, LINEAR)


@compiled
def _outputs(X: np.ndarray, rows: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    net, scratch = split(weights, X.shape[1]), np.empty(LANES, np.int64)
    x, hidden = activations(1, X.shape[1]), activations(1, np.int64(HIDDEN))
    phi, q = activations(1, np.int64(EMBEDDING)), activations(1, np.int64(ACTIONS))
    out = np.empty((EMBEDDING + ACTIONS, len(rows)), np.float32)
    for start in range(0, len(rows), STRIP):
        layers.gather(X, rows[start : start + STRIP], x, scratch)
        _forward(net, x, hidden, phi, q)
        for j in range(len(out)):
            values = phi[0, j] if j < EMBEDDING else q[0, j - EMBEDDING]
            for r in range(min(STRIP, len(rows) - start)):
                out[j, np.uint64(start + r)] = values[r]
    return out[:EMBEDDING], out[EMBEDDING:]


@compiled
def _learn(
    X: np.ndarray,
    moves: np.ndarray,
    rewards: np.ndarray,
    batch: np.ndarray,
    weights: np.ndarray,
    target_weights: np.ndarray,
    memory: np.ndarray,
    room: tuple,
) -> None:
    """RMSprop on the Huber loss between Q(x, a) and reward + γ·Q_target(x′, argmax Q(x′))."""
    x, hidden, phi, q, d_hidden, d_phi = room
    online, grad = split(weights, X.shape[1]), split(memory[0], X.shape[1])
    rows, scratch = np.empty(BATCH, np.int32), np.empty(LANES, np.int64)
    best, goals = np.empty(BATCH, np.int64), np.empty(BATCH, np.float32)

    for i in range(BATCH):
        rows[i] = moves[2, batch[i]]
    layers.gather(X, rows, x, scratch)
    _forward(online, x, hidden, phi, q)
    for i in range(BATCH):
        best[i] = q[i // STRIP, 1, i % STRIP] > q[i // STRIP, 0, i % STRIP]
    _forward(split(target_weights, X.shape[1]), x, hidden, phi, q)
    for i in range(BATCH):
        goals[i] = rewards[batch[i]] + DISCOUNT * q[i // STRIP, best[i], i % STRIP]
        rows[i] = moves[0, batch[i]]

    layers.gather(X, rows, x, scratch)
    _forward(online, x, hidden, phi, q)
    for i in range(BATCH):  # replace Q by the gradient of the loss
        s, action, r = i // STRIP, moves[1, batch[i]], i % STRIP
        q[s, action, r] = max(-1.0, min(1.0, q[s, action, r] - goals[i])) / BATCH
        q[s, 1 - action, r] = 0
    layers.gradient(q, phi, grad[2][0], grad[2][1])
    layers.backward(online[2][0], q, phi, d_phi, RELU)
    layers.gradient(d_phi, hidden, grad[1][0], grad[1][1])
    layers.backward(online[1][0], d_phi, hidden, d_hidden, LEAK)
    layers.gradient(d_hidden, x, grad[0][0], grad[0][1])
    _rmsprop(weights, memory[0], memory[1], memory[2])


@layers.inner
def _rmsprop(
    weights: np.ndarray, grad: np.ndarray, squares: np.ndarray, velocity: np.ndarray
) -> None:
    f = np.float32
    for i in range(len(weights)):
        step = max(f(-GRADIENT_LIMIT), min(f(GRADIENT_LIMIT), grad[i]))
        step += f(WEIGHT_DECAY) * weights[i]
        squares[i] = f(SMOOTHING) * squares[i] + f(1 - SMOOTHING) * step * step
        velocity[i] = f(MOMENTUM) * velocity[i] + step / (np.sqrt(squares[i]) + f(EPSILON))
        weights[i] -= f(RATE) * velocity[i]
