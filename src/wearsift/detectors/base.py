"""What every detector shares: the steps, explanations, and scikit-learn's outlier interface."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar, Self, dataclass_transform

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OutlierMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from wearsift.detectors.inputs import column_names, fleet_of, known_faults, validated
from wearsift.detectors.parameters import Count, Natural, Share, Trial, check_parameters
from wearsift.detectors.windowing import Windowing
from wearsift.errors import Declined, Diverged, InputError
from wearsift.kernels.windows import Windows, piecewise, selected
from wearsift.preprocessing import columns
from wearsift.preprocessing.fleet import Fleet, State, chunks
from wearsift.preprocessing.scaling import thinned
from wearsift.preprocessing.steps import Steps
from wearsift.storage import Stored

_EXAMPLES = 128  # fitted rows among which the default explanation looks for a normal one
_OFFSET_ROWS = 4096  # scored again to place `predict`'s cut, where a fit gives its own scores


@dataclass
class Training:
    """What a method learns from.

    With a `window`, each row of X holds that many rows side by side, oldest first. A method that
    `takes_windows` gets them as `Windows`, which reads like that array.
    """

    X: np.ndarray  # imputed, scaled float32 rows; or images as bytes, for a method that takes them
    assets: np.ndarray | None  # a number per asset; rows are in time order within each
    faults: np.ndarray  # True for a known fault; all False unless the method is informed
    validation: np.ndarray | None  # prepared like X
    rng: np.random.Generator
    fleet: Fleet | None = None  # the assets again, with their names and rows


@dataclass
class Assessment:
    """Scores, with their reasons and with what is needed to carry on from them."""

    scores: np.ndarray
    contributions: np.ndarray  # rows x `sensors_`, never negative; the largest is most to blame
    readings: np.ndarray  # of the sensor that is most to blame in each row
    expected: np.ndarray  # and what it would read if all were well, in its own units
    state: State  # pass it to the next call
    warming_up: np.ndarray  # True where the asset's history was still too short to settle on
    _chunks: list[tuple[slice, Callable[[np.ndarray], np.ndarray]]] = field(default_factory=list)

    def excess(self, rows: np.ndarray) -> np.ndarray:
        """If `detailed`: each sensor's reading less its expected value, for rising row numbers."""
        parts = np.split(rows, rows.searchsorted([chunk.start for chunk, _ in self._chunks[1:]]))
        pairs = zip(parts, self._chunks, strict=True)
        found = [excess(own - chunk.start) for own, (chunk, excess) in pairs if len(own)]
        return np.vstack([np.empty((0, self.contributions.shape[1])), *found])


@dataclass_transform(kw_only_default=True, eq_default=False)
class _Parameters:
    """Turns a subclass's annotated attributes into a constructor that only stores them."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        dataclass(cls, kw_only=True, eq=False, repr=False)


class Detector(_Parameters, OutlierMixin, BaseEstimator, Stored):
    """A method declares its parameters as attributes, and fills in `_fit` and `_score`."""

    informed: ClassVar[bool] = False  # reads known faults from `y`
    takes_images: ClassVar[bool] = False  # otherwise images are flattened
    takes_gaps: ClassVar[bool] = False  # missing cells reach it as NaN, not as medians
    skips_glitches: ClassVar[bool] = False  # its steps learn nothing from absurd readings
    takes_rounding: ClassVar[bool] = False  # no training amplifies it, so scaling may be quick
    takes_lags: ClassVar[bool] = False  # in a series, its steps let sensors lag the conditions
    takes_windows: ClassVar[bool] = (
        False  # `_fit` reads some rows at a time, so none is built ahead
    )
    uses_conditions: ClassVar[bool] = False  # a study passes it a dataset's conditions unasked
    holds_out: ClassVar[bool] = False  # its `train_scores_` are out of sample already
    peak_spread: ClassVar[float | None] = None  # of its healthy peaks, at least, if it knows
    per_row: ClassVar[tuple[str, ...]] = ("train_scores_",)  # learned, but not needed to score

    conditions: list[str | int] | tuple[str | int, ...] | None = None  # columns, by name or number
    baseline: Natural = 0  # an asset's first rows, whose level is subtracted; 0 for none
    scaler: str = "standard"
    smoothing: Count = 1  # span of a trailing exponential mean within each asset; 1 for none
    window: Count = 1  # the rows that a score is made from: its own, and those just before it
    contamination: Share = 0.1  # the share of training rows that `predict` calls outliers
    random_state: int | None = 0

    def _fit(self, training: Training) -> np.ndarray | None:
        """Learn. Return the training rows' scores if they are not simply `_score` of them."""
        raise NotImplementedError

    def _score(self, X: np.ndarray) -> np.ndarray:
        """Score prepared rows; higher is more anomalous."""
        raise NotImplementedError

    def _normal(self, X: np.ndarray) -> np.ndarray:
        """The rows as they would be if all were well: by default, the nearest judged normal."""
        return self.examples_[nearest(X, self.examples_)]

    def _scores(self, X: np.ndarray, fleet: Fleet | None) -> np.ndarray:
        """`_score`, for a method with its own memory of each asset.

        Such a method gets single rows whatever the `window`, and its results are averaged over it.
        """
        return self._score(X)

    def _assess(
        self, X: np.ndarray, fleet: Fleet | None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Scores, each sensor's blame, and `_normal`. By default, blame is the squared gap."""
        normal = self._normal(X)
        return self._scores(X, fleet), np.square(X - normal), normal

    def search_space(self, trial: Trial, width: int) -> dict[str, Any]:
        """Suggest parameters for data of `width` columns."""
        return {}

    def accepted_steps(self, memories: dict[str, np.ndarray]) -> np.ndarray:
        """From one asset's state: by sensor, any lasting change that now counts as normal."""
        return np.zeros(0)

    def summary(self) -> dict[str, Any]:
        """Facts about the finished fit that a study records, as plain JSON values."""
        return {}

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike | None = None,
        *,
        assets: ArrayLike | None = None,
        times: ArrayLike | None = None,
        breaks: ArrayLike | None = None,
        validation: ArrayLike | None = None,
    ) -> Self:
        """Learn from rows that may hold unlabelled faults.

        `assets` gives each row's asset, and declares rows to be in time order within it. With
        `times`, averages follow the clock instead of counting rows. `y` marks known faults with 1.
        `breaks` is True where a row does not follow its asset's last one: no window crosses it.
        `validation` holds unlabelled rows for methods that stop early.
        """
        check_parameters(self)
        rows = self._validated(X, reset=True)
        if self.window > 1 and rows.ndim != 2:
            raise Declined(f"window={self.window} needs rows of sensors, and these are images")
        fleet = fleet_of(len(rows), self.window, assets, times, breaks)
        if fleet is not None:
            fleet.interval = fleet.usual_interval()
        faults = known_faults(y if self.informed else None, len(rows))
        prepared, windowing = self._fit_steps(rows, fleet), self._windowing()
        X, readable = (
            windowing.inputs(prepared, fleet),
            _as_is if self.takes_windows else np.asarray,
        )
        if validation is not None:
            held_out = self._prepared(self._validated(validation))
            validation = readable(windowing.inputs(held_out, fleet_of(len(held_out), self.window)))
        training = Training(
            X=readable(X),
            assets=None if fleet is None else fleet.numbers,
            faults=faults,
            validation=validation,
            rng=np.random.default_rng(self.random_state),
            fleet=fleet,
        )
        own_scores = self._fit(training)
        plain = X if own_scores is None else selected(X, thinned(np.arange(len(X)), _OFFSET_ROWS))
        scores = self._finite(piecewise(self._score, plain))
        fitted = scores if own_scores is None else self._finite(own_scores)
        self.train_scores_ = windowing.fitted_scores(fitted, fleet, X.shape[1])
        usual = self.train_scores_ if windowing.averages else scores
        self.offset_ = -float(np.quantile(usual, 1 - self.contamination))
        if self.steps_ is not None:
            some = thinned(np.arange(len(plain)), _EXAMPLES)
            normal = some[np.argsort(scores[some])[: len(some) * 3 // 4 + 1]]
            self.examples_ = np.nan_to_num(plain[normal])
        self._ended = fleet and fleet.ended()
        return self

    def fitted_state(self) -> State:
        """The state after the fitted rows, for `assess` to carry on from. It is not saved."""
        return self._ended.state() if self._ended else {}

    def anomaly_score(
        self,
        X: ArrayLike,
        *,
        assets: ArrayLike | None = None,
        times: ArrayLike | None = None,
        breaks: ArrayLike | None = None,
    ) -> np.ndarray:
        """A score per row; higher is more anomalous.

        With no assets or times, rows stand alone; or, with a `window`, they are one series.
        """
        check_is_fitted(self, "offset_")
        rows = self._validated(X)
        fleet = self._fleet(len(rows), assets, times, None, breaks)
        windowing = self._windowing()
        prepared = windowing.inputs(self._prepared(rows, fleet), fleet)
        if isinstance(prepared, Windows):
            return self._finite(piecewise(self._score, prepared))
        return self._finite(windowing.scores(self._scores(prepared, fleet), fleet))

    def assess(
        self,
        X: ArrayLike,
        *,
        assets: ArrayLike | None = None,
        times: ArrayLike | None = None,
        state: State | None = None,
        correct: Callable[..., np.ndarray] | None = None,
        detailed: bool = False,
    ) -> Assessment:
        """Score and explain rows. With `state` handed on, pieces of a series score as the whole.

        `correct` is a `Correction` that is first given the slice of the rows that it is to correct.
        """
        check_is_fitted(self, "offset_")
        if self.steps_ is None:
            raise InputError("images have no sensors to assess; use anomaly_score")
        rows = self._validated(X)
        fleet = self._fleet(len(rows), assets, times, state)
        parts, details = [], []
        for chunk, part in chunks(len(rows), fleet):
            prepared = self.steps_.prepared(rows[chunk], part, correct and partial(correct, chunk))
            scores, blame, normal = self._windowing().assess(self._assess, prepared.X, part)
            if detailed:
                details.append((chunk, partial(self.steps_.excess, prepared, normal)))
            first = blame.argmax(axis=1)
            normal = normal[np.arange(len(first)), first]
            parts.append(
                (scores, blame, *self.steps_.expected(rows[chunk], prepared, first, normal))
            )
        scores, blame, readings, expected = map(np.concatenate, zip(*parts, strict=True))
        warming_up = np.zeros(len(rows), bool) if fleet is None else self.steps_.warming_up(fleet)
        state = dict(state or {}) if fleet is None else fleet.state()
        scores = self._finite(scores)
        return Assessment(scores, blame, readings, expected, state, warming_up, list(details))

    def fit_residuals(
        self, X: Any, chosen: np.ndarray, *, assets: Any, times: Any
    ) -> tuple[np.ndarray, np.ndarray]:
        """`Steps.residuals`, of steps fitted to the `chosen` rows. The detector stays as it is."""
        twin = clone(self)
        rows = twin._validated(X, reset=True)
        fitted = fleet_of(chosen.sum(), 1, assets[chosen], times[chosen])
        assert fitted is not None
        fitted.interval = fitted.usual_interval()
        twin._fit_steps(rows[chosen], fitted)
        fleet = twin._fleet(len(rows), assets, times, None)
        parts = (twin.steps_.residuals(rows[at], part) for at, part in chunks(len(rows), fleet))
        residuals, units = map(np.vstack, zip(*parts, strict=True))
        return residuals, units

    def usual_residuals(self) -> tuple[np.ndarray, np.ndarray]:
        """Their centre and deviation in healthy rows, by sensor."""
        assert self.steps_ is not None
        scaling = self.steps_.scaling
        usual = scaling.inverse(self.examples_[:, -len(scaling.centre) :], np.s_[:])
        return usual.mean(axis=0) * (self.steps_.baselines is None), usual.std(axis=0)

    def for_scoring(self) -> Self:
        """A shallow copy without the figures that grow with the training rows."""
        slim = copy.copy(self)
        for name in self.per_row:
            slim.__dict__.pop(name, None)
        return slim

    @property
    def sensors_(self) -> list[str]:
        """The columns that are judged: all but the conditions. An array's are x0, x1 and so on."""
        names = column_names(self) or [f"x{number}" for number in range(self.n_features_in_)]
        regimes = self.steps_ and self.steps_.regimes
        return [names[number] for number in regimes.sensors] if regimes else names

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
        return validated(self, X, reset)

    def _fit_steps(self, rows: np.ndarray, fleet: Fleet | None) -> np.ndarray:
        self.steps_: Steps | None = None
        if rows.ndim == 2:
            self.steps_, rows = Steps.fit_apply(
                rows,
                fleet,
                conditions=columns.positions(
                    self.conditions or (), column_names(self), rows.shape[1]
                ),
                baseline=self.baseline,
                scaler=self.scaler,
                span=self.smoothing,
                window=int(self.window),
                keep_gaps=self.takes_gaps,
                skip_glitches=self.skips_glitches,
                lagged=self.takes_lags,
                quick=self.takes_rounding,
            )
        return rows

    def _fleet(
        self,
        rows: int,
        assets: ArrayLike | None,
        times: ArrayLike | None,
        state: State | None,
        breaks: ArrayLike | None = None,
    ) -> Fleet | None:
        fleet = fleet_of(rows, self._windowing().length, assets, times, breaks, state)
        if fleet is not None and self.steps_ is not None:
            fleet.interval = self.steps_.interval
        return fleet

    def _prepared(self, rows: np.ndarray, fleet: Fleet | None = None) -> np.ndarray:
        return rows if self.steps_ is None else self.steps_.apply(rows, fleet)

    def _windowing(self) -> Windowing:
        length = 1 if self.steps_ is None else self.steps_.window
        return Windowing(length, has_memory=type(self)._scores is not Detector._scores)

    def _finite(self, scores: np.ndarray) -> np.ndarray:
        if not np.isfinite(scores).all():
            raise Diverged(f"{type(self).__name__} diverged: its scores are not finite")
        return scores.astype(np.float64, copy=False)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def nearest(X: np.ndarray, examples: np.ndarray) -> np.ndarray:
    """For each row, the number of the example that is nearest to it."""
    return (X @ examples.T - np.square(examples).sum(axis=1) / 2).argmax(axis=1)


def _as_is(X: Any) -> Any:
    return X
