"""How like the known faults a row is."""

from dataclasses import dataclass

import numpy as np

from wearsift.detectors.sift.neighbours import Bags, whitening
from wearsift.kernels.products import transformed
from wearsift.storage import Stored

_MOST_KNOWN = 512
_SHRINKAGES = 0.5, 0.003  # one view for noisy sensors, and one for exact relations


def discriminant(faults: np.ndarray, rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Fisher's direction from the rows to the faults. `matrix` whitens the rows."""
    return matrix.T @ (matrix @ (faults.mean(axis=0) - rows.mean(axis=0)))


def projection(X: np.ndarray, direction: np.ndarray) -> np.ndarray:
    return np.einsum("ij,j->i", X, direction)  # unlike BLAS, it rounds a row alike in any batch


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
            views.append(cls(matrix, faults, others, discriminant(X[known], X[sample], matrix)))
        return views

    def apply(self, X: np.ndarray, first: int | None) -> np.ndarray:
        """Two columns: the logarithm of the ratio of distances, and the projection."""
        white = transformed(X, self.whitening)
        others, faults = (
            bags.distances(white, first) + 1e-3 for bags in (self.others, self.faults)
        )
        return np.c_[np.log(others / faults), projection(X, self.direction)]
