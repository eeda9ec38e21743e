"""Two descriptors of how anomalies lie in feature space. Both take standardised rows."""

import numpy as np

from wearsift.errors import Undefined

EXACT_ROWS = 2_000  # of a class; beyond this, distances are sampled
_BLOCK_ROWS = 250


def normalized_clusteredness(
    normal: np.ndarray, anomalous: np.ndarray, rng: np.random.Generator
) -> float:
    """Mean distance between normal rows over that between anomalies. High: tight anomalies."""
    _require_two(normal, anomalous)
    if not np.ptp(anomalous, axis=0).any():
        raise Undefined("all anomalies are the same point")
    return _mean_distance(normal, rng) / _mean_distance(anomalous, rng)


def proximity(normal: np.ndarray, anomalous: np.ndarray, rng: np.random.Generator) -> float:
    """Mean distance to the nearest other normal row: of normal rows, over that of anomalies.

    Near 1, anomalies lie among the normal rows; near 0, far from them.
    """
    _require_two(normal, anomalous)
    normal, anomalous = (
        rows[rng.permutation(len(rows))[:EXACT_ROWS]] for rows in (normal, anomalous)
    )
    within = _squared_distances(normal, normal)
    np.fill_diagonal(within, np.inf)
    across = np.sqrt(_squared_distances(anomalous, normal).min(1)).mean()
    if across < 1e-6:
        raise Undefined("every anomaly equals a normal row")
    return float(np.sqrt(within.min(1)).mean() / across)


def _require_two(normal: np.ndarray, anomalous: np.ndarray) -> None:
    if min(len(normal), len(anomalous)) < 2:
        raise Undefined("it needs two normal rows and two anomalies")


def _mean_distance(rows: np.ndarray, rng: np.random.Generator) -> float:
    """On many rows, the pairs within random blocks: every row counts, so no far one is missed."""
    blocks = 1 if len(rows) <= EXACT_ROWS else len(rows) // _BLOCK_ROWS
    means = []
    for block in np.array_split(rng.permutation(len(rows)), blocks):
        distances = np.sqrt(_squared_distances(rows[block], rows[block]))
        means.append((distances.sum() - distances.trace()) / (len(block) * (len(block) - 1)))
    return float(np.mean(means))


def _squared_distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    centre = b.mean(0, dtype=float)  # centred and in float64, the expansion keeps its precision
    a, b = a - centre, b - centre
    squares = a @ (-2 * b.T)
    squares += (a * a).sum(1)[:, None]
    squares += (b * b).sum(1)
    return np.maximum(squares, 0, out=squares)
