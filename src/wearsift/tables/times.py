"""The time column: dates in the common spellings, or plain numbers such as a cycle."""

import warnings
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from wearsift.errors import InputError
from wearsift.tables.date_order import year_first
from wearsift.tables.epochs import as_dates
from wearsift.tables.numbers import as_text, in_seconds, is_text, to_numbers, trimmed
from wearsift.tables.options import Dialect, TableOptions, option
from wearsift.tables.zones import in_utc

_ZONED = r"(?i)(?::\d\d(?:[.,]\d+)?|[ap]m) ?(?:Z|[+-]\d\d?(?::?\d\d)?)(?: |$)|T\d+(?:Z|[+-]\d+)$"
# Abbreviations with several meanings, such as CST, IST and BST, are refused.
_ZONES = {"UTC": 0, "GMT": 0, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9}
_ZONES |= {"EDT": -4, "EST": -5, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8}
_EARLIEST, _LATEST = np.array(["0002", "9999"], "datetime64[us]").astype(np.int64)
_DURATION = (
    r"(\d+ days?,? )?\d+:\d\d(:\d\d(\.\d+)?)?|P(\d+D)?(T[\d.HMS]+)?"
    r"|(\d+(\.\d+)? ?(days?|hours?|hr?|min(utes?)?|sec(onds?)?|m?s) ?)+"
)


@dataclass
class Times:
    values: pd.Series  # numbers, or dates (in UTC, if zones are known); missing where unreadable
    written: pa.ChunkedArray
    zone: str | None
    date_order: str | None = None  # if the dates show one
    notes: list[str] = field(default_factory=list)

    @property
    def impossible(self) -> np.ndarray:
        """Cells that hold a digit, and yet no time."""
        flags = self.values.isna().to_numpy().copy()
        if flags.any():
            digits = pc.match_substring_regex(as_text(self.written.filter(flags)), "[0-9]")
            flags[flags.copy()] = digits.fill_null(False).to_numpy()
        return flags

    def fault(self, row: int) -> str:
        cell = as_text(self.written[row : row + 1])[0].as_py()[:60]
        skipped = f", or is a time that the clocks skip in {self.zone}" if self.zone else ""
        return f"{cell!r} is not a date, a time or a number{skipped}"


def to_times(
    column: pa.ChunkedArray,
    series: np.ndarray,
    options: TableOptions,
    mark: str | None,
    dialect: Dialect,
    lenient: bool,
) -> Times:
    """`series` numbers each asset of each file, if there is a time zone to apply."""
    column = in_seconds(column)
    if is_text(column):
        column = _plain(column)
        column = _plain(trimmed(column)) if is_text(column) else column
    times = Times(pd.Series(), column, options.timezone)
    if pa.types.is_date(column.type) or pa.types.is_timestamp(column.type):
        zone = getattr(column.type, "tz", None) and "UTC"
        times.values = _real(column.cast(pa.timestamp("us", zone), safe=False).to_pandas())
        if options.timezone and not zone:
            times.values = in_utc(times.values, series, options.timezone, times.notes)
    elif pa.types.is_integer(column.type):
        nullable = {pa.int64(): pd.Int64Dtype()} if column.null_count else {}
        times.values = column.cast(pa.int64()).to_pandas(types_mapper=nullable.get)
    elif _holds_numbers(column, mark):
        values = to_numbers(column, mark, fixed=bool(options.decimal)).values  # type: ignore[union-attr]
        times.values, absent = pd.Series(values), np.isnan(values)
        if np.all(absent | ((values % 1 == 0) & (np.abs(values) < 2**53))):
            times.values = times.values.astype("Int64" if absent.any() else np.int64)
    else:
        _from_text(times, series, options, dialect.get("date_order"), lenient)
        return times
    # A model that took such numbers as they are must go on doing so.
    if times.values.dtype.kind != "M" and (not lenient or "dates" in dialect):
        dates = as_dates(times.values, options.time or "", known="dates" in dialect)
        if dates is not None:
            local = options.timezone and dates.dt.tz is None
            times.values = (
                in_utc(dates, series, options.timezone or "", times.notes) if local else dates
            )
    return times


def _plain(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Whole numbers or ISO dates as such, and any other text as it is."""
    for kind in (pa.int64(), pa.timestamp("us"), pa.timestamp("us", "UTC")):
        with suppress(pa.ArrowInvalid):
            text[:100].cast(kind)  # failing is slow, so fail on a few
            return text.cast(kind)
    return text


def _holds_numbers(column: pa.ChunkedArray, mark: str | None) -> bool:
    numbers = to_numbers(column[:1000], mark)
    return numbers is not None and np.isfinite(numbers.values).sum() > numbers.unreadable


def _from_text(
    times: Times, series: np.ndarray, options: TableOptions, remembered: str | None, lenient: bool
) -> None:
    encoded = as_text(times.written).fill_null("").combine_chunks().dictionary_encode()
    written, rows = encoded.dictionary.to_pandas().astype("string"), encoded.indices.to_numpy()
    cells = written.where(written.str.contains("[0-9]"), "")
    if 2 * cells[:100].str.fullmatch(_DURATION).sum() > (cells[:100] != "").sum():
        cells = cells.where(cells.str.fullmatch(_DURATION))
        cells = cells.str.replace(r"^(\d+:\d\d)$", r"\1:00", regex=True)
        seconds = pd.to_timedelta(cells, errors="coerce").dt.total_seconds()
        times.values = pd.Series(seconds.to_numpy()[rows])
        return
    cells, times.date_order = year_first(
        _with_offsets(cells), options.date_order, remembered, lenient
    )
    if remembered and not options.date_order and times.date_order not in (None, remembered):
        times.notes.append(
            f"the dates are read as {times.date_order}, since the history's {remembered} does not "
            "fit them"
        )
    dates = _parsed(cells)
    times.values = dates.iloc[rows].reset_index(drop=True)
    read = dates.notna().to_numpy()
    zoned = cells.str.contains(_ZONED).to_numpy(bool) & read
    if not (local := read & ~zoned).any():
        return
    if zoned.any() and options.timezone is None:
        raise InputError(
            f"{written[zoned].iloc[0]!r} has a time zone and {written[local].iloc[0]!r} has none: "
            f"give the missing one with {option('timezone')}"
        )
    as_local = times.values.dt.tz_localize(None).where(local[rows])
    if options.timezone is not None:
        as_local = in_utc(as_local, series, options.timezone, times.notes)
    times.values = as_local.where(local[rows], times.values) if zoned.any() else as_local


def _with_offsets(cells: pd.Series) -> pd.Series:
    """Zones as +01:00. Left to pandas, GMT+1 would be an hour behind, as in POSIX."""
    if cells.str.contains("(?i)[A-Z]T|UTC").any():
        cells = cells.str.replace(r"(?i) ?(?:UTC|GMT) ?([+-][\d:]+)(?: \(.*\))?", r"\1", regex=True)
        for zone, hours in _ZONES.items():
            cells = cells.str.replace(
                rf"(?i)(\d|[ap]m) ?{zone}\b", rf"\1{hours:+03}:00", regex=True
            )
    return cells


def _parsed(cells: pd.Series) -> pd.Series:
    """In UTC, with times that name no zone taken as UTC for now."""
    dates = pd.Series(pd.NaT, cells.index, "datetime64[us, UTC]")
    with warnings.catch_warnings(action="ignore"):  # pandas warns as it tries formats
        # From quick to slow: ISO, the format of the first cell, each cell by itself. A cell that
        # has lost its year, or has its numbers in an unknown order, is not guessed at.
        for spelling in ("ISO8601", None, "mixed"):
            left = cells[dates.isna() & cells.str.contains(r"^\d{4}|[A-Za-z]{3}.*\d\d")]
            if not left.empty:
                found = pd.to_datetime(left, format=spelling, errors="coerce", utc=True)
                dates[left.index] = found.dt.as_unit("us")
    return _real(dates)


def _real(dates: pd.Series) -> pd.Series:
    """Databases write the years 1 and 9999 for no date."""
    moments = as_numbers(dates)
    odd = (moments < _EARLIEST) | (moments >= _LATEST)
    return dates.mask(odd) if odd.any() else dates


def when(time: Any) -> str:
    """A time as a user would write it."""
    if pd.isna(time):
        return ""
    if isinstance(time, pd.Timestamp):
        text = time.strftime("%Y-%m-%d %H:%M:%S").removesuffix(":00")
        return f"{text} {time.tzname() or ''}".strip()
    return f"{time:.0f}" if float(time).is_integer() else f"{time:.12g}"


def as_numbers(times: pd.Series) -> np.ndarray:
    """Values that sort as the times do: microseconds for dates. A missing time's is arbitrary."""
    if isinstance(times.dtype, pd.Int64Dtype):
        return times.to_numpy(np.int64, na_value=0)
    return times.astype(np.int64).to_numpy() if times.dtype.kind == "M" else times.to_numpy()
