"""Whether each column still reports: it is not blank or frozen for longer than it used to be."""

from dataclasses import dataclass

import numpy as np

from wearsift.kernels.jit import compiled
from wearsift.kernels.layers import inner
from wearsift.preprocessing.fleet import Fleet
from wearsift.preprocessing.scaling import column_medians, thinned
from wearsift.storage import Stored

BLANK, STILL, FROZEN = 1, 2, 3  # 0 is live. A column is still before it is surely frozen
_FEWEST_VARYING = 3  # columns, for a repeated row to mean a stuck logger and not a flat signal


@dataclass
class Liveness(Stored):
    """In rows. `repeats` has a last place for the row as a whole."""

    blanks: np.ndarray  # the longest that a column may be missing
    repeats: np.ndarray  # and the longest that it may keep one value while the machine runs
    rests: np.ndarray  # a value that it often has, and may keep for ever; else NaN

    @classmethod
    def fit(cls, X: np.ndarray, fleet: Fleet, stopped: np.ndarray) -> "Liveness":
        """The third longest repeat is the measure, as the history may have frozen once or twice."""
        present = np.count_nonzero(~np.isnan(X), axis=0) / len(X)
        sample = thinned(X, 1024)
        middle = column_medians(sample)
        rests = np.where((sample == middle).mean(axis=0) > 0.25, middle, np.nan)
        repeats = _longest_repeats(X, fleet.numbers, stopped, rests)[-1]
        varies = np.fmax.reduce(X) > np.fmin.reduce(X)
        repeats[~np.r_[varies, varies.sum() >= _FEWEST_VARYING]] = np.inf
        # A column that rests for a good part of the history may do so for ever.
        repeats[repeats > np.median(fleet.counts) / 20] = np.inf
        return cls(
            np.where(present > 0, np.round(2 / present.clip(1e-9)) - 1, np.inf), repeats, rests
        )

    def apply(self, X: np.ndarray, fleet: Fleet, stopped: np.ndarray) -> np.ndarray:
        """Each cell's condition. The cells of a row that a stuck logger repeats are all FROZEN."""
        if X.shape[1:] != self.blanks.shape:
            raise ValueError("the liveness is for other columns")
        memory = fleet.memory("liveness", 3, X.shape[1] + 1)
        return _conditions(X, fleet.numbers, stopped, self.blanks, self.repeats, self.rests, memory)

    def check_loaded(self) -> None:
        if self.repeats.shape != (len(self.blanks) + 1,) or self.rests.shape != self.blanks.shape:
            raise ValueError("the liveness's shapes disagree")


@inner
def _advance(row: np.ndarray, stopped: bool, rests: np.ndarray, memory: np.ndarray) -> None:
    """Count, for each column, the rows since its last reading and the readings since a change."""
    last, blank, same = memory[0], memory[1], memory[2]
    changes = readings = 0
    for j in range(len(row)):
        missing = np.isnan(row[j])
        changed = not missing and row[j] != last[j]
        blank[j] = blank[j] + 1 if missing else 0
        same[j] = 0 if changed else same[j] + (not (missing or stopped or row[j] == rests[j]))
        last[j] = row[j] if changed else last[j]
        changes += changed
        readings += not missing
    same[-1] = 0 if changes else same[-1] + (readings > 0)


@compiled
def _longest_repeats(
    X: np.ndarray, assets: np.ndarray, stopped: np.ndarray, rests: np.ndarray
) -> np.ndarray:
    """The three longest of each column, in falling order. Each asset's rows are together."""
    longest, memory = np.zeros((3, X.shape[1] + 1)), np.zeros((3, X.shape[1] + 1))
    before = np.zeros(X.shape[1] + 1)
    for i in range(len(X) + 1):
        if i == len(X) or (i and assets[i] != assets[i - 1]):
            memory[:] = 0
        else:
            _advance(X[i], stopped[i], rests, memory)
        for j in range(len(before)):
            if before[j] > longest[2, j] and not memory[2, j]:
                longest[2, j] = before[j]
                longest[:, j] = np.sort(longest[:, j])[::-1]
            before[j] = memory[2, j]
    return longest


@compiled
def _conditions(
    X: np.ndarray,
    assets: np.ndarray,
    stopped: np.ndarray,
    blanks: np.ndarray,
    repeats: np.ndarray,
    rests: np.ndarray,
    memories: np.ndarray,
) -> np.ndarray:
    found = np.empty(X.shape, np.int8)
    for i in range(len(X)):
        memory = memories[assets[i]]
        _advance(X[i], stopped[i], rests, memory)
        blank, same = memory[1], memory[2]
        for j in range(X.shape[1]):
            held = FROZEN if same[j] > 3 * repeats[j] + 10 else STILL if same[j] > repeats[j] else 0
            found[i, j] = BLANK if blank[j] > blanks[j] else held
        if same[-1] > 2 * repeats[-1] + 1:
            found[i] = FROZEN
    return found
