"""The time column: dates in the common spellings, or plain numbers such as a cycle."""

import warnings
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa

from wearsift.errors import InputError
from wearsift.tables.numbers import is_text, to_numbers, trimmed
from wearsift.tables.options import TableOptions, option

_SHORT_DATE = r"^(\d{1,2})[/.-](\d{1,2})[/.-](\d{4}|\d{2})(?:[ ,T]+|$)"
_ORDERS = {"dmy": r"\3-\2-\1 ", "mdy": r"\3-\1-\2 ", "ymd": r"\1-\2-\3 "}
_ZONED = r":\d\d(?:\.\d+)? ?(?:[AaPp][Mm] ?)?(?:Z|[+-]\d\d(?::?\d\d)?)$|T\d+(?:Z|[+-]\d+)$"
# Abbreviations with several meanings, such as CST, IST and BST, are refused.
_ZONES = {"UTC": 0, "GMT": 0, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9}
_ZONES |= {"EDT": -4, "EST": -5, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8}


def to_times(
    column: pa.ChunkedArray, assets: np.ndarray, options: TableOptions, mark: str | None
) -> tuple[pd.Series, str | None]:
    """Numbers or dates (in UTC, if zones are known), and the order of day and month if found."""
    if is_text(column):
        column = trimmed(column)
        for kind in (pa.int64(), pa.timestamp("us"), pa.timestamp("us", "UTC")):
            with suppress(pa.ArrowInvalid):
                column[:100].cast(kind)  # failing is slow, so fail on a few
                column = column.cast(kind)
                break
    if pa.types.is_date(column.type) or pa.types.is_timestamp(column.type):
        zone = getattr(column.type, "tz", None) and "UTC"
        times = column.cast(pa.timestamp("us", zone), safe=False).to_pandas()
        return _in_utc(times, assets, options.timezone), None
    if pa.types.is_integer(column.type) and not column.null_count:
        return column.cast(pa.int64()).to_pandas(), None
    numbers = to_numbers(column[:1000], mark)
    if numbers is not None and np.isfinite(numbers.values).sum() > numbers.unreadable:
        values = to_numbers(column, mark).values  # type: ignore[union-attr]
        whole = np.all((values % 1 == 0) & (np.abs(values) < 2**53))
        return pd.Series(values.astype(np.int64) if whole else values), None
    return _from_text(column.cast(pa.string()), assets, options)


def _from_text(
    column: pa.ChunkedArray, assets: np.ndarray, options: TableOptions
) -> tuple[pd.Series, str | None]:
    encoded = column.fill_null("").combine_chunks().dictionary_encode()
    written, rows = encoded.dictionary.to_pandas().astype("string"), encoded.indices.to_numpy()
    cells = written.where(written.str.contains("[0-9]"), "")
    if cells.str.fullmatch(r"(\d+:\d\d:\d\d(\.\d+)?)?").all():  # elapsed time, with no date
        return pd.Series(pd.to_timedelta(cells).dt.total_seconds().to_numpy()[rows]), None
    if cells.str.contains("[A-Z]T|UTC").any():
        cells = cells.str.replace(r" ?(?:UTC|GMT)([+-]\d)", r"\1", regex=True)
        for zone, hours in _ZONES.items():
            cells = cells.str.replace(rf" {zone}$", f"{hours:+03}:00", regex=True)
    cells, order = _year_first(cells, options.date_order)
    dates = _parsed(cells)
    if (failed := dates.isna() & (cells != "")).any():
        raise InputError(f"{written[failed].iloc[0]!r} is not a date, a time or a number")
    times = dates.iloc[rows].reset_index(drop=True)
    zoned = cells.str.contains(_ZONED).to_numpy(bool)
    local = ~zoned & (cells != "").to_numpy(bool)
    if not local.any():
        return times, order
    if zoned.any() and options.timezone is None:
        raise InputError(
            f"{written[zoned].iloc[0]!r} has a time zone and {written[local].iloc[0]!r} has none: "
            f"give the missing one with {option('timezone')}"
        )
    read_as_local = _in_utc(times.dt.tz_localize(None).where(local[rows]), assets, options.timezone)
    return read_as_local.fillna(times) if zoned.any() else read_as_local, order


def _year_first(cells: pd.Series, preferred: str | None) -> tuple[pd.Series, str | None]:
    """Rewrite dates such as 25/03/2026, once all of them together have shown their order."""
    short = cells[cells.str.contains(_SHORT_DATE.replace("(\\d", "(?:\\d"))]
    if short.empty:
        return cells, None
    days = short.str.replace(_SHORT_DATE + ".*", r"\1/\2/\3", regex=True).drop_duplicates()
    readings = {}
    for order, pattern in _ORDERS.items():
        reordered = _with_century(days.str.replace(_SHORT_DATE, pattern, regex=True)).str.strip()
        dates = pd.to_datetime(reordered, format="%Y-%m-%d", errors="coerce")
        if dates.notna().all():
            readings[order] = dates
    if not readings:
        raise InputError(
            f"no one order of day and month fits all dates from {short.iloc[0]!r} to "
            f"{short.iloc[-1]!r}"
        )
    if preferred not in readings:
        preferred = _only_order(readings, short.iloc[0])
    rewritten = _with_century(short.str.replace(_SHORT_DATE, _ORDERS[preferred], regex=True))
    # Dates such as 04/04/2026 are read rightly in any order, and so show none.
    shown = len(readings) == 1 or not all(map(readings[preferred].equals, readings.values()))
    return rewritten.str.strip().combine_first(cells), preferred if shown else None


def _only_order(readings: dict[str, pd.Series], example: str) -> str:
    if "dmy" in readings and "." in example[:3]:  # nobody puts the month first with dots
        return "dmy"
    if "ymd" in readings and len(readings) > 1:
        # Day and year swapped would spread a few weeks over decades.
        spans = {order: dates.max() - dates.min() for order, dates in readings.items()}
        year_last = min(span for order, span in spans.items() if order != "ymd")
        if spans["ymd"] > 10 * year_last:
            del readings["ymd"]
        elif year_last > 100 * spans["ymd"]:
            return "ymd"
    first, *others = readings.values()
    if all(first.equals(other) for other in others):
        return next(iter(readings))
    raise InputError(
        f"the dates are ambiguous: in {example!r} and all the others, the day and the month could "
        f"be either number; give {option('date_order', ' or '.join(readings))}"
    )


def _with_century(dates: pd.Series) -> pd.Series:
    dates = dates.str.replace(r"^([7-9]\d)-", r"19\1-", regex=True)
    return dates.str.replace(r"^(\d\d)-", r"20\1-", regex=True)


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
    return dates.where(dates.dt.year > 1)


def _in_utc(times: pd.Series, assets: np.ndarray, zone: str | None) -> pd.Series:
    if zone is None or times.dt.tz is not None:
        return times
    # When the clocks go back, an asset's first 02:30 is summer time and its second is not.
    first = ~pd.DataFrame({"asset": assets, "time": times}).duplicated().to_numpy()
    try:
        return times.dt.tz_localize(zone, ambiguous=first).dt.tz_convert("UTC")
    except (KeyError, OSError):
        raise InputError(f"unknown time zone {zone!r}; write it like Europe/Berlin") from None
    except ValueError as error:
        raise InputError(f"in time zone {zone!r}, {str(error).partition('. Try')[0]}") from None


def as_numbers(times: pd.Series) -> np.ndarray:
    """Values that sort as the times do: microseconds for dates."""
    return times.astype(np.int64).to_numpy() if times.dtype.kind == "M" else times.to_numpy()
