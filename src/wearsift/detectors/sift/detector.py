"""The default detector: no labels and no tuning, for tables, fault events and slow wear alike."""

from typing import Any, ClassVar, Literal

import numpy as np

from wearsift.detectors.base import Detector, Training
from wearsift.detectors.parameters import Count, Natural
from wearsift.detectors.sift.core import Core
from wearsift.detectors.sift.density import Density, PlainDensity
from wearsift.detectors.sift.ensemble import Ensemble
from wearsift.detectors.sift.forecast import Forecast
from wearsift.detectors.sift.nearest import Nearest
from wearsift.detectors.sift.pattern import Pattern
from wearsift.detectors.sift.performance import Performance
from wearsift.detectors.sift.relation import Relation
from wearsift.detectors.sift.table_relation import TableRelation
from wearsift.detectors.sift.view import View, healthy_level
from wearsift.detectors.sift.wear import Wear
from wearsift.preprocessing.fleet import Fleet
from wearsift.preprocessing.routines import routines

_SUSPECT = 3.5  # deviations of the healthy scores, each at least a point
# Of those that have a use for the data, the first leads.
_SERIES: dict[str, type[View]] = {
    "wear": Wear,
    "core": Core,
    "residuals": Relation,
    "forecast": Forecast,
    "performance": Performance,
    "pattern": Pattern,
}
_TABLE: dict[str, type[View]] = {"residuals": TableRelation, "core": Density, "nearest": Nearest}
Part = Literal[
    "core", "forecast", "nearest", "pattern", "performance", "residuals", "signature", "wear"
]


class Sift(Detector):
    """Several independent views of each row, each calibrated on history that it did not see.

    This project's own method: docs/sift.md explains it. After `fit`, `suspect_` marks the training
    rows that look faulty, and `contamination_` is their share.
    """

    uses_conditions: ClassVar[bool] = True
    holds_out = True
    takes_gaps: ClassVar[bool] = True
    takes_lags: ClassVar[bool] = True
    takes_rounding: ClassVar[bool] = True
    skips_glitches: ClassVar[bool] = True
    peak_spread = 0.8
    per_row = (*Detector.per_row, "suspect_", "routines_")

    baseline: Natural = 20
    scaler: str = "arcsinh"
    memory: Count = 8  # the span, in rows, over which an asset's evidence is averaged
    without: list[Part] | tuple[Part, ...] = ()  # views to leave out, for an ablation

    def _fit(self, training: Training) -> np.ndarray:
        assert self.steps_ is not None
        fleet = training.fleet if training.fleet and training.fleet.is_series else None
        table = _TABLE | {"core": PlainDensity} if "signature" in self.without else _TABLE
        kinds = table if fleet is None else _SERIES
        kinds = {name: kind for name, kind in kinds.items() if name not in self.without}
        self.ensemble_, scores = Ensemble.fit(
            kinds, training.X, fleet, self.steps_, self.memory, training.rng
        )
        compressed = training.X if self.scaler == "arcsinh" else np.arcsinh(training.X)
        self.routines_ = [] if fleet is None else routines(compressed, fleet)
        return self._marked(scores)

    def _score(self, X: np.ndarray) -> np.ndarray:
        return self._scores(X, None)

    def _scores(self, X: np.ndarray, fleet: Fleet | None) -> np.ndarray:
        return self.ensemble_.scores(X, fleet)

    def _assess(
        self, X: np.ndarray, fleet: Fleet | None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.ensemble_.assess(X, fleet)

    def accepted_steps(self, memories: dict[str, np.ndarray]) -> np.ndarray:
        view = self.ensemble_.views.get("residuals")
        if isinstance(view, Relation) and memories:
            return view.chart.accepted_steps(memories)
        return super().accepted_steps(memories)

    def _marked(self, scores: np.ndarray) -> np.ndarray:
        centre, spread = healthy_level(scores)
        self.suspect_ = scores > centre + _SUSPECT * max(spread, 1)
        self.contamination_ = float(self.suspect_.mean())
        return scores

    def summary(self) -> dict[str, Any]:
        return {
            "contamination": self.contamination_,
            "wearing": self.ensemble_.wear is not None,
            "wandering": self.ensemble_.wandering,
        }
