"""Removal of each asset's own healthy level."""

from dataclasses import dataclass

import numpy as np

from wearsift.kernels.jit import compiled
from wearsift.preprocessing.fleet import Fleet
from wearsift.preprocessing.levels import first_levels, usual_levels
from wearsift.preprocessing.scaling import column_medians
from wearsift.preprocessing.trends import wears
from wearsift.storage import Stored

_AGREE = 2  # errors of a single row, by which two levels may differ and count as one
_SETTLED = 10  # stretches of rows, after which a new asset's level is no longer refined
# What is remembered of a new asset, by sensor.
_SUM, _COUNT, _MEAN, _VOTES, _LEVEL = range(5)


@dataclass
class Baselines(Stored):
    """A fitted asset keeps its level. A new one learns it, within what the fleet makes credible."""

    rows: int
    wearing: bool  # if so only an asset's first rows are healthy; if not, most of its rows are
    names: list[str | None]  # None for an asset too short to show its level: it counts as new
    levels: np.ndarray  # assets x sensors
    centre: np.ndarray  # the fleet's level
    between: np.ndarray  # the deviation of the assets' first levels from it
    regressions: np.ndarray  # turns an offset into errors, in units of a healthy row's

    @classmethod
    def fit(cls, X: np.ndarray, fleet: Fleet, rows: int) -> "Baselines":
        usual, regressions = usual_levels(X, fleet)
        first = first_levels(X, fleet, rows)
        first = np.where(np.isnan(first), usual, first)
        wearing = wears(X, fleet)
        centre = column_medians(first if wearing else usual)
        between = _deviation(first - centre)
        if wearing:
            # A start that is unlike both the fleet and the asset's own later life was a fault.
            low, high = np.fmin(centre - 3 * between, usual), np.fmax(centre + 3 * between, usual)
            levels = np.clip(first, low, high)
        else:
            # So was most of a life that is unlike both the fleet and the asset's own start.
            change = np.nan_to_num(usual - first) @ regressions.T
            reach = 3 * 1.4826 * column_medians(np.abs(usual - centre))
            strayed = (np.abs(usual - centre) > reach) & (change * (usual - centre) > 0)
            faulty = (strayed & (np.abs(change) > 1.5 * _AGREE)).any(axis=1, keepdims=True)
            levels = np.where(faulty, first, usual)
        short = fleet.counts < rows
        levels = np.where(np.isnan(levels) | short[:, None], centre, levels)
        names = [None if brief else name for name, brief in zip(fleet.names, short, strict=True)]
        return cls(rows, wearing, names, levels, centre, between, regressions)

    def apply(self, X: np.ndarray, fleet: Fleet | None) -> np.ndarray:
        if X.shape[1:] != self.centre.shape:
            raise ValueError("the baselines are for other columns")
        if fleet is None:
            return X - self.centre
        known = fleet.among(self.names)
        removed = X - np.vstack([self.levels, self.centre])[known]
        memory = fleet.memory("baseline", 5, X.shape[1])
        if (known < 0).any():
            rules = self.rows, self.wearing, self.between, self.regressions
            _learn_and_remove(removed, fleet.numbers, fleet.age, known < 0, memory, *rules)
        return removed

    def learning(self, fleet: Fleet) -> np.ndarray:
        """True for a new asset's first rows."""
        return (fleet.among(self.names) < 0) & (fleet.age < self.rows)

    def check_loaded(self) -> None:
        shapes = {self.levels.shape[1:], self.centre.shape, self.between.shape}
        if len(shapes) > 1 or self.regressions.shape != self.centre.shape * 2 or self.rows < 1:
            raise ValueError("the baselines' shapes disagree")


def _deviation(offsets: np.ndarray) -> np.ndarray:
    """A robust deviation about 0. The median alone misses a coarse sensor that seldom differs."""
    widest = np.quantile(np.abs(np.nan_to_num(offsets)), 0.9, axis=0, method="lower")
    return np.maximum(1.4826 * column_medians(np.abs(offsets)), widest / 1.645)


@compiled
def _learn_and_remove(
    X: np.ndarray,
    assets: np.ndarray,
    age: np.ndarray,
    new: np.ndarray,
    memories: np.ndarray,
    rows: int,
    wearing: bool,
    between: np.ndarray,
    regressions: np.ndarray,
) -> None:
    """X holds offsets from the fleet's level. Take off the part that is a new asset's own."""
    for i in range(len(X)):
        if not new[i]:
            continue
        memory = memories[assets[i]]
        if age[i] < rows or not wearing:
            for j in range(X.shape[1]):
                if not np.isnan(X[i, j]):
                    memory[_COUNT, j] += 1
                    memory[_SUM, j] += X[i, j]
                if age[i] < rows:
                    memory[_MEAN, j] = memory[_SUM, j] / max(memory[_COUNT, j], 1)
            ends_stretch = (age[i] + 1) % rows == 0
            if ends_stretch:
                _vote(memory, between, regressions)
            if ends_stretch or age[i] < rows:
                _keep_credible(memory[_MEAN], between, memory[_LEVEL])
        for j in range(X.shape[1]):
            X[i, j] -= memory[_LEVEL, j]


@compiled
def _vote(memory: np.ndarray, between: np.ndarray, regressions: np.ndarray) -> None:
    """A stretch of rows refines the mean if it agrees, and votes against it if nearer the fleet.

    So a fault at the start is outvoted in time, and a later one is never learned.
    """
    width, mean, step = len(between), memory[_MEAN], memory[_SUM]
    nearer = worst = 0.0
    for j in range(width):
        step[j] = step[j] / memory[_COUNT, j] - mean[j] if memory[_COUNT, j] else 0
        if between[j] > 0:
            nearer += (mean[j] / between[j]) ** 2 - ((mean[j] + step[j]) / between[j]) ** 2
    for j in range(width):
        error = 0.0
        for k in range(width):
            error += regressions[j, k] * step[k]
        worst = max(worst, abs(error))
    votes, share = memory[_VOTES, 0], 0.0
    if worst < _AGREE:
        votes += 1
        share = 1 / votes if votes <= _SETTLED else 0
    elif nearer > 0:
        votes, share = max(votes - 1, 1), 1.0 * (votes <= 1)
    memory[_VOTES, 0] = votes
    for j in range(width):
        mean[j] += share * step[j]
        step[j] = memory[_COUNT, j] = 0


@compiled
def _keep_credible(offset: np.ndarray, between: np.ndarray, level: np.ndarray) -> None:
    """An offset that no healthy asset showed is a fault or wear, and stays in the rows."""
    squares = sensors = 0.0
    for j in range(len(offset)):
        level[j] = 0
        if between[j] > 0:
            unusual = abs(offset[j]) / between[j]
            level[j] = offset[j] * max(0, min(1, 2 - unusual / 4))
            squares += min(unusual, 4) ** 2
            sensors += 1
    trust = max(0, min(1, 3 - np.sqrt(squares / max(sensors, 1))))
    for j in range(len(offset)):
        level[j] *= trust
