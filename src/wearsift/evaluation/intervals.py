"""95% confidence intervals over the independent unit: assets, replications or rows."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse, special

from wearsift.errors import Undefined
from wearsift.evaluation.catalogue import DETECTION_METRICS
from wearsift.evaluation.metrics import Ranking

ALPHA = 0.05
MIN_UNITS = 5  # fewer units get no interval and no test
RESAMPLES = 400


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
    and `draws` adds an axis with each fold's score on resampled rows. Both are means over the
    seeds; with several, `by_seed` is `values` with an axis of seeds before the last.
    """

    values: np.ndarray
    draws: np.ndarray | None = None
    rarer: int = RESAMPLES  # rows of the rarer class, which limit how well draws show the error
    by_seed: np.ndarray | None = None

    def __getitem__(self, index: Any) -> "Sample":
        draws, by_seed = (None if x is None else x[index] for x in (self.draws, self.by_seed))
        return Sample(self.values[index], draws, self.rarer, by_seed)

    def __sub__(self, other: "Sample") -> "Sample":
        """Paired: a unit counts where both sides have it."""
        draws = None if self.draws is None or other.draws is None else self.draws - other.draws
        by_seed = None
        if self.by_seed is not None or other.by_seed is not None:
            ours, theirs = (
                side.values[..., None, :] if side.by_seed is None else side.by_seed
                for side in (self, other)
            )
            by_seed = ours - theirs
        return Sample(self.values - other.values, draws, self.rarer, by_seed)

    def estimate(self) -> Estimate:
        """The mean. Over units, its resampling error has a closed form, which is used here."""
        value, units = _mean(self.values, -1), np.isfinite(self.values).sum(-1)
        if self.draws is not None:
            means = _mean(self.draws, -2)
            freedom = np.full(np.shape(value), min(self.rarer, RESAMPLES) - 1)
            found = Estimate(value, spread(means), freedom, _mean(means, -1) - value)
        else:
            error = spread(self.values) / np.sqrt(np.maximum(units, 1))
            found = Estimate(value, np.where(units >= MIN_UNITS, error, np.nan), units - 1)
        return found if self.by_seed is None else self._with_seeds(found, self.by_seed, units)

    def _with_seeds(self, found: Estimate, by_seed: np.ndarray, units: np.ndarray) -> Estimate:
        """Seeds and units are crossed random effects, with Satterthwaite's degrees of freedom."""
        by_seed = np.where(np.isfinite(self.values)[..., None, :], by_seed, np.nan)
        seeds, means = by_seed.shape[-2], _mean(by_seed, -1)
        of_seeds = spread(means) ** 2 / seeds
        if self.draws is None:
            # What a seed does to single units shows in the error over units already.
            noise = (
                by_seed - means[..., None] - (self.values - found.value[..., None])[..., None, :]
            )
            shared = _mean(_mean(noise**2, -1), -1) / np.maximum(units - 1, 1) / (seeds - 1)
            of_seeds = np.maximum(of_seeds - shared, 0)
        variance = found.error**2 + of_seeds
        doubt = found.error**4 / np.maximum(found.freedom, 1) + of_seeds**2 / (seeds - 1)
        freedom = np.where(doubt > 0, variance**2 / np.maximum(doubt, 1e-300), found.freedom)
        return replace(found, error=np.sqrt(variance), freedom=freedom)


class RowResampler:
    """A Poisson bootstrap. A row's weights follow from its number, so methods are paired."""

    # Rows this far apart share their weights, which bounds the memory on any table.
    PERIOD = 19_997
    BLOCK = 50  # resamples at a time, to stay in the processor's cache
    FOR_FUNCTIONS = 100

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

    def of_function(
        self, metric: Callable[..., float], rows: np.ndarray, labels: np.ndarray, scores: np.ndarray
    ) -> np.ndarray:
        """Any metric on the first resamples alone, since it may be slow; NaN on the others."""
        draws = np.full(RESAMPLES, np.nan)
        weights = np.hstack(self.blocks[: self.FOR_FUNCTIONS // self.BLOCK]).T.astype(np.int8)
        for number, counts in enumerate(weights):
            chosen = np.repeat(np.arange(len(rows)), counts[rows % self.PERIOD])
            if 0 < labels[chosen].sum() < len(chosen):
                with suppress(Undefined):
                    draws[number] = metric(labels[chosen], scores[chosen])
        return draws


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
