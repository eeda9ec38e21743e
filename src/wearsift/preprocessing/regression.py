"""Each sensor regressed on all the others, and on any further predictors."""

from dataclasses import dataclass

import numpy as np

from wearsift.kernels.jit import compiled
from wearsift.kernels.products import transformed
from wearsift.preprocessing.blocks import FOLDS
from wearsift.storage import Stored

KEPT = 0.8  # the share of rows that a trimmed regression is fitted to: those that fit it best
ROWS_PER_COLUMN = 2  # with no more rows than this, a regression says nothing
_RIDGE = 2e-4  # of a column's variance
_SWEEPS = 20


@dataclass
class Regression(Stored):
    centre: np.ndarray  # of the sensors, and then of the predictors
    matrix: np.ndarray  # sensors x columns: turns a centred row into its residuals

    @classmethod
    def fit(cls, X: np.ndarray, noise: np.ndarray) -> "Regression":
        """X is complete rows. Its first columns are the sensors, each with this least `noise`."""
        centre, width = X.mean(axis=0, dtype=float), len(noise)
        covariance = (X - centre).T @ (X - centre) / len(X)
        ridge = covariance.diagonal() * _RIDGE + 1e-6
        ridge[:width] += noise**2
        precision = np.linalg.inv(covariance + np.diag(ridge))[:width]
        matrix = precision / precision.diagonal()[:, None]
        return cls(centre.astype(np.float32), matrix.astype(np.float32, order="C"))

    @classmethod
    def fit_trimmed(cls, X: np.ndarray, noise: np.ndarray, folds: np.ndarray) -> list["Regression"]:
        """Fits to the rows that fit best: one without each fold, and a last with all."""
        best = np.ones(len(X), bool)
        for _ in range(2):
            errors = np.square(cls.fit(X[best], noise).residuals(X))
            sizes = errors @ (1 / (errors[best].mean(axis=0) + noise**2 + 1e-12))
            best = sizes <= np.quantile(sizes, KEPT)
        choices = (best & (folds != fold) for fold in range(FOLDS + 1))
        return [cls.fit(X[rows if rows.any() else best], noise) for rows in choices]

    def residuals(self, X: np.ndarray) -> np.ndarray:
        return transformed(X - self.centre, self.matrix)

    def completed(self, X: np.ndarray) -> np.ndarray:
        """X with each missing cell set to what the present ones predict."""
        if self.matrix.shape != X.shape[1:] * 2:
            raise ValueError("the regression is for other columns")
        return _completed(X, self.centre, self.matrix) if np.isnan(X.min()) else X

    def check_loaded(self) -> None:
        if self.matrix.shape[1:] != self.centre.shape:
            raise ValueError("the regression's shapes disagree")


def held_out_residuals(fits: list[Regression], X: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """Each row's residuals under the fit that did not see its fold."""
    matrices, offsets = (
        np.array([fit.matrix for fit in fits]),
        [fit.matrix @ fit.centre for fit in fits],
    )
    return transformed(X, matrices, folds) - np.array(offsets)[folds]


def resolution(X: np.ndarray, assets: np.ndarray | None = None) -> np.ndarray:
    """The smaller steps between a column's values: its last digit, or the jump of a switch."""
    jumps = np.nan_to_num(np.abs(np.diff(X, axis=0, prepend=X[:1])))
    if assets is not None:
        jumps[np.diff(assets, prepend=assets[0]) != 0] = 0
    jumps.sort(axis=0)
    still = (jumps == 0).sum(axis=0)
    return jumps[np.minimum(still + (len(X) - still) // 10, len(X) - 1), np.arange(X.shape[1])]


@compiled
def _completed(X: np.ndarray, centre: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    width = X.shape[1]
    out, row, gaps = X.copy(), np.empty(width, np.float32), np.empty(width, np.int64)
    for i in range(len(X)):
        count = 0
        for j in range(width):
            row[j] = 0 if np.isnan(X[i, j]) else X[i, j] - centre[j]
            gaps[count] = j
            count += np.isnan(X[i, j])
        for _ in range(_SWEEPS if count > 1 else 1):  # Gauss-Seidel, towards residuals of 0
            for gap in range(count):
                j, error = gaps[gap], np.float32(0)
                for k in range(width):
                    error += matrix[j, k] * row[k]
                row[j] -= error / matrix[j, j]
                out[i, j] = row[j] + centre[j]
    return out
