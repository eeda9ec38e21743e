"""Give each column its role, and each row its place in its asset's history."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from wearsift.errors import InputError, require_known
from wearsift.tables.keys import to_labels, to_names
from wearsift.tables.options import TableOptions, option
from wearsift.tables.sensors import choose_sensors, known_sensors
from wearsift.tables.sheet import Sheet, joined
from wearsift.tables.sources import from_frame, read_file
from wearsift.tables.times import as_numbers, to_times

Source: TypeAlias = pd.DataFrame | str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


@dataclass
class Table:
    """Rows are in input order."""

    sensors: pd.DataFrame  # float64, NaN for a missing cell; the conditions are among them
    conditions: list[str]  # a condition in words becomes 0/1 columns, named like "mode=high"
    assets: pd.Categorical | None
    time: pd.Series | None  # dates or numbers
    labels: np.ndarray | None  # 1 for a fault
    order: np.ndarray  # row numbers, by asset and then by time
    date_order: str | None = None  # as found in dates such as 25/03/2026
    left_out: dict[str, str] = field(default_factory=dict)  # column: reason
    notes: list[str] = field(default_factory=list)  # what else a user should be told

    def __len__(self) -> int:
        return len(self.order)


def read_table(source: Source, *, sensors: Sequence[str] | None = None, **options: Any) -> Table:
    """Read CSV, Excel or Parquet files as one table, or a frame, with `TableOptions`.

    `sensors` asks for exactly the columns that an earlier table gave.
    """
    for name in options:
        require_known("table option", name, TableOptions.names())
    settings = TableOptions(**options)
    sheets = list(_sheets(source, settings))
    where = sheets[0].name + (" and the other files" if len(sheets) > 1 else "")
    notes = [note for sheet in sheets for note in sheet.notes]

    assets = time = labels = date_order = None
    owners = np.zeros(sum(map(len, sheets)), np.int8)
    if settings.asset is not None:
        column = joined(sheets, settings.asset)
        with _naming(f"{where}: column {settings.asset!r}"):
            assets = to_names(column)
            owners = assets.codes
    if settings.time is not None:
        column = joined(sheets, settings.time)
        with _naming(f"{where}: column {settings.time!r}"):
            time, date_order = to_times(column, owners, settings, sheets[0].mark)
    if settings.label is not None:
        column = joined(sheets, settings.label)
        with _naming(f"{where}: column {settings.label!r}"):
            labels = to_labels(column, settings)
    with _naming(where):
        order = _order(assets, time, owners, settings, notes)

    if sensors is None:
        found = choose_sensors(sheets, settings, order)
    else:
        found = known_sensors(sheets, settings, sensors)
    frame = pd.DataFrame(found.columns, copy=False)
    table = Table(frame, found.conditions, assets, time, labels, order, date_order)
    table.left_out, table.notes = found.left_out, notes + found.notes
    return table if len(order) == len(frame) else _only_ordered_rows(table)


@contextmanager
def _naming(place: str) -> Iterator[None]:
    try:
        yield
    except (InputError, pa.ArrowException) as error:
        raise InputError(f"{place}: {error}") from None


def _sheets(source: Source, options: TableOptions) -> Iterator[Sheet]:
    if isinstance(source, pd.DataFrame):
        with _naming("the frame"):
            sheet = Sheet("the frame", from_frame(source, options), options.decimal)
        yield sheet
        return
    paths = [source] if isinstance(source, str | os.PathLike) else source
    if not isinstance(paths, Sequence) or not paths:
        raise InputError("a table is a pandas frame, a file or a list of files")
    for path in paths:
        with _naming(str(path)):
            sheet = Sheet(str(path), *read_file(Path(path), options))
            sheet.drop_other_rows()
        yield sheet


def _order(
    assets: pd.Categorical | None,
    time: pd.Series | None,
    owners: np.ndarray,
    options: TableOptions,
    notes: list[str],
) -> np.ndarray:
    """The rows to keep, sorted."""
    complete = np.ones(len(owners), bool)
    for name, column in ((options.asset, assets), (options.time, time)):
        if column is None or not (lacking := np.asarray(column.isna())).any():
            continue
        problem = (
            f"{lacking.sum():,} row(s) with no {name!r}, the first being row {lacking.argmax() + 1}"
        )
        if not options.drop_incomplete or lacking.all():
            raise InputError(f"{problem}: fill them in, or give {option('drop_incomplete')}")
        notes.append(f"left out {problem}")
        complete &= ~lacking
    if not complete.any():
        raise InputError("no row has both an asset and a time")
    moments = np.arange(len(owners)) if time is None else as_numbers(time)
    order = np.lexsort((moments, owners))
    order = order[complete[order]]
    repeats = (np.diff(owners[order]) == 0) & (np.diff(moments[order]) == 0)
    if time is None or not repeats.any() or options.duplicates == "all":
        return order
    if options.duplicates == "error":
        first, second = order[repeats.argmax() :][:2]
        whose = "" if assets is None else f"asset {assets[first]!r} and "
        raise InputError(
            f"rows {first + 1} and {second + 1} are duplicates, with the same {whose}time "
            f"{time[first]} ({repeats.sum():,} in all): say which to keep with "
            + option("duplicates", "first, last or all")
            + (f", or name the machines' column with {option('asset')}" if assets is None else "")
        )
    notes.append(f"left out {repeats.sum():,} row(s) that repeat an asset and time")
    return order[np.r_[True, ~repeats] if options.duplicates == "first" else np.r_[~repeats, True]]


def _only_ordered_rows(table: Table) -> Table:
    kept = np.sort(table.order)
    table.sensors = table.sensors.iloc[kept].reset_index(drop=True)
    table.order = np.searchsorted(kept, table.order)
    if table.assets is not None:
        table.assets = table.assets[kept].remove_unused_categories()
    if table.time is not None:
        table.time = table.time.iloc[kept].reset_index(drop=True)
    if table.labels is not None:
        table.labels = table.labels[kept]
    return table
