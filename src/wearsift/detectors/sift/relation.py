"""Does each sensor read what the other sensors predict?

Where a shared load moves all sensors, a small shift in one of them shows only here.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from wearsift.detectors.sift.chart import Chart
from wearsift.detectors.sift.view import Evidence, History, Readings, View
from wearsift.preprocessing.regression import ROWS_PER_COLUMN, Regression, held_out_residuals


@dataclass
class Relation(View):
    regression: Regression
    chart: Chart

    @classmethod
    def fit(cls, history: History) -> tuple[Self, np.ndarray] | None:
        X, sample = history.linear, history.sample
        if history.blocks is None or X.shape[1] >= len(sample) / ROWS_PER_COLUMN:
            return None
        folds = history.blocks.quarters
        fits = Regression.fit_trimmed(np.nan_to_num(X[sample]), history.rounding, folds[sample])

        def held_out(rows: slice, _: object) -> np.ndarray:
            # Adding 0 times a missing cell keeps its residual missing.
            return held_out_residuals(fits, fits[-1].completed(X[rows]), folds[rows]) + 0 * X[rows]

        # On a machine that wanders, relations bend for a while in the ordinary course of things.
        span = max(history.span / history.slack, 1)
        residuals = history.by_chunk(held_out, remember=False)
        chart, strength = Chart.fit(residuals, history, "relation", span)
        return cls(fits[-1], chart), strength

    def evidence(self, readings: Readings) -> Evidence:
        X = readings.linear
        residuals = self.regression.residuals(self.regression.completed(X)) + 0 * X
        return self.chart.evidence(residuals, readings)
