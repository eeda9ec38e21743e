"""In a table: is the row far from every row of the history?

A history with faults in it vouches for their like, so this adds little. A clean one does not.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from wearsift.detectors.sift.neighbours import LARGE_BAG, Bags, whitening
from wearsift.detectors.sift.view import DistanceView, History, Readings, Scale, normal_examples
from wearsift.kernels.products import transformed
from wearsift.preprocessing.regression import ROWS_PER_COLUMN

_WEIGHT = 2  # points for each deviation


@dataclass
class Nearest(DistanceView):
    whitening: np.ndarray
    bag: Bags
    examples: np.ndarray

    @classmethod
    def fit(cls, history: History) -> tuple[Self, np.ndarray] | None:
        X, sample = history.scaled, history.sample
        if len(sample) <= ROWS_PER_COLUMN * X.shape[1]:
            return None
        matrix = whitening(X[sample])
        bag = Bags.draw(transformed(X[sample], matrix), sample, history.rng, *LARGE_BAG, count=1)
        view = cls(matrix, bag, np.empty(0))
        strength = view._strength(X, 0)
        view.examples = normal_examples(history, strength)
        return view, strength

    def scale(self, strength: np.ndarray, history: History) -> Scale:
        scale = super().scale(strength, history)
        return replace(scale, slope=_WEIGHT * scale.slope)

    def strength(self, readings: Readings) -> np.ndarray:
        return self._strength(readings.scaled, None)

    def _strength(self, X: np.ndarray, first: int | None) -> np.ndarray:
        # The addend keeps rows that repeat exactly from stretching the scale.
        return np.log(self.bag.distances(transformed(X, self.whitening), first) + 0.01)
