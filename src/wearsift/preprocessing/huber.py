"""The robust regression behind `Response`."""

from dataclasses import dataclass

import numpy as np

from wearsift.preprocessing.blocks import FOLDS
from wearsift.preprocessing.scaling import column_medians

_ROUNDS = 10
_CLIP = 3  # typical residuals
_WITHIN = 0.9  # the share of each asset's mean that is taken off, so that no lag can explain it


@dataclass
class Sample:
    features: np.ndarray
    curves: int  # how many of the features are terms of curves; the first of them is 1
    readings: np.ndarray
    assets: np.ndarray
    folds: np.ndarray

    def within(self, values: np.ndarray) -> np.ndarray:
        """Less most of each asset's mean. An asset's rows are together."""
        starts = np.flatnonzero(np.diff(self.assets, prepend=-1))
        counts = np.diff(starts, append=len(values))
        means = np.add.reduceat(values, starts) / counts[:, None] - values.mean(axis=0)
        return values - _WITHIN * np.repeat(means, counts, axis=0)


@dataclass
class HuberFit:
    weights: np.ndarray  # folds x sensors x features: without each fold, and then with all
    noise: np.ndarray  # sensors x curves: gives the logarithm of the residuals' size
    gain: np.ndarray  # for each sensor, the share of its spread that is explained out of sample
    offset: np.ndarray  # its usual residual under the fleet's fit, over the size of its own

    @classmethod
    def of(
        cls, sample: Sample, ridge: np.ndarray, least: np.ndarray, fleets: "HuberFit | None"
    ) -> "HuberFit":
        """Every sensor at once: far residuals are clipped, and all are fitted again.

        An asset's own fit starts from the fleet's, and stays with it where its rows say nothing.
        `least` is the size of residual that the readings' last digit alone would give.
        """
        features, centred = sample.features, sample.within(sample.features)
        curves = features[:, : sample.curves]
        prior = np.zeros((len(least), len(ridge))) if fleets is None else fleets.weights[-1]
        errors = sample.readings - features @ prior.T
        gram = centred.T @ centred + np.diag(len(features) * ridge * (100 if fleets else 1))
        solver = np.linalg.solve(gram, centred.T)
        shrinkage = 1e-3 * len(curves) * np.eye(sample.curves)
        smoother = np.linalg.solve(curves.T @ curves + shrinkage, curves.T)
        target = np.where(np.isnan(errors), column_medians(errors), errors)
        for _ in range(_ROUNDS):
            expected = features @ (solver @ sample.within(target))
            sizes = np.abs(errors - expected)
            usual = column_medians(sizes) + least
            noise = smoother @ np.nan_to_num(np.log(sizes / usual + 1 / _CLIP))
            limit = _CLIP * usual * np.exp(curves @ noise)
            target = expected + np.nan_to_num(np.clip(errors - expected, -limit, limit))
        noise[0] += np.log(usual)

        target = sample.within(target)
        changes, missed, all_moments = [], np.empty_like(target), centred.T @ target
        for held_out in (sample.folds == fold for fold in range(FOLDS + 1)):
            part = centred[held_out]
            moments = all_moments - part.T @ target[held_out]
            changes.append(np.linalg.solve(gram - part.T @ part, moments))
            missed[held_out] = target[held_out] - part @ changes[-1]
        offset = np.zeros(len(least))
        if fleets is not None:
            offset = column_medians(errors / np.exp(curves @ noise))
            # Unless its own weights do better on held-out rows, it keeps only its own level.
            level = column_medians(target)
            idle = np.abs(missed).mean(axis=0) >= np.abs(target - level).mean(axis=0)
            missed[:, idle] = (target - level)[:, idle]
            for change in changes:
                change[:, idle], change[0, idle] = 0, level[idle]
        cleaned = target + centred @ prior.T
        plain = np.abs(cleaned - column_medians(cleaned)).mean(axis=0)
        gain = 1 - np.abs(missed).mean(axis=0) / (plain + 1e-12)
        return cls(prior + np.swapaxes(changes, 1, 2), noise.T, gain, offset)
