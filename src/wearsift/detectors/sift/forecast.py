"""Has a sensor become harder to forecast from the rows before it and from the other sensors?

This sees sudden changes and new noise, also in sensors that wander.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from wearsift.detectors.sift.chart import Chart
from wearsift.detectors.sift.view import Evidence, History, Readings, View
from wearsift.kernels.jit import compiled
from wearsift.preprocessing.fleet import LATE, Fleet
from wearsift.preprocessing.regression import ROWS_PER_COLUMN, Regression, held_out_residuals

_RATE = 0.5  # of the trailing mean that serves beside the last row


@dataclass
class Forecast(View):
    imputer: Regression
    regression: Regression
    chart: Chart

    @classmethod
    def fit(cls, history: History) -> tuple[Self, np.ndarray] | None:
        X, sample, blocks = history.linear, history.sample, history.blocks
        if blocks is None or 3 * X.shape[1] >= len(sample) / ROWS_PER_COLUMN:
            return None
        noise, folds = history.rounding, blocks.quarters
        imputer = Regression.fit(np.nan_to_num(X[sample]), noise)
        chosen = np.zeros(len(X), bool)
        chosen[sample] = True

        def sampled(rows: slice, fleet: Fleet) -> np.ndarray:
            return _with_past(X[rows], imputer, fleet)[0][chosen[rows]]

        def held_out(rows: slice, fleet: Fleet) -> np.ndarray:
            columns, weights = _with_past(X[rows], imputer, fleet)
            return held_out_residuals(fits, columns, folds[rows]) * weights

        columns = history.by_chunk(sampled, remember=False)
        fits = Regression.fit_trimmed(columns, noise, folds[chosen])
        errors = history.by_chunk(held_out, remember=True)
        chart, strength = Chart.fit(errors, history, "forecast", history.span, "root mean square")
        return cls(imputer, fits[-1], chart), strength

    def evidence(self, readings: Readings) -> Evidence:
        if readings.fleet is None:
            return self.chart.evidence(np.zeros_like(readings.linear), readings)
        columns, weights = _with_past(readings.linear, self.imputer, readings.fleet)
        return self.chart.evidence(self.regression.residuals(columns) * weights, readings)


def _with_past(X: np.ndarray, imputer: Regression, fleet: Fleet) -> tuple[np.ndarray, np.ndarray]:
    """Each row beside the one before it and their mean; and the weight of each error in it.

    That is 0 just after a start or a gap, and NaN for a missing cell.
    """
    columns, weights = np.empty((len(X), 3 * X.shape[1]), np.float32), 0 * X + 1
    memory = fleet.memory("past", 3, X.shape[1])
    _lag(imputer.completed(X), fleet.numbers, fleet.elapsed, memory, columns, weights)
    return columns, weights


@compiled
def _lag(
    X: np.ndarray,
    assets: np.ndarray,
    elapsed: np.ndarray,
    memories: np.ndarray,
    columns: np.ndarray,
    weights: np.ndarray,
) -> None:
    width = X.shape[1]
    for i in range(len(X)):
        memory = memories[assets[i]]
        last, mean = memory[0], memory[1]
        unbroken = 0 if elapsed[i] > LATE else memory[2, 0]
        if not unbroken:
            for j in range(width):
                last[j] = mean[j] = X[i, j]
        present = 0
        for j in range(width):
            present += not np.isnan(weights[i, j])
            columns[i, j], columns[i, width + j] = X[i, j], last[j]
            columns[i, 2 * width + j] = mean[j]
            last[j] = X[i, j]
            mean[j] += _RATE * (X[i, j] - mean[j])
        if unbroken < 2 / _RATE:  # the mean has yet to settle
            weights[i] *= 0
        # A row with no readings is no past to forecast from.
        memory[2, 0] = unbroken + 1 if present else 0
