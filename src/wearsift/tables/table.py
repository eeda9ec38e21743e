"""Give each column its role, and each row its place in its asset's history."""

import os
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from wearsift.errors import InputError, require_known
from wearsift.tables.keys import filled_down, to_labels, to_names, to_split
from wearsift.tables.numbers import is_text
from wearsift.tables.options import Dialect, TableOptions
from wearsift.tables.reasons import WORDS
from wearsift.tables.rows import Rows
from wearsift.tables.sensors import choose_sensors, known_sensors, missing_cells
from wearsift.tables.sheet import Sheet, joined
from wearsift.tables.sources import from_frame, read_file
from wearsift.tables.times import Times, to_times

Source: TypeAlias = pd.DataFrame | str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
_REASONS = pd.CategoricalDtype(WORDS)


@dataclass
class Table:
    """Rows are in input order."""

    sensors: pd.DataFrame  # float64, NaN for a missing cell; the conditions are among them
    conditions: list[str]  # a condition in words becomes 0/1 columns, named like "mode=high"
    assets: pd.Categorical | None
    time: pd.Series | None  # dates or numbers
    labels: np.ndarray | None  # 1 for a fault
    order: np.ndarray  # the numbers of the rows that can be used, by asset and then by time
    reasons: pd.Categorical  # for each row, why it is not in `order`, or ""
    test: np.ndarray | None = None  # True where the `split` column says so
    date_order: str | None = None  # as found in dates such as 25/03/2026
    dialect: dict[str, str] = field(default_factory=dict)  # for `read_table` of later files
    dropped: dict[str, int] = field(default_factory=dict)  # reason: rows that are not in the table
    left_out: dict[str, str] = field(default_factory=dict)  # column: reason
    absent: list[str] = field(default_factory=list)  # columns that were asked for and no file has
    new_columns: list[str] = field(default_factory=list)  # sensors that were not asked for
    notes: list[str] = field(default_factory=list)  # all that a user should be told of the above

    def __len__(self) -> int:
        return len(self.reasons)


def read_table(
    source: Source,
    *,
    sensors: Sequence[str] | None = None,
    dialect: Dialect | None = None,
    left_out: Collection[str] = (),
    split: str | None = None,
    **options: Any,
) -> Table:
    """Read CSV, Excel or Parquet files as one table, or a frame, with `TableOptions`.

    To score, pass an earlier table's `sensors`, `dialect` and `left_out`. The result then has
    exactly those sensors, and keeps the rows that cannot be used. The dialect settles only what
    neither an option nor the file does. `split` names a column that says `train` or `test`.
    """
    for name in options:
        require_known("table option", name, TableOptions.names())
    settings, dialect = TableOptions(**options), dialect or {}
    if split is not None:
        settings = replace(settings, ignore=[*settings.ignore, split])
    sheets, scoring = _sheets(source, settings, dialect), sensors is not None
    where = sheets[0].name + (" and the other files" if len(sheets) > 1 else "")
    notes = [note for sheet in sheets for note in sheet.notes]

    assets = times = labels = test = None
    if settings.asset is not None:
        assets = _assets(sheets, settings.asset, where, notes)
    if settings.time is not None:
        column = joined(sheets, settings.time)
        series = _series(sheets, assets) if settings.timezone else np.empty(0)
        mark = sheets[0].mark if is_text(column) else None
        with _naming(f"{where}: column {settings.time!r}"):
            times = to_times(column, series, settings, mark, dialect.get("date_order"), scoring)
        notes += times.notes
    if settings.label is not None:
        column = joined(sheets, settings.label)
        with _naming(f"{where}: column {settings.label!r}"):
            labels = to_labels(column, settings)
    with _naming(where):
        rows = Rows(sheets, assets, times, settings)
    if split is not None:
        column = joined(sheets, split)
        with _naming(f"{where}: column {split!r}"):
            test = to_split(column, rows.order)

    distinct = rows.order[~rows.repeats]
    if sensors is None:
        found = choose_sensors(sheets, settings, distinct)
    else:
        found = known_sensors(sheets, settings, sensors, left_out, distinct)
    with _naming(where):
        if not scoring:
            rows.require_whole(numbers.values for numbers in found.read.values())
        compared = [*found.columns.values(), *([] if labels is None else [labels])]
        rows.drop_duplicates(compared, lenient=scoring)
    notes += rows.describe() + found.notes
    notes += missing_cells(found.read, assets, np.flatnonzero(rows.reasons))
    table = Table(
        pd.DataFrame(found.columns, copy=False),
        found.conditions,
        assets,
        None if times is None else times.values,
        labels,
        rows.order,
        pd.Categorical.from_codes(rows.reasons, dtype=_REASONS, validate=False),
        test,
        None if times is None else times.date_order,
        _dialect(sheets, times, settings),
        dict(sum((Counter(sheet.dropped) for sheet in sheets), Counter())),
        found.left_out,
        found.absent,
        found.new,
        notes,
    )
    if not scoring and len(table.order) < len(table):
        table.dropped |= rows.left_out()
        _keep_ordered_rows(table)
    return table


@contextmanager
def _naming(place: str) -> Iterator[None]:
    try:
        yield
    except (InputError, pa.ArrowException) as error:
        raise InputError(f"{place}: {error}") from None


def _sheets(source: Source, options: TableOptions, dialect: Dialect) -> list[Sheet]:
    if isinstance(source, pd.DataFrame):
        with _naming("the frame"):
            return [from_frame(source, options, dialect)]
    paths = [source] if isinstance(source, str | os.PathLike) else source
    if not isinstance(paths, Sequence) or not paths:
        raise InputError("a table is a pandas frame, a file or a list of files")
    sheets = [_sheet(Path(path), options, dialect) for path in paths]
    # A file that shows no decimal mark has that of its sisters; 1.483 was parsed too soon.
    for place, path in enumerate(map(Path, paths)):
        separator = sheets[place].separator
        marks = {sheet.known_mark for sheet in sheets if sheet.separator == separator}
        if separator and marks == {",", None} and not sheets[place].mark and path.is_file():
            sheets[place] = _sheet(path, options, {"decimal": ",", "separator": separator})
    return sheets


def _sheet(path: Path, options: TableOptions, dialect: Dialect) -> Sheet:
    with _naming(str(path)):
        sheet = read_file(path, options, dialect)
        sheet.drop_other_rows()
    return sheet


def _assets(sheets: list[Sheet], name: str, where: str, notes: list[str]) -> pd.Categorical:
    column, start = joined(sheets, name), 0
    with _naming(f"{where}: column {name!r}"):
        assets = to_names(column)
    for sheet in sheets:
        rows = slice(start, start := start + len(sheet))
        if (filled := filled_down(assets[rows])) is not None:
            assets[rows] = filled
            notes.append(f"{sheet.name}: each {name!r} is taken for the empty cells below it too")
    return assets


def _series(sheets: list[Sheet], assets: pd.Categorical | None) -> np.ndarray:
    """A number for each asset of each file."""
    files = np.repeat(np.arange(len(sheets)), list(map(len, sheets)))
    return files if assets is None else files * (len(assets.categories) + 1) + assets.codes


def _dialect(sheets: list[Sheet], times: Times | None, options: TableOptions) -> dict[str, str]:
    telling = next((sheet for sheet in reversed(sheets) if sheet.known_mark), sheets[-1])
    found = {
        "decimal": telling.known_mark,
        "separator": telling.separator,
        "date_order": options.date_order or (times.date_order if times else None),
    }
    return {name: value for name, value in found.items() if value}


def _keep_ordered_rows(table: Table) -> None:
    kept = np.sort(table.order)
    table.sensors = table.sensors.iloc[kept].reset_index(drop=True)
    table.order, table.reasons = np.searchsorted(kept, table.order), table.reasons[kept]
    if table.assets is not None:
        table.assets = table.assets[kept].remove_unused_categories()
    if table.time is not None:
        time = table.time.iloc[kept].reset_index(drop=True)
        table.time = time.astype(np.int64) if time.dtype.kind == "i" else time
    if table.labels is not None:
        table.labels = table.labels[kept]
    if table.test is not None:
        table.test = table.test[kept]
