"""The steps in their order: regimes, baselines, scaling, smoothing."""

from dataclasses import dataclass

import numpy as np

from wearsift.preprocessing.baselines import Baselines
from wearsift.preprocessing.fleet import Fleet
from wearsift.preprocessing.regimes import Regimes
from wearsift.preprocessing.scaling import Scaling
from wearsift.preprocessing.smoothing import smooth
from wearsift.storage import Stored


@dataclass
class Steps(Stored):
    regimes: Regimes | None
    baselines: Baselines | None
    scaling: Scaling
    span: float
    keep_gaps: bool

    @classmethod
    def fit_apply(
        cls,
        X: np.ndarray,
        fleet: Fleet | None,
        *,
        conditions: np.ndarray,
        baseline: int,
        scaler: str,
        span: float,
        keep_gaps: bool,
    ) -> tuple["Steps", np.ndarray]:
        """The fitted steps and the prepared rows. Baselines and smoothing need assets."""
        regimes = baselines = None
        if len(conditions):
            regimes = Regimes.fit(X, conditions, None if fleet is None else fleet.order)
            X = regimes.apply(X)
        if baseline and fleet is not None:
            baselines = Baselines.fit(X, fleet, baseline)
            X = baselines.apply(X, fleet)
        span = 1 if fleet is None else span
        steps = cls(regimes, baselines, Scaling.fit(X, scaler), span, keep_gaps)
        return steps, steps._scaled_and_smoothed(X, fleet)

    def apply(self, X: np.ndarray, fleet: Fleet | None) -> np.ndarray:
        if self.regimes is not None:
            X = self.regimes.apply(X)
        if self.baselines is not None:
            X = self.baselines.apply(X, fleet)
        return self._scaled_and_smoothed(X, fleet)

    def warming_up(self, fleet: Fleet) -> np.ndarray:
        """True for rows that have too little history behind them for the steps to have settled."""
        unsettled = fleet.age < self.span - 1
        return unsettled if self.baselines is None else unsettled | self.baselines.learning(fleet)

    def _scaled_and_smoothed(self, X: np.ndarray, fleet: Fleet | None) -> np.ndarray:
        scaled = self.scaling.apply(X)
        if fleet is not None and self.span > 1:
            scaled = smooth(scaled, fleet, self.span)
        if self.keep_gaps and np.isnan(X.min()):
            scaled[np.isnan(X)] = np.nan
        return scaled
