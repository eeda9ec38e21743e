"""Sift's second look: what faults are like here, learned from the worst rows or from known ones."""

from dataclasses import dataclass

import numpy as np

from wearsift.detectors.sift.neighbours import Bags, transformed, whitening
from wearsift.storage import Stored

_WORST = 0.01  # the share of rows that a signature is learned from
_LEAST_ROWS = 5
_WEIGHT = 2  # deviations of the score for each deviation along the signature
_MOST_KNOWN = 512
_SHRINKAGES = 0.5, 0.003  # one view for noisy sensors, and one for exact relations


def _discriminant(faults: np.ndarray, rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Fisher's direction from the rows to the faults. `matrix` whitens the rows."""
    return matrix.T @ (matrix @ (faults.mean(axis=0) - rows.mean(axis=0)))


def _lean(X: np.ndarray, direction: np.ndarray) -> np.ndarray:
    return np.einsum("ij,j->i", X, direction)  # unlike BLAS, it rounds a row alike in any batch


@dataclass
class Signature(Stored):
    """The direction in which a table's worst rows agree. Milder faults lie that way too."""

    direction: np.ndarray
    onset: float
    slope: float

    @classmethod
    def fit(cls, X: np.ndarray, scores: np.ndarray, sample: np.ndarray) -> "Signature | None":
        # A direction takes about as many rows to learn as there are sensors.
        count = min(max(int(_WORST * len(X)), X.shape[1], _LEAST_ROWS), len(X) // 3)
        if count < _LEAST_ROWS or len(sample) < 2 * X.shape[1]:
            return None
        worst, matrix = X[np.argpartition(-scores, count)[:count]], whitening(sample)
        white = (worst - sample.mean(axis=0)) @ matrix.T
        chance = white.var(axis=0).sum() / count / (np.square(white.mean(axis=0)).sum() + 1e-12)
        weight = _WEIGHT * max(0, 1 - chance) * scores.std()
        direction = _discriminant(worst, sample, matrix)
        lean = _lean(X, direction).astype(float)
        return cls(direction, np.median(lean) + lean.std(), weight / (lean.std() + 1e-12))

    def bonus(self, X: np.ndarray) -> np.ndarray:
        return self.slope * np.maximum(_lean(X, self.direction).astype(float) - self.onset, 0)


@dataclass
class Likeness(Stored):
    """Nearness to the known faults, against as many random rows; and a row's lean to them."""

    whitening: np.ndarray
    faults: Bags
    others: Bags
    direction: np.ndarray

    @classmethod
    def views(
        cls, X: np.ndarray, known: np.ndarray, sample: np.ndarray, rng: np.random.Generator
    ) -> list["Likeness"]:
        """`known` and `sample` are row numbers."""
        known = rng.permutation(known)[:_MOST_KNOWN]
        nearest = max(1, round(0.7 * len(known) ** 0.5))
        views = []
        for shrinkage in _SHRINKAGES:
            matrix = whitening(X[sample], shrinkage)
            faults = Bags(transformed(X[known], matrix)[None], known[None], nearest)
            white, size = transformed(X[sample], matrix), max(len(known), 32)
            others = Bags.draw(white, sample, rng, size=size, nearest=nearest)
            views.append(cls(matrix, faults, others, _discriminant(X[known], X[sample], matrix)))
        return views

    def apply(self, X: np.ndarray, first: int | None) -> np.ndarray:
        """Two columns: the logarithm of the ratio of distances, and the projection."""
        white = transformed(X, self.whitening)
        others, faults = (
            bags.distances(white, first) + 1e-3 for bags in (self.others, self.faults)
        )
        return np.c_[np.log(others / faults), _lean(X, self.direction)]
