from typing import Any

import numpy as np

from wearsift.detectors.base import Training
from wearsift.detectors.parameters import Count, NonNegative, Share, Trial
from wearsift.detectors.refinement.backbone import Member
from wearsift.detectors.refinement.framework import Framework
from wearsift.errors import Declined
from wearsift.networks.autoencoder import Autoencoder


class RDA(Framework):
    """Splits X into L, which an autoencoder reconstructs, and S, which is zero on most rows.

    After Zhou and Paffenroth 2017, "Anomaly detection with robust deep autoencoders".
    """

    takes_windows = False  # each window has a sparse part of its own

    scaler: str = "minmax"
    epochs: Count = 20
    lambda_per_sample: NonNegative = 1e-4  # times the row count, it is the shrinkage threshold
    threshold_quantile: Share | None = None  # a scale-free threshold, in place of the one above
    inner_iteration: Count | None = None  # epochs per round, under the paper's name
    iteration: Count = 5

    def _refine(self, training: Training) -> np.ndarray:
        X, low_rank = training.X, training.X.copy()
        member = Member(np.arange(len(X)))
        for _ in range(self.iteration):
            self.models_ = self._train(low_rank, [member], training.rng, self.inner_iteration or 0)
            member.start = autoencoder = self.models_[0]
            if not isinstance(autoencoder, Autoencoder):
                raise Declined("RDA needs reconstructions, which only the dense autoencoder gives")
            error = X - autoencoder.reconstruct(low_rank)
            norms = np.sqrt(np.einsum("ij,ij->i", error, error))
            if self.threshold_quantile is None:
                threshold = self.lambda_per_sample * len(X)
            else:
                threshold = float(np.quantile(norms, self.threshold_quantile))
            sparse = norms > threshold
            low_rank[:] = X
            low_rank[sparse] -= (1 - threshold / norms[sparse, None]) * error[sparse]
        self.sparse_share_ = float(sparse.mean())
        return norms

    def search_space(self, trial: Trial, width: int) -> dict[str, Any]:
        return super().search_space(trial, width) | {
            "lambda_per_sample": trial.suggest_float("lambda_per_sample", 1e-5, 3e-3, log=True),
            "inner_iteration": trial.suggest_int("inner_iteration", 10, 40, step=5),
            "iteration": trial.suggest_int("iteration", 2, 8),
        }

    def summary(self) -> dict[str, Any]:
        return super().summary() | {"sparse_share": self.sparse_share_}
