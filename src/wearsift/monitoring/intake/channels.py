"""Columns that are no plain measurement: error codes, counters, and angles that wrap."""

from dataclasses import dataclass

import numpy as np

from wearsift.kernels.jit import compiled
from wearsift.preprocessing.fleet import GAP, Fleet
from wearsift.preprocessing.scaling import thinned
from wearsift.preprocessing.signals import angle_of, is_usual_code, wrapped
from wearsift.storage import Stored

_FAR = 20  # ranges of the other readings, for any other repeated value to count as a code


@dataclass
class Channels(Stored):
    """Arrays have a place for each column."""

    codes: list[list[float]]  # that the history held
    low: np.ndarray  # the range of the other readings
    high: np.ndarray
    counters: np.ndarray  # True: it is judged by its rate
    turns: np.ndarray  # an angle's full turn; 0 for any other column
    bearings: np.ndarray  # an angle's usual direction; with none, NaN: it is judged by its rate

    @classmethod
    def fit(cls, X: np.ndarray, fleet: Fleet | None, conditions: np.ndarray) -> "Channels":
        """X has each asset's rows together. `conditions` is True for those columns."""
        width, sample = X.shape[1], np.sort(thinned(X, 16384), axis=0)
        codes, edges = zip(*(_codes(column[~np.isnan(column)]) for column in sample.T), strict=True)
        low, high = np.array(edges).T
        nothing = np.zeros(width)
        channels = cls(list(codes), low, high, nothing > 0, nothing, nothing + np.nan)
        if fleet is None or not fleet.is_series:
            return channels
        # Unbroken stretches, spread over the history.
        rows = (thinned(np.arange(0, len(X), 256), 128)[:, None] + np.arange(256)).ravel()
        rows = rows[rows < len(X)]
        stretches = X[rows]
        channels.blank_codes(stretches)
        runs = np.cumsum(
            (np.diff(rows, prepend=0) > 1) | (np.diff(fleet.numbers[rows], prepend=0) != 0)
        )
        for j, column in enumerate(stretches.T):
            present = ~np.isnan(column)
            values, same = column[present], np.diff(runs[present]) == 0
            steps = np.diff(values)[same]
            # A few falls are resets. A condition that only rises, such as age, is meant as it is.
            channels.counters[j] = (
                not conditions[j] and (steps > 0).sum() >= 20 + 50 * (steps < 0).sum()
            )
            if not channels.counters[j] and len(steps):
                channels.turns[j], channels.bearings[j] = angle_of(values, steps, conditions[j])
        return channels

    @property
    def rates(self) -> np.ndarray:
        """The columns that are judged by how fast they change."""
        return np.flatnonzero(self.counters | ((self.turns > 0) & np.isnan(self.bearings)))

    def outside(self, values: np.ndarray, column: int) -> np.ndarray:
        """Which values lie beyond the history's range by more than a quarter of it."""
        low, high = self.low[column], self.high[column]
        return np.abs(values - (low + high) / 2) > 0.75 * (high - low)

    def blank_codes(self, X: np.ndarray) -> np.ndarray:
        """Make the error codes missing cells, in place, and count them in each column."""
        # Nearer than this, even -99 may be a reading.
        reach = np.maximum(self.high - self.low, np.maximum(-self.low, self.high))
        low, high = self.low - reach, self.high + reach
        counts = np.zeros(X.shape[1], int)
        far = (np.fmin.reduce(X) < low) | (np.fmax.reduce(X) > high)
        for j in np.flatnonzero(far | [bool(codes) for codes in self.codes]):
            column = X[:, j]
            coded, beyond = np.isin(column, self.codes[j]), (column < low[j]) | (column > high[j])
            coded[beyond] |= is_usual_code(column[beyond])
            column[coded], counts[j] = np.nan, coded.sum()
        return counts

    def apply(self, X: np.ndarray, fleet: Fleet | None) -> np.ndarray:
        """Turn counters and angles into plain measurements, in place.

        Returns, for each cell of `rates`, the usual intervals that its rate was taken over.
        """
        for j in np.flatnonzero(~np.isnan(self.bearings)):
            X[:, j] = wrapped(X[:, j] - self.bearings[j], self.turns[j])
        spans = np.ones((len(X), len(self.rates)))
        if fleet is not None and len(self.rates):
            memory = fleet.memory("rates", 3, len(self.rates))
            _to_rates(X, self.rates, self.turns, fleet.numbers, fleet.elapsed, memory, spans)
        return spans

    def restored(
        self, raw: np.ndarray, excess: np.ndarray, columns: np.ndarray, spans: np.ndarray
    ) -> np.ndarray:
        """What was expected of `raw` cells of these `columns`, given the `excess` after `apply`."""
        for place, column in enumerate(self.rates):
            excess = np.where(columns == column, excess * spans[..., place], excess)
        expected, turns = raw - excess, self.turns[columns]
        angles = turns > 0
        start = np.where(self.low < 0, -self.turns / 2, 0)[columns[angles]]
        expected[angles] = (expected[angles] - start) % turns[angles] + start
        return expected

    def described(self, columns: list[str]) -> dict[str, list[str]]:
        codes = zip(columns, self.codes, strict=True)
        return {
            "Counters": [columns[j] for j in np.flatnonzero(self.counters)],
            "Angles": [columns[j] for j in np.flatnonzero(self.turns)],
            "Error codes": [f"{code:g} in {name}" for name, found in codes for code in found],
        }

    def check_loaded(self) -> None:
        arrays = self.low, self.high, self.counters, self.turns, self.bearings
        if {array.shape for array in arrays} != {(len(self.codes),)}:
            raise ValueError("the channels' shapes disagree")


def _codes(ordered: np.ndarray) -> tuple[list[float], tuple[float, float]]:
    """Values at either end that lie far from all the rest; and the range of that rest."""
    values, counts = np.unique(ordered, return_counts=True)
    codes = []
    # Try both ends without their outermost values too, as a column may have several codes.
    while len(values) > 4:
        inner = values[2:-2] if len(values) > 8 else values[1:-1]
        span, ends = inner[-1] - inner[0], values[[0, -1]]
        apart = np.abs(ends - inner[[0, -1]])
        odd = (counts[[0, -1]] > 1) & (apart > _FAR * (span + np.abs(inner).max()))
        odd |= is_usual_code(ends) & (apart > span)
        if not odd.any():
            break
        codes += ends[odd].tolist()
        kept = ~np.isin(values, codes)
        values, counts = values[kept], counts[kept]
    return codes, (values[0], values[-1]) if len(values) else (0.0, 0.0)


@compiled
def _to_rates(
    X: np.ndarray,
    columns: np.ndarray,
    turns: np.ndarray,
    assets: np.ndarray,
    elapsed: np.ndarray,
    memories: np.ndarray,
    spans: np.ndarray,
) -> None:
    """A reset, a gap and the first reading give no rate."""
    for i in range(len(X)):
        last, waited, seen = memories[assets[i]]
        for k, j in enumerate(columns):
            waited[k] += elapsed[i]
            if np.isnan(X[i, j]):
                continue
            step = X[i, j] - last[k]
            if turns[j]:
                step -= turns[j] * np.round(step / turns[j])
            known = seen[k] and elapsed[i] <= GAP and (turns[j] or step >= 0)
            last[k], spans[i, k] = X[i, j], waited[k]
            X[i, j] = step / waited[k] if known else np.nan
            waited[k], seen[k] = 0, 1
