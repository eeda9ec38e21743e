"""Median imputation and column scaling."""

from dataclasses import dataclass

import numpy as np

from wearsift.errors import require_known
from wearsift.kernels.hyperbolic import arcsinh
from wearsift.kernels.jit import compiled
from wearsift.storage import Stored

# A constant column has no unit, so any change in it is scaled to this fixed, clearly odd value.
_CHANGED = {"standard": 10.0, "minmax": 2.0, "symmetric": 4.0, "arcsinh": 1000.0, "none": 0.0}
SCALERS = tuple(_CHANGED)
LIMIT = 1e12  # scaled values are clipped here, so that their squares stay finite in float32
SAMPLE = 8192  # rows that a model is fitted on, at most, so that the time stays linear
_MEDIAN_ROWS = 1024
_SORTED_CELLS = 2**22


@dataclass
class Scaling(Stored):
    fill: np.ndarray
    centre: np.ndarray
    spread: np.ndarray
    varies: np.ndarray  # False for a column that was constant or empty
    changed: np.ndarray  # what a change in such a column is scaled to
    rounding: np.ndarray  # and how large a change has to be to count
    compress: bool
    quick: bool  # by our own arcsinh, which rounds differently from NumPy's

    @classmethod
    def fit(
        cls, X: np.ndarray, scaler: str, removed: np.ndarray | float = 0, quick: bool = False
    ) -> "Scaling":
        """Missing cells take the column's median. An empty column stays 0 whatever comes later.

        `removed` is the size of any level that was taken off before, and may have left rounding.
        """
        require_known("scaler", scaler, SCALERS)
        # Sorting is most of the cost. Where no fitted row needs the median, a sample's will do.
        exact = scaler == "arcsinh" or np.isnan(X.min())
        fill = column_medians(X if exact else thinned(X, _MEDIAN_ROWS), np.nan)
        empty = np.isnan(fill)
        fill[empty] = 0
        low, high, mean, deviation, distance = _column_statistics(X, fill)
        deviation = np.where(np.isfinite(deviation), deviation, distance)  # squares can overflow
        centre, spread = {
            "standard": (mean, deviation),
            "minmax": (low, high - low),
            "symmetric": (low / 2 + high / 2, high / 2 - low / 2),
            "arcsinh": (fill, distance),
            "none": (np.zeros_like(fill), np.ones_like(fill)),
        }[scaler]
        size = np.abs(fill) + removed
        varies = (high - low > 1e-13 * size) & (spread > 1e-300) | (scaler == "none")
        changed = np.where(varies | empty, 0, _CHANGED[scaler])
        spread = np.where(varies, spread, 1)
        return cls(fill, centre, spread, varies, changed, 1e-6 * size, scaler == "arcsinh", quick)

    def apply(self, X: np.ndarray) -> np.ndarray:
        """The scaled rows, as float32."""
        if X.shape[1:] != self.fill.shape:
            raise ValueError(f"the scaling is for {len(self.fill)} columns, not {X.shape[1]}")
        scaled = np.empty(X.shape, np.float32)
        _scale(X, self.fill, self.centre, self.varies / self.spread, scaled)
        if self.changed.any():
            constants = np.flatnonzero(self.changed)
            _mark_changes(X, constants, self.fill, self.changed, self.rounding, scaled)
        if self.compress and self.quick:
            arcsinh(scaled)
        elif self.compress:
            np.arcsinh(scaled, out=scaled)
        return scaled

    def inverse(self, scaled: np.ndarray, columns: np.ndarray | slice) -> np.ndarray:
        """The values, each of its own column, that are scaled to these."""
        linear = np.sinh(scaled, dtype=float) if self.compress else scaled
        return self.centre[columns] + linear * (self.spread * self.varies)[columns]

    def check_loaded(self) -> None:
        arrays = self.fill, self.centre, self.spread, self.varies, self.changed, self.rounding
        if len({array.shape for array in arrays}) > 1:
            raise ValueError("the scaling's columns disagree")


def spread_out(count: int) -> np.ndarray:
    """Rising fractions of 1, one in each of `count` equal steps, but in step with no cycle."""
    steps = np.arange(count)
    return (steps + steps * 0.6180339887498949 % 1) / count


def thinned(rows: np.ndarray, most: int) -> np.ndarray:
    """Up to `most` rows, in order, spread over all of them, with none twice."""
    if len(rows) <= most:
        return rows
    edges = np.arange(most + 1) * len(rows) // most
    within = spread_out(most) * most % 1
    return rows[edges[:-1] + (within * np.diff(edges)).astype(np.intp)]


def column_medians(X: np.ndarray, empty: float = 0) -> np.ndarray:
    """Medians of the cells that are present."""
    step = max(8, _SORTED_CELLS // len(X))
    if X.shape[1] > step:  # a few columns at a time, to spare memory
        groups = [X[:, start : start + step] for start in range(0, X.shape[1], step)]
        return np.concatenate([column_medians(group, empty) for group in groups])
    columns = np.empty(X.shape[::-1], X.dtype)
    for start in range(0, len(X), 1024):  # in blocks that stay in the cache
        columns[:, start : start + 1024] = X[start : start + 1024].T
    columns.sort()  # NumPy's vector sort beats its selection, and puts NaN last
    present = np.full(len(columns), len(X))
    gappy = np.isnan(columns[:, -1])
    present[gappy] = np.isnan(columns[gappy]).argmax(axis=1)
    each = np.arange(len(columns))
    lower, upper = columns[each, (present - 1) // 2], columns[each, present // 2 % len(X)]
    return np.where(present > 0, lower.astype(float) / 2 + upper / 2, empty)


@compiled
def _column_statistics(X: np.ndarray, median: np.ndarray) -> tuple[np.ndarray, ...]:
    """Minimum, maximum, mean, standard deviation and mean distance from the median."""
    rows, width = X.shape
    low, high = median.copy(), median.copy()
    total, squares, distance = np.zeros(width), np.zeros(width), np.zeros(width)
    for i in range(rows):
        for j in range(width):
            value = median[j] if np.isnan(X[i, j]) else X[i, j]
            offset = value - median[j]
            low[j] = value if value < low[j] else low[j]
            high[j] = value if value > high[j] else high[j]
            total[j] += offset
            squares[j] += offset * offset
            distance[j] += abs(offset)
    shift = total / rows
    deviation = np.sqrt(np.maximum(squares / rows - shift * shift, 0))
    return low, high, median + shift, deviation, distance / rows


@compiled(fastmath=False)
def _scale(
    X: np.ndarray, fill: np.ndarray, centre: np.ndarray, factor: np.ndarray, out: np.ndarray
) -> None:
    for i in range(X.shape[0]):
        for j in range(X.shape[1]):
            value = fill[j] if np.isnan(X[i, j]) else X[i, j]
            out[i, j] = max(-LIMIT, min(LIMIT, (value - centre[j]) * factor[j]))


@compiled
def _mark_changes(
    X: np.ndarray,
    constants: np.ndarray,
    centre: np.ndarray,
    changed: np.ndarray,
    rounding: np.ndarray,
    out: np.ndarray,
) -> None:
    for i in range(X.shape[0]):
        for j in constants:
            if abs(X[i, j] - centre[j]) > rounding[j]:
                out[i, j] = changed[j] if X[i, j] > centre[j] else -changed[j]
