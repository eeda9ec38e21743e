"""Any scikit-learn or PyOD detector as a model: its anomaly score stands in for the residual."""

import inspect
import random
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from wearsift.detectors.refinement.backbone import Member
from wearsift.errors import Declined, InputError, require_known
from wearsift.kernels.windows import Matrix, piecewise
from wearsift.storage import Stored


@dataclass
class FittedEstimator(Stored):
    estimator: Any
    updates: int = 0

    def residuals(self, X: Matrix) -> np.ndarray:
        return piecewise(self._scores, X)

    def _scores(self, X: np.ndarray) -> np.ndarray:
        """PyOD's scores rise with the anomaly, and scikit-learn's fall."""
        with _foreign(type(self.estimator)):
            rows = X.astype(float)
            if hasattr(_last_step(self.estimator), "decision_scores_"):
                scores = self.estimator.decision_function(rows)
            elif hasattr(self.estimator, "score_samples"):
                scores = -self.estimator.score_samples(rows)
            else:
                scores = -self.estimator.decision_function(rows)
            return np.asarray(scores, float).reshape(len(X))

    def own_residuals(self) -> np.ndarray | None:
        """The training rows' scores where it keeps them: neighbour methods leave each row out."""
        last = _last_step(self.estimator)
        if hasattr(last, "decision_scores_"):
            return np.asarray(last.decision_scores_, float).ravel()
        return -last.negative_outlier_factor_ if hasattr(last, "negative_outlier_factor_") else None


class EstimatorBackbone:
    """Fits a fresh copy of the estimator for each member. None goes on from an earlier fit."""

    def __init__(self, backbone: Any, params: dict[str, Any]) -> None:
        """`backbone` is an import path, or an estimator to copy."""
        self.kind = detector_class(backbone) if isinstance(backbone, str) else type(backbone)
        _require_detector(self.kind)
        self.accepted = inspect.signature(self.kind).parameters
        self.require_parameters(params)
        self.params = {} if isinstance(backbone, str) else backbone.get_params(deep=False)
        self.params |= params

    def require_parameters(self, keys: Iterable[str], also: Iterable[str] = ()) -> None:
        if all(parameter.kind != parameter.VAR_KEYWORD for parameter in self.accepted.values()):
            for key in keys:
                require_known(f"parameter of {self.kind.__name__}", key, [*self.accepted, *also])

    def train(
        self, X: np.ndarray, members: Sequence[Member], rng: np.random.Generator
    ) -> list[FittedEstimator]:
        return [self._fit(X, member, int(rng.integers(2**31))) for member in members]

    def _fit(self, X: np.ndarray, member: Member, seed: int) -> FittedEstimator:
        params = clone(self.params, safe=False)
        if "random_state" in self.accepted and params.get("random_state") is None:
            params["random_state"] = seed
        if "novelty" in self.accepted:
            params["novelty"] = True  # otherwise LocalOutlierFactor scores no new row
        with _foreign(self.kind):
            estimator = self.kind(**params)
            _seed_parts(estimator, seed)
            estimator.fit(X[member.rows].astype(float), **_weighting(estimator, member.weights))
        return FittedEstimator(estimator)


def detector_class(path: str) -> type:
    """The class at `package.module.Class` or `package.module:Class`."""
    try:
        found = resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f"cannot import {path!r} ({error}); give the path of an installed class, such as "
            "sklearn.ensemble.IsolationForest"
        ) from None
    if not isinstance(found, type):
        raise InputError(f"{path!r} is not a class")
    return found


def _require_detector(kind: type) -> None:
    scores = hasattr(kind, "score_samples") or hasattr(kind, "decision_function")
    if not (scores and hasattr(kind, "fit")) or issubclass(kind, ClassifierMixin):
        raise InputError(
            f"{kind.__name__} is not an anomaly detector, which has a `fit` that needs no labels, "
            "and `score_samples` or `decision_function`"
        )


def _seed_parts(estimator: Any, seed: int) -> None:
    """Seed the estimators inside this one, such as a pipeline's steps, where the user has not."""
    params = estimator.get_params() if isinstance(estimator, BaseEstimator) else {}
    for name, value in params.items():
        if name.endswith("__random_state") and value is None:
            estimator.set_params(**{name: seed})


def _weighting(estimator: Any, weights: np.ndarray | None) -> dict[str, np.ndarray]:
    if weights is None:
        return {}
    if not has_fit_parameter(estimator, "sample_weight"):
        raise Declined("it takes no sample_weight, which this method needs; srr and usdr do not")
    return {"sample_weight": weights / weights.mean()}


def _last_step(estimator: Any) -> Any:
    return _last_step(estimator[-1]) if isinstance(estimator, Pipeline) else estimator


@contextmanager
def _foreign(kind: type) -> Iterator[None]:
    """Run another library's code, which may reseed the global generators, or fail."""
    with ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        if torch := sys.modules.get("torch"):
            stack.callback(torch.set_rng_state, torch.get_rng_state())
        try:
            yield
        except (ValueError, TypeError) as error:
            raise Declined(f"{kind.__name__} cannot take this problem: {error}") from error
