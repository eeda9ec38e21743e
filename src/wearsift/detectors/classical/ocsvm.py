from typing import Annotated, Any

import numpy as np
from pydantic import Field

from wearsift.detectors.base import Detector, Training
from wearsift.detectors.parameters import SCALERS, Count, Positive, Trial
from wearsift.kernels.distances import squared_distances
from wearsift.kernels.jit import compiled
from wearsift.kernels.pieces import in_pieces, pieces
from wearsift.kernels.simd import STRIP
from wearsift.kernels.windows import Windows, column_means, piecewise

_LARGEST_MATRIX = 8192  # rows whose whole kernel matrix is held, in 256 MB; libsvm takes more
_TOLERANCE = 1e-3  # libsvm's


class OCSVM(Detector):
    """A one-class SVM with a Gaussian kernel, fitted on a sample of the rows unless told not to.

    Schölkopf et al. 2000, "Support vector method for novelty detection".
    """

    takes_windows = True

    nu: Annotated[float, Field(gt=0, le=1)] = 0.5
    gamma: Positive | None = None  # scikit-learn's "scale", times `gamma_factor`
    gamma_factor: Positive = 1.0
    max_rows: Count | None = 2048  # None fits on every row: the exact solution

    def _fit(self, training: Training) -> None:
        X = training.X
        variance = float((X.rows if isinstance(X, Windows) else X).var(dtype=float)) or 1.0
        self.gamma_ = self.gamma or self.gamma_factor / (X.shape[1] * variance)
        self.exact_ = self.max_rows is None or len(X) <= self.max_rows
        X = X[:] if self.exact_ else X[_sample(X, self.max_rows, training.rng)]
        alpha = self._solve(X) if len(X) <= _LARGEST_MATRIX else self._solve_by_libsvm(X)
        self.fitted_rows_ = len(X)
        self.support_, self.weights_ = X[alpha > 0], alpha[alpha > 0] / alpha.sum()

    def _score(self, X: np.ndarray) -> np.ndarray:
        """One less the weighted mean kernel to the support vectors: minus the margin, rescaled."""

        def similarity(piece: np.ndarray) -> np.ndarray:
            kernels = (self._kernel(self.support_, rows) for rows in pieces(piece, STRIP))
            return np.concatenate([_weighted_sum(K, self.weights_) for K in kernels])[: len(piece)]

        return 1 - in_pieces(similarity, X)

    def _kernel(self, points: np.ndarray, rows: np.ndarray) -> np.ndarray:
        exponents = squared_distances(points, rows, -self.gamma_)
        # Subnormal results would be slow, and are lost beside 1 anyway.
        return np.exp(np.maximum(exponents, -60, out=exponents), out=exponents)

    def _solve(self, X: np.ndarray) -> np.ndarray:
        K = np.empty((len(X), len(X)), np.float32)
        for start in range(0, len(X), STRIP):
            rows = X[start : start + STRIP]
            K[:, start : start + STRIP] = self._kernel(X, rows)[:, : len(rows)]
        # The rows with the fewest neighbours end up as support vectors, so start from them.
        alpha = np.empty(len(X))
        alpha[np.argsort(K.sum(axis=0))] = np.clip(self.nu * len(X) - np.arange(len(X)), 0, 1)
        _minimise(K, alpha, _weighted_sum(K, alpha))
        return alpha

    def _solve_by_libsvm(self, X: np.ndarray) -> np.ndarray:
        from sklearn.svm import OneClassSVM

        if self.nu == 1:  # the only feasible point, which scikit-learn refuses
            return np.ones(len(X))
        solved = OneClassSVM(nu=self.nu, gamma=self.gamma_, tol=_TOLERANCE).fit(X)
        return np.bincount(solved.support_, solved.dual_coef_[0], len(X))

    def search_space(self, trial: Trial, width: int) -> dict[str, Any]:
        return {
            "scaler": trial.suggest_categorical("scaler", SCALERS),
            "nu": trial.suggest_float("nu", 0.01, 0.9, log=True),
            "gamma_factor": trial.suggest_float("gamma_factor", 0.01, 10, log=True),
        }

    def summary(self) -> dict[str, Any]:
        return {
            "solver": "exact" if self.exact_ else "sampled",
            "fitted_rows": self.fitted_rows_,
            "support_vectors": len(self.support_),
        }


def _sample(X: np.ndarray, size: Any, rng: np.random.Generator) -> np.ndarray:
    """Rows at even steps of distance from the mean, so that the tails keep their share."""
    mean = column_means(X, np.float32)

    def squared_distance(rows: np.ndarray) -> np.ndarray:
        centred = rows - mean
        return np.einsum("ij,ij->i", centred, centred)

    outwards = np.argsort(piecewise(squared_distance, X))
    return outwards[((np.arange(size) + rng.random(size)) * (len(X) / size)).astype(int)]


@compiled
def _weighted_sum(rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`weights @ rows`, summed in float64 and in an order that no batch or thread count changes."""
    if len(rows) != len(weights):
        raise ValueError("the weights do not fit the support vectors")
    total = np.zeros(rows.shape[1])
    for i in range(len(rows)):
        for j in range(len(total)):
            total[j] += weights[i] * rows[i, j]
    return total


@compiled
def _minimise(K: np.ndarray, alpha: np.ndarray, gradient: np.ndarray) -> None:
    """Minimise αᵀKα over 0 ≤ α ≤ 1 at a fixed sum, by moving weight between pairs of rows.

    Pairs are chosen as in Fan, Chen and Lin 2005, and in libsvm.
    """
    gains = np.empty(len(alpha))
    while True:
        taker, lowest = -1, np.inf
        for i in range(len(alpha)):
            if (gradient[i] < lowest) & (alpha[i] < 1):
                taker, lowest = i, gradient[i]
        violations = 0
        for i in range(len(alpha)):
            gap = max(gradient[i] - lowest, 0.0) if alpha[i] > 0 else 0.0
            gains[i] = gap * gap / max(2.0 - 2 * K[taker, i], 1e-12)
            violations += gap > _TOLERANCE
        if not violations:
            return
        giver = gains.argmax()
        curvature = max(2.0 - 2 * K[taker, giver], 1e-12)
        moved = min((gradient[giver] - lowest) / curvature, 1 - alpha[taker], alpha[giver])
        alpha[taker] += moved
        alpha[giver] -= moved
        for i in range(len(alpha)):
            gradient[i] += moved * (np.float64(K[taker, i]) - K[giver, i])
