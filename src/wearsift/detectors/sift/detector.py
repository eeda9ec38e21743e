"""The default detector: no labels and no tuning, for tables, fault events and slow wear alike."""

from typing import Any, ClassVar, Literal

import numpy as np

from wearsift.detectors.base import Detector, Training
from wearsift.detectors.parameters import Count, Natural
from wearsift.detectors.sift.faults import Likeness, Signature
from wearsift.detectors.sift.neighbours import Neighbours
from wearsift.detectors.sift.residuals import Residuals, confirm, healthy_level, size
from wearsift.detectors.sift.wear import Wear
from wearsift.kernels.jit import compiled
from wearsift.preprocessing.fleet import Fleet, blocks
from wearsift.preprocessing.scaling import thinned
from wearsift.preprocessing.smoothing import smooth

_SHORTEST_SERIES = 4  # rows of a typical asset; with fewer, the data is a table
_SAMPLE = 4096  # rows that the views are fitted on
_TYPICAL = 4  # about the score of a typical healthy row; a unit more is a deviation more
_SUSPECT = 3.5  # deviations
_GLARING = 9  # a score that counts even where wear or known faults lead
_CONVINCING = 10  # known fault events that earn half of the full confidence
_RESTLESS = 0.5  # the weight of a row's distance from its asset's recent rows
Part = Literal["core", "jolt", "residuals", "signature", "wear"]


class Sift(Detector):
    """Distance from the rows that look normal, broken relations between sensors, and slow wear.

    This project's own method: docs/sift.md explains it. After `fit`, `suspect_` marks the training
    rows that look faulty, and `contamination_` is their share.
    """

    uses_conditions: ClassVar[bool] = True
    takes_gaps: ClassVar[bool] = True
    skips_glitches: ClassVar[bool] = True
    per_row = (*Detector.per_row, "suspect_")

    baseline: Natural = 20
    scaler: str = "arcsinh"
    memory: Count = 16  # the span over which an asset's evidence is averaged
    without: list[Part] | tuple[Part, ...] = ()  # parts to leave out, for an ablation

    def _fit(self, training: Training) -> np.ndarray:
        X, fleet, rng = training.X, training.fleet, training.rng
        if fleet is not None and np.median(fleet.counts) < _SHORTEST_SERIES:
            fleet = None
        self.span_ = 1 if fleet is None else self.memory
        self.wear_ = None if "wear" in self.without else Wear.fit(X, fleet, self.steps_)
        candidates = np.arange(len(X)) if fleet is None else fleet.order
        if fleet is not None and self.wear_ is not None:
            candidates = np.concatenate([rows[: len(rows) // 2 + 1] for rows in fleet.rows])

        numbers = thinned(candidates, _SAMPLE)
        sample = np.nan_to_num(X[numbers])
        self.neighbours_ = Neighbours.fit(sample, numbers, len(X), fleet is not None, rng)
        if "core" in self.without:
            self.neighbours_.core_weight = 0
        nearest = np.argsort(self.neighbours_.distances(sample), kind="stable")
        linear = self._linear(X[numbers])
        start = nearest[: 0 if "residuals" in self.without else len(sample) * 3 // 4]
        self.residuals_ = Residuals.fit(linear, start, self.span_ > 1, rng)
        self.units_ = np.maximum(np.nan_to_num(linear).std(axis=0), 1)

        X = self._completed(X)
        parts = [self._views(X[rows], part, rows.start)[0] for rows, part in blocks(len(X), fleet)]
        views = np.concatenate(parts, axis=1)
        self.levels_ = np.array(
            [healthy_level(view[thinned(candidates, 65536)]) for view in views[:2]]
        )
        # Residuals that are not trusted count only beyond nearly all that the history showed.
        beyond = np.quantile(views[1], 0.999) - self.levels_[1] @ (1, 2)
        self.levels_[1, 0] += (1 - self._trust) * max(0, beyond)
        scores = self._portions(views, fleet).sum(axis=0)

        doubted = fleet is None and self._trust < 1 and "signature" not in self.without
        self.signature_ = Signature.fit(X, scores, X[numbers]) if doubted else None
        scores += self._bonus(X)
        return self._marked(scores)

    def _score(self, X: np.ndarray) -> np.ndarray:
        return self._assess(X, None, explain=False)[0]

    def _assess(
        self, X: np.ndarray, fleet: Fleet | None, explain: bool
    ) -> tuple[np.ndarray, np.ndarray | None]:
        scores = np.empty(len(X))
        contributions = np.zeros(X.shape, np.float32) if explain else None
        for rows, part in blocks(len(X), fleet if self.span_ > 1 or self.wear_ else None):
            block = self._completed(X[rows])
            views, errors, drift = self._views(block, part, None)
            portions = self._portions(views, part)
            portions[0] += self._bonus(block)
            scores[rows] = portions.sum(axis=0)
            if contributions is not None:
                gaps = np.sqrt(self._averaged(self._contributions(block), part, "gaps"))
                for portion, deviations in zip(portions, (gaps, errors, drift), strict=True):
                    if deviations is not None:
                        _share_out(portion, deviations, contributions[rows])
        return scores, contributions

    def _views(
        self, X: np.ndarray, fleet: Fleet | None, first: int | None
    ) -> tuple[np.ndarray, np.ndarray | None, np.ndarray | None]:
        """Each row's log distance, log residual and wear; then the last two by sensor.

        `first` is the training row that X begins with, so that it is judged out of sample.
        """
        views, errors, drift = np.zeros((3, len(X))), None, None
        now = self.neighbours_.distances(X, first)
        if fleet is not None and self._trust < 1 and "jolt" not in self.without:
            # Faults in the history can hide their like, but not the jolt with which they come.
            jolt = X - smooth(X, fleet, 2 * self.span_, "recent")
            now += _RESTLESS * (1 - self._trust) * np.sqrt(np.einsum("ij,ij->i", jolt, jolt))
        # A mean of cubes lets short events keep their height.
        lately = np.cbrt(self._averaged(now * now * now, fleet, "distance"))
        # In light-tailed data one calm row shows that a fault is over. Elsewhere it does not.
        views[0] = np.log(lately - self._trust * np.maximum(lately - now, 0))
        if self.residuals_ is not None:
            current = self.residuals_.apply(self._linear(X))
            errors = self._averaged(current, fleet, "residuals")
            errors = confirm(errors, current, self._settled(len(X), fleet))
            views[1] = np.log(size(errors) / (1 if first is None else self.residuals_.optimism))
        if self.wear_ is not None:
            views[2], drift = self.wear_.apply(X, fleet)
        return views, errors, drift

    def _portions(self, views: np.ndarray, fleet: Fleet | None) -> np.ndarray:
        """How much of each row's score comes from each view."""
        distance, residual = (views[:2] - self.levels_[:, :1]) / self.levels_[:, 1:]
        distance *= self._settled(len(distance), fleet) ** self._trust
        if self.residuals_ is None:
            residual[:] = -np.inf
        # A soft maximum of the two and of the lowest score, 0.
        top = np.maximum(np.maximum(distance, residual), -_TYPICAL)
        far, broken, least = np.exp(distance - top), np.exp(residual - top), np.exp(-_TYPICAL - top)
        sudden = _TYPICAL + top + np.log(far + broken + least)
        if self.wear_ is not None:
            sudden = np.maximum(sudden - _GLARING, 0)
        share = far / (far + broken + 1e-300)
        return np.array([sudden * share, sudden * (1 - share), views[2]])

    def _bonus(self, X: np.ndarray) -> np.ndarray | float:
        return 0 if self.signature_ is None else (1 - self._trust) * self.signature_.bonus(X)

    def _contributions(self, X: np.ndarray) -> np.ndarray:
        """Gaps to the nearest normal row, compressed only beyond ten standard deviations."""
        gaps = self._linear(X) - self._linear(self.examples_)[self._nearest_examples(X)]
        gaps /= 10 * self.units_
        return np.square(np.arcsinh(gaps, out=gaps), out=gaps)

    def _marked(self, scores: np.ndarray) -> np.ndarray:
        centre, spread = healthy_level(scores)
        self.suspect_ = scores > centre + _SUSPECT * spread
        self.contamination_ = float(self.suspect_.mean())
        return scores

    def summary(self) -> dict[str, Any]:
        return {
            "contamination": self.contamination_,
            "wearing": self.wear_ is not None,
            "residual_trust": self._trust,
        }

    @property
    def _trust(self) -> float:
        return 0.0 if self.residuals_ is None else self.residuals_.trust

    def _averaged(self, values: np.ndarray, fleet: Fleet | None, key: str) -> np.ndarray:
        if fleet is None:
            return values
        return smooth(values.reshape(len(values), -1), fleet, self.span_, key).reshape(values.shape)

    def _settled(self, rows: int, fleet: Fleet | None) -> np.ndarray:
        """The noise of a full average over that of each row's: an asset's first rows count less."""
        age = np.zeros(rows) if fleet is None else fleet.age
        return np.sqrt(np.minimum((age + 1) / self.span_, 1))

    def _linear(self, X: np.ndarray) -> np.ndarray:
        return np.sinh(X) if self.scaler == "arcsinh" else X

    def _completed(self, X: np.ndarray) -> np.ndarray:
        """A missing cell takes what the other sensors predict, or else its median."""
        if not np.isnan(X.min()):
            return X
        if self.residuals_ is None:
            return np.nan_to_num(X)
        predicted = self.residuals_.completed(self._linear(X))
        if self.scaler == "arcsinh":
            np.arcsinh(predicted, out=predicted)
        return np.where(np.isnan(X), predicted, X)


class SiftInformed(Sift):
    """Sift, plus each row's likeness to a few known faults. With none, it is Sift."""

    informed: ClassVar[bool] = True

    def _fit(self, training: Training) -> np.ndarray:
        self.likenesses_: list[Likeness] = []
        scores, known = super()._fit(training), training.faults
        if known.all() or not known.any():
            return scores
        X = self._completed(training.X)
        sample = thinned(np.flatnonzero(~known), _SAMPLE)
        self.likenesses_ = Likeness.views(X, np.flatnonzero(known), sample, training.rng)
        likeness = self._likeness(X, training.fleet, 0)
        # Whichever ranks the known faults less well gives way, the more so the more are known.
        unaided = _agreement(scores, known)
        aided = _agreement(likeness[:, 0], known) / 2 + _agreement(likeness[:, 2], known) / 2
        events = _events(known, training.fleet)
        confidence = events / (events + _CONVINCING)
        self.unaided_ = (1 - confidence * max(0, 1 - unaided / aided)) ** 2
        weight = confidence * min(1, aided / unaided) * max(1, self.unaided_ * scores.std())
        self.usual_ = np.median(likeness, axis=0)
        self.weights_ = weight * np.resize([0.75, 0.25], 4) / (likeness.std(axis=0) + 1e-12)
        self.glaring_ = max(_GLARING, float(np.quantile(scores, 0.999)))
        return self._marked(self._informed(scores, likeness))

    def _assess(
        self, X: np.ndarray, fleet: Fleet | None, explain: bool
    ) -> tuple[np.ndarray, np.ndarray | None]:
        scores, contributions = super()._assess(X, fleet, explain)
        if not self.likenesses_:
            return scores, contributions
        informed = self._informed(scores, self._likeness(self._completed(X), fleet, None))
        if contributions is not None:
            blame, contributions = np.sqrt(contributions), np.zeros_like(contributions)
            _share_out(informed, blame, contributions)
        return informed, contributions

    def _likeness(self, X: np.ndarray, fleet: Fleet | None, first: int | None) -> np.ndarray:
        likeness = np.hstack([view.apply(X, first) for view in self.likenesses_])
        span = self.span_ if self.wear_ is None else self.wear_.span
        return likeness if fleet is None or span == 1 else smooth(likeness, fleet, span, "likeness")

    def _informed(self, scores: np.ndarray, likeness: np.ndarray) -> np.ndarray:
        unaided = self.unaided_ * scores
        unaided += (1 - self.unaided_) * (_TYPICAL + np.maximum(scores - self.glaring_, 0))
        return np.logaddexp(unaided + ((likeness - self.usual_) * self.weights_).sum(axis=1), 0)


def _agreement(scores: np.ndarray, known: np.ndarray) -> float:
    """Just above 0 if the known faults rank no higher than other rows, and 1 if above them all."""
    others = np.sort(thinned(scores[~known], _SAMPLE))
    return max(1e-3, 2 * float(others.searchsorted(scores[known]).mean()) / len(others) - 1)


def _events(known: np.ndarray, fleet: Fleet | None) -> int:
    """Known faults in a row are one event, and say little more than one of them does."""
    if fleet is None:
        return int(known.sum())
    marks, assets = known[fleet.order], fleet.numbers[fleet.order]
    return int(marks.sum() - (marks[1:] & marks[:-1] & (assets[1:] == assets[:-1])).sum())


@compiled
def _share_out(portion: np.ndarray, deviations: np.ndarray, contributions: np.ndarray) -> None:
    """Add each row's portion to its sensors, in proportion to their squared deviations."""
    for i in range(len(portion)):
        total = 0.0
        for j in range(deviations.shape[1]):
            total += np.float64(deviations[i, j]) ** 2 + 1e-30
        factor = portion[i] / total
        for j in range(deviations.shape[1]):
            contributions[i, j] += factor * (np.float64(deviations[i, j]) ** 2 + 1e-30)
