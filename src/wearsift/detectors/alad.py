"""Adversarially learned anomaly detection."""

from typing import Any

import numpy as np

from wearsift.backbones.networks_torch import TorchLearner
from wearsift.backbones.networks_training import Layout, Learner, Rows
from wearsift.detectors.alad_networks import ALADNetwork, Scorer
from wearsift.detectors.early_stopped import EarlyStopped


class ALAD(EarlyStopped):
    """A two-way GAN; the score is how different a row and its reconstruction look to a critic.

    Zenati et al., "Adversarially Learned Anomaly Detection", ICDM 2018.
    """

    scaler: str = "symmetric"

    def _layout(self, shape: tuple[int, ...]) -> Layout:
        if len(shape) == 1:
            latent = min(32, max(1, shape[0] // 2))
        else:
            latent = 8 if shape[1] == 32 else 64
        sizes = int(self.hidden or 64), int(self.latent or latent)
        return Layout(shape, *sizes, output="linear" if len(shape) == 1 else "tanh")

    def _learner(self, train: Rows, rng: np.random.Generator) -> Learner:
        network = ALADNetwork.fresh(self.layout_, rng, self.device)
        return TorchLearner(network, self.learning_rate, self.bfloat16)

    def _score(self, X: np.ndarray) -> np.ndarray:
        scorer = Scorer.restored(self.layout_, self.outcome_.weights, self.device)
        return scorer.map(scorer.scores, self._check(X))

    def summary(self) -> dict[str, Any]:
        return super().summary() | {"networks": 5}  # encoder, generator and three discriminators
