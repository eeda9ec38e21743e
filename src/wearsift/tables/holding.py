"""Values that stand until the next reading, as those of a tag that is logged on change do."""

from dataclasses import dataclass

import numpy as np

from wearsift.kernels.jit import compiled

_OFTEN = 0.2  # a tag that skips rows after this share of its readings is slow, or logged on change
_LONG = 5  # rows; a silence that readings lost at random seldom make
_FEW = 30  # readings of an asset; with fewer, the longest silence is the measure
_MARGIN = 2  # times the usual longest silence, after which a tag is dead


@dataclass
class Silences:
    """For each sensor, the rows between its readings in which its machine went on reporting."""

    longest: np.ndarray  # sensors x 3, in falling order
    counts: np.ndarray  # sensors x 3: readings that follow another, end a silence, repeat a value

    @classmethod
    def none(cls, sensors: int) -> "Silences":
        return cls(np.zeros((sensors, 3)), np.zeros((sensors, 3)))

    def holds(self, ages: np.ndarray) -> np.ndarray:
        """`ages` are those at the history's end. A tag may have died once or twice before it."""
        readings, silences, repeats = self.counts.T
        known, third = np.isfinite(ages), self.longest[:, 2]
        never_repeats = (repeats == 0) & (third >= _LONG)
        usual = np.where((silences >= _OFTEN * readings) | never_repeats, third, 0)
        rare = (readings < _FEW * known.sum(axis=0)) & (
            (silences >= _OFTEN * readings) | (readings < 2)
        )
        longest = np.maximum(self.longest[:, 0], np.where(known, ages, 0).max(axis=0))
        return _MARGIN * np.where(rare, longest, usual)


@compiled
def fill(
    rows: tuple, cells: tuple, memory: tuple, silences: tuple, values: np.ndarray, ages: np.ndarray
) -> None:
    """Write each row's `values`, held or read, and their `ages`. Rows are in time order.

    A gap in the machine's own reports makes a value at least as old as the gap is long.
    """
    (slots, steps, ends), (sensors, means, lasts) = rows, cells
    (last_steps, held, age), (longest, counts) = memory, silences
    start = 0
    for i, slot in enumerate(slots):
        gap, last_steps[slot] = steps[i] - last_steps[slot], steps[i]
        for j in range(values.shape[1]):
            values[i, j], ages[i, j] = held[slot, j], max(age[slot, j] + 1, gap)
        for cell in range(start, ends[i]):
            j = sensors[cell]
            silence = age[slot, j]
            if silence < np.inf:
                counts[j, 0] += 1
                counts[j, 1] += silence > 0
                counts[j, 2] += lasts[cell] == held[slot, j]
                for rank in range(3):
                    if silence > longest[j, rank]:
                        silence, longest[j, rank] = longest[j, rank], silence
            values[i, j], ages[i, j], held[slot, j] = means[cell], 0, lasts[cell]
        for j in range(values.shape[1]):
            age[slot, j] = ages[i, j]
        start = ends[i]
