"""The steps in their order: regimes, baselines, scaling, smoothing."""

from dataclasses import dataclass, replace

import numpy as np

from wearsift.preprocessing.baselines import Baselines
from wearsift.preprocessing.fleet import Fleet, blocks
from wearsift.preprocessing.glitches import without_glitches
from wearsift.preprocessing.regimes import Regimes
from wearsift.preprocessing.scaling import Scaling, thinned
from wearsift.preprocessing.smoothing import smooth
from wearsift.storage import Stored

_SCALED_ROWS = 65536  # spares a copy of all rows, where baselines come off before the scaling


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
        skip_glitches: bool,
    ) -> tuple["Steps", np.ndarray]:
        """The fitted steps and the prepared rows. Baselines and smoothing need assets."""
        regimes = baselines = None
        rows, X = X, without_glitches(X) if skip_glitches else X
        glitchy = rows is not X
        if len(conditions):
            regimes = Regimes.fit(X, conditions, None if fleet is None else fleet.order)
            X = regimes.apply(X)
        readings, removed = X, np.zeros(X.shape[1])
        # Where assets are shorter than the baseline, it would take off the rows themselves.
        if fleet is not None and 0 < baseline <= np.median(fleet.counts):
            baselines = Baselines.fit(X, fleet, baseline)
            some = thinned(fleet.order, _SCALED_ROWS)
            readings = X[some] - baselines.levels[fleet.numbers[some]]
            removed = np.abs(baselines.levels).max(axis=0)
        span = 1 if fleet is None else span
        steps = cls(None, baselines, Scaling.fit(readings, scaler, removed), span, keep_gaps)
        whole = replace(steps, regimes=regimes)
        # Glitches teach the steps nothing, but they are still scored.
        return whole, whole.apply(rows, fleet) if glitchy else steps.apply(X, fleet)

    def apply(self, X: np.ndarray, fleet: Fleet | None) -> np.ndarray:
        if self.regimes is None and self.baselines is None:
            return self._scaled_and_smoothed(X, fleet)
        prepared = np.empty((len(X), len(self.scaling.centre)), np.float32)
        for rows, part in blocks(len(X), fleet):
            block = X[rows] if self.regimes is None else self.regimes.apply(X[rows])
            if self.baselines is not None:
                block = self.baselines.apply(block, part)
            prepared[rows] = self._scaled_and_smoothed(block, part)
        return prepared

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
