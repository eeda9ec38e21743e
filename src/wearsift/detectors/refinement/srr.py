from typing import Annotated, Any

import numpy as np
from pydantic import Field

from wearsift.detectors.base import Training
from wearsift.detectors.parameters import Count, Trial
from wearsift.detectors.refinement.backbone import Member
from wearsift.detectors.refinement.framework import Framework


class SRR(Framework):
    """An ensemble votes rows out, repeatedly; a last model trains on the rows that are left.

    After Yoon et al. 2022, "Self-supervise, Refine, Repeat", with an autoencoder as each member.
    """

    per_row = (*Framework.per_row, "kept_")

    anomaly_ratio_percent: Annotated[float, Field(ge=0, lt=100)] = 10.0
    n_iterations: Count = 3
    ensemble_count: Count = 3
    cumulative: bool = False  # each round votes among the kept rows, and no row returns

    def _refine(self, training: Training) -> None:
        X, rng = training.X, training.rng
        count = min(self.ensemble_count, len(X))
        kept = everything = np.arange(len(X))
        for _ in range(self.n_iterations):
            parts = np.array_split(rng.permutation(kept), count)
            ensemble = self._train(X, [Member(part) for part in parts], rng)
            candidates = kept if self.cumulative else everything
            residuals = np.array([model.residuals(X)[candidates] for model in ensemble])
            thresholds = np.percentile(residuals, 100 - self.anomaly_ratio_percent, axis=1)
            accepted = candidates[(residuals <= thresholds[:, None]).all(axis=0)]
            if len(accepted) >= max(2 * count, len(X) / 10):
                kept = accepted
        self.kept_ = np.isin(everything, kept)
        self.models_ = self._train(X, [Member(kept)], rng)

    def search_space(self, trial: Trial, width: int) -> dict[str, Any]:
        return super().search_space(trial, width) | {
            "anomaly_ratio_percent": trial.suggest_float("anomaly_ratio_percent", 2, 20),
            "n_iterations": trial.suggest_int("n_iterations", 2, 6),
            "ensemble_count": trial.suggest_int("ensemble_count", 1, 5),
        }

    def summary(self) -> dict[str, Any]:
        return super().summary() | {"removed_share": 1 - float(self.kept_.mean())}
