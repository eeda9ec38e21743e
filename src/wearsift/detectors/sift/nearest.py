"""In a table: is the row far from every row of the history?

A history with faults in it vouches for their like, so this adds little. A clean one does not.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from wearsift.detectors.sift.neighbours import Bags, whitening
from wearsift.detectors.sift.view import Evidence, History, Readings, Scale, View, gaps_to_nearest
from wearsift.kernels.products import transformed

_ROWS, _NEAREST = 512, 3
_BEYOND = 0.99  # it counts beyond this share of the history
_WEIGHT = 1.5


@dataclass
class Nearest(View):
    whitening: np.ndarray
    bag: Bags
    examples: np.ndarray  # linear rows

    @classmethod
    def fit(cls, history: History) -> tuple[Self, np.ndarray] | None:
        X, sample = history.scaled, history.sample
        if len(sample) * (1 - _BEYOND) < 1:
            return None
        # Whitening by few rows would make the fitted rows look nearer than new ones.
        matrix = whitening(X[sample], shrinkage=100 * X.shape[1] / len(sample))
        bag = Bags.draw(transformed(X[sample], matrix), sample, history.rng, _ROWS, _NEAREST, 1)
        view = cls(matrix, bag, np.nan_to_num(history.linear[bag.numbers[0, :128]]))
        return view, view._strength(X, 0)

    def scale(self, strength: np.ndarray, history: History) -> Scale:
        scale = super().scale(strength, history)
        return Scale(scale.typical, np.quantile(strength, [_BEYOND]), _WEIGHT * scale.slope)

    def evidence(self, readings: Readings) -> Evidence:
        return gaps_to_nearest(self._strength(readings.scaled, None), readings, self.examples)

    def _strength(self, X: np.ndarray, first: int | None) -> np.ndarray:
        # The addend keeps rows that repeat exactly from stretching the scale.
        return np.log(self.bag.distances(transformed(X, self.whitening), first) + 0.01)
