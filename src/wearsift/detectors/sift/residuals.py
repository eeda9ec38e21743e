"""Sift's second question: does each sensor read what the other sensors predict?

A small shift in one of many sensors barely moves a distance, but it stands out here.
"""

from dataclasses import dataclass

import numpy as np

from wearsift.detectors.sift.neighbours import transformed
from wearsift.kernels.jit import compiled
from wearsift.preprocessing.levels import regressions
from wearsift.preprocessing.scaling import column_medians, thinned
from wearsift.storage import Stored

_ROUNDS = 3
_ROWS_PER_SENSOR = 10
_LEAST_NOISE = 0.01  # of a sensor's spread
_SWEEPS = 20
# How much wider the healthy residuals may spread than Gaussian ones would.
# Trust falls from 1 to 0 between these. Averaging over time lightens tails, so it allows more.
_TRUSTED = {False: (1.08, 1.16), True: (1.3, 1.45)}
_USELESS = 1.5


@dataclass
class Residuals(Stored):
    """Each sensor's error when regressed on all the others, in units of its usual error."""

    centre: np.ndarray
    matrix: np.ndarray
    trust: float  # 1 where healthy residuals are like Gaussian noise, 0 if far from it
    optimism: float  # how much smaller the residuals of fitted rows are than those of new ones

    @classmethod
    def fit(
        cls, X: np.ndarray, start: np.ndarray, series: bool, rng: np.random.Generator
    ) -> "Residuals | None":
        """Refit on the rows that fit best, beginning with `start`. None if that is of no use."""
        width, kept, filled = X.shape[1], start, np.nan_to_num(X)
        if len(kept) < _ROWS_PER_SENSOR * max(width, 5):
            return None
        least = np.maximum(_step_sizes(filled) / 3, _LEAST_NOISE)
        for _ in range(_ROUNDS):
            matrix = regressions(filled[kept], ridge=1e-6)
            matrix = (matrix / matrix.diagonal()[:, None]).astype(np.float32, order="C")
            model = cls(filled[kept].mean(axis=0), matrix, 0, 1 - width / len(kept))
            filled = model.completed(X)
            errors = model.apply(filled)
            # Quantiles, not moments: a fault shared by a fifth of the rows must not widen these.
            some = np.sort(np.array(thinned(errors, 1024).T, order="C"))
            middle = some[:, some.shape[1] // 2]
            noise = np.sort(np.abs(some - middle[:, None]))[:, some.shape[1] * 3 // 4] / 1.15
            errors -= middle
            noise = np.maximum(np.maximum(noise, errors[kept].std(axis=0) / 2), least)
            sizes = size(errors / noise)
            kept = np.argsort(sizes, kind="stable")[: len(start)]
        model.matrix /= noise[:, None]
        # Gaussian errors with the same correlations.
        some = thinned(errors[kept], max(512, width)) / noise
        mixing = np.linalg.qr(some - some.mean(axis=0), mode="r")
        gaussian = size(rng.standard_normal((4096, width), np.float32) @ mixing)
        heaviness = _width(sizes, series) / _width(gaussian, series)
        model.trust = float(np.interp(heaviness, _TRUSTED[series], (1, 0)))
        return model if heaviness < _USELESS else None

    def completed(self, X: np.ndarray) -> np.ndarray:
        """X with each missing cell set to what the present ones predict."""
        return _completed(X, self.centre, self.matrix)

    def apply(self, X: np.ndarray) -> np.ndarray:
        return transformed(X - self.centre, self.matrix)

    def check_loaded(self) -> None:
        if self.matrix.shape != self.centre.shape * 2:
            raise ValueError("the regression's shapes disagree")


def _step_sizes(X: np.ndarray) -> np.ndarray:
    """The usual jump of each switch or coarse sensor, which has no noise to judge it by; else 0."""
    jumps = np.abs(np.diff(X, axis=0))
    coarse = (jumps == 0).mean(axis=0) > 0.5
    return coarse * column_medians(np.where(jumps > 0, jumps, np.nan))


def healthy_level(values: np.ndarray) -> tuple[float, float]:
    """The median and deviation of the values that are left once the high ones are clipped off."""
    kept = ordered = np.sort(values)
    for _ in range(10):
        low, centre, high = kept[np.array([1, 2, 3]) * len(kept) // 4].tolist()
        spread = max((high - low) / 1.349, 0.01)
        kept = ordered[: ordered.searchsorted(centre + 3 * spread, side="right")]
    return centre, spread


def _width(sizes: np.ndarray, series: bool) -> float:
    """The spread of healthy sizes. A series averages spikes away, so only its lower half counts."""
    if series:
        return float(np.diff(np.quantile(np.log(sizes), [0.1, 0.5]))[0]) + 1e-9
    return healthy_level(np.log(sizes))[1]


@compiled
def size(errors: np.ndarray) -> np.ndarray:
    """Each row's 4-norm: near its worst sensor, but steadier."""
    sizes = np.empty(len(errors))
    for i in range(len(errors)):
        total = 1e-8
        for j in range(errors.shape[1]):
            total += np.float64(errors[i, j]) ** 4
        sizes[i] = np.sqrt(np.sqrt(total))
    return sizes


@compiled
def confirm(averaged: np.ndarray, current: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """As much of each weighted average as its row still shows, so a score ends with its fault."""
    confirmed = np.empty_like(current)
    for i in range(len(current)):
        for j in range(current.shape[1]):
            mean, now = averaged[i, j] * np.float32(weights[i]), current[i, j]
            confirmed[i, j] = max(min(mean, now), min(max(mean, now), np.float32(0)))
    return confirmed


@compiled
def _completed(X: np.ndarray, centre: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    width = X.shape[1]
    if len(centre) != width:
        raise ValueError("the regression is for other columns")
    out, row, gaps = X.copy(), np.empty(width, np.float32), np.empty(width, np.int64)
    for i in range(len(X)):
        count = 0
        for j in range(width):
            count += np.isnan(X[i, j])
        if count == 0:
            continue
        count = 0
        for j in range(width):
            row[j] = 0 if np.isnan(X[i, j]) else X[i, j] - centre[j]
            gaps[count] = j
            count += np.isnan(X[i, j])
        for _ in range(_SWEEPS if count > 1 else 1):  # Gauss-Seidel, towards residuals of 0
            for gap in range(count):
                j, error = gaps[gap], np.float32(0)
                for k in range(width):
                    error += matrix[j, k] * row[k]
                row[j] -= error / matrix[j, j]
                out[i, j] = row[j] + centre[j]
    return out
