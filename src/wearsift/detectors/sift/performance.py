"""Has a sensor that the conditions explain stayed a little off its curve for a long time?

A long mean of clipped residuals looks through gusts, trips and flushes, which set the limits of
the short means.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from wearsift.detectors.sift.chart import WINDOW, Chart
from wearsift.detectors.sift.view import Evidence, History, Readings, View
from wearsift.preprocessing.response import Response


@dataclass
class Performance(View):
    watched: np.ndarray  # True for each sensor that has a curve, and keeps to it
    chart: Chart

    @classmethod
    def fit(cls, history: History) -> tuple[Self, np.ndarray] | None:
        if history.blocks is None:
            return None
        watched = np.full(history.linear.shape[1], history.steady)
        response = history.steps.regimes
        if isinstance(response, Response) and len(response.switches) < len(response.conditions):
            watched |= response.explained & ~history.wanders
        # A block must hold several spans, or its peak says little.
        span = min(WINDOW * history.span, history.blocks.length / 4)
        if span <= 2 * history.span or not watched.any():
            return None
        residuals = history.linear * watched
        chart, strength = Chart.fit(residuals, history, "performance", span, "clipped mean")
        return cls(watched, chart), strength

    def evidence(self, readings: Readings) -> Evidence:
        return self.chart.evidence(readings.linear * self.watched, readings)
