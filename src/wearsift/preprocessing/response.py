"""How a machine's sensors respond to its conditions, at once and with a lag.

A robust regression on a piecewise linear curve of each condition, and on the conditions' trailing
means, as a temperature follows the load. An asset with enough history gets weights of its own.
"""

from dataclasses import dataclass

import numpy as np

from wearsift.kernels.products import transformed
from wearsift.preprocessing.blocks import FOLDS, Blocks
from wearsift.preprocessing.fleet import Fleet, chunks
from wearsift.preprocessing.huber import HuberFit, Sample
from wearsift.preprocessing.regression import Regression, resolution
from wearsift.preprocessing.scaling import SAMPLE, Scaling, thinned
from wearsift.preprocessing.smoothing import held, smooth
from wearsift.storage import Stored

_KNOTS = 0.001, 0.1, 0.3, 0.5, 0.7, 0.9, 0.97, 0.999  # quantiles of a condition
_LAGS = 4, 16, 64, 256, 1024  # spans, in rows
# Of the curves; of the straight lines, which so take the trend that is extrapolated; and of the
# lags, which under a daily cycle could cancel each other in ways that a restart would upset.
_RIDGES = 1e-6, 1e-8, 1e-5
_CROSSED = 3  # on/off conditions, at most, that get curves of their own
_LEAST_GAIN = 0.05  # the share of a sensor's spread that the conditions must explain
_DOUBT = 0.25  # the share by which an extrapolated slope may be off


@dataclass
class Response(Stored):
    conditions: np.ndarray  # column numbers
    sensors: np.ndarray
    scaling: Scaling  # of all columns
    imputer: Regression  # of all columns, for a missing condition
    slow: np.ndarray  # for each condition: it is logged less often than the rows, so it is held
    knots: np.ndarray  # knots x conditions
    usual: np.ndarray  # the lowest and the highest of each that the history showed often
    switches: np.ndarray  # the conditions with two values
    lags: list[int]
    names: list[str]  # of the assets with weights of their own; the fleet's come last
    weights: np.ndarray  # assets x sensors x features
    noise: np.ndarray  # likewise, for the logarithm of the residuals' size
    offsets: np.ndarray  # assets x sensors: an asset's level among the fleet, for `Baselines`

    @classmethod
    def fit(cls, X: np.ndarray, conditions: np.ndarray, fleet: Fleet) -> "Response":
        """The first `apply` of the result must be to these rows, which it judges out of sample."""
        sensors = np.setdiff1d(np.arange(X.shape[1]), conditions)
        blocks = Blocks.of(fleet, ~np.isnan(X[:, sensors]).all(axis=1))
        pooled = thinned(fleet.order, SAMPLE)
        scaling = Scaling.fit(X[pooled], "standard")
        sample = _standardised(scaling, X[pooled])
        points = np.nan_to_num(sample[:, conditions])
        distinct = np.array([len(np.unique(column[~np.isnan(column)])) for column in sample.T])
        switches = np.flatnonzero(distinct[conditions] == 2)
        empty = np.empty(0)
        model = cls(
            conditions,
            sensors,
            scaling,
            Regression.fit(np.nan_to_num(sample), np.zeros(X.shape[1])),
            np.isnan(sample[:, conditions]).mean(axis=0) >= 0.5,
            _knots(points),
            np.quantile(points, [0.02, 0.98], axis=0).astype(np.float32),
            switches[-_CROSSED:],
            [span for span in _LAGS if span <= max(blocks.length, _LAGS[1])],
            [fleet.names[asset] for asset in blocks.complete] if len(fleet.names) > 1 else [],
            *(empty, empty, empty),
        )
        each = max(SAMPLE // 16, 4 * SAMPLE // max(len(model.names), 4))
        own = [thinned(fleet.rows[asset], each) for asset in blocks.complete[: len(model.names)]]
        model._learn(X, fleet, pooled, own, blocks.quarters)
        return model

    def _learn(
        self,
        X: np.ndarray,
        fleet: Fleet,
        pooled: np.ndarray,
        own: list[np.ndarray],
        folds: np.ndarray,
    ) -> None:
        inputs = np.vstack(
            [
                self._inputs(_standardised(self.scaling, X[rows]), part)
                for rows, part in chunks(len(X), fleet.restarted())
            ]
        )
        # The few rows beyond the outer knots must not set the slope that is extrapolated.
        points = inputs[:, : len(self.conditions)]
        np.clip(points, self.knots[0], self.knots[-1], out=points)
        least = resolution(_standardised(self.scaling, X[pooled])[:, self.sensors]) / 4 + 1e-6

        def fitted(rows: np.ndarray, fleets: HuberFit | None) -> HuberFit:
            curves, features = self._features(inputs[rows])
            readings = _standardised(self.scaling, X[rows])[:, self.sensors]
            width = len(self.conditions)
            ridge = np.repeat(_RIDGES, [curves.shape[1], width, width * len(self.lags)])
            sample = Sample(
                features.astype(float), curves.shape[1], readings, fleet.numbers[rows], folds[rows]
            )
            return HuberFit.of(sample, ridge, least, fleets)

        shared = fitted(pooled, None)
        fits = [*(fitted(rows, shared) for rows in own), shared]
        # Judged where it will be used, and apart from the offsets between assets.
        explained = np.median([fit.gain for fit in fits[: len(own) or 1]], axis=0) > _LEAST_GAIN
        explained &= self.scaling.varies[self.sensors]
        by_fold = np.array([fit.weights for fit in fits], np.float32) * explained[:, None]
        self.weights = np.ascontiguousarray(by_fold[:, -1])
        self.noise = np.array([fit.noise for fit in fits], np.float32) * explained[:, None]
        self.offsets = np.array([fit.offset for fit in fits], np.float32) * explained
        self._held_out = by_fold.reshape(-1, *by_fold.shape[2:]), folds

    @property
    def explained(self) -> np.ndarray:
        """For each sensor, whether the conditions tell anything of it."""
        return self.weights[-1].any(axis=1)

    def apply(
        self, X: np.ndarray, fleet: Fleet | None, fitted: slice | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Residuals over their local spread, and how much of a reading one unit of them is.

        `fitted` says which of the fitted rows these are.
        """
        rows = _standardised(self.scaling, X)
        inputs = self._inputs(rows, fleet)
        curves, features = self._features(inputs)
        assets = np.full(len(X), -1) if fleet is None else fleet.among(self.names)
        assets %= len(self.weights)
        weights, choices = self.weights, assets
        if fitted is not None:
            weights, folds = self._held_out
            choices = assets * (FOLDS + 1) + folds[fitted]
            if fitted.stop >= len(folds):
                del self._held_out
        spread = np.exp(np.clip(transformed(curves, self.noise, assets), -20, 20))
        # Outside the usual conditions a curve is a guess, so the band widens.
        points = inputs[:, : len(self.conditions)]
        beyond = np.abs(points - np.clip(points, *self.usual))
        slopes = np.abs(self.weights[-1, :, curves.shape[1] :][:, : len(self.conditions)])
        spread *= np.sqrt(1 + np.outer(np.square(beyond).sum(axis=1).clip(0, 15), self.explained))
        spread += transformed(beyond, slopes * np.float32(_DOUBT))
        readings = (X[:, self.sensors] - self.scaling.centre[self.sensors]) / self._units
        residuals = readings - transformed(features, weights, choices)
        residuals[np.abs(residuals) < 1e-6] = 0  # arithmetic, not signal
        return residuals / spread + self.offsets[assets], spread * self._units

    @property
    def _units(self) -> np.ndarray:
        """A constant is measured by its own size, so that its rounding is not read as a change."""
        scaling = self.scaling
        units = np.where(scaling.varies | (scaling.fill == 0), scaling.spread, abs(scaling.fill))
        return units[self.sensors]

    def _inputs(self, rows: np.ndarray, fleet: Fleet | None) -> np.ndarray:
        """The conditions, and then how far each of their trailing means lies from them."""
        if fleet is not None and self.slow.any():
            slow = self.conditions[self.slow]
            rows = rows.copy()
            rows[:, slow] = held(rows[:, slow], fleet, "conditions")
        if np.isnan(rows[:, self.conditions].min()):
            rows = self.imputer.completed(rows)
        points = np.ascontiguousarray(rows[:, self.conditions])
        if fleet is None:
            return np.hstack([points, np.zeros((len(rows), points.shape[1] * len(self.lags)))])
        seen = np.clip(points, self.knots[0] - 1, self.knots[-1] + 1)  # a glitch must not linger
        means = (smooth(seen, fleet, span, f"conditions {span}") - seen for span in self.lags)
        return np.hstack([points, *means])

    def _features(self, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The curves' terms, which are bounded; and those with the linear and the lagged terms."""
        points, widths = inputs[:, : len(self.conditions)], np.diff(self.knots, axis=0)
        knot, condition = np.nonzero(widths > 1e-6)
        ramps = (points[:, condition] - self.knots[knot, condition]) / widths[knot, condition]
        curves = np.c_[np.ones(len(points), np.float32), np.clip(ramps, 0, 1)]
        middles = self.knots[[0, -1]].mean(axis=0)
        crossed = (curves * (points[:, [switch]] > middles[switch]) for switch in self.switches)
        curves = np.hstack([curves, *crossed])
        return curves, np.hstack([curves, inputs])


def _knots(points: np.ndarray) -> np.ndarray:
    """Quantiles of each condition, and both edges of the gaps between its set points."""
    knots = np.quantile(points, _KNOTS, axis=0)
    ordered = np.sort(np.clip(points, knots[0], knots[-1]), axis=0)
    gaps = np.diff(ordered, axis=0, append=ordered[-1:])
    widest = np.argsort(gaps, axis=0)[-len(_KNOTS) :]
    lower, widths = (np.take_along_axis(each, widest, axis=0) for each in (ordered, gaps))
    wide = widths > (knots[-1] - knots[0]) / 20
    edges = (np.where(wide, edge, knots[0]) for edge in (lower, lower + widths))
    return np.sort(np.vstack([knots, *edges]), axis=0).astype(np.float32)


def _standardised(scaling: Scaling, X: np.ndarray) -> np.ndarray:
    scaled = np.clip((X - scaling.centre) / scaling.spread, -1e6, 1e6) * scaling.varies
    return scaled.astype(np.float32)
