"""Sift's second look: what faults are like here, learned from the worst rows or from known ones."""

from dataclasses import dataclass

import numpy as np

from wearsift.detectors.sift_neighbours import Bags, transformed, whitening
from wearsift.storage import Stored

_LEAST_ROWS = 5
_MOST_KNOWN = 512
_SHRINKAGES = 0.5, 0.003  # one view for noisy sensors, and one for exact relations


def _discriminant(faults: np.ndarray, rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Fisher's direction from the rows to the faults. `matrix` whitens the rows."""
    return matrix.T @ (matrix @ (faults.mean(axis=0) - rows.mean(axis=0)))


@dataclass
class Signature(Stored):
    """The direction in which the worst rows agree. Milder faults of their kind lie that way too."""

    direction: np.ndarray
    coherence: float  # 0 if the worst rows agree no more than chance would have it

    @classmethod
    def fit(
        cls, X: np.ndarray, scores: np.ndarray, sample: np.ndarray, share: float
    ) -> "Signature":
        # A direction takes about as many rows to learn as there are sensors.
        count = min(max(int(share * len(X)), X.shape[1], _LEAST_ROWS), len(X) // 3)
        if count < _LEAST_ROWS:
            return cls(np.zeros(X.shape[1], np.float32), 0)
        worst, matrix = X[np.argpartition(-scores, count)[:count]], whitening(sample)
        white = (worst - sample.mean(axis=0)) @ matrix.T
        chance = white.var(axis=0).sum() / count / (np.square(white.mean(axis=0)).sum() + 1e-12)
        return cls(_discriminant(worst, sample, matrix), max(0, 1 - float(chance)))

    def apply(self, X: np.ndarray) -> np.ndarray:
        return np.einsum("ij,j->i", X, self.direction)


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
            faults = Bags(transformed(X[known], matrix)[None], known[None], nearest, False)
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
        return np.c_[np.log(others / faults), np.einsum("ij,j->i", X, self.direction)]
