"""Sift with a few known faults."""

from typing import ClassVar

import numpy as np

from wearsift.detectors.base import Training
from wearsift.detectors.sift.detector import Sift
from wearsift.detectors.sift.ensemble import TYPICAL
from wearsift.detectors.sift.likeness import Likeness
from wearsift.preprocessing.fleet import Fleet
from wearsift.preprocessing.scaling import SAMPLE, thinned
from wearsift.preprocessing.smoothing import smooth

_EXTREME = 9  # a label-free score beyond this counts in full, whatever the known faults say
_HALF_CONFIDENCE = 10  # known fault events


class SiftInformed(Sift):
    """Sift, plus each row's likeness to a few known faults. With none, it is Sift."""

    informed: ClassVar[bool] = True

    def _fit(self, training: Training) -> np.ndarray:
        self.likenesses_: list[Likeness] = []
        scores, known = super()._fit(training), training.faults
        if known.all() or not known.any():
            return scores
        X = self.ensemble_.completed(training.X)
        sample = thinned(np.flatnonzero(~known), SAMPLE)
        self.likenesses_ = Likeness.views(X, np.flatnonzero(known), sample, training.rng)
        likeness = self._likeness(X, training.fleet, 0)
        # Whichever ranks the known faults less well gives way, the more so the more are known.
        unaided = _agreement(scores, known)
        aided = _agreement(likeness[:, 0], known) / 2 + _agreement(likeness[:, 2], known) / 2
        events = _events(known, training.fleet)
        confidence = events / (events + _HALF_CONFIDENCE)
        self.unaided_ = (1 - confidence * max(0, 1 - unaided / aided)) ** 2
        weight = confidence * min(1, aided / unaided) * max(1, self.unaided_ * scores.std())
        self.usual_ = np.median(likeness, axis=0)
        self.weights_ = weight * np.resize([0.75, 0.25], 4) / (likeness.std(axis=0) + 1e-12)
        self.extreme_ = max(_EXTREME, float(np.quantile(scores, 0.999)))
        return self._marked(self._informed(scores, likeness))

    def _scores(self, X: np.ndarray, fleet: Fleet | None) -> np.ndarray:
        return self._with_likeness(super()._scores(X, fleet), X, fleet)

    def _assess(
        self, X: np.ndarray, fleet: Fleet | None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        unaided, blame, normal = super()._assess(X, fleet)
        scores = self._with_likeness(unaided, X, fleet)
        blame *= (scores / (unaided + 1e-30))[:, None]
        return scores, blame, normal

    def _with_likeness(self, scores: np.ndarray, X: np.ndarray, fleet: Fleet | None) -> np.ndarray:
        if not self.likenesses_:
            return scores
        return self._informed(scores, self._likeness(self.ensemble_.completed(X), fleet, None))

    def _likeness(self, X: np.ndarray, fleet: Fleet | None, first: int | None) -> np.ndarray:
        likeness = np.hstack([view.apply(X, first) for view in self.likenesses_])
        span = self.ensemble_.memory
        return likeness if fleet is None or span == 1 else smooth(likeness, fleet, span, "likeness")

    def _informed(self, scores: np.ndarray, likeness: np.ndarray) -> np.ndarray:
        unaided = self.unaided_ * scores
        unaided += (1 - self.unaided_) * (TYPICAL + np.maximum(scores - self.extreme_, 0))
        return np.logaddexp(unaided + ((likeness - self.usual_) * self.weights_).sum(axis=1), 0)


def _agreement(scores: np.ndarray, known: np.ndarray) -> float:
    """Just above 0 if the known faults rank no higher than other rows, and 1 if above them all."""
    others = np.sort(thinned(scores[~known], SAMPLE))
    return max(1e-3, 2 * float(others.searchsorted(scores[known]).mean()) / len(others) - 1)


def _events(known: np.ndarray, fleet: Fleet | None) -> int:
    """Known faults in a row are one event, and say little more than one of them does."""
    if fleet is None:
        return int(known.sum())
    marks, assets = known[fleet.order], fleet.numbers[fleet.order]
    return int(marks.sum() - (marks[1:] & marks[:-1] & (assets[1:] == assets[:-1])).sum())
