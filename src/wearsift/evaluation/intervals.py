"""95% confidence intervals over the independent unit: assets, replications or rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse, special

from wearsift.evaluation.metrics import Ranking

ALPHA = 0.05
MIN_UNITS = 5  # fewer units get no interval and no test
RESAMPLES = 400
DETECTION_METRICS = ("auprc", "auroc", "best_f1", "recall_at_k")


@dataclass(frozen=True)
class Estimate:
    value: np.ndarray
    error: np.ndarray  # the standard error; NaN on too few units
    freedom: np.ndarray  # degrees of freedom
    optimism: np.ndarray | float = 0  # how much higher resamples score than the rows themselves

    def interval(self) -> tuple[np.ndarray, np.ndarray]:
        reach = special.stdtrit(self.freedom, 1 - ALPHA / 2) * self.error
        return self.value - reach, self.value + reach

    def share_interval(self) -> tuple[np.ndarray, np.ndarray]:
        """For a value from 0 to 1: built on the log-odds, so it leans away from the near end.

        A maximum such as best F1 is optimistic on few anomalies; the lower end allows for that.
        """
        value = np.clip(self.value, 1e-9, 1 - 1e-9)
        odds = Estimate(special.logit(value), self.error / (value * (1 - value)), self.freedom)
        low, high = special.expit(odds.interval())
        low = np.maximum(low - np.maximum(self.optimism, 0), 0)
        return np.minimum(low, self.value), np.maximum(high, self.value)

    def p_value(self) -> np.ndarray:
        """Two-sided, against a true value of 0."""
        t = np.abs(self.value) / np.maximum(self.error, 1e-12)  # rounding is no evidence
        return 2 * special.stdtr(self.freedom, -t)


@dataclass(frozen=True)
class Sample:
    """Scores on the same units, NaN where one is missing. Leading axes hold methods or settings.

    Without `draws`, the last axis of `values` is the independent unit. With them it is the folds,
    and `draws` adds an axis with each fold's score on resampled rows.
    """

    values: np.ndarray
    draws: np.ndarray | None = None
    rarer: int = RESAMPLES  # rows of the rarer class, which limit how well draws show the error

    def __getitem__(self, index: Any) -> "Sample":
        draws = None if self.draws is None else self.draws[index]
        return Sample(self.values[index], draws, self.rarer)

    def __sub__(self, other: "Sample") -> "Sample":
        """Paired: a unit counts where both sides have it."""
        if self.draws is None or other.draws is None:
            return Sample(self.values - other.values)
        return Sample(self.values - other.values, self.draws - other.draws, self.rarer)

    def estimate(self) -> Estimate:
        """The mean. Over units, its resampling error has a closed form, which is used here."""
        value, units = _mean(self.values, -1), np.isfinite(self.values).sum(-1)
        if self.draws is not None:
            means = _mean(self.draws, -2)
            freedom = np.full(np.shape(value), min(self.rarer, RESAMPLES) - 1)
            return Estimate(value, spread(means), freedom, _mean(means, -1) - value)
        error = spread(self.values) / np.sqrt(np.maximum(units, 1))
        return Estimate(value, np.where(units >= MIN_UNITS, error, np.nan), units - 1)


class RowResampler:
    """A Poisson bootstrap. A row's weights follow from its number, so methods are paired."""

    # Rows this far apart share their weights, which bounds the memory on any table.
    PERIOD = 19_997
    BLOCK = 50  # resamples at a time, to stay in the processor's cache

    def __init__(self, seed: int) -> None:
        rng = np.random.default_rng(seed)
        self.blocks = [
            rng.poisson(size=(self.PERIOD, self.BLOCK)).astype(np.float32)
            for _ in range(RESAMPLES // self.BLOCK)
        ]

    def metrics(
        self, rows: np.ndarray, labels: np.ndarray, scores: np.ndarray
    ) -> dict[str, np.ndarray]:
        """Each detection metric, and `prevalence`, on every resample; NaN if it lost a class."""
        levels = np.unique(-scores[labels == 1])
        level = levels.searchsorted(-scores)
        on_level = levels[np.minimum(level, len(levels) - 1)] == -scores
        # Three counters a level: normal rows just above it, normal rows on it, and its anomalies.
        tally = sparse.csr_array(
            (np.ones(len(rows), np.float32), (3 * level + on_level + labels, rows % self.PERIOD)),
            shape=(3 * len(levels) + 1, self.PERIOD),
        )
        draws = np.hstack([_counted_metrics((tally @ block).T) for block in self.blocks])
        return dict(zip((*DETECTION_METRICS, "prevalence"), draws, strict=True))


def spread(values: np.ndarray) -> np.ndarray:
    """The sample standard deviation along the last axis, leaving out NaN."""
    count = np.isfinite(values).sum(-1)
    variance = _mean((values - _mean(values, -1)[..., None]) ** 2, -1)
    return np.where(count > 1, np.sqrt(variance * count / np.maximum(count - 1, 1)), np.nan)


def _counted_metrics(counts: np.ndarray) -> np.ndarray:
    between, tied, hits = (counts[:, start:-1:3].astype(float, order="C") for start in range(3))
    above = (between + tied).cumsum(-1) - tied
    anomalies, normals = hits.sum(-1), above[:, -1] + tied[:, -1] + counts[:, -1]
    ranking = Ranking(hits, tied, above, normals)
    with np.errstate(invalid="ignore", divide="ignore"):
        values = [getattr(ranking, metric)() for metric in DETECTION_METRICS]
        values.append(anomalies / (anomalies + normals))
    return np.where((anomalies > 0) & (normals > 0), values, np.nan)


def _mean(values: np.ndarray, axis: int) -> np.ndarray:
    """As `np.nanmean`, but an empty mean is NaN without a warning."""
    with np.errstate(invalid="ignore"):
        return np.nansum(values, axis) / np.isfinite(values).sum(axis)
