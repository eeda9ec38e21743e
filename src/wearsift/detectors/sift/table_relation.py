"""In a table: does each sensor read what the other sensors predict?

It is asked only where the healthy residuals look like Gaussian noise, as those of sensors do.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from wearsift.detectors.sift.chart import strength_of
from wearsift.detectors.sift.view import Evidence, History, Readings, View, healthy_level
from wearsift.preprocessing.blocks import FOLDS
from wearsift.preprocessing.regression import KEPT, ROWS_PER_COLUMN, Regression, held_out_residuals
from wearsift.preprocessing.scaling import SAMPLE

_HEAVIEST = 1.25  # how much wider than Gaussian ones the healthy rows' strengths may spread


@dataclass
class TableRelation(View):
    regression: Regression
    units: np.ndarray  # 1 x sensors: each one's usual residual

    @classmethod
    def fit(cls, history: History) -> tuple[Self, np.ndarray] | None:
        X, sample = history.linear, history.sample
        if X.shape[1] < 2 or len(sample) <= ROWS_PER_COLUMN * X.shape[1]:
            return None
        folds, noise = np.arange(len(X)) % FOLDS, history.rounding
        fits = Regression.fit_trimmed(np.nan_to_num(X[sample]), noise, folds[sample])
        residuals = held_out_residuals(fits, fits[-1].completed(X[sample]), folds[sample])
        units = np.quantile(np.abs(residuals), [KEPT], axis=0) + noise + 1e-6
        view = cls(fits[-1], units.astype(np.float32))
        strength = view._strength(residuals.copy())
        # Gaussian noise with the healthy residuals' correlations.
        mixing = np.linalg.qr(residuals[strength <= np.quantile(strength, KEPT)], mode="r")
        gaussian = history.rng.standard_normal((SAMPLE, len(mixing)), np.float32) @ mixing
        if healthy_level(strength)[1] > _HEAVIEST * healthy_level(view._strength(gaussian))[1]:
            return None
        return view, view._strength(held_out_residuals(fits, fits[-1].completed(X), folds))

    def evidence(self, readings: Readings) -> Evidence:
        residuals = self.regression.residuals(self.regression.completed(readings.linear))
        terms = residuals.copy()
        return Evidence(self._strength(terms), terms, residuals)

    def _strength(self, residuals: np.ndarray) -> np.ndarray:
        return strength_of(residuals, self.units, np.zeros(len(residuals), np.intp))
