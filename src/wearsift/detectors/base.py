"""What every detector shares: input checks, scaling, and scikit-learn's outlier interface."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self, dataclass_transform

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from wearsift.detectors.parameters import Share, check_parameters
from wearsift.errors import Diverged, InputError
from wearsift.preprocessing.scaling import Scaling
from wearsift.storage import Stored

if TYPE_CHECKING:
    from optuna import Trial


@dataclass
class Training:
    """What a method learns from."""

    X: np.ndarray  # imputed, scaled float32 rows; or images as bytes, for a method that takes them
    assets: np.ndarray | None  # a number per asset; rows are in time order within each
    faults: np.ndarray  # True for a known fault; all False unless the method is informed
    validation: np.ndarray | None  # prepared like X
    rng: np.random.Generator


@dataclass_transform(kw_only_default=True, eq_default=False)
class _Parameters:
    """Turns a subclass's annotated attributes into a constructor that only stores them."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        dataclass(cls, kw_only=True, eq=False, repr=False)  # type: ignore[call-overload]


class Detector(_Parameters, OutlierMixin, BaseEstimator, Stored):
    """A method declares its parameters as attributes, and fills in `_fit` and `_score`."""

    informed: ClassVar[bool] = False  # reads known faults from `y`
    takes_images: ClassVar[bool] = False  # otherwise images are flattened

    scaler: str = "standard"
    contamination: Share = 0.1  # the share of training rows that `predict` calls outliers
    random_state: int | None = 0

    def _fit(self, training: Training) -> np.ndarray | None:
        """Learn. Return the training rows' scores if they are not simply `_score` of them."""
        raise NotImplementedError

    def _score(self, X: np.ndarray) -> np.ndarray:
        """Score prepared rows; higher is more anomalous."""
        raise NotImplementedError

    def search_space(self, trial: "Trial", width: int) -> dict[str, Any]:
        """Suggest parameters for data of `width` columns."""
        return {}

    def summary(self) -> dict[str, Any]:
        """Facts about the finished fit that a study records, as plain JSON values."""
        return {}

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike | None = None,
        *,
        assets: ArrayLike | None = None,
        validation: ArrayLike | None = None,
    ) -> Self:
        """Learn from rows that may hold unlabelled faults.

        `assets` gives each row's asset, and declares rows to be in time order within it. `y` marks
        known faults with 1. `validation` holds unlabelled rows for methods that stop early.
        """
        check_parameters(self)
        rows = self._validated(X, reset=True)
        self.scaling_ = Scaling.fit(rows, self.scaler) if rows.ndim == 2 else None
        faults = np.zeros(len(rows), bool)
        if self.informed and y is not None:
            faults = _one_per_row("y", y, len(rows)) == 1
        training = Training(
            X=self._scaled(rows),
            assets=_asset_numbers(assets, len(rows)),
            faults=faults,
            validation=None if validation is None else self._scaled(self._validated(validation)),
            rng=np.random.default_rng(self.random_state),
        )
        own_scores = self._fit(training)
        scores = self._finite(self._score(training.X))
        self.train_scores_ = scores if own_scores is None else self._finite(own_scores)
        self.offset_ = -float(np.quantile(scores, 1 - self.contamination))
        return self

    def anomaly_score(self, X: ArrayLike, *, assets: ArrayLike | None = None) -> np.ndarray:
        """One score per row; higher is more anomalous."""
        check_is_fitted(self, "offset_")
        return self._finite(self._score(self._scaled(self._validated(X))))

    def score_samples(self, X: ArrayLike) -> np.ndarray:
        """The anomaly score with scikit-learn's sign: lower is more anomalous."""
        return -self.anomaly_score(X)

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Negative for outliers."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: ArrayLike) -> np.ndarray:
        """-1 for an outlier and 1 for an inlier."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    def _validated(self, X: Any, reset: bool = False) -> np.ndarray:
        if getattr(X, "ndim", 2) == 4:
            if self.takes_images:
                return X
            X = X.reshape(len(X), -1)
        return validate_data(
            self,
            X,
            reset=reset,
            dtype=[np.float64, np.float32],
            order="C",
            ensure_all_finite="allow-nan",
        )

    def _scaled(self, rows: np.ndarray) -> np.ndarray:
        return rows if self.scaling_ is None else self.scaling_.apply(rows)

    def _finite(self, scores: np.ndarray) -> np.ndarray:
        if not np.isfinite(scores).all():
            raise Diverged(f"{type(self).__name__} diverged: its scores are not finite")
        return scores.astype(np.float64, copy=False)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _one_per_row(name: str, values: ArrayLike, rows: int) -> np.ndarray:
    array = np.asarray(values)
    if array.shape != (rows,):
        raise InputError(f"{name} needs one value for each of {rows} rows, not shape {array.shape}")
    return array


def _asset_numbers(assets: ArrayLike | None, rows: int) -> np.ndarray | None:
    if assets is None:
        return None
    return np.unique(_one_per_row("assets", assets, rows), return_inverse=True)[1]
