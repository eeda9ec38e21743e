"""Whether health curves agree across runs to failure (Coble and Hines 2009)."""

from collections.abc import Sequence

import numpy as np

from wearsift.errors import Undefined

POINTS = 100


def trendability(curves: Sequence[np.ndarray]) -> float:
    """The least absolute correlation of any two curves, each stretched to the same length."""
    _require_two(curves)
    life = np.linspace(0, 1, POINTS)
    stretched = np.array([np.interp(life, np.linspace(0, 1, len(c)), c) for c in curves])
    if not np.ptp(stretched, axis=1).all():
        raise Undefined("a run's score is constant")
    return float(np.abs(np.corrcoef(stretched)).min())


def prognosability(curves: Sequence[np.ndarray]) -> float:
    """exp(−spread of the final values / mean distance from first to final value)."""
    _require_two(curves)
    first, final = np.array([(curve[0], curve[-1]) for curve in curves]).T
    travel = np.abs(final - first).mean()
    if not travel:
        raise Undefined("every run ends where it began")
    return float(np.exp(-final.std(ddof=1) / travel))


def _require_two(curves: Sequence[np.ndarray]) -> None:
    if len(curves) < 2:
        raise Undefined("it needs two runs scored by one model")
