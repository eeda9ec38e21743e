"""READ's Q-network, d → 128 → 10 → 2, and its double-DQN update, in compiled code."""

import numpy as np

from wearsift.kernels import layers
from wearsift.kernels.jit import compiled
from wearsift.kernels.layers import LINEAR, RELU, activations
from wearsift.kernels.simd import LANES, STRIP
from wearsift.networks.dense import DenseNetwork, Layers

LAYER_WIDTHS = HIDDEN, EMBEDDING, ACTIONS = 128, 10, 2
LEAK = 0.01
DISCOUNT = 0.9
BATCH = 128
GRADIENT_LIMIT = 125.0
RATE, SMOOTHING, MOMENTUM, EPSILON, WEIGHT_DECAY = 7.5e-5, 0.99, 0.95, 5e-3, 1e-3  # of RMSprop


class QNetwork(DenseNetwork):
    def _has_its_architecture(self) -> bool:
        return self.widths[1:] == LAYER_WIDTHS

    def flagging_values(self, X: np.ndarray) -> np.ndarray:
        return _outputs(self.checked(X), np.arange(len(X), dtype=np.int32), self.layers())[1][1]


class DoubleDQN:
    """The online network, its target network, and the optimiser's memory."""

    def __init__(self, X: np.ndarray, network: QNetwork) -> None:
        self.X, self.online, self.target = (
            network.checked(X),
            network.weights,
            network.weights.copy(),
        )
        self._memory = np.zeros((3, len(self.online)), np.float32)
        self._layers = tuple(map(network.layers, (self.online, self.target, self._memory[0])))
        widths = *network.widths, HIDDEN, EMBEDDING
        self._buffers = tuple(activations(BATCH, width) for width in widths)

    def outputs(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The embedding φ and the action values Q of `X[rows]`, with a column per row."""
        return _outputs(self.X, rows, self._layers[0])

    def learn(self, transitions: np.ndarray, rewards: np.ndarray, batch: np.ndarray) -> None:
        """One update on BATCH transitions, whose three rows are state, action and next state."""
        _learn(
            self.X,
            transitions,
            rewards,
            batch,
            self.online,
            self._layers,
            self._memory,
            self._buffers,
        )

    def update_target(self, share: float) -> None:
        """Move the target network this share of the way to the online one."""
        self.target += np.float32(share) * (self.online - self.target)


@layers.inner
def _forward(
    net: Layers, x: np.ndarray, hidden: np.ndarray, phi: np.ndarray, q: np.ndarray
) -> None:
    W, b = net
    layers.forward(W[0], b[0], x, hidden, LEAK)
    layers.forward(W[1], b[1], hidden, phi, RELU)
    layers.forward(W[2], b[2], phi, q, LINEAR)


@compiled
def _outputs(X: np.ndarray, rows: np.ndarray, net: Layers) -> tuple[np.ndarray, np.ndarray]:
    x, hidden = activations(1, X.shape[1]), activations(1, np.int64(HIDDEN))
    phi, q = activations(1, np.int64(EMBEDDING)), activations(1, np.int64(ACTIONS))
    out, scratch = np.empty((EMBEDDING + ACTIONS, len(rows)), np.float32), np.empty(LANES, np.int64)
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
    transitions: np.ndarray,
    rewards: np.ndarray,
    batch: np.ndarray,
    weights: np.ndarray,
    networks: tuple[Layers, ...],
    memory: np.ndarray,
    buffers: tuple,
) -> None:
    """RMSprop on the Huber loss between Q(x, a) and reward + γ·Q_target(x′, argmax Q(x′))."""
    x, hidden, phi, q, d_hidden, d_phi = buffers
    online, target, (dW, db) = networks
    rows, scratch = np.empty(BATCH, np.int32), np.empty(LANES, np.int64)
    best, targets = np.empty(BATCH, np.int64), np.empty(BATCH, np.float32)

    for i in range(BATCH):
        rows[i] = transitions[2, batch[i]]
    layers.gather(X, rows, x, scratch)
    _forward(online, x, hidden, phi, q)
    for i in range(BATCH):
        best[i] = q[i // STRIP, 1, i % STRIP] > q[i // STRIP, 0, i % STRIP]
    _forward(target, x, hidden, phi, q)
    for i in range(BATCH):
        targets[i] = rewards[batch[i]] + DISCOUNT * q[i // STRIP, best[i], i % STRIP]
        rows[i] = transitions[0, batch[i]]

    layers.gather(X, rows, x, scratch)
    _forward(online, x, hidden, phi, q)
    for i in range(BATCH):  # replace Q by the gradient of the loss
        s, action, r = i // STRIP, transitions[1, batch[i]], i % STRIP
        q[s, action, r] = max(-1.0, min(1.0, q[s, action, r] - targets[i])) / BATCH
        q[s, 1 - action, r] = 0
    layers.gradient(q, phi, dW[2], db[2])
    layers.backward(online[0][2], q, phi, d_phi, RELU)
    layers.gradient(d_phi, hidden, dW[1], db[1])
    layers.backward(online[0][1], d_phi, hidden, d_hidden, LEAK)
    layers.gradient(d_hidden, x, dW[0], db[0])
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
