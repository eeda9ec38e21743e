"""The scoring of a sift model that release 0.1.0 fitted. It takes the place of an `Ensemble`."""

from dataclasses import dataclass

import numpy as np

from wearsift.detectors.base import nearest
from wearsift.detectors.sift.density import Signature
from wearsift.detectors.sift.neighbours import Neighbours
from wearsift.detectors.sift.view import View
from wearsift.detectors.sift.wear import Wear
from wearsift.preprocessing.fleet import Fleet, chunks
from wearsift.preprocessing.regression import Regression
from wearsift.preprocessing.smoothing import smooth
from wearsift.storage import Stored


@dataclass
class ReleasedSift(Stored):
    neighbours: Neighbours
    regression: Regression | None
    trust: float  # in the regression's residuals, from 0 to 1
    signature: Signature | None
    wear: Wear | None
    levels: np.ndarray  # the healthy centre and spread of the log distance and the log residual
    span: int
    recent: float  # the weight of a row's distance from its asset's recent rows
    compressed: bool
    examples: np.ndarray
    units: np.ndarray
    wandering = 0

    @property
    def views(self) -> dict[str, View]:
        return {}

    @property
    def memory(self) -> float:
        return self.span if self.wear is None else self.wear.span

    def completed(self, X: np.ndarray) -> np.ndarray:
        if self.regression is None:
            return np.nan_to_num(X)
        return np.where(np.isnan(X), self._scaled(self.regression.completed(self._linear(X))), X)

    def scores(self, X: np.ndarray, fleet: Fleet | None) -> np.ndarray:
        return np.concatenate(
            [self.assess(X[rows], part)[0] for rows, part in chunks(len(X), fleet)]
        )

    def assess(
        self, X: np.ndarray, fleet: Fleet | None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        X, fleet = self.completed(X), fleet if self.span > 1 or self.wear else None

        def averaged(values: np.ndarray, key: str, spans: int = 1) -> np.ndarray:
            return values if fleet is None else smooth(values, fleet, spans * self.span, key)

        settled = np.sqrt(np.minimum((1 if fleet is None else fleet.age + 1) / self.span, 1))
        now = self.neighbours.distances(X)
        if fleet is not None and self.recent:
            now += self.recent * np.linalg.norm(X - averaged(X, "recent", 2), axis=1)
        lately = np.cbrt(averaged(now[:, None] ** 3, "distance")[:, 0])
        far = np.log(lately - self.trust * np.maximum(lately - now, 0))
        far = (far - self.levels[0, 0]) / self.levels[0, 1] * settled**self.trust

        normal = self.examples[nearest(X, self.examples)]
        gaps = np.arcsinh((self._linear(X) - self._linear(normal)) / (10 * self.units))
        blames, broken = [averaged(np.square(gaps), "gaps")], np.full(len(X), -np.inf)
        if self.regression is not None:
            current = self.regression.residuals(self._linear(X))
            mean = averaged(current, "residuals") * np.reshape(settled, (-1, 1))
            errors = np.clip(0, np.minimum(mean, current), np.maximum(mean, current)).astype(float)
            broken = np.log((errors**4).sum(axis=1) + 1e-8) / 4
            broken = (broken - self.levels[1, 0]) / self.levels[1, 1]
            blames.append(np.square(errors))

        sudden = 4 + np.logaddexp(np.logaddexp(far, broken), -4)
        if self.wear is not None:
            sudden = np.maximum(sudden - 9, 0)
        share = np.exp(far - np.logaddexp(far, broken))
        portions = [sudden * share, sudden * (1 - share)][: len(blames)]
        if self.signature is not None:
            portions[0] += (1 - self.trust) * self.signature.bonus(X)
        if self.wear is not None:
            worn, drift = self.wear.apply(X, fleet)
            portions, blames = [*portions, worn], [*blames, np.square(drift)]
        contributions = np.zeros(X.shape, np.float32)
        for portion, blame in zip(
            portions, (each.astype(float) + 1e-30 for each in blames), strict=True
        ):
            contributions += blame * (portion / blame.sum(axis=1))[:, None]
        return np.sum(portions, axis=0), contributions, normal

    def _linear(self, X: np.ndarray) -> np.ndarray:
        return np.sinh(X) if self.compressed else X

    def _scaled(self, X: np.ndarray) -> np.ndarray:
        return np.arcsinh(X) if self.compressed else X
