"""A maintenance log as people type it: periods, each with a machine, a kind and a remark."""

import os
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from wearsift.errors import InputError, require_known
from wearsift.tables.batches import naming
from wearsift.tables.date_order import AmbiguousDates
from wearsift.tables.numbers import decimal_mark
from wearsift.tables.options import Dialect, TableOptions, column_key
from wearsift.tables.sources import cells_of
from wearsift.tables.times import to_times

LogSource: TypeAlias = pd.DataFrame | str | os.PathLike[str]
KINDS = ("fault", "normal", "repair")
MAX_ENTRIES, MAX_COLUMNS = 20_000, 100
_START = re.compile(r"(start|begin|from)(ed|s)?[ _-]?(date|time|at)?")
_END = re.compile(r"(end|to|until)(ed|s)?[ _-]?(date|time|at)?")
_ASSETS = ("asset", "machine", "equipment")
_REMARKS = re.compile(r"(note|comment|remark|description)s?")


@dataclass
class Logbook:
    name: str
    entries: pd.DataFrame  # by row number: asset ("" for all), kind, start, end (or none), remark


def read_log(
    source: LogSource, options: TableOptions, dialect: Dialect, assets: Collection[str]
) -> Logbook:
    """`options` and `dialect` are those of the readings, and `assets` their machines."""
    name = "the maintenance log" if isinstance(source, pd.DataFrame) else str(source)
    with naming(name):
        rows = cells_of(source if isinstance(source, pd.DataFrame) else Path(source))
        # A frame's header is no row of its own.
        cells = _below_header(rows, first=0 if isinstance(source, pd.DataFrame) else 1)
        machines = set(map(column_key, assets))
        asset = _column(cells, [column_key(options.asset), *_ASSETS], machines.__contains__)
        kind = _column(cells, ["kind"], KINDS.__contains__)
        start, end = (next(filter(role.fullmatch, cells)) for role in (_START, _END))
        others = cells.drop(columns=[start, end, *filter(None, (asset, kind))])
        entries = pd.DataFrame(
            {
                "asset": cells[asset] if asset else "",
                "kind": cells[kind].map(column_key).replace("", KINDS[0]) if kind else KINDS[0],
                "remark": [", ".join(filter(None, row)) for row in others.to_numpy()],
            },
            cells.index,
        )
        entries["start"], entries["end"] = _times(cells[start], cells[end], options, dialect)
        for row, entry in zip(entries.index, entries.itertuples(), strict=True):
            with naming(f"row {row}"):
                require_known("kind", entry.kind, KINDS)
                if asset and not entry.asset and len(assets) > 1:
                    raise InputError(f"it names no machine in the column {asset!r}")
                if pd.isna(entry.start):
                    raise InputError("it has no start")
    return Logbook(name, entries)


def read_time(text: str, options: TableOptions, dialect: Dialect) -> pd.Timestamp | float:
    """One time, as the log would have it."""
    cell = pd.Series([text], [""])
    time = _times(cell, cell, options, dialect)[0].iloc[0]
    if not isinstance(time, pd.Timestamp) and pd.isna(time):
        raise InputError("it names no time")
    return time


def _below_header(rows: Sequence[Sequence[str]], first: int) -> pd.DataFrame:
    """The filled rows by number, under their columns' keys."""
    filled = {number: row for number, row in enumerate(rows, first) if any(map(str.strip, row))}
    width = max(
        (place for row in filled.values() for place, cell in enumerate(row, 1) if cell), default=0
    )
    if len(filled) > MAX_ENTRIES or width > MAX_COLUMNS:
        raise InputError(f"it is past the limit of {MAX_ENTRIES:,} rows or {MAX_COLUMNS} columns")
    padded = [[*row, *[""] * width][:width] for row in filled.values()]
    table = pd.DataFrame(padded, list(filled), dtype="str").map(lambda cell: " ".join(cell.split()))
    table = table.loc[:, (table != "").any()]
    for number, cells in table.head(100).iterrows():
        keys = [column_key(cell) or f"({place})" for place, cell in enumerate(cells)]
        if any(map(_START.fullmatch, keys)) and any(map(_END.fullmatch, keys)):
            if len(set(keys)) < len(keys):
                raise InputError(f"two columns are named {max(keys, key=keys.count)!r}")
            below = table.loc[table.index > number]
            return below[(below != cells).any(axis=1)].set_axis(keys, axis=1)
    if table.empty:
        return pd.DataFrame(columns=["start", "end"], dtype="str")
    if table.shape[1] != 2 or not re.search(r"\d", table.iloc[0, 0]):
        raise InputError(
            "it needs the columns start and end, beside any of asset and kind; only a file of "
            "just those two may lack a header"
        )
    return table.set_axis(["start", "end"], axis=1)


def _column(cells: pd.DataFrame, names: Sequence[str], fits: Callable[[str], bool]) -> str | None:
    """By its name, or else by what it holds: to miss it would change every entry's meaning."""
    plain = [key for key in cells if not any(r.fullmatch(key) for r in (_START, _END, _REMARKS))]
    named = (name for name in names if name in cells)
    holding = (key for key in plain if any(map(fits, map(column_key, cells[key]))))
    return next(named, None) or next(holding, None)


def _times(
    starts: pd.Series, ends: pd.Series, options: TableOptions, dialect: Dialect
) -> tuple[pd.Series, pd.Series]:
    """Both columns together show the order of day and month. If not, it is the readings'."""
    written = pd.concat([starts, ends])
    if (written == "").all():
        return starts.where(starts != ""), ends.where(ends != "")
    column = pa.chunked_array([pa.array(written.where(written != ""), pa.string())])
    own = {name: value for name, value in dialect.items() if name != "date_order"}
    given = TableOptions(timezone=options.timezone, date_order=options.date_order)
    facts = column, np.arange(len(column)), given, decimal_mark(column)
    try:
        times = to_times(*facts, own, "dates" not in dialect)
    except AmbiguousDates:
        times = to_times(*facts, dialect, "dates" not in dialect)
    values = times.values.set_axis(written.index)
    if len(unread := np.flatnonzero(values.isna().to_numpy() & (written != "").to_numpy())):
        row = written.index[unread[0]]
        raise InputError((f"row {row}: " if row else "") + times.fault(unread[0]))
    return values.iloc[: len(starts)], values.iloc[len(starts) :]
