"""The backbone's parameters, shared by the plain autoencoder and every framework around it."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from wearsift.detectors.base import Detector, Training
from wearsift.detectors.parameters import SCALERS, Count, Device, Natural, Positive, Trial
from wearsift.detectors.refinement.backbone import Backbone, DenseBackbone, Member, Model
from wearsift.errors import Declined, InputError

_SEQUENCE_BACKBONES = ("lstm-ae", "conv-ae")


class Framework(Detector):
    """A method that trains models through `_train`, and scores by the residuals of `models_`."""

    takes_windows = True

    hidden: Count | None = None  # a third of the sensors, and at least 2
    epochs: Count = 30
    min_updates: Natural = 1500  # small data trains for more epochs, to reach this many steps
    batch_size: Count = 128
    learning_rate: Positive = 1e-3
    device: Device = "cpu"
    # Or "torch", "lstm-ae" or "conv-ae"; or a scikit-learn or PyOD detector, or its import path.
    backbone: Any = "dense"
    backbone_params: dict[str, Any] | None = None

    def _refine(self, training: Training) -> np.ndarray | None:
        """The method's algorithm: set `models_`, and return what `_fit` returns."""
        raise NotImplementedError

    def _fit(self, training: Training) -> np.ndarray | None:
        if len(training.X) < 2:
            raise Declined(f"{type(self).__name__} needs at least 2 rows, not n_samples=1")
        self.models_: list[Model] = []
        self.networks_ = self.updates_ = 0
        scores = self._refine(training)
        if not self.models_:
            raise InputError(f"{type(self).__name__}._refine must set models_")
        return scores

    def _score(self, X: np.ndarray) -> np.ndarray:
        return np.mean([model.residuals(X) for model in self.models_], axis=0, dtype=float)

    def _train(
        self, X: np.ndarray, members: Sequence[Member], rng: np.random.Generator, epochs: int = 0
    ) -> list[Model]:
        """Ask the backbone for one model per member, and keep count of the work."""
        for member in members:
            member.check(len(X))
        models = list(self._backbone(X.shape[1], epochs or self.epochs).train(X, members, rng))
        for member, model in zip(members, models, strict=True):
            self.networks_ += member.start is None
            self.updates_ += model.updates - (member.start.updates if member.start else 0)
        return models

    def _backbone(self, width: int, epochs: int) -> Backbone:
        if not self._is_autoencoder():
            from wearsift.detectors.refinement.estimator import EstimatorBackbone

            return EstimatorBackbone(self.backbone, self.backbone_params or {})
        if self.backbone in _SEQUENCE_BACKBONES:
            from wearsift.detectors.refinement.sequence_backbone import SequenceBackbone

            settings = self._settings(width, epochs)
            return SequenceBackbone(self.backbone, int(self.window), self.device, *settings)
        return self._dense_backbone(width, epochs)

    def _settings(self, width: int, epochs: int) -> tuple[int, int, int, int, float]:
        hidden = int(self.hidden or max(2, width // self.window // 3))
        return hidden, int(epochs), self.min_updates, int(self.batch_size), self.learning_rate

    def _dense_backbone(self, width: int, epochs: int) -> DenseBackbone:
        settings = self._settings(width, epochs)
        if self.backbone == "dense" and self.device == "cpu":
            return DenseBackbone(*settings)
        from wearsift.networks.torch_autoencoder import train_batched

        return DenseBackbone(*settings, partial(train_batched, device=self.device))

    def _is_autoencoder(self) -> bool:
        return self.backbone in ("dense", "torch", *_SEQUENCE_BACKBONES)

    def search_space(self, trial: Trial, width: int) -> dict[str, Any]:
        space: dict[str, Any] = {"scaler": trial.suggest_categorical("scaler", SCALERS)}
        if self._is_autoencoder():
            space["hidden"] = trial.suggest_int("hidden", 2, max(2, width // 2), log=True)
            space["learning_rate"] = trial.suggest_float("learning_rate", 1e-4, 1e-2, log=True)
        return space

    def summary(self) -> dict[str, Any]:
        return {"networks": self.networks_, "updates": self.updates_}
