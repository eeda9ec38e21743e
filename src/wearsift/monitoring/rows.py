"""A table's rows in the one order that detectors see, whatever the order of the file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from wearsift.tables import Table
from wearsift.tables.times import as_numbers

Clock = Literal["none", "numbers", "local dates", "dates with a time zone"]
PIECE_CELLS = 1 << 21  # long tables are worked through in pieces, which bounds the memory
_TILE_CELLS = 1 << 15  # columns are turned into rows in tiles that fit the cache


@dataclass
class Rows:
    table: Table
    order: np.ndarray  # the place of each row in the table
    owners: np.ndarray  # indexes `names`
    names: list[str]  # of the assets; a table with none has the one asset ""
    times: np.ndarray  # as numbers; with no time column, row numbers from 1
    clock: Clock

    @classmethod
    def of(cls, table: Table) -> "Rows":
        assets, time, order = table.assets, table.time, table.order
        owners = np.zeros(len(order), np.int8) if assets is None else assets.codes[order]
        names = [""] if assets is None else assets.categories.tolist()
        if time is None:
            places = order if table.positions is None else table.positions[order]
            return cls(table, order, owners, names, places + 1, "none")
        clock: Clock = "numbers"
        if time.dtype.kind == "M":
            clock = "local dates" if time.dt.tz is None else "dates with a time zone"
        return cls(table, order, owners, names, as_numbers(time)[order], clock)

    def __len__(self) -> int:
        return len(self.order)

    def __getitem__(self, chosen: slice | np.ndarray) -> "Rows":
        return replace(
            self, order=self.order[chosen], owners=self.owners[chosen], times=self.times[chosen]
        )

    @property
    def is_series(self) -> bool:
        """With neither an asset nor a time, each row stands alone."""
        return self.table.assets is not None or self.table.time is not None

    @property
    def assets(self) -> pd.Categorical | None:
        if not self.is_series:
            return None
        return pd.Categorical.from_codes(self.owners, self.names, validate=False)

    @property
    def stamps(self) -> np.ndarray | None:
        """The times, if the table has any."""
        return None if self.clock == "none" else self.times

    @property
    def starts(self) -> np.ndarray:
        """Where each asset's rows begin."""
        return np.flatnonzero(np.diff(self.owners, prepend=-1))

    def by_asset(self) -> Iterator[tuple[str, slice]]:
        starts = self.starts.tolist()
        for start, stop in zip(starts, [*starts[1:], len(self)], strict=False):
            yield self.names[self.owners[start]], slice(start, stop)

    def readings(self, columns: list[str]) -> np.ndarray:
        """These columns, as one row-major array that need not be copied."""
        values = [self.table.sensors[name].to_numpy() for name in columns]
        matrix = np.empty((len(self), len(columns)))
        step, tile = max(256, PIECE_CELLS // len(columns)), max(16, _TILE_CELLS // len(columns))
        gathered = np.empty((len(columns), min(step, len(self))))
        for start in range(0, len(self), step):
            rows, piece = self.order[start : start + step], matrix[start : start + step]
            lines = gathered[:, : len(rows)]
            for column, line in zip(values, lines, strict=True):
                column.take(rows, out=line, mode="clip")  # "raise" would buffer
            for first in range(0, len(rows), tile):
                piece[first : first + tile] = lines[:, first : first + tile].T
        return matrix

    def in_table_order(self, values: np.ndarray, absent: float) -> np.ndarray:
        placed = np.full((len(self.table), *values.shape[1:]), absent, values.dtype)
        placed[self.order] = values
        return placed


def as_time(number: float, clock: Clock) -> pd.Timestamp | float:
    if "dates" not in clock:
        return number
    return pd.Timestamp(int(number), unit="us", tz=None if clock == "local dates" else "UTC")


def as_times(numbers: Sequence[float | None] | np.ndarray, clock: Clock) -> pd.Series:
    """Undo `as_numbers`. None is a missing time."""
    times = pd.Series(pd.array(numbers) if len(numbers) else [])
    if clock in ("none", "numbers"):
        return times.convert_dtypes()
    dates = pd.to_datetime(times.astype("Int64"), unit="us", utc=clock != "local dates")
    return dates.dt.as_unit("us")
