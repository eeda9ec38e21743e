import math
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from numba.extending import intrinsic
from pydantic import Field

from wearsift.detectors.base import Detector, Training
from wearsift.detectors.parameters import Count, Trial
from wearsift.kernels import layers
from wearsift.kernels.jit import compiled
from wearsift.kernels.pieces import in_pieces
from wearsift.kernels.simd import LANES, STRIP, Lowered, load, splat, store, strip
from wearsift.kernels.windows import addressable
from wearsift.storage import Stored

# A tree is its splits in depth-first order, with its leaves numbered from left to right. A split
# is a column and four numbers: its threshold, the first leaf below it, the first leaf below its
# right child, and that leaf's path length. A row starts at leaf 0, and meets every split in turn.
_THRESHOLD, _FIRST_LEAF, _RIGHT_LEAF, _RIGHT_LENGTH = range(4)


class IForest(Detector):
    """Isolation Forest: rows that few random splits set apart are anomalous.

    Liu, Ting and Zhou 2008, "Isolation Forest". The defaults are scikit-learn's.
    """

    takes_windows = True

    n_estimators: Count = 100
    max_samples: Annotated[int, Field(ge=2, le=2**24)] = 256  # rows per tree
    max_features: Annotated[float, Field(gt=0, le=1)] = 1.0  # the share of columns per tree

    def _fit(self, training: Training) -> None:
        X, rng = training.X, training.rng
        size, width = min(self.max_samples, len(X)), X.shape[1]
        offered = max(1, int(self.max_features * width))
        trees = [
            _grow(
                *addressable(X, rng.choice(len(X), size, replace=False)),
                rng.permutation(width)[:offered],
                seed,
            )
            for seed in rng.integers(2**63, size=self.n_estimators)
        ]
        columns, splits, first_lengths = zip(*trees, strict=True)
        self.forest_ = Forest(
            width=width,
            counts=np.array([len(tree) for tree in columns]),
            first_lengths=np.array(first_lengths, np.float32),
            columns=np.concatenate(columns),
            splits=np.concatenate(splits),
            usual_length=average_path_length(size) or 1.0,
        )

    def _score(self, X: np.ndarray) -> np.ndarray:
        return np.exp2(-self.forest_.path_lengths(X) / self.forest_.usual_length)

    def search_space(self, trial: Trial, width: int) -> dict[str, Any]:
        return {
            # Splits are uniform over a column's range, so the linear scalers are all alike.
            "scaler": trial.suggest_categorical("scaler", ["standard", "arcsinh"]),
            "n_estimators": trial.suggest_int("n_estimators", 50, 300, step=50),
            "max_samples": trial.suggest_int("max_samples", 32, 2048, log=True),
            "max_features": trial.suggest_float("max_features", 0.3, 1),
        }


@dataclass
class Forest(Stored):
    width: int
    counts: np.ndarray  # splits per tree
    first_lengths: np.ndarray  # the path length of each tree's leaf 0
    columns: np.ndarray
    splits: np.ndarray
    usual_length: float

    def path_lengths(self, X: np.ndarray) -> np.ndarray:
        """Each row's mean over the trees."""
        if X.shape[1] != self.width:
            raise ValueError(f"the forest takes {self.width} columns, not {X.shape[1]}")
        trees = self.counts, self.first_lengths, self.columns, self.splits
        return in_pieces(lambda rows: _total_lengths(rows, *trees), X) / len(self.counts)

    def check_loaded(self) -> None:
        total = sum(self.counts.tolist())
        shapes = self.columns.shape, self.splits.shape, self.first_lengths.shape
        if shapes != ((total,), (total, 4), self.counts.shape) or self.counts.min() < 0:
            raise ValueError("the forest's trees do not fit its splits")
        if not ((self.columns >= 0) & (self.columns < self.width)).all():
            raise ValueError("the forest splits on a column that does not exist")


@compiled
def average_path_length(rows: int) -> float:
    """The mean depth that `rows` rows would reach if splitting went on: the paper's c(n)."""
    if rows <= 2:
        return rows - 1.0
    return 2 * (math.log(rows - 1) + np.euler_gamma) - 2 * (rows - 1) / rows


@compiled
def _grow(
    X: np.ndarray, rows: np.ndarray, offered: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray, float]:
    """A tree's columns, its splits, and the path length of its leaf 0."""
    np.random.seed(seed % 2**32)  # noqa: NPY002  (numba's own generator, one per thread)
    size, deepest = len(rows), math.ceil(math.log2(len(rows)))
    columns, splits = np.empty(size, np.int32), np.empty((size, 4), np.float32)
    values, lengths = np.empty(size, np.float32), np.empty(size, np.float32)
    count = leaves = 0
    waiting = [(0, size, 0, -1)]  # a range of `rows`, its depth, and the split that it is right of
    while waiting:
        start, stop, depth, parent = waiting.pop()
        if parent >= 0:
            splits[parent, _RIGHT_LEAF] = leaves
        column, threshold = -1, np.float32(0)
        if depth < deepest and stop - start > 1:
            column, threshold = _draw_split(X, rows[start:stop], offered, values)
        if column < 0:
            lengths[leaves] = depth + average_path_length(stop - start)
            leaves += 1
            continue
        middle = start
        for i in range(start, stop):
            rows[middle], rows[i] = rows[i], rows[middle]
            middle += values[i - start] <= threshold
        columns[count] = column
        splits[count, _THRESHOLD], splits[count, _FIRST_LEAF] = threshold, leaves
        waiting.append((middle, stop, depth + 1, count))
        waiting.append((start, middle, depth + 1, -1))
        count += 1
    for split in range(count):
        splits[split, _RIGHT_LENGTH] = lengths[int(splits[split, _RIGHT_LEAF])]
    return columns[:count], splits[:count], float(lengths[0])


@compiled
def _draw_split(
    X: np.ndarray, rows: np.ndarray, offered: np.ndarray, values: np.ndarray
) -> tuple[int, np.float32]:
    """A random column that varies on these rows (or -1) and a threshold. Fills in `values`."""
    for tried in range(len(offered)):
        drawn = tried + int(np.random.random() * (len(offered) - tried))  # noqa: NPY002
        offered[tried], offered[drawn] = offered[drawn], offered[tried]
        column = offered[tried]
        low = high = X[rows[0], column]
        for i in range(len(rows)):
            values[i] = value = X[rows[i], column]
            low, high = min(low, value), max(high, value)
        if low < high:
            threshold = np.float32(low + np.random.random() * (high - low))  # noqa: NPY002
            return column, threshold if threshold < high else low
    return -1, np.float32(0)


@intrinsic
def _if_right(_: Any, leaf: Any, first: Any, x: Any, limit: Any, then: Any, other: Any) -> Lowered:
    """`then` for the rows that are at this split and above its threshold, else `other`."""

    def lower(_: Any, builder: Any, __: Any, values: Any) -> Any:
        here = builder.fcmp_ordered("==", *values[:2])
        above = builder.fcmp_ordered(">", *values[2:4])
        return builder.select(builder.and_(here, above), *values[4:])

    return strip(*[strip] * 6), lower


@compiled
def _total_lengths(
    X: np.ndarray,
    counts: np.ndarray,
    first_lengths: np.ndarray,
    columns: np.ndarray,
    splits: np.ndarray,
) -> np.ndarray:
    """A strip of rows meets every split. That is more comparisons than a descent, but no jumps."""
    x, scratch = layers.activations(1, X.shape[1]), np.empty(LANES, np.int64)
    rows, out = np.arange(len(X), dtype=np.int32), np.empty(len(X) + STRIP, np.float32)
    for start in range(0, len(X), STRIP):
        layers.gather(X, rows[start : start + STRIP], x, scratch)
        total, s = splat(0), np.uint64(0)
        for tree in range(len(counts)):
            leaf, length = splat(0), splat(first_lengths[tree])
            for _ in range(counts[tree]):
                value, limit = load(x, columns[s] * STRIP), splat(splits[s, _THRESHOLD])
                first, right = splat(splits[s, _FIRST_LEAF]), splat(splits[s, _RIGHT_LEAF])
                length = _if_right(
                    leaf, first, value, limit, splat(splits[s, _RIGHT_LENGTH]), length
                )
                leaf = _if_right(leaf, first, value, limit, right, leaf)
                s += np.uint64(1)
            total += length
        store(out, start, total)
    return out[: len(X)]
