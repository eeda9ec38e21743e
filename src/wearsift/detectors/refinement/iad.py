from typing import Any

import numpy as np
from scipy.special import expit

from wearsift.detectors.base import Training
from wearsift.detectors.parameters import Count, NonNegative, Trial
from wearsift.detectors.refinement.backbone import Member, Model
from wearsift.detectors.refinement.framework import Framework


class IAD(Framework):
    """Rows that score above the median lose weight; the round whose ranking moved least is kept.

    After Kim et al. 2024, "An iterative method for unsupervised robust anomaly detection under
    data contamination".
    """

    sharpness: NonNegative = 4.0  # the paper's 1/τ; at 0 all weights are equal
    n_iterations: Count = 5  # rounds after the first, unweighted one

    def _refine(self, training: Training) -> None:
        (model, scores), fewest = self._round(training), len(training.X) + 1
        for number in range(1, self.n_iterations + 1):
            weights, was_high = importance(scores, self.sharpness), scores > np.median(scores)
            model, scores = self._round(training, weights, model)
            crossed = int(np.count_nonzero(was_high != (scores > np.median(scores))))
            if crossed < fewest:
                fewest, self.models_, self.weights_, self.round_ = crossed, [model], weights, number

    def _round(
        self, training: Training, weights: np.ndarray | None = None, start: Model | None = None
    ) -> tuple[Model, np.ndarray]:
        """Train on all rows, and score them."""
        everything = Member(np.arange(len(training.X)), weights, start)
        (model,) = self._train(training.X, [everything], training.rng)
        return model, model.residuals(training.X)

    def search_space(self, trial: Trial, width: int) -> dict[str, Any]:
        return super().search_space(trial, width) | {
            "sharpness": trial.suggest_float("sharpness", 0.25, 8, log=True),
            "n_iterations": trial.suggest_int("n_iterations", 2, 15),
        }

    def summary(self) -> dict[str, Any]:
        return super().summary() | {"kept_round": self.round_}


def importance(scores: np.ndarray, sharpness: float) -> np.ndarray:
    """Weights that fall through ½ at the median, on the scale of its gap to the nearer extreme."""
    median = float(np.median(scores))
    gap = max(min(median - scores.min(), scores.max() - median), 1e-12)
    return expit(sharpness * (median - scores.astype(float)) / gap)
