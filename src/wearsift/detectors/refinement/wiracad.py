from typing import Annotated, Any

import numpy as np
from pydantic import Field
from scipy.stats import rankdata

from wearsift.detectors.base import Training
from wearsift.detectors.parameters import Count, Trial
from wearsift.detectors.refinement.backbone import Member
from wearsift.detectors.refinement.framework import Framework
from wearsift.kernels.windows import selected


class WIRACAD(Framework):
    """Rows that stay hard to reconstruct out of fold lose weight, round after round.

    After Donné et al. 2025, "Anomaly detection under contaminated data: a weighted iterative
    refinement framework for health monitoring". The update rule is ours.
    """

    per_row = (*Framework.per_row, "weights_")

    weight_learning_rate: Annotated[float, Field(ge=0, lt=1)] = 0.3
    n_fold: Annotated[int, Field(ge=2)] = 3
    n_iterations: Count = 5

    def _refine(self, training: Training) -> np.ndarray:
        X, rng, rate = training.X, training.rng, self.weight_learning_rate
        n, n_fold = len(X), min(self.n_fold, len(X))
        weights, residuals = np.ones(n), np.empty(n)
        for _ in range(self.n_iterations):
            fold = rng.permutation(n) % n_fold
            others = [np.flatnonzero(fold != k) for k in range(n_fold)]
            self.models_ = self._train(X, [Member(rows, weights[rows]) for rows in others], rng)
            for k, model in enumerate(self.models_):
                residuals[fold == k] = model.residuals(selected(X, fold == k))
            rank = (rankdata(residuals) - 1) / (n - 1)
            weights = (1 - rate) * weights + rate * (1 - rank)
        self.weights_ = weights
        return residuals

    def search_space(self, trial: Trial, width: int) -> dict[str, Any]:
        return super().search_space(trial, width) | {
            "weight_learning_rate": trial.suggest_float(
                "weight_learning_rate", 5e-3, 0.5, log=True
            ),
            "n_fold": trial.suggest_int("n_fold", 3, 6),
            "n_iterations": trial.suggest_int("n_iterations", 3, 10),
        }
