import numpy as np

from wearsift.detectors.base import Training
from wearsift.detectors.refinement.backbone import Member
from wearsift.detectors.refinement.framework import Framework


class AE(Framework):
    """A dense autoencoder that takes every training row for normal.

    The baseline of Donné et al. 2026, "Robust Anomaly Detection Under Contaminated Data".
    """

    def _refine(self, training: Training) -> None:
        self.models_ = self._train(training.X, [Member(np.arange(len(training.X)))], training.rng)
