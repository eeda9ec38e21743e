"""Which rows can be used, and in what order."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from wearsift.errors import InputError
from wearsift.tables.options import TableOptions, option
from wearsift.tables.reasons import WORDS, Reason
from wearsift.tables.sheet import Sheet
from wearsift.tables.times import Times, as_numbers

_PER_ASSET = "'{asset}.csv'"


class Rows:
    """The rows of all the files. After `sort`, each is in `order`, or has a reason not to be."""

    def __init__(
        self,
        sheets: Sequence[Sheet],
        assets: pd.Categorical | None,
        times: Times | None,
        options: TableOptions,
    ) -> None:
        self.sheets, self.assets, self.times, self.options = sheets, assets, times, options
        self.ends = np.cumsum(list(map(len, sheets)))
        self.reasons = np.concatenate([sheet.reasons for sheet in sheets])
        self.notes: list[str] = []
        owners = np.zeros(len(self.reasons), np.int8) if assets is None else assets.codes
        self._mark(owners < 0, Reason.NO_ASSET)
        if times is not None:
            self._mark(times.impossible, Reason.IMPOSSIBLE_TIME)
            self._mark(times.values.isna().to_numpy(), Reason.NO_TIME)
        if len(self.reasons) and self.reasons.all():
            raise InputError(self._fault(self.reasons > 0))
        self._owners = owners

    def sort(self) -> None:
        owners, times = self._owners, self.times
        moments = np.arange(len(owners)) if times is None else as_numbers(times.values)
        order = np.lexsort((moments, owners))
        self.order = order[self.reasons[order] == 0] if self.reasons.any() else order
        # Whether each row in `order` has the asset and time of the one before it.
        same = (np.diff(owners[self.order]) == 0) & (np.diff(moments[self.order]) == 0)
        self.repeats = np.concatenate([[False], same])[: len(self.order)]

    def require_whole(self, readings: Iterable[np.ndarray]) -> None:
        """A history can be put right before it is fitted, so no readings are dropped unasked."""
        if not self.reasons.any():
            return
        faulty = self.reasons == Reason.WRONG_NUMBER_OF_FIELDS
        if not self.options.drop_incomplete:
            incomplete = np.flatnonzero(self.reasons >= Reason.NO_ASSET)
            for column in readings:
                faulty[incomplete] |= ~np.isnan(column[incomplete])
        if faulty.any():
            raise InputError(self._fault(faulty))

    def drop_duplicates(self, columns: Iterable[np.ndarray], *, lenient: bool) -> None:
        """A copy of a row is no doubt. Other readings for one asset and time are."""
        choice, places = self.options.duplicates, np.flatnonzero(self.repeats)
        if choice == "all" or not len(places):
            return
        earlier, later = self.order[places - 1], self.order[places]
        differ = np.zeros(len(places), bool)
        for column in columns:
            a, b = column[earlier], column[later]
            differ |= (a != b) & ~(np.isnan(a) & np.isnan(b))
        if differ.any() and choice == "error":
            self._doubt(earlier[differ], later[differ], lenient)
        elif differ.any():
            self.notes.append(
                f"{differ.sum():,} of the duplicates have other readings than the row that is kept"
            )
        self.reasons[earlier if choice == "last" else later] = Reason.DUPLICATE
        self.order = self.order[self.reasons[self.order] == 0]

    def left_out(self) -> dict[str, int]:
        counts = np.bincount(self.reasons[self.reasons > 0])
        return {WORDS[reason]: int(counts[reason]) for reason in np.flatnonzero(counts)}

    def describe(self) -> list[str]:
        return [
            f"left out {count:,} row(s), the first being "
            f"{self._place(int(np.argmax(self.reasons == WORDS.index(reason))))}: {reason}"
            for reason, count in self.left_out().items()
        ] + self.notes

    def _mark(self, rows: np.ndarray, reason: Reason) -> None:
        if rows.any():
            self.reasons[rows & (self.reasons == 0)] = reason

    def _file(self, rows: np.ndarray | int) -> np.ndarray:
        return np.searchsorted(self.ends, rows, side="right")

    def _place(self, row: int) -> str:
        sheet = self.sheets[file := int(self._file(row))]
        place = f"row {sheet.numbers[row - self.ends[file] + len(sheet)] + 1}"
        return place if self.sheets[0].name == self.sheets[-1].name else f"{place} of {sheet.name}"

    def _fault(self, faulty: np.ndarray) -> str:
        row = int(faulty.argmax())
        reason, place = self.reasons[row], self._place(row)
        if reason < Reason.NO_ASSET:
            sheet = self.sheets[int(self._file(row))]
            return f"{sheet.name}: " * (len(self.sheets) > 1) + (sheet.ragged or "no row is whole")
        name = self.options.asset if reason == Reason.NO_ASSET else self.options.time
        if reason == Reason.IMPOSSIBLE_TIME and self.times is not None:
            return f"column {name!r}, {place}: {self.times.fault(row)}"
        count = np.sum(faulty & (self.reasons == reason))
        return f"{count:,} row(s) with no {name!r}, the first being {place}: fill them in"

    def _doubt(self, earlier: np.ndarray, later: np.ndarray, lenient: bool) -> None:
        assert self.times is not None
        row, time = earlier[0], self.times.values[earlier[0]]
        whose = "" if self.assets is None else f"asset {self.assets[row]!r} and "
        problem = (
            f"{self._place(row)} and {self._place(later[0])} have the same {whose}time {time}, and "
            f"different readings ({len(later):,} such row(s))"
        )
        if self.assets is None and (self._file(earlier) != self._file(later)).any():
            raise InputError(
                f"{problem}: if each file is one machine, give the column with its name as "
                f"{option('asset')}, or {option('file_pattern', _PER_ASSET)}"
            )
        if 3 * len(later) > len(self.order):  # not a slip: several machines, or a coarse time
            raise InputError(
                f"{problem}: {option('asset')} must name a column that tells the machines apart, "
                f"and {option('time')} one that tells their rows apart"
            )
        advice = f"correct them, or keep them all with {option('duplicates', 'all')}"
        if self.assets is None:
            advice += f"; if they are different machines, give {option('asset')} instead"
        if isinstance(time, pd.Timestamp) and time.tz is None and time.hour < 4:
            advice += f"; if the clocks went back, give {option('timezone')} instead"
        if not lenient:
            raise InputError(f"{problem}: {advice}")
        self.notes.append(f"{problem}, and the first is used: {advice}")
