"""The environment of READ's agent: a state is a row, and action 1 calls it anomalous."""

import numpy as np

from wearsift.detectors.deep.read.network import DoubleDQN
from wearsift.kernels.jit import compiled

TO_KNOWN_FAULT, TO_SUSPECT = 0.42, 0.6  # cumulative chances; the rest stays inside the sphere
_PROBE_ROWS = 100


class Environment:
    """Rewards and next states, both read from a sphere around the unlabelled rows' embeddings."""

    def __init__(
        self,
        learner: DoubleDQN,
        faults: np.ndarray,
        outside_share: float,
        pool_size: int,
        rng: np.random.Generator,
    ) -> None:
        self.learner, self.faults, self.rng = learner, faults, rng
        self.outside_share, self.pool_size = outside_share, pool_size
        self.known = np.flatnonzero(faults).astype(np.int32)
        self.unlabelled = np.flatnonzero(~faults).astype(np.int32)
        self.penalty = 0.2
        self._draw_sphere()

    def refresh(self) -> None:
        """Draw the sphere anew, and set the penalty by how well the agent agrees with it."""
        q = self._draw_sphere()
        filling = self.rng.choice(self.unlabelled, max(0, _PROBE_ROWS - len(self.known)))
        probe = np.concatenate([self.known, filling])
        belief = np.tanh((q[1, probe] - q[0, probe]) / 2)  # the softmax, stretched to ±1
        if np.ptp(belief) > 0 and np.ptp(self.excess[probe]) > 0:
            self.penalty = 0.1 * (1 + float(np.corrcoef(belief, self.excess[probe])[0, 1]))

    def reward(self, row: int, action: int) -> float:
        excess = self.excess[row]
        if self.faults[row]:
            return excess + (1 if action else -1)
        return abs(excess) if action == (excess > 0) else -self.penalty

    def next_row(self, row: int, action: int) -> int:
        """A known fault, a suspect, or an inlier: near a flagged row, far from a passed one."""
        chance = self.rng.random()
        if chance < TO_KNOWN_FAULT and len(self.known):
            return self.known[int(self.rng.random() * len(self.known))]
        suspect, draws = chance < TO_SUSPECT, self.rng.random(self.pool_size)
        rows = _pool(row, self.unlabelled, self.excess, suspect, draws)
        if suspect:
            return rows[1]
        return rows[_by_distance(self.learner.outputs(rows)[0], bool(action))]

    def _draw_sphere(self) -> np.ndarray:
        """Set each row's `excess`, ρ, which is positive outside. Returns each row's Q."""
        phi, q = self.learner.outputs(np.arange(len(self.faults), dtype=np.int32))
        phi -= phi.mean(axis=1, keepdims=True, where=~self.faults if len(self.known) else True)
        distance = np.sqrt(np.einsum("ji,ji->i", phi, phi), dtype=float)
        radius = max(np.quantile(distance[self.unlabelled], 1 - self.outside_share), 1e-8)
        self.excess = (distance - radius) / (2 * radius)
        return q


@compiled
def _pool(
    row: int, unlabelled: np.ndarray, excess: np.ndarray, outside: bool, draws: np.ndarray
) -> np.ndarray:
    """`row`, then the drawn rows on one side of the sphere; or the last drawn, if none is."""
    rows, count = np.full(len(draws) + 1, row, np.int32), 1
    for draw in draws:
        rows[count] = unlabelled[int(draw * len(unlabelled))]
        count += (excess[rows[count]] > 0) == outside
    return rows[: max(count, 2)]


@compiled
def _by_distance(phi: np.ndarray, nearest: bool) -> int:
    """The column nearest to column 0, or the farthest from it."""
    distances = np.zeros(phi.shape[1] - 1, np.float32)
    for j in range(len(phi)):
        for i in range(len(distances)):
            distances[i] += (phi[j, i + 1] - phi[j, 0]) ** 2
    return 1 + int(distances.argmin() if nearest else distances.argmax())
