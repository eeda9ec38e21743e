"""Adversarially learned anomaly detection."""

from functools import partial
from typing import Any, Literal

import numpy as np

from wearsift.detectors.deep.alad.compiled import CompiledALAD, dense_scores
from wearsift.detectors.deep.early_stopped import EarlyStopped
from wearsift.networks.compiled import in_float64
from wearsift.networks.training import Layout, Learner, Subset


class ALAD(EarlyStopped):
    """A two-way GAN; the score is how different a row and its reconstruction look to a critic.

    Zenati et al., "Adversarially Learned Anomaly Detection", ICDM 2018.
    """

    # The authors stop on the mean score. It also grows with the critic's weights, and so can
    # prefer the untrained network.
    stop_on: Literal["reconstruction", "score"] = "reconstruction"

    def _layout(self, shape: tuple[int, ...]) -> Layout:
        hidden = int(self.hidden or 64)
        if len(shape) == 1:
            latent = self.latent or min(32, max(1, shape[0] // 2))
            return Layout(shape, hidden, int(latent), start="glorot")
        latent = self.latent or (8 if shape[1] == 32 else 64)
        return Layout(shape, hidden, int(latent), output="tanh", start="small")

    def _learner(self, train: Subset, rng: np.random.Generator) -> Learner:
        on_score = self.stop_on == "score"
        if self._is_compiled():
            return CompiledALAD(self.layout_, self.learning_rate, on_score, rng)
        from wearsift.detectors.deep.alad.torch_learner import ALADNetwork
        from wearsift.networks.torch_learner import TorchLearner

        network = ALADNetwork.fresh(self.layout_, rng, self.device, on_score=on_score)
        return TorchLearner(network, self.learning_rate, self.bfloat16)

    def _score(self, X: np.ndarray) -> np.ndarray:
        if not self.layout_.images:
            return in_float64(partial(dense_scores, self.outcome_.weights), X)
        from wearsift.detectors.deep.alad.torch_learner import Scorer

        scorer = Scorer.restored(self.layout_, self.outcome_.weights, self.device)
        return scorer.map(scorer.scores, X)

    def summary(self) -> dict[str, Any]:
        return super().summary() | {"networks": 5}  # encoder, generator and three discriminators
