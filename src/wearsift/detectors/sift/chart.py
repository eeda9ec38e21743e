"""An EWMA control chart for each sensor's residual, with limits from what recurred."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from wearsift.detectors.sift.drift import Drift
from wearsift.detectors.sift.view import Evidence, History, Readings
from wearsift.kernels.jit import compiled
from wearsift.preprocessing.fleet import Fleet
from wearsift.preprocessing.scaling import column_medians
from wearsift.storage import Stored

WINDOW = 32  # spans in the trailing median that a wandering sensor is measured from
LEAST_LIMIT = 0.03  # of a sensor's spread: less matters to nobody
_CLIP = 4  # typical residuals
_CONFIRM = 0.6  # a mean over this power of the span must agree, so evidence ends with its cause


@dataclass
class Chart(Stored):
    key: str  # of its memory in a state
    span: float
    squared: bool  # it averages the residuals' squares, and so sees noise as well as level
    drift: Drift
    bounds: np.ndarray  # each residual is clipped here before it is averaged
    periods: np.ndarray  # rows from one reading of a sensor to its next
    limits: np.ndarray  # assets x sensors

    @classmethod
    def fit(
        cls,
        residuals: np.ndarray,
        history: History,
        key: str,
        span: float,
        statistic: Literal["mean", "clipped mean", "root mean square"] = "mean",
    ) -> tuple["Chart", np.ndarray]:
        """The chart, and the strength of the fitted rows. Their `residuals` are overwritten."""
        assert history.fleet is not None and history.blocks is not None
        drift = Drift.fit_apply(residuals, history, WINDOW * span, key)
        sample = residuals[history.sample]
        bounds = np.full(sample.shape[1], np.inf)
        least = history.resolution / 2 + LEAST_LIMIT * history.slack
        if statistic == "clipped mean":  # which sees far less than a sensor's spread, or last digit
            typical = column_medians(np.abs(sample)) + history.rounding + 1e-3
            bounds, least = _CLIP * typical, typical / 2
        periods = len(sample) / np.maximum((~np.isnan(sample)).sum(axis=0), 1)
        chart = cls(key, span, statistic == "root mean square", drift, bounds, periods, np.empty(0))
        sizes = chart._averaged(residuals, history.fleet, out=residuals)
        # A slowly logged sensor had fewer readings to peak with. The peak of n grows as √(log n).
        rows = history.blocks.length
        sparse = np.sqrt(np.log1p(rows) / np.log1p(rows / periods))
        chart.limits = (history.recurring_peak(sizes) * sparse + least).astype(np.float32)
        return chart, strength_of(sizes, chart.limits, history.assets)

    def evidence(self, residuals: np.ndarray, readings: Readings) -> Evidence:
        """`residuals` are overwritten."""
        self.drift.apply(residuals, readings.fleet, self.key)
        sizes = self._averaged(residuals, readings.fleet, np.empty_like(residuals))
        strength = strength_of(sizes, self.limits, readings.assets % len(self.limits))
        return Evidence(strength, sizes, None if self.squared else residuals)

    def accepted_steps(self, memories: dict[str, np.ndarray]) -> np.ndarray:
        """Those that were large enough to alarm, less what one of them leaks into the others."""
        steps = self.drift.accepted(memories, self.key) / self.limits[-1]
        return np.where(np.abs(steps) > max(1, np.abs(steps).max() / 2), steps, 0)

    def _averaged(self, X: np.ndarray, fleet: Fleet | None, out: np.ndarray) -> np.ndarray:
        keep = 1 - 2 / (np.array([self.span, self.span**_CONFIRM]) + 1)
        if fleet is None:  # as the first row of a series
            sizes = np.nan_to_num(np.minimum(np.abs(X), self.bounds))
            out[:] = sizes * (np.sqrt(1 - keep[0]) if self.squared else 1 - keep[0])
            return out
        # One reading speaks for its sensor's usual interval, and not for a gap.
        most = 1 - keep[:, None] ** self.periods
        memory = fleet.memory(self.key, 4, X.shape[1])
        _average(
            X, fleet.numbers, fleet.elapsed, keep, most, self.bounds, self.squared, memory, out
        )
        return out

    def check_loaded(self) -> None:
        shapes = self.bounds.shape, self.periods.shape, self.limits.shape[1:]
        if set(shapes) != {self.drift.followed.shape} or not len(self.limits):
            raise ValueError("the chart's shapes disagree")


@compiled
def _average(
    X: np.ndarray,
    assets: np.ndarray,
    elapsed: np.ndarray,
    keep: np.ndarray,
    most: np.ndarray,
    bounds: np.ndarray,
    squared: bool,
    memories: np.ndarray,
    out: np.ndarray,
) -> None:
    """A missing reading leaves its mean as it was: it is no evidence of health."""
    width = X.shape[1]
    values = np.empty(width)
    for i in range(len(X)):
        memory = memories[assets[i]]
        for j in range(width):
            value = bounds[j] if X[i, j] > bounds[j] else X[i, j]
            value = -bounds[j] if value < -bounds[j] else value
            values[j] = value * value if squared else value
        for k in range(2):
            kept = keep[k] if elapsed[i] == 1 else keep[k] ** elapsed[i]
            means, faded = memory[k], memory[2 + k]
            for j in range(width):
                rate = 1 - (1 - faded[j]) * kept
                mean = means[j] * (1 - rate) + min(rate, most[k, j]) * values[j]
                known = not np.isnan(values[j])
                means[j] = (mean if abs(mean) > 1e-15 else 0) if known else means[j]
                faded[j] = 0 if known else rate
        for j in range(width):
            slow, quick = memory[0, j], memory[1, j]
            size = min(abs(slow), abs(quick)) if slow * quick > 0 else 0
            out[i, j] = np.sqrt(size) if squared else size


@compiled
def strength_of(sizes: np.ndarray, limits: np.ndarray, assets: np.ndarray) -> np.ndarray:
    """The logarithm of each row's 4-norm: near its worst sensor, but steadier.

    Each size gives way to its sensor's term in that norm.
    """
    if limits.shape[1] != sizes.shape[1]:
        raise ValueError("the limits are for other columns")
    strength = np.empty(len(sizes))
    for i in range(len(sizes)):
        total, limit = 1e-4, limits[assets[i]]
        for j in range(sizes.shape[1]):
            ratio = sizes[i, j] / limit[j]
            sizes[i, j] = ratio * ratio * ratio * ratio
            total += sizes[i, j]
        strength[i] = np.log(total) / 4
    return strength
