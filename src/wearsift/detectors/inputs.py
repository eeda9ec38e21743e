"""A detector's input, checked: its rows as an array, and their assets as a fleet."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import validate_data

from wearsift.errors import InputError
from wearsift.preprocessing import columns
from wearsift.preprocessing.fleet import Fleet, State


def validated(detector: Any, X: Any, reset: bool = False) -> np.ndarray:
    """With `reset`, the detector learns the columns' names and number."""
    if getattr(X, "ndim", 2) == 4:
        if detector.takes_images:
            return X
        X = X.reshape(len(X), -1)
    if columns.is_frame(X):
        X = columns.numeric_frame(X, None if reset else column_names(detector))
    if is_named := columns.is_plain_frame(X) and (reset or column_names(detector) is not None):
        if reset:
            detector.feature_names_in_ = X.columns.to_numpy(object)
        X = np.ascontiguousarray(X.to_numpy())
    ready = _is_ready(X) and (is_named or column_names(detector) is None)
    if ready and reset:
        detector.n_features_in_ = X.shape[1]
    if not ready or X.shape[1] != getattr(detector, "n_features_in_", None):
        floats = [np.float64, np.float32]
        X = validate_data(
            detector, X, reset=reset, dtype=floats, order="C", ensure_all_finite=False
        )
    columns.require_no_infinity(X, column_names(detector))
    return X


def column_names(detector: Any) -> list[str] | None:
    return detector.feature_names_in_.tolist() if hasattr(detector, "feature_names_in_") else None


def known_faults(y: ArrayLike | None, rows: int) -> np.ndarray:
    if y is None:
        return np.zeros(rows, bool)
    labels = columns.one_per_row("y", y, rows)
    if (labels == -1).any() and np.isin(labels, (-1, 1)).all():
        raise InputError("y is -1 and 1, which may mean either: mark faults 1 and the rest 0")
    return labels == 1


def fleet_of(
    rows: int,
    window: int,
    assets: ArrayLike | None = None,
    times: ArrayLike | None = None,
    breaks: ArrayLike | None = None,
    state: State | None = None,
) -> Fleet | None:
    """Windows need a series, so with no assets they take all rows for one."""
    if breaks is not None:
        breaks = columns.one_per_row("breaks", breaks, rows)
        if not np.isin(breaks, (False, True)).all():
            raise InputError("breaks needs True or False for every row")
    fleet = Fleet.of(
        np.full(rows, "") if assets is None and window > 1 else assets, rows, state, times
    )
    if fleet is not None and breaks is not None:
        fleet.breaks = breaks.astype(bool)
    return fleet


def _is_ready(X: Any) -> bool:
    """Whether scikit-learn's checks, which cost more than a small fit, would change nothing."""
    plain = type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.flags.c_contiguous
    return plain and X.dtype in (np.float64, np.float32)
