import math
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from wearsift.detectors.base import Training
from wearsift.detectors.parameters import Trial
from wearsift.detectors.refinement.backbone import Member
from wearsift.detectors.refinement.framework import Framework


class USDR(Framework):
    """A row is suspect if models fit it well only when they have trained on it.

    After Ulmer, Zgraggen and Goren Huber 2024, "A generic machine learning framework for
    fully-unsupervised anomaly detection with contaminated data". How new rows are scored is ours.
    """

    subset_fraction: Annotated[float, Field(gt=0, lt=1)] = 0.2
    n_subsets: Annotated[int, Field(ge=2)] = 10
    equal_representation: bool = True
    drop: Annotated[float, Field(ge=0, lt=1)] = 0.1  # the share that the last model leaves out

    def _refine(self, training: Training) -> np.ndarray:
        X, rng = training.X, training.rng
        subsets = self._windows(training) if self.equal_representation else self._draws(training)
        ensemble = self._train(X, [Member(rows) for rows in subsets], rng)
        total, total_seen, times_seen = np.zeros((3, len(X)))
        for rows, model in zip(subsets, ensemble, strict=True):
            residuals = model.residuals(X).astype(float)
            standardised = (residuals - residuals[rows].mean()) / (residuals[rows].std() or 1)
            total += standardised
            total_seen[rows] += standardised[rows]
            times_seen[rows] += 1
        unseen = (total - total_seen) / np.maximum(len(subsets) - times_seen, 1)
        gap = unseen - total_seen / np.maximum(times_seen, 1)
        # The gap does not exist for a new row, so those get a model of the least suspect rows.
        kept = np.flatnonzero(~(gap > np.quantile(gap, 1 - self.drop)))
        self.models_ = self._train(X, [Member(kept)], rng)
        return gap

    def _windows(self, training: Training) -> list[np.ndarray]:
        """A window slides over the blocks and wraps, so every row is in equally many subsets."""
        if training.assets is None:
            order = training.rng.permutation(len(training.X))
        else:
            order = np.argsort(training.assets, kind="stable")
        count = min(self.n_subsets, len(order))
        blocks = np.array_split(order, count)
        span = min(max(round(self.subset_fraction * count), 1), count - 1)
        return [np.concatenate((blocks + blocks)[first : first + span]) for first in range(count)]

    def _draws(self, training: Training) -> list[np.ndarray]:
        n = len(training.X)
        size = math.ceil(self.subset_fraction * n)
        return [training.rng.choice(n, size, replace=False) for _ in range(self.n_subsets)]

    def search_space(self, trial: Trial, width: int) -> dict[str, Any]:
        return super().search_space(trial, width) | {
            "subset_fraction": trial.suggest_float("subset_fraction", 0.1, 0.5),
            "n_subsets": trial.suggest_int("n_subsets", 5, 50),
            "equal_representation": trial.suggest_categorical(
                "equal_representation", [False, True]
            ),
        }
