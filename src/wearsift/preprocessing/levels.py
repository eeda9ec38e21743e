"""Each asset's healthy level, from a history with faults in it."""

from statistics import NormalDist

import numpy as np

from wearsift.preprocessing.fleet import Fleet
from wearsift.preprocessing.scaling import column_medians, spread_out, thinned

_SAMPLE = 16384  # rows, over all assets
_TRIMS, _REGAINS = 4, 3
_HEALTHY = 3.5  # errors
FAR = 3  # deviations, beyond which a value is not judged normal


def judged_normal(ordered: np.ndarray, count: int) -> tuple[np.ndarray, float, float]:
    """Clip rising values at the median plus a few robust deviations, until nothing changes.

    It starts from the lowest `count`. Returns those that are left, their median and deviation.
    """
    for _ in range(100):
        some = ordered[: count : 1 + count // 50_000]
        centre = float(np.median(some))
        distance = np.median(np.abs(some - centre))
        deviation = float(distance / NormalDist().inv_cdf(0.75) or some.std())
        before, count = count, int(ordered.searchsorted(centre + FAR * deviation, side="right"))
        if count == before:
            break
    return ordered[:count], centre, deviation


def regressions(rows: np.ndarray, ridge: float) -> np.ndarray:
    """The matrix that turns a centred row into each column's error when regressed on the others."""
    covariance = np.atleast_2d(np.cov(rows.T, ddof=0))
    precision = np.linalg.inv(covariance + np.diag(1e-4 * covariance.diagonal() + ridge))
    return precision / np.sqrt(precision.diagonal())[:, None]  # in units of its deviation


def first_levels(X: np.ndarray, fleet: Fleet, rows: int) -> np.ndarray:
    """The mean of each asset's first rows: exact for a constant column, NaN for an empty one."""
    places = np.arange(min(rows, fleet.counts.max()))
    start = X[fleet.order[fleet.starts[:, None] + places % fleet.counts[:, None]]]
    start[places >= fleet.counts[:, None]] = np.nan
    medians, present = _medians(start), (~np.isnan(start)).sum(axis=1)
    return medians + np.nansum(start - medians[:, None], axis=1) / np.maximum(present, 1)


def _medians(rows: np.ndarray) -> np.ndarray:
    """From assets x rows x sensors, to assets x sensors."""
    side_by_side = rows.swapaxes(0, 1).reshape(rows.shape[1], -1)
    return column_medians(side_by_side, np.nan).reshape(len(rows), -1)


def usual_levels(X: np.ndarray, fleet: Fleet) -> tuple[np.ndarray, np.ndarray]:
    """The mean of each asset's healthy majority, and the `regressions` of offsets from it.

    Medians only start the search: under a daily cycle, a fault in one sensor moves that sensor's
    median by more than its noise, and every healthy row would then seem to break a relation.
    """
    each = min(max(_SAMPLE // len(fleet.names), 32), 1024)
    places = (fleet.counts[:, None] * spread_out(each)).astype(np.intp)
    rows = X[fleet.order[fleet.starts[:, None] + places]]
    medians = _medians(rows)
    offsets = np.nan_to_num(rows - medians[:, None])  # assets x rows x sensors
    if len(medians) == 1:  # one asset's level shifts all rows alike
        return medians, np.zeros((X.shape[1], X.shape[1]))
    unit = np.abs(offsets).mean(axis=(0, 1))
    unit[unit < 1e-300] = 1
    offsets = (offsets / unit).astype(np.float32)
    kept = np.ones(offsets.shape[:2], bool)
    for turn in range(_TRIMS + _REGAINS):
        matrix = regressions(thinned(offsets[kept], 4096), ridge=1e-3)
        errors = matrix.astype(np.float32) @ offsets.reshape(kept.size, -1).T
        worst = np.abs(errors, out=errors).max(axis=0).reshape(kept.shape)
        half = np.median(worst, axis=1, keepdims=True)
        kept = worst <= (half if turn < _TRIMS else np.maximum(half, _HEALTHY))
        shift = (kept[:, None].astype(np.float32) @ offsets) / kept.sum(axis=1)[:, None, None]
        offsets -= shift
        medians += shift[:, 0] * unit
    return medians, matrix / unit
