"""Tests between methods, on one dataset and across datasets, and tests of correlation."""

from dataclasses import dataclass
from math import comb

import numpy as np
from scipy import stats

from wearsift.errors import Undefined
from wearsift.evaluation.intervals import ALPHA, MIN_UNITS, Estimate, Sample


def holm(p_values: np.ndarray) -> np.ndarray:
    """Holm's step-down adjustment. NaN marks a test that was not made."""
    order = np.argsort(p_values)[: np.isfinite(p_values).sum()]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def all_pairs(methods: Sample) -> Estimate:
    """Row minus column, for every two methods."""
    return (methods[:, None] - methods[None, :]).estimate()


def behind_the_best(pairs: Estimate, best: int) -> np.ndarray:
    """Each method's adjusted p-value for being among the best; NaN where it cannot be tested.

    A model confidence set (Hansen, Lunde and Nason 2011): the most clearly beaten method leaves,
    again and again. The best is picked after the fact, so each round has Bonferroni's correction
    for all the pairs that are still in.
    """
    p_values = pairs.p_value()
    beaten = np.where((pairs.value < 0) & np.isfinite(p_values), p_values, 1)
    adjusted, so_far = np.full(len(beaten), np.nan), 0.0
    rivals = [int(i) for i in np.flatnonzero(np.isfinite(p_values[:, best])) if i != best]
    while rivals:
        clearest = beaten[np.ix_(rivals, [*rivals, best])].min(1)
        so_far = max(so_far, clearest.min() * comb(len(rivals) + 1, 2))
        adjusted[rivals.pop(clearest.argmin())] = min(so_far, 1)
    return adjusted


def above_zero(gains: Estimate) -> np.ndarray:
    """One-sided p-values, adjusted over the methods."""
    half = gains.p_value() / 2
    return holm(np.where(gains.value > 0, half, 1 - half))


@dataclass(frozen=True)
class Ranks:
    mean: np.ndarray  # 1 is best
    p_value: float = np.nan  # that all methods are equal
    critical_difference: float = np.nan  # mean ranks further apart than this differ


def mean_ranks(scores: np.ndarray) -> Ranks:
    """Friedman's test and Nemenyi's critical difference on a datasets x methods table."""
    datasets, methods = scores.shape
    ranks = stats.rankdata(-scores, axis=1)
    if datasets < MIN_UNITS or methods < 2:
        return Ranks(ranks.mean(0))
    if np.ptp(ranks) == 0:
        p_value = 1.0
    elif methods == 2:  # SciPy's Friedman test starts at three; for two it is the sign test
        p_value = stats.binomtest((ranks[:, 0] == 1).sum(), (ranks == 1).sum()).pvalue
    else:
        p_value = stats.friedmanchisquare(*scores.T).pvalue
    quantile = stats.studentized_range.ppf(1 - ALPHA, methods, np.inf)
    return Ranks(
        ranks.mean(0), p_value, quantile * np.sqrt(methods * (methods + 1) / 12 / datasets)
    )


def correlation(x: np.ndarray, y: np.ndarray, test: str) -> dict[str, float]:
    """`pearson` or `spearman`, with Fisher's interval (for ranks, Bonett and Wright's variance)."""
    if len(x) < 3:
        raise Undefined("a correlation needs at least three assets")
    if np.ptp(x) == 0 or np.ptp(y) == 0:
        raise Undefined("one side of the correlation is constant")
    r, p_value = {"pearson": stats.pearsonr, "spearman": stats.spearmanr}[test](x, y)
    if len(x) < MIN_UNITS:
        return {"r": r, "low": np.nan, "high": np.nan, "p": np.nan}
    variance = (1 if test == "pearson" else 1 + r * r / 2) / (len(x) - 3)
    centre = np.arctanh(np.clip(r, -1 + 1e-12, 1 - 1e-12))
    low, high = np.tanh(stats.norm.interval(1 - ALPHA, centre, np.sqrt(variance)))
    return {"r": r, "low": low, "high": high, "p": p_value}
