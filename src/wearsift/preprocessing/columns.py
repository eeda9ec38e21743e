"""From what the user passes to a matrix of floats, with errors that name the column."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from wearsift.errors import InputError, require_known
from wearsift.kernels.jit import compiled


def is_frame(X: Any) -> bool:
    return hasattr(X, "iloc") and X.ndim == 2


def is_plain_frame(X: Any) -> bool:
    """Named columns of floats, which need none of scikit-learn's slow checks of a frame."""
    named = is_frame(X) and X.size > 0 and all(type(name) is str for name in X.columns.tolist())
    return named and set(X.dtypes.tolist()) == {np.dtype(float)}


def numeric_frame(frame: Any, fitted: Sequence[str] | None) -> Any:
    """The frame's columns as numbers: all of them, or the fitted ones in the fitted order."""
    if not frame.columns.is_unique:
        repeated = [name for name, count in Counter(frame.columns).items() if count > 1]
        raise InputError(f"{_listed(repeated)}: the name is used twice")
    named = any(isinstance(name, str) for name in frame.columns)
    if fitted is not None and named and list(frame.columns) != list(fitted):
        if missing := [name for name in fitted if name not in frame.columns]:
            raise InputError(f"{_listed(missing)}: fitted on, but now missing")
        frame = frame[list(fitted)]
    for name, dtype in frame.dtypes.items():
        if dtype.kind not in "biuf":
            frame = frame.copy(deep=False)
            frame[name] = _as_numbers(frame[name])
    return frame


def _as_numbers(column: Any) -> np.ndarray:
    problem = f"it holds {column.dtype} values"
    if column.dtype.kind not in "mMc":  # times would convert, and make every later row look new
        try:
            return column.to_numpy(object, na_value=np.nan).astype(float)
        except (TypeError, ValueError) as error:
            problem = str(error)
    raise InputError(f"column {column.name!r} is not a sensor reading ({problem}): leave it out")


def require_no_infinity(rows: np.ndarray, names: Sequence[str] | None) -> None:
    if _any_infinite(rows.ravel()):
        row, column = np.argwhere(np.isinf(rows))[0].tolist()
        name = column if names is None else names[column]
        raise InputError(f"column {name!r} holds infinity in row {row}; use NaN for a missing cell")


def positions(wanted: Sequence[str | int], names: Sequence[str] | None, width: int) -> np.ndarray:
    """Where the condition columns stand. Each is given by its name or its number."""
    found = set()
    for column in wanted:
        if isinstance(column, str):
            if names is None:
                raise InputError(f"condition {column!r} is a name, but the columns have no names")
            require_known("condition column", column, names)
            found.add(list(names).index(column))
        elif 0 <= column < width:
            found.add(column)
        else:
            raise InputError(f"condition {column} is not one of the {width} columns")
    if len(found) == width:
        raise InputError("every column is a condition, so no sensor is left")
    return np.array(sorted(found), np.intp)


def one_per_row(name: str, values: ArrayLike, rows: int) -> np.ndarray:
    array = np.asarray(values)
    if array.shape != (rows,):
        raise InputError(f"{name} needs one value for each of {rows} rows, not shape {array.shape}")
    return array


def _listed(names: Sequence[object]) -> str:
    more = f" and {len(names) - 5} more" if len(names) > 5 else ""
    return f"column{'s' * (len(names) > 1)} {', '.join(map(repr, names[:5]))}{more}"


@compiled
def _any_infinite(values: np.ndarray) -> bool:
    found = False
    for i in range(len(values)):
        found |= abs(values[i]) == np.inf
    return found
