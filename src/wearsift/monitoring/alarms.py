"""Scores to alarms and events. All rows here are sorted by asset, then by time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wearsift.kernels.jit import compiled
from wearsift.storage import Stored

NAMED_SENSORS = 3
_WORTH_NAMING = 0.25  # of the first sensor's contribution


@dataclass
class Event(Stored):
    """Alarms of one asset with no long pause between them. Times are numbers."""

    start: float
    end: float
    rows: int  # that alarm
    peak: float
    peak_time: float
    blame: list[float]  # each sensor's share of each alarm row, summed
    last_row: int  # counted over all the asset's rows so far

    def followed_by(self, later: "Event") -> "Event":
        worst = later if later.peak > self.peak else self
        blame = [a + b for a, b in zip(self.blame, later.blame, strict=True)]
        rows = self.rows + later.rows
        return Event(
            self.start, later.end, rows, worst.peak, worst.peak_time, blame, later.last_row
        )


def run_lengths(above: np.ndarray, starts: np.ndarray, carried: np.ndarray) -> np.ndarray:
    """How many rows in a row have been above, up to each.

    Assets begin at `starts`, each with a run of `carried` rows behind it.
    """
    rows = np.arange(len(above))
    breaks = ~above
    breaks[starts] = True
    lengths = np.zeros(len(above), np.int64)
    lengths[starts] = np.where(above[starts], carried + 1, 0)
    last_break = np.maximum.accumulate(np.where(breaks, rows, 0))
    return lengths[last_break] + rows - last_break


def group_alarms(rows: np.ndarray, owners: np.ndarray, pause: int) -> np.ndarray:
    """Where, among the alarm `rows`, events begin: after a change of asset, or `pause` rows on."""
    begins = (np.diff(rows) > pause) | (np.diff(owners[rows]) != 0)
    return np.flatnonzero(np.r_[len(rows) > 0, begins])


def shares(contributions: np.ndarray) -> np.ndarray:
    """Each row's contributions scaled to a sum of 1, so that one wild row cannot name an event."""
    totals = contributions.sum(axis=1, keepdims=True, dtype=float)
    return (contributions / np.where(totals > 0, totals, 1)).astype(np.float32)


@compiled
def find_leading(contributions: np.ndarray, leading: np.ndarray) -> None:
    """Write the columns of each row's three largest contributions; -1 where none is left."""
    bits = contributions.view(np.int32)  # float32 values from 0 up sort as their bits do
    for i in range(len(bits)):
        # With the column in its low bits, each search is a plain maximum, which has no branches.
        above = np.int64(1) << 62
        for rank in range(NAMED_SENSORS):
            best = np.int64(0)
            for j in range(bits.shape[1]):
                key = np.int64(bits[i, j]) << 16 | (0xFFFF - j)
                best = max(best, key if key < above else np.int64(0))
            leading[i, rank] = 0xFFFF - (best & 0xFFFF) if best >> 16 else -1
            above = best


def named(blame: Sequence[float], sensors: Sequence[str]) -> str:
    """The sensors most to blame, without those that trail far behind."""
    ranked = np.argsort(np.negative(blame), kind="stable")[:NAMED_SENSORS]
    return ", ".join(sensors[i] for i in ranked if blame[i] > _WORTH_NAMING * blame[ranked[0]])
