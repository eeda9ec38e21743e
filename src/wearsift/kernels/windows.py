"""Each row with the rows before it, as a matrix that is built only where it is read."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from wearsift.kernels.jit import compiled

_CELLS_AT_ONCE = 2**20


@dataclass(eq=False)
class Windows(NDArrayOperatorsMixin):
    """Reads like an array with one window in each row: its rows side by side, oldest first.

    Indexing by row builds only those windows. Any other use as an array builds them all.
    """

    rows: np.ndarray
    previous: np.ndarray  # for each of `rows`, the one before it; itself at the start of a stretch
    ends: np.ndarray  # each window's latest row
    length: int

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.ends), self.length * self.rows.shape[1]

    def __len__(self) -> int:
        return len(self.ends)

    def __getitem__(self, key: Any) -> np.ndarray:
        if isinstance(key, tuple):
            return np.asarray(self)[key]
        ends = self.ends[key]
        built = np.empty((ends.size, self.shape[1]), self.rows.dtype)
        fill_windows(self.rows, self.previous, ends.ravel(), built)
        return built.reshape(*ends.shape, self.shape[1])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return self[:].astype(dtype or self.rows.dtype, copy=False)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if any(isinstance(each, Windows) for each in options.get("out", ())):
            raise TypeError("windows are read-only: change a copy of them")
        arrays = (np.asarray(each) if isinstance(each, Windows) else each for each in inputs)
        return getattr(ufunc, method)(*arrays, **options)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(name)
        return getattr(np.asarray(self), name)

    def pieces(self) -> list[slice]:
        """Runs of windows that are small enough to build."""
        size = max(1, _CELLS_AT_ONCE // self.shape[1])
        return [slice(start, start + size) for start in range(0, max(1, len(self)), size)]


Matrix = np.ndarray | Windows


def piecewise(function: Callable[[np.ndarray], np.ndarray], X: Matrix) -> np.ndarray:
    """`function(X)`, for a function of each row alone, with few windows built at a time."""
    if isinstance(X, Windows):
        return np.concatenate([function(X[piece]) for piece in X.pieces()])
    return function(X)


def selected(X: Matrix, rows: np.ndarray) -> Matrix:
    """`X[rows]`, with no window built."""
    return replace(X, ends=X.ends[rows]) if isinstance(X, Windows) else X[rows]


def addressable(X: Matrix, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An array that holds these rows of X, and their positions in it."""
    if isinstance(X, Windows):
        return X[rows.ravel()], np.arange(rows.size).reshape(rows.shape)
    return X, rows


def column_means(X: Matrix, dtype: type) -> np.ndarray:
    if isinstance(X, Windows):
        totals = (X[piece].sum(axis=0, dtype=float) for piece in X.pieces())
        return np.divide(sum(totals), len(X)).astype(dtype)
    return X.mean(axis=0, dtype=dtype)


@compiled
def fill_windows(rows: np.ndarray, previous: np.ndarray, ends: np.ndarray, out: np.ndarray) -> None:
    """Write the windows that end at `ends` into the first rows of `out`."""
    width = rows.shape[1]
    for i in range(len(ends)):
        row = np.uint64(ends[i])
        for start in range(out.shape[1] - width, -1, -width):
            for j in range(width):
                out[i, np.uint64(start + j)] = rows[row, j]
            row = np.uint64(previous[row])
