"""Detectors that are named by their import path."""

import inspect
from typing import Any

import numpy as np

from wearsift.detectors.base import Detector, Training
from wearsift.detectors.refinement.backbone import Member
from wearsift.detectors.refinement.estimator import EstimatorBackbone, detector_class
from wearsift.errors import require_known


class Imported(Detector):
    """A scikit-learn or PyOD detector behind wearsift's steps, score direction and seed."""

    estimator: Any = "sklearn.ensemble.IsolationForest"  # an import path, or an estimator to copy
    estimator_params: dict[str, Any] | None = None

    def _fit(self, training: Training) -> np.ndarray | None:
        backbone = EstimatorBackbone(self.estimator, self.estimator_params or {})
        everything = Member(np.arange(len(training.X)))
        (self.model_,) = backbone.train(training.X, [everything], training.rng)
        return self.model_.own_residuals()

    def _score(self, X: np.ndarray) -> np.ndarray:
        return self.model_.residuals(X)


def from_import_path(path: str, params: dict[str, Any]) -> Detector:
    """A `Detector` subclass as it is; any other class wrapped, with the parameters shared out.

    Those that every detector has, such as `scaler`, go to the wrapper, and the rest to the class.
    """
    kind = detector_class(path)
    if issubclass(kind, Detector):
        for key in params:
            require_known(f"parameter of {path}", key, kind().get_params())
        return kind(**params)
    shared = Detector().get_params()
    if "window" in inspect.signature(kind).parameters:  # it forms its own
        del shared["window"]
    theirs = {key: value for key, value in params.items() if key not in shared}
    EstimatorBackbone(path, {}).require_parameters(theirs, also=shared)  # before any job starts
    ours = {key: value for key, value in params.items() if key in shared}
    return Imported(estimator=path, estimator_params=theirs, **ours)
