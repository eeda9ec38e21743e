"""Summaries of a curve of AUPRC against contamination, given in order of rising contamination."""

import numpy as np

from wearsift.errors import Undefined


def robustness(contamination: np.ndarray, auprc: np.ndarray, reference: np.ndarray) -> float:
    """The area under the curve, over the area under a reference curve. 1 means no loss."""
    _require_range(contamination)
    return float(np.trapezoid(auprc, contamination) / np.trapezoid(reference, contamination))


def quarter_lost_at(contamination: np.ndarray, auprc: np.ndarray) -> float:
    """Where the curve first falls to three quarters of its start, or NaN if it never does."""
    limit = 0.75 * auprc[0]
    fallen = np.flatnonzero(auprc <= limit)
    if not len(fallen):
        return np.nan
    crossing = [fallen[0], fallen[0] - 1]
    return float(np.interp(limit, auprc[crossing], contamination[crossing]))


def slope(contamination: np.ndarray, auprc: np.ndarray) -> float:
    """Least squares."""
    _require_range(contamination)
    offsets = contamination - contamination.mean()
    return float(offsets @ auprc / (offsets @ offsets))


def _require_range(contamination: np.ndarray) -> None:
    if len(np.unique(contamination)) < 2:
        raise Undefined("a curve needs scores at two contamination ratios")
