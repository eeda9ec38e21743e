"""What the maintenance log says of each asset, on the clock of its rows."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import inf, nextafter

import numpy as np
import pandas as pd

from wearsift.errors import InputError, listed, require_known
from wearsift.monitoring.rows import Clock, Rows, as_time
from wearsift.tables.batches import naming
from wearsift.tables.logbook import LogSource, read_log
from wearsift.tables.options import Dialect, TableOptions, column_key, option
from wearsift.tables.times import when

_AFTERMATH = 168  # usual intervals after an event, within which an entry may speak of it


@dataclass(frozen=True)
class Entry:
    """Times are numbers. It covers those from `start` to just before `until`."""

    asset: str | None  # None: every asset
    kind: str
    start: float
    end: float  # as it was written; infinite for a fault that goes on
    until: float
    remark: str = ""
    row: int = 0

    def overlaps(self, first: float, last: float) -> bool:
        return self.start <= last and first < self.until

    def described(self, clock: Clock) -> str:
        ends = (when(as_time(time, clock)) for time in sorted({self.start, self.end} - {inf}))
        return f"{'from ' * (self.end == inf)}{' to '.join(ends)}: {self}"

    def __str__(self) -> str:
        return f"{self.kind} ({self.remark})" if self.remark else self.kind


@dataclass
class Log:
    entries: list[Entry] = field(default_factory=list)
    name: str = ""
    hindsight: bool = True  # False in a back-test, where an entry has no effect before its end

    @classmethod
    def read(
        cls,
        source: "LogSource | Log | None",
        options: TableOptions,
        dialect: Dialect,
        clock: Clock,
        assets: Collection[str],
    ) -> "Log":
        if source is None or isinstance(source, Log):
            return cls() if source is None else source
        if clock == "none":
            raise InputError(f"a maintenance log needs rows with times: give {option('time')}")
        dialect = {**dialect, **({"dates": "yes"} if "dates" in clock else {})}
        book = read_log(source, options, dialect, assets)
        spelled = {column_key(name): name for name in assets} | {name: name for name in assets}
        entries, table = [], book.entries
        for row in table.itertuples():
            with naming(
                f"{book.name}: row {row.Index}" + (f", of {row.asset}" if row.asset else "")
            ):
                start, end, until = _span(row.start, row.end, row.kind, clock, options.timezone)
            name = spelled.get(row.asset) or spelled.get(column_key(row.asset), row.asset)
            name = name if name and list(assets) != [""] else None
            entries.append(Entry(name, row.kind, start, end, until, row.remark, row.Index))
        repairs = cls([entry for entry in entries if entry.kind == "repair"])
        return cls([repairs._ended(entry) for entry in entries], book.name)

    def _ended(self, entry: Entry) -> Entry:
        """A fault with no end lasts until the next repair."""
        repairs = self.of(entry.asset or "") if entry.end == inf else ()
        repair = next((each for each in repairs if each.until > entry.start), None)
        return replace(entry, end=repair.end, until=repair.until) if repair else entry

    @cached_property
    def _by_asset(self) -> dict[str | None, list[Entry]]:
        found: dict[str | None, list[Entry]] = {}
        for entry in sorted(self.entries, key=lambda entry: entry.until):
            found.setdefault(entry.asset, []).append(entry)
        return found

    def of(self, asset: str, *kinds: str) -> list[Entry]:
        """In the order of their ends."""
        own = [*self._by_asset.get(asset, ()), *self._by_asset.get(None, ())]
        return sorted((e for e in own if not kinds or e.kind in kinds), key=lambda e: e.until)

    def acts_from(self, entry: Entry) -> float:
        return entry.start if self.hindsight else entry.until

    def as_lived(self) -> "Log":
        return replace(self, hindsight=False)

    def written_by(self, time: float) -> "Log":
        return replace(self, entries=[entry for entry in self.entries if entry.until <= time])

    def spans(self, rows: Rows, *kinds: str) -> Iterator[tuple[str, Entry, int, int]]:
        """Each asset with each of its entries, and where among the rows that begins and stops."""
        for name, own in rows.by_asset() if self.entries else ():
            if entries := self.of(name, *kinds):
                edges = [(entry.start, entry.until) for entry in entries]
                places = own.start + rows.times[own].searchsorted(edges)
                for entry, (first, stop) in zip(entries, places.tolist(), strict=True):
                    yield name, entry, first, stop

    def covers(self, rows: Rows, *kinds: str) -> np.ndarray:
        covered = np.zeros(len(rows), bool)
        for _, _, first, stop in self.spans(rows, *kinds):
            covered[first:stop] = True
        return covered

    def about(self, asset: str, first: float, last: float, interval: float | None) -> str:
        """What it says of an event: the entries in it, or else a fault or repair soon after."""
        entries, soon = self.of(asset), last + _AFTERMATH * (interval or 0)
        during = [entry for entry in entries if entry.overlaps(first, last)]
        after = [e for e in entries if e.kind != "normal" and last < e.start <= soon]
        after = [e for e in after[:1] if not during or e.kind == "repair"]
        return ", then ".join(map(str, sorted(during + after, key=lambda entry: entry.start)))

    def require_machines(self, assets: Collection[str], last: float) -> None:
        """An entry from before the `last` row would change the result, so it may not be lost."""
        for entry in self.entries:
            if entry.asset is not None and entry.asset not in assets and entry.start <= last:
                with naming(f"{self.name}: row {entry.row}"):
                    require_known("machine", entry.asset, assets)

    def notes(self, assets: Collection[str]) -> list[str]:
        unknown = sorted({e.asset for e in self.entries if e.asset is not None} - set(assets))
        told = f"{self.name}: left out the entries of unknown machine(s) {listed(unknown)}"
        return [told] if unknown else []


def _span(
    start: pd.Timestamp | float,
    end: pd.Timestamp | float,
    kind: str,
    clock: Clock,
    zone: str | None,
) -> tuple[float, float, float]:
    """An entry's start, end and `until`. With no time of day, it lasts through its last day."""
    first = on_clock(start, clock)
    if pd.isna(end) and kind == "fault":
        return first, inf, inf
    end = start if pd.isna(end) else end
    last = on_clock(end, clock)
    until = last if kind == "repair" else nextafter(last, inf)
    if isinstance(end, pd.Timestamp) and isinstance(start, pd.Timestamp):
        begun, day = (each.tz_convert(zone) if zone and each.tz else each for each in (start, end))
        # A start at 08:00 and an end on that same date can only mean the rest of the day.
        if day == day.normalize() and (begun == begun.normalize() or begun.normalize() == day):
            until = on_clock(day + pd.DateOffset(days=1), clock)
    if last < first and until <= first:
        raise InputError(f"its end, {when(end)}, is before its start, {when(start)}")
    return first, max(first, last), until


def on_clock(time: pd.Timestamp | float, clock: Clock) -> float:
    """A time as the rows count it."""
    if isinstance(time, pd.Timestamp) != ("dates" in clock):
        raise InputError(f"{when(time)} does not suit the rows' times, which are {clock}")
    if not isinstance(time, pd.Timestamp):
        return float(time)
    if (time.tz is None) != (clock == "local dates"):
        raise InputError(
            f"the rows' times are {clock}, and {when(time)} has {'one' if time.tz else 'none'}: "
            f"give {option('timezone')} in every run"
        )
    return float(time.as_unit("us").asm8.astype(np.int64))
