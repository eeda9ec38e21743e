"""Each asset's history cut into equal blocks. What recurs in many of them is normal."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wearsift.kernels.layers import inner
from wearsift.preprocessing.fleet import Fleet

BLOCKS = 16  # for each asset; fewer, if a block would have fewer rows than this
FOLDS = 4


@dataclass
class Blocks:
    numbers: np.ndarray  # for each row: its asset times BLOCKS, plus its block; -1 if left out
    sizes: np.ndarray  # assets x BLOCKS: the rows in each

    @classmethod
    def of(cls, fleet: Fleet, usable: np.ndarray) -> "Blocks":
        """Only the `usable` rows count, so a stretch with no readings makes no empty block."""
        rows = fleet.order[usable[fleet.order]]
        owners = fleet.numbers[rows]
        counts = np.bincount(owners, minlength=len(fleet.names))
        place = np.arange(len(rows)) - (np.cumsum(counts) - counts)[owners]
        each = np.clip(counts // BLOCKS, 1, BLOCKS)
        numbers = np.full(len(usable), -1)
        numbers[rows] = owners * BLOCKS + place * each[owners] // counts[owners]
        sizes = np.bincount(numbers[rows], minlength=len(counts) * BLOCKS)
        return cls(numbers, sizes.reshape(-1, BLOCKS))

    @cached_property
    def complete(self) -> np.ndarray:
        """The assets that have every block, and so enough history for limits of their own."""
        return np.flatnonzero(self.sizes[:, -1])

    @cached_property
    def length(self) -> float:
        """The rows in a typical block."""
        return float(np.median(self.sizes[self.sizes > 0])) if self.sizes.any() else 1.0

    @cached_property
    def quarters(self) -> np.ndarray:
        """Each row's fold, by quarters of its asset's history, so that it is far from the rest."""
        asset, block = np.divmod(self.numbers, BLOCKS)
        return (
            block * FOLDS // np.count_nonzero(self.sizes, axis=1).clip(1)[asset] + asset
        ) % FOLDS

    def statistics(self, values: np.ndarray) -> np.ndarray:
        """Maxima, means and deviations, each as assets x BLOCKS x columns; NaN for no values."""
        columns = values.reshape(len(values), -1)
        figures = np.zeros((self.sizes.size, 4, columns.shape[1]))
        figures[:, 0] = -np.inf
        _accumulate(columns, self.numbers, figures)
        peaks, counts, sums, squares = figures.swapaxes(0, 1).reshape(4, *self.sizes.shape, -1)
        empty = counts == 0
        peaks[empty] = counts[empty] = np.nan
        return np.array(
            [peaks, sums / counts, np.sqrt(np.abs(squares / counts - (sums / counts) ** 2))]
        )

    def peaks(self, values: np.ndarray, steady: bool) -> np.ndarray:
        """The blocks' maxima, but NaN in and beside a block that is high throughout.

        Start-ups and spikes are brief. What fills a block is a fault, however many there are,
        provided that the machine is `steady`: else it may as well be another way of running.
        """
        peaks, means, _ = self.statistics(values)
        if not steady:
            return peaks
        low_peak, low_mean = (quantile(each, 0.1)[:, None] for each in (peaks, means))
        faulty = means > 2 * low_peak - low_mean
        near = faulty.copy()
        near[:, 1:] |= faulty[:, :-1]
        near[:, :-1] |= faulty[:, 1:]
        enough = (~near & ~np.isnan(peaks)).sum(axis=1, keepdims=True) >= FOLDS
        return np.where(np.where(enough, near, faulty), np.nan, peaks)

    def by_asset(self, figures: np.ndarray, share: float = 0.5) -> np.ndarray:
        """A quantile over the blocks: a row for each complete asset, and a last for the fleet."""
        fleet = np.nan_to_num(quantile(figures.reshape(1, -1, figures.shape[-1]), share))
        own = quantile(figures[self.complete], share)
        return np.vstack([np.where(np.isnan(own), fleet, own), fleet])


def quantile(values: np.ndarray, share: float) -> np.ndarray:
    """`np.nanquantile` along the second of three axes, which itself loops in Python."""
    ordered = np.sort(values, axis=1)
    place = share * np.maximum((~np.isnan(ordered)).sum(axis=1, keepdims=True) - 1, 0)
    below, above = (
        np.take_along_axis(ordered, rounded(place).astype(np.intp), axis=1)
        for rounded in (np.floor, np.ceil)
    )
    return (below + place % 1 * (above - below))[:, 0]


@inner
def _accumulate(values: np.ndarray, blocks: np.ndarray, figures: np.ndarray) -> None:
    """Each block's maxima, counts, sums and sums of squares."""
    for i in range(len(values)):
        if blocks[i] >= 0:
            row, own = values[i], figures[blocks[i]]
            peaks, counts, sums, squares = own[0], own[1], own[2], own[3]
            for j in range(len(row)):
                peaks[j] = row[j] if row[j] > peaks[j] else peaks[j]
                counts[j] += 0.0 if np.isnan(row[j]) else 1.0
            for j in range(len(row)):
                value = 0.0 if np.isnan(row[j]) else np.float64(row[j])
                sums[j] += value
                squares[j] += value * value
