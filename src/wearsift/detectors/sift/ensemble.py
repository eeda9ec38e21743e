"""The one rule that joins the views: the leading one scores, and the others add what is unusual."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from wearsift.detectors.sift.view import History, Readings, Scale, View
from wearsift.detectors.sift.wear import Wear
from wearsift.kernels.hyperbolic import arcsinh, sinh
from wearsift.kernels.jit import compiled
from wearsift.preprocessing.blocks import Blocks, quantile
from wearsift.preprocessing.fleet import Fleet, chunks
from wearsift.preprocessing.regression import ROWS_PER_COLUMN, Regression
from wearsift.preprocessing.scaling import LIMIT, SAMPLE, thinned
from wearsift.preprocessing.steps import Steps
from wearsift.storage import Stored

TYPICAL = 4  # the score of a typical healthy row
_LINEAR = 8  # spreads, beyond which a reading is compressed


@dataclass
class Ensemble(Stored):
    views: dict[str, View]  # the first leads
    scales: dict[str, Scale]
    names: list[str]  # of the assets with limits of their own
    span: int  # 0 for a table
    compressed: bool  # the steps took the arcsinh
    spread: np.ndarray  # of each sensor, with that undone
    imputer: Regression | None  # for a table's missing cells
    wandering: int = 0  # how many sensors do

    @classmethod
    def fit(
        cls,
        kinds: Mapping[str, type[View]],
        X: np.ndarray,
        fleet: Fleet | None,
        steps: Steps,
        span: int,
        rng: np.random.Generator,
    ) -> tuple["Ensemble", np.ndarray]:
        """The ensemble, and the fitted rows' scores."""
        blocks = None if fleet is None else Blocks.of(fleet, ~np.isnan(X).all(axis=1))
        names = [fleet.names[asset] for asset in blocks.complete] if fleet and blocks else []
        sample = X[thinned(np.arange(len(X)) if fleet is None else fleet.order, SAMPLE)]
        spread = _spread(np.sinh(sample) if steps.scaling.compress else sample)
        imputer = None
        if fleet is None and len(sample) > ROWS_PER_COLUMN * X.shape[1]:
            imputer = Regression.fit(np.nan_to_num(sample), np.zeros(X.shape[1]))
        span = 0 if fleet is None else span
        ensemble = cls({}, {}, names, span, steps.scaling.compress, spread, imputer)
        history = History(
            **vars(ensemble._readings(X, fleet)), blocks=blocks, span=span, steps=steps, rng=rng
        )
        ensemble.wandering = 0 if blocks is None else int(history.wanders.sum())
        strengths = []
        for name, kind in kinds.items():
            if fitted := kind.fit(history):
                ensemble.views[name], strength = fitted
                ensemble.scales[name] = fitted[0].scale(strength, history)
                strengths.append(strength)
        return ensemble, ensemble._joined(strengths, history.assets, len(X))[0]

    @property
    def wear(self) -> View | None:
        return self.views.get("wear")

    @property
    def memory(self) -> float:
        """The span of the leading evidence, in rows."""
        return self.wear.span if isinstance(self.wear, Wear) else max(2 * self.span, 1)

    def completed(self, X: np.ndarray) -> np.ndarray:
        return np.nan_to_num(X) if self.imputer is None else self.imputer.completed(X)

    def scores(self, X: np.ndarray, fleet: Fleet | None) -> np.ndarray:
        parts = []
        for rows, part in chunks(len(X), fleet):
            readings = self._readings(X[rows], part)
            strengths = [view.strength(readings) for view in self.views.values()]
            parts.append(self._joined(strengths, readings.assets, len(readings.linear))[0])
        return np.concatenate(parts)

    def assess(
        self, X: np.ndarray, fleet: Fleet | None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Scores; each sensor's share of them; and the rows as the views expected them."""
        readings = self._readings(X, fleet)
        found = [view.evidence(readings) for view in self.views.values()]
        scores, shares = self._joined([each.strength for each in found], readings.assets, len(X))
        blame, deviations, loudest = np.zeros((3, *X.shape), np.float32)
        for evidence, share in zip(found, shares * scores, strict=True):
            _share_out(share, evidence.sensors, evidence.deviations, blame, deviations, loudest)
        normal = (readings.linear - deviations) / np.float32(_LINEAR)
        sinh(normal)
        normal *= _LINEAR * self.spread
        if self.compressed:
            arcsinh(np.clip(normal, -LIMIT, LIMIT, out=normal))
        return scores, blame, normal

    def _joined(
        self, strengths: list[np.ndarray], assets: np.ndarray, rows: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The scores, and each view's share in them."""
        points = np.zeros((max(len(strengths), 1), rows))
        for number, (scale, strength) in enumerate(
            zip(self.scales.values(), strengths, strict=True)
        ):
            origin = scale.onset if number else scale.typical
            points[number] = scale.slope[assets] * (strength - origin[assets])
        np.maximum(points[1:], 0, out=points[1:])
        deadband = next(iter(self.views.values()), View).deadband
        scores = np.logaddexp(TYPICAL + points[0], 0) + np.maximum(
            points[1:].sum(axis=0) - deadband, 0
        )
        points[0] = np.maximum(points[0], 1e-3)
        return scores, (points / points.sum(axis=0))[: len(strengths)]

    def _readings(self, X: np.ndarray, fleet: Fleet | None) -> Readings:
        linear = np.array(X, np.float32, order="C")
        if self.compressed:
            sinh(linear)
        linear /= _LINEAR * self.spread
        arcsinh(np.clip(linear, -LIMIT, LIMIT, out=linear))
        linear *= _LINEAR
        assets = np.full(len(X), -1) if fleet is None else fleet.among(self.names)
        if not self.span:
            return Readings(self.completed(X), linear, None, assets)
        return Readings(X, linear, fleet, assets)


@compiled
def _share_out(
    share: np.ndarray,
    sensors: np.ndarray,
    deviations: np.ndarray | None,
    blame: np.ndarray,
    chosen: np.ndarray,
    loudest: np.ndarray,
) -> None:
    """Add a view's share of each score to its sensors. Each keeps its loudest view's deviation."""
    for i in range(len(share)):
        total = np.float32(0)
        for j in range(blame.shape[1]):
            total += sensors[i, j] + np.float32(1e-30)
        for j in range(blame.shape[1]):
            part = (sensors[i, j] + np.float32(1e-30)) / total * np.float32(share[i])
            blame[i, j] += part
            if deviations is not None:
                chosen[i, j] = deviations[i, j] if part > loudest[i, j] else chosen[i, j]
                loudest[i, j] = max(part, loudest[i, j])


def _spread(X: np.ndarray) -> np.ndarray:
    """A deviation that ignores the outer tenth; 1 for a column that mostly rests at one value."""
    low, high = quantile(X[None], 0.05)[0], quantile(X[None], 0.95)[0]
    return np.where(high > low, (high - low) / 3.3, 1).astype(np.float32)
