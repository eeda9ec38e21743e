"""Median imputation and column scaling."""

from dataclasses import dataclass

import numpy as np

from wearsift.errors import require_known
from wearsift.kernels.jit import compiled
from wearsift.storage import Stored

SCALERS = ("standard", "minmax", "symmetric", "arcsinh", "none")
LIMIT = 1e12  # scaled values are clipped here, so that their squares stay finite in float32


@dataclass
class Scaling(Stored):
    fill: np.ndarray
    centre: np.ndarray
    spread: np.ndarray
    compress: bool

    @classmethod
    def fit(cls, X: np.ndarray, scaler: str) -> "Scaling":
        """A constant column is only shifted to 0. Missing cells take the column's median."""
        require_known("scaler", scaler, SCALERS)
        fill = _column_medians(X)
        low, high, mean, deviation, distance = _column_statistics(X, fill)
        centre, spread = {
            "standard": (mean, deviation),
            "minmax": (low, high - low),
            "symmetric": (low / 2 + high / 2, high / 2 - low / 2),
            "arcsinh": (fill, distance),
            "none": (np.zeros_like(fill), np.ones_like(fill)),
        }[scaler]
        return cls(
            fill, centre, np.where((high > low) & (spread > 0), spread, 1), scaler == "arcsinh"
        )

    def apply(self, X: np.ndarray) -> np.ndarray:
        """The scaled rows, as float32."""
        scaled = np.empty(X.shape, np.float32)
        _scale(X, self.fill, self.centre, 1 / self.spread, scaled)
        return np.arcsinh(scaled, out=scaled) if self.compress else scaled

    def check_loaded(self) -> None:
        if not self.fill.shape == self.centre.shape == self.spread.shape:
            raise ValueError("the scaling's columns disagree")


def _column_medians(X: np.ndarray) -> np.ndarray:
    """Medians of the cells that are present, and 0 for an empty column."""
    columns = np.array(X.T, order="C")
    columns.sort()  # NumPy's vector sort beats its selection, and puts NaN last
    present = np.array([column.searchsorted(np.nan) for column in columns])
    each = np.arange(len(columns))
    lower, upper = columns[each, (present - 1) // 2], columns[each, present // 2 % len(X)]
    return np.where(present > 0, lower.astype(float) / 2 + upper / 2, 0)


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
