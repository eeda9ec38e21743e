"""Has the history seen the shape that the last rows trace?

A cycle that stalls, shrinks or speeds up stays within every sensor's range. With many sensors the
history cannot cover their joint shapes, and their relations show such faults instead.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from wearsift.detectors.sift.chart import LEAST_LIMIT
from wearsift.detectors.sift.neighbours import LARGE_BAG, Bags
from wearsift.detectors.sift.view import Evidence, History, Readings, View
from wearsift.preprocessing.blocks import FOLDS
from wearsift.preprocessing.fleet import LATE, Fleet
from wearsift.preprocessing.scaling import thinned
from wearsift.preprocessing.smoothing import held, smooth

_MOST_SENSORS = 4
_SPANS = 2, 6, 18, 54, 162


@dataclass
class Pattern(View):
    spans: list[int]
    units: np.ndarray  # of each band
    bag: Bags
    span: int
    limits: np.ndarray  # by asset

    @classmethod
    def fit(cls, history: History) -> tuple[Self, np.ndarray] | None:
        X, sample, blocks = history.linear, history.sample, history.blocks
        if blocks is None or X.shape[1] > _MOST_SENSORS or not len(blocks.complete):
            return None
        spans = [span for span in _SPANS if span <= blocks.length]
        bands = history.by_chunk(lambda rows, fleet: _bands(X[rows], fleet, spans), remember=True)
        # The quickest bands may hold only noise, which must not weigh as much as the signal.
        spread = np.abs(bands[sample]).mean(axis=0).reshape(-1, X.shape[1])
        units = (spread + spread.max(axis=0) + 1e-3).ravel()
        bands /= units
        distances, (size, nearest) = np.empty(len(X)), LARGE_BAG
        for fold in range(FOLDS + 1):
            rows = thinned(sample[blocks.quarters[sample] != fold], size)
            bag, held_out = Bags(bands[rows][None], rows[None], nearest), blocks.quarters == fold
            distances[held_out] = bag.distances(bands[held_out])
        view = cls(spans, units, bag, 2 * history.span, np.empty(0))
        sizes = view._averaged(distances, history.fleet)
        view.limits = history.recurring_peak(sizes)[:, 0] + LEAST_LIMIT
        return view, np.log(sizes / view.limits[history.assets])

    def evidence(self, readings: Readings) -> Evidence:
        X, fleet = readings.linear, readings.fleet
        if fleet is None:
            return Evidence(np.full(len(X), -np.inf), np.zeros_like(X))
        bands = _bands(X, fleet, self.spans) / self.units
        sizes = self._averaged(self.bag.distances(bands), fleet)
        sensors = np.square(bands).reshape(len(X), -1, X.shape[1]).sum(axis=1)
        return Evidence(np.log(sizes / self.limits[readings.assets]), sensors)

    def _averaged(self, distances: np.ndarray, fleet: Fleet | None) -> np.ndarray:
        assert fleet is not None
        # A start or a gap breaks the shape, until the longest mean has forgotten it.
        breaks = ((fleet.elapsed > LATE) | (fleet.age == 0)) * float(self.spans[-1])
        broken = smooth(breaks[:, None], fleet, self.spans[-1], "pattern breaks")
        whole = distances[:, None] * np.maximum(1 - broken, 0)
        return smooth(whole, fleet, self.span, "pattern", longest=2)[:, 0] + 1e-6


def _bands(X: np.ndarray, fleet: Fleet, spans: list[int]) -> np.ndarray:
    """Differences between trailing means of rising spans: the recent shape, free of its level."""
    X = np.nan_to_num(held(X, fleet, "pattern rows"))
    means = [smooth(X, fleet, span, f"pattern {span}") for span in spans]
    return np.hstack(list(np.diff(means, axis=0)))
