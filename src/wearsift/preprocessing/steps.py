"""The steps in their order: conditions, baselines, scaling, smoothing."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from wearsift.preprocessing.baselines import Baselines
from wearsift.preprocessing.fleet import Fleet, chunks
from wearsift.preprocessing.glitches import without_glitches
from wearsift.preprocessing.regimes import Regimes
from wearsift.preprocessing.response import Response
from wearsift.preprocessing.scaling import Scaling, thinned
from wearsift.preprocessing.smoothing import smooth
from wearsift.storage import Stored

_SCALED_ROWS = 65536  # spares a copy of all rows, where baselines come off before the scaling
# From the sensors' readings, their residuals and the residuals' units, to other residuals.
Correction = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


@dataclass
class Prepared:
    """Rows as a method sees them, and the way back to the sensors' own units."""

    X: np.ndarray
    residuals: np.ndarray  # before scaling
    units: np.ndarray  # how much of a reading one unit of residual is


@dataclass
class Steps(Stored):
    regimes: Regimes | Response | None
    baselines: Baselines | None
    scaling: Scaling
    span: float
    keep_gaps: bool
    interval: float | None  # the usual time between an asset's rows; None if only order was known
    window: int = 1  # the rows that each score is made from; the detector forms the windows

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
        window: int,
        keep_gaps: bool,
        skip_glitches: bool,
        lagged: bool,
        quick: bool,
    ) -> tuple["Steps", np.ndarray]:
        """The fitted steps and the prepared rows. Baselines, lags and smoothing need assets."""
        regimes: Regimes | Response | None = None
        # Glitches teach the steps nothing, but they are still scored.
        clean = without_glitches(X) if skip_glitches else X
        if len(conditions):
            if lagged and fleet is not None and fleet.is_series:
                regimes = Response.fit(clean, conditions, fleet)
            else:
                regimes = Regimes.fit(clean, conditions, None if fleet is None else fleet.order)
            glitches = None if clean is X else np.isnan(clean[:, regimes.sensors])
            X = _fitted_residuals(regimes, X, fleet)
            clean = X if glitches is None else np.where(glitches, np.nan, X)
        baselines, removed = None, np.zeros(X.shape[1])
        # Where assets are shorter than the baseline, it would take off the rows themselves.
        if fleet is not None and 0 < baseline <= np.median(fleet.counts):
            baselines = Baselines.fit(clean, fleet, baseline)
            some = thinned(fleet.order, _SCALED_ROWS)
            clean = clean[some] - baselines.levels[fleet.numbers[some]]
            removed = np.abs(baselines.levels).max(axis=0)
        span, interval = (1, None) if fleet is None else (span, fleet.interval)
        scaling = Scaling.fit(clean, scaler, removed, quick)
        steps = cls(None, baselines, scaling, span, keep_gaps, interval, window)
        prepared = steps.apply(X, fleet)
        steps.regimes = regimes
        return steps, prepared

    def apply(self, X: np.ndarray, fleet: Fleet | None) -> np.ndarray:
        if self.regimes is None and self.baselines is None:
            return self.prepared(X, fleet).X
        prepared = np.empty((len(X), len(self.scaling.centre)), np.float32)
        for rows, part in chunks(len(X), fleet):
            prepared[rows] = self.prepared(X[rows], part).X
        return prepared

    def residuals(self, X: np.ndarray, fleet: Fleet | None) -> tuple[np.ndarray, np.ndarray]:
        """What the conditions and baselines leave, and how much of a reading one unit of it is."""
        units = np.broadcast_to(1.0, X.shape)
        if self.regimes is not None:
            X, units = self.regimes.apply(X, fleet)
        return X if self.baselines is None else self.baselines.apply(X, fleet), units

    def prepared(
        self, X: np.ndarray, fleet: Fleet | None, correct: Correction | None = None
    ) -> Prepared:
        rows = X
        X, units = self.residuals(rows, fleet)
        if correct is not None:
            X = correct(rows if self.regimes is None else rows[:, self.regimes.sensors], X, units)
        scaled = self.scaling.apply(X)
        if fleet is not None and self.span > 1:
            scaled = smooth(scaled, fleet, self.span)
        if self.keep_gaps and np.isnan(X.min()):
            scaled[np.isnan(X)] = np.nan
        return Prepared(scaled, X, units)

    def expected(
        self, X: np.ndarray, prepared: Prepared, sensors: np.ndarray, normal: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """One sensor's reading in each row, and what it would read if prepared to `normal`."""
        cells = np.arange(len(X)), sensors
        readings = X[cells[0], sensors if self.regimes is None else self.regimes.sensors[sensors]]
        excess = prepared.residuals[cells] - self.scaling.inverse(normal, sensors)
        return readings, readings - excess * prepared.units[cells]

    def excess(self, prepared: Prepared, normal: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """By how much each sensor of these rows reads above that, in its own units."""
        excess = prepared.residuals[rows] - self.scaling.inverse(normal[rows], np.s_[:])
        return excess * prepared.units[rows]

    @staticmethod
    def restarted(memories: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """One asset's state with all evidence forgotten. Its clock and conditions are kept."""
        kept = ("rows", "time", "conditions", "baseline")
        return {key: value * key.startswith(kept) for key, value in memories.items()}

    def warming_up(self, fleet: Fleet) -> np.ndarray:
        """True for rows that have too little history behind them for the steps to have settled."""
        unsettled = fleet.age < max(self.span, self.window) - 1
        return unsettled if self.baselines is None else unsettled | self.baselines.learning(fleet)


def _fitted_residuals(
    regimes: Regimes | Response, X: np.ndarray, fleet: Fleet | None
) -> np.ndarray:
    residuals = np.empty((len(X), len(regimes.sensors)))
    for rows, part in chunks(len(X), fleet):
        residuals[rows] = regimes.apply(X[rows], part, rows)[0]
    return residuals
