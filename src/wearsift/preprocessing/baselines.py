"""Removal of each asset's own healthy level, read from its first rows."""

from dataclasses import dataclass

import numpy as np

from wearsift.kernels.jit import compiled
from wearsift.preprocessing.fleet import Fleet
from wearsift.preprocessing.scaling import column_medians, thinned
from wearsift.storage import Stored

_DEVIATIONS = 3 * 1.4826  # three standard deviations, in median absolute deviations


@dataclass
class Baselines(Stored):
    """A fitted asset keeps its level. A new one learns it, within what the fleet makes credible."""

    rows: int
    names: list[str]
    levels: np.ndarray  # assets x sensors
    centre: np.ndarray  # the fleet's level
    reach: np.ndarray  # how far from it a healthy asset may start

    @classmethod
    def fit(cls, X: np.ndarray, fleet: Fleet, rows: int) -> "Baselines":
        early = np.array([column_medians(X[own[:rows]], np.nan) for own in fleet.rows])
        usual = np.array([column_medians(X[thinned(own, 256)], np.nan) for own in fleet.rows])
        centre = column_medians(early)
        reach = _DEVIATIONS * column_medians(np.abs(early - centre))
        # A start that is unlike both the fleet and the asset's own later life was a fault.
        low, high = np.fmin(centre - reach, usual), np.fmax(centre + reach, usual)
        levels = np.clip(np.where(np.isnan(early), usual, early), low, high)
        return cls(rows, fleet.names, np.where(np.isnan(levels), centre, levels), centre, reach)

    def apply(self, X: np.ndarray, fleet: Fleet | None) -> np.ndarray:
        if fleet is None:
            return X - self.centre
        removed = np.empty(X.shape)
        sums = fleet.memory("baseline", 2, X.shape[1])
        _remove(
            X, fleet.numbers, fleet.age, self._known(fleet), self.levels,
            self.centre, self.reach, self.rows, sums, removed,
        )  # fmt: skip
        return removed

    def learning(self, fleet: Fleet) -> np.ndarray:
        """True for the rows from which a new asset's level is still being learned."""
        return (self._known(fleet) < 0)[fleet.numbers] & (fleet.age < self.rows)

    def _known(self, fleet: Fleet) -> np.ndarray:
        position = {name: number for number, name in enumerate(self.names)}
        return np.array([position.get(name, -1) for name in fleet.names])

    def check_loaded(self) -> None:
        if not self.levels.shape == (len(self.names), *self.centre.shape) or (
            self.reach.shape != self.centre.shape
        ):
            raise ValueError("the baselines' shapes disagree")


@compiled
def _remove(
    X: np.ndarray,
    assets: np.ndarray,
    age: np.ndarray,
    known: np.ndarray,
    levels: np.ndarray,
    centre: np.ndarray,
    reach: np.ndarray,
    rows: int,
    sums: np.ndarray,
    out: np.ndarray,
) -> None:
    if X.shape[1] != len(centre):
        raise ValueError("the baselines are for other columns")
    for i in range(len(X)):
        asset = assets[i]
        if known[asset] >= 0:
            for j in range(X.shape[1]):
                out[i, j] = X[i, j] - levels[known[asset], j]
            continue
        total, count = sums[asset, 0], sums[asset, 1]
        for j in range(X.shape[1]):
            if age[i] < rows and not np.isnan(X[i, j]):
                total[j] += X[i, j] - centre[j]
                count[j] += 1
            offset = total[j] / max(count[j], 1)
            # Past the reach, trust falls back to nothing: that start is wear, not a baseline.
            trusted = max(0, min(abs(offset), 2 * reach[j] - abs(offset)))
            out[i, j] = X[i, j] - centre[j] - np.sign(offset) * trusted
