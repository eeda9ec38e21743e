from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import Field
from scipy.linalg import lapack
from scipy.special import chdtr, chdtri

from wearsift.detectors.base import Detector, Training
from wearsift.detectors.parameters import Trial
from wearsift.kernels.pieces import in_pieces
from wearsift.storage import Stored

_SEARCH_ROWS = 1500  # starts compete on a sample this large, or on ten rows per column
_RANDOM_STARTS = 4
_MOST_STEPS = 30
_REWEIGHTED_SHARE = 0.975


class MCD(Detector):
    """The Mahalanobis distance from the half of the rows with the smallest covariance determinant.

    Rousseeuw and Van Driessen 1999, "A fast algorithm for the minimum covariance determinant
    estimator". The starts and the ridge are ours.
    """

    support_fraction: Annotated[float, Field(gt=0, le=1)] | None = None  # (n + d + 1) / 2 rows
    # The share of each column's variance added to the diagonal, since real sensors are often
    # constant or collinear on half the rows.
    ridge: Annotated[float, Field(ge=1e-9, allow_inf_nan=False)] = 0.01

    def _fit(self, training: Training) -> None:
        X, rng = training.X, training.rng
        n, width = X.shape
        share = self.support_fraction or min(1, (n + width + 1) / (2 * n))
        variance = X.var(axis=0, dtype=float)
        variance[variance == 0] = 1
        ridge = self.ridge * variance

        sample = X[rng.permutation(n)[: max(_SEARCH_ROWS, 10 * width)]]
        offsets = (sample - np.median(sample, axis=0)) / np.sqrt(variance)
        starts = [np.vecdot(offsets, offsets), np.abs(offsets).sum(axis=1)]
        starts += [rng.random(len(sample)) for _ in range(_RANDOM_STARTS)]
        candidates = [_concentrate(sample, start, share, ridge, steps=3) for start in starts]
        best = min(candidates, key=lambda candidate: candidate.log_determinant)
        raw = _concentrate(X, best.distances(X), share, ridge, _MOST_STEPS)

        # Take back the rows that a Gaussian with this core would also have produced.
        distances = raw.distances(X) * _shrinkage(share, width)
        kept = distances <= chdtri(width, 1 - _REWEIGHTED_SHARE)
        self.ellipsoid_ = Ellipsoid.around(X[kept], ridge)

    def _score(self, X: np.ndarray) -> np.ndarray:
        return np.sqrt(self.ellipsoid_.distances(X) * _shrinkage(_REWEIGHTED_SHARE, X.shape[1]))

    def search_space(self, trial: Trial, width: int) -> dict[str, Any]:
        return {
            "scaler": trial.suggest_categorical("scaler", ["standard", "arcsinh"]),
            "support_fraction": trial.suggest_float("support_fraction", 0.5, 1),
            "ridge": trial.suggest_float("ridge", 1e-6, 1, log=True),
        }


@dataclass
class Ellipsoid(Stored):
    centre: np.ndarray
    whitening: np.ndarray
    log_determinant: float

    @classmethod
    def around(cls, rows: np.ndarray, ridge: np.ndarray) -> "Ellipsoid":
        centre = rows.mean(axis=0, dtype=float)
        centred = rows - centre
        root = np.linalg.cholesky(centred.T @ centred / len(rows) + np.diag(ridge))
        whitening = np.ascontiguousarray(lapack.dtrtri(root.T)[0])
        return cls(centre, whitening, 2 * float(np.log(root.diagonal()).sum()))

    def distances(self, X: np.ndarray) -> np.ndarray:
        """Squared Mahalanobis distances."""

        def squared_length(rows: np.ndarray) -> np.ndarray:
            white = (rows - self.centre) @ self.whitening
            return np.vecdot(white, white)

        return in_pieces(squared_length, X, 1024)


def _concentrate(
    X: np.ndarray, distances: np.ndarray, share: float, ridge: np.ndarray, steps: int
) -> Ellipsoid:
    """The paper's C-steps: fit the nearest rows, and measure again, until little is gained."""
    count, previous = max(1, int(share * len(X))), np.inf
    for step in range(steps):
        fitted = Ellipsoid.around(X[np.argpartition(distances, count - 1)[:count]], ridge)
        if previous - fitted.log_determinant < 1e-4 * X.shape[1] or step == steps - 1:
            break
        distances, previous = fitted.distances(X), fitted.log_determinant
    return fitted


def _shrinkage(share: float, width: int) -> float:
    """The covariance of a Gaussian's innermost `share`, over that of the whole."""
    return chdtr(width + 2, chdtri(width, 1 - share)) / share
