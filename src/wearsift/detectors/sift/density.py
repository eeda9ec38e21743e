"""In a table: how far is the row from the dense core, and does it lean as the worst rows do?"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from wearsift.detectors.sift.likeness import discriminant, projection
from wearsift.detectors.sift.neighbours import Neighbours, whitening
from wearsift.detectors.sift.view import DistanceView, History, Readings, normal_examples
from wearsift.preprocessing.regression import ROWS_PER_COLUMN
from wearsift.storage import Stored

_WORST = 0.01  # the share of rows that a signature is learned from
_WEIGHT = 2  # deviations of the distance for each deviation along the signature


@dataclass
class Signature(Stored):
    """The direction in which a table's worst rows agree. Milder faults lie that way too."""

    direction: np.ndarray
    onset: float
    slope: float

    @classmethod
    def fit(cls, X: np.ndarray, scores: np.ndarray, sample: np.ndarray) -> "Signature | None":
        if len(sample) <= ROWS_PER_COLUMN * X.shape[1]:
            return None
        count = max(int(_WORST * len(X)), X.shape[1] + 1)  # fewer cannot show a direction
        worst, matrix = X[np.argpartition(-scores, count)[:count]], whitening(sample)
        white = (worst - sample.mean(axis=0)) @ matrix.T
        chance = white.var(axis=0).sum() / count / (np.square(white.mean(axis=0)).sum() + 1e-12)
        weight = _WEIGHT * max(0, 1 - chance) * scores.std()
        direction = discriminant(worst, sample, matrix)
        lean = projection(X, direction).astype(float)
        return cls(direction, np.median(lean) + lean.std(), weight / (lean.std() + 1e-12))

    def bonus(self, X: np.ndarray) -> np.ndarray:
        return self.slope * np.maximum(projection(X, self.direction).astype(float) - self.onset, 0)


@dataclass
class Density(DistanceView):
    neighbours: Neighbours
    signature: Signature | None
    examples: np.ndarray

    @classmethod
    def fit(cls, history: History) -> tuple[Self, np.ndarray]:
        X, sample = history.scaled, history.sample
        neighbours = Neighbours.fit(X[sample], sample, len(X), False, history.rng)
        strength = np.log(neighbours.distances(X, 0))
        signature = cls._signature(X, strength, X[sample])
        view = cls(neighbours, signature, normal_examples(history, strength))
        return view, strength if signature is None else strength + signature.bonus(X)

    @staticmethod
    def _signature(X: np.ndarray, strength: np.ndarray, sample: np.ndarray) -> Signature | None:
        return Signature.fit(X, strength, sample)

    def strength(self, readings: Readings) -> np.ndarray:
        strength = np.log(self.neighbours.distances(readings.scaled))
        if self.signature is not None:
            strength += self.signature.bonus(readings.scaled)
        return strength


class PlainDensity(Density):
    """Without the signature, for the ablation."""

    @staticmethod
    def _signature(X: np.ndarray, strength: np.ndarray, sample: np.ndarray) -> None:
        return None
