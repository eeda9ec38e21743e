"""How far is the row from the dense core of the history, all sensors taken together?"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from wearsift.detectors.sift.chart import WINDOW
from wearsift.detectors.sift.drift import Drift
from wearsift.detectors.sift.neighbours import Neighbours
from wearsift.detectors.sift.view import POINTS, Evidence, History, Readings, Scale, View
from wearsift.preprocessing.fleet import Fleet
from wearsift.preprocessing.scaling import Scaling
from wearsift.preprocessing.smoothing import smooth

_POWER = 3  # a mean of cubes lets short events keep their height
_SPANS = 2
_PATIENCE = 4  # it is slower than the charts to follow a drift, so that long events stay high


@dataclass
class Core(View):
    drift: Drift
    scaling: Scaling
    neighbours: Neighbours
    span: int

    @classmethod
    def fit(cls, history: History) -> tuple[Self, np.ndarray]:
        X, sample = history.linear.copy(), history.sample
        drift = Drift.fit_apply(X, history, WINDOW * history.span * _PATIENCE, "core", _PATIENCE)
        scaling = Scaling.fit(X[sample], "arcsinh", quick=True)
        X = scaling.apply(X)
        neighbours = Neighbours.fit(X[sample], sample, len(X), True, history.rng)
        core = cls(drift, scaling, neighbours, history.span * _SPANS)
        return core, core._strength(neighbours.distances(X, 0), history.fleet)

    def scale(self, strength: np.ndarray, history: History) -> Scale:
        typical = history.typical(strength)
        peak = history.recurring_peak(strength, 0.5)[:, 0]
        return Scale(typical, peak, np.full_like(peak, POINTS / 2))

    def evidence(self, readings: Readings) -> Evidence:
        deviations = readings.linear.copy()
        self.drift.apply(deviations, readings.fleet, "core")
        X = self.scaling.apply(deviations)
        strength = self._strength(self.neighbours.distances(X), readings.fleet)
        return Evidence(strength, np.square(np.nan_to_num(deviations)), deviations)

    def _strength(self, distances: np.ndarray, fleet: Fleet | None) -> np.ndarray:
        powers = distances[:, None] ** _POWER
        if fleet is not None:
            powers = smooth(powers, fleet, self.span, "core", longest=2)
        return np.log(powers[:, 0]) / _POWER
