"""Removal of each asset's own healthy level."""

from dataclasses import dataclass

import numpy as np

from wearsift.kernels.jit import compiled
from wearsift.preprocessing.fleet import Fleet
from wearsift.preprocessing.scaling import column_medians, thinned
from wearsift.preprocessing.trends import wears
from wearsift.storage import Stored

_REFINING = 5  # where nothing wears, a new asset's level is refined for this many times as long


@dataclass
class Baselines(Stored):
    """A fitted asset keeps its level. A new one learns it, within what the fleet makes credible."""

    rows: int
    wearing: bool  # if so only an asset's first rows are healthy; if not, most of its rows are
    names: list[str]
    levels: np.ndarray  # assets x sensors
    centre: np.ndarray  # the fleet's level
    between: np.ndarray  # the deviation of the assets' first levels from it
    within: np.ndarray  # the deviation of a row from its asset's level

    @classmethod
    def fit(cls, X: np.ndarray, fleet: Fleet, rows: int) -> "Baselines":
        early = np.array([_mean(X[own[:rows]]) for own in fleet.rows])
        usual = np.array([column_medians(X[thinned(own, 1024)], np.nan) for own in fleet.rows])
        early = np.where(np.isnan(early), usual, early)
        wearing = wears(X, fleet)
        centre = column_medians(early if wearing else usual)
        # The median offset is too small a measure where a coarse sensor reads alike on most assets.
        widest = np.quantile(np.abs(np.nan_to_num(early - centre)), 0.9, axis=0, method="lower")
        between = np.maximum(_deviation(early - centre), widest / 1.645)
        if wearing:
            # A start that is unlike both the fleet and the asset's own later life was a fault.
            low, high = np.fmin(centre - 3 * between, usual), np.fmax(centre + 3 * between, usual)
            levels = np.clip(early, low, high)
        else:
            # Where start and life disagree, one was a fault: the one further from the fleet.
            changed = np.abs(usual - early) > 3 * _deviation(usual - early)
            levels = np.where(changed & (abs(early - centre) < abs(usual - centre)), early, usual)
        levels = np.where(np.isnan(levels), centre, levels)
        some = thinned(fleet.order, 2048)
        within = _deviation(X[some] - levels[fleet.numbers[some]])
        return cls(rows, wearing, fleet.names, levels, centre, between, within)

    def apply(self, X: np.ndarray, fleet: Fleet | None) -> np.ndarray:
        if X.shape[1:] != self.centre.shape:
            raise ValueError("the baselines are for other columns")
        if fleet is None:
            return X - self.centre
        known = self._known(fleet)
        removed = np.where(known[:, None] < 0, self.centre, self.levels[known])[fleet.numbers]
        np.subtract(X, removed, out=removed)
        learned = fleet.memory("baseline", 3, X.shape[1])
        if (known < 0).any():
            last = self.rows * (1 if self.wearing else _REFINING)
            limits = self.rows, last, self.between, self.within
            _learn_and_remove(removed, fleet.numbers, fleet.age, known < 0, learned, *limits)
        return removed

    def learning(self, fleet: Fleet) -> np.ndarray:
        """True for a new asset's first rows."""
        return (self._known(fleet) < 0)[fleet.numbers] & (fleet.age < self.rows)

    def _known(self, fleet: Fleet) -> np.ndarray:
        position = {name: number for number, name in enumerate(self.names)}
        return np.array([position.get(name, -1) for name in fleet.names])

    def check_loaded(self) -> None:
        if (
            not self.levels.shape[1:]
            == self.centre.shape
            == self.between.shape
            == self.within.shape
        ):
            raise ValueError("the baselines' shapes disagree")


def _mean(X: np.ndarray) -> np.ndarray:
    """Of the cells that are present. Exact for a constant column, and NaN for an empty one."""
    median = column_medians(X, np.nan)
    present = np.maximum((~np.isnan(X)).sum(axis=0), 1)
    return median + np.nansum(X - median, axis=0) / present


def _deviation(offsets: np.ndarray) -> np.ndarray:
    """A robust standard deviation about 0."""
    return 1.4826 * column_medians(np.abs(offsets))


@compiled
def _learn_and_remove(
    X: np.ndarray,
    assets: np.ndarray,
    age: np.ndarray,
    new: np.ndarray,
    learned: np.ndarray,
    first: int,
    last: int,
    between: np.ndarray,
    within: np.ndarray,
) -> None:
    """X holds offsets from the fleet's level. Take off the part that is the new asset's own."""
    width = X.shape[1]
    for i in range(len(X)):
        if not new[assets[i]]:
            continue
        mean, count, level = learned[assets[i], 0], learned[assets[i], 1], learned[assets[i], 2]
        if age[i] < last:
            squares = sensors = 0.0
            for j in range(width):
                step = X[i, j] - mean[j]
                if abs(step) <= (np.inf if age[i] < first else 3 * within[j]):
                    count[j] += 1
                    mean[j] += step / count[j]
                # An offset that no healthy asset showed is a fault or wear, and stays in the rows.
                unusual = min(abs(mean[j]) / between[j], 8) if between[j] > 0 else 8
                level[j] = mean[j] * min(1, 2 - unusual / 4)
                squares += min(unusual, 4) ** 2 * (between[j] > 0)
                sensors += between[j] > 0
            trust = min(1, max(0, 3 - np.sqrt(squares / max(sensors, 1))))
            for j in range(width):
                level[j] *= trust
        for j in range(width):
            X[i, j] -= level[j]
