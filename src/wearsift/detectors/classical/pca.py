from typing import Annotated, Any

import numpy as np
from pydantic import Field

from wearsift.detectors.base import Detector, Training
from wearsift.detectors.parameters import SCALERS, Natural, Trial
from wearsift.kernels.pieces import in_pieces
from wearsift.kernels.windows import column_means

_ROWS_AT_ONCE = 1024


class PCA(Detector):
    """The mean squared error left after projecting a row on the leading principal components.

    The Q statistic of Jackson and Mudholkar 1979, "Control procedures for residuals associated
    with principal component analysis".
    """

    takes_windows = True

    explained: Annotated[float, Field(gt=0, lt=1)] = 0.9  # keep components up to this much variance
    n_components: Natural | None = None  # a fixed number, in place of `explained`

    def _fit(self, training: Training) -> None:
        self.centre_ = column_means(training.X, float)
        variances, axes = _principal_axes(training.X, self.centre_)
        count = self.n_components
        if count is None:
            count = int(np.cumsum(variances).searchsorted(self.explained * variances.sum())) + 1
        # With every direction of the data kept, every error would be rounding noise.
        rank = int((variances > 1e-10 * variances[0]).sum())
        self.axes_ = np.ascontiguousarray(axes[:, : max(0, min(count, rank - 1))])

    def _score(self, X: np.ndarray) -> np.ndarray:
        def squared_error(rows: np.ndarray) -> np.ndarray:
            error = rows - self.centre_
            error -= error @ self.axes_ @ self.axes_.T
            return np.vecdot(error, error) / X.shape[1]

        return in_pieces(squared_error, X, _ROWS_AT_ONCE)

    def search_space(self, trial: Trial, width: int) -> dict[str, Any]:
        return {
            "scaler": trial.suggest_categorical("scaler", SCALERS),
            "n_components": trial.suggest_int("n_components", 1, max(1, width - 1), log=True),
        }

    def summary(self) -> dict[str, Any]:
        return {"components": self.axes_.shape[1]}


def _principal_axes(X: np.ndarray, centre: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sums of squares, largest first, and the axis of each as a column."""
    if len(X) < X.shape[1]:
        rows = X - centre
        variances, mixtures = np.linalg.eigh(rows @ rows.T)  # the smaller matrix, same spectrum
        axes = rows.T @ mixtures
        axes /= np.maximum(np.linalg.norm(axes, axis=0), np.finfo(float).tiny)
        return variances[::-1], axes[:, ::-1]
    scatter = np.zeros((X.shape[1], X.shape[1]))
    for start in range(0, len(X), _ROWS_AT_ONCE):
        rows = X[start : start + _ROWS_AT_ONCE] - centre
        scatter += rows.T @ rows
    variances, axes = np.linalg.eigh(scatter)
    return variances[::-1], axes[:, ::-1]
