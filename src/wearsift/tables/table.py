"""Give each column its role, and each row its place in its asset's history."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from wearsift.tables import units
from wearsift.tables.batches import (
    ASSET,
    assets_of,
    dialect_of,
    name_of,
    naming,
    series_of,
    times_of,
)
from wearsift.tables.grid import Carry, Grid
from wearsift.tables.keys import to_labels, to_split
from wearsift.tables.options import Dialect, TableOptions
from wearsift.tables.reasons import WORDS
from wearsift.tables.rows import Rows
from wearsift.tables.sensors import choose_sensors, known_sensors, missing_cells
from wearsift.tables.sheet import Sheet, joined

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
    notes: list[str] = field(default_factory=list)  # all that a user should be told of the above
    units: dict[str, str] = field(default_factory=dict)  # of the sensors that state one
    asset_name: str | None = None  # what to call those two columns in a result
    time_name: str | None = None
    positions: np.ndarray | None = (
        None  # for a piece of a wide table, its rows' places in the input
    )
    grid: Grid | None = None  # if the rows are the steps of one
    carry: Carry | None = None
    reporting: list[str] = field(default_factory=list)  # on a grid: the assets with any reading

    def __len__(self) -> int:
        return len(self.reasons)


def table_of(
    sheets: list[Sheet],
    settings: TableOptions,
    dialect: Dialect,
    sensors: Sequence[str] | None,
    left_out: Collection[str],
    split: str | None,
) -> Table:
    """`Reader` says what the arguments are."""
    if split is not None:
        settings = replace(settings, ignore=[*settings.ignore, split])
    scoring, where = sensors is not None, name_of(sheets)
    notes = [note for sheet in sheets for note in sheet.notes]

    assets = times = labels = test = None
    if settings.asset is not None:
        assets = assets_of(sheets, settings.asset, notes)
    if settings.time is not None:
        series = series_of(sheets, assets) if settings.timezone else np.empty(0)
        times = times_of(sheets, series, settings, dialect, scoring)
        notes += times.notes
    if settings.label is not None:
        column = joined(sheets, settings.label)
        with naming(f"{where}: column {settings.label!r}"):
            labels = to_labels(column, settings)
    with naming(where):
        rows = Rows(sheets, assets, times, settings)
    rows.sort()
    if split is not None:
        column = joined(sheets, split)
        with naming(f"{where}: column {split!r}"):
            test = to_split(column, rows.order)

    distinct = rows.order[~rows.repeats]
    if sensors is None:
        found = choose_sensors(sheets, settings, distinct)
    else:
        found = known_sensors(sheets, settings, sensors, left_out, distinct)
    with naming(where):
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
        dialect_of(sheets, times.date_order if times else None, settings),
        dict(sum((Counter(sheet.dropped) for sheet in sheets), Counter())),
        found.left_out,
        found.absent,
        notes,
    )
    stated = {name: found.read[name].units.get(0) or units.in_name(name) for name in found.read}
    table.units = {name: unit for name, unit in stated.items() if unit}
    table.asset_name = "asset" if settings.asset == ASSET else settings.asset
    table.time_name = "time" if sheets[0].joined_time else settings.time
    if not scoring and len(table.order) < len(table):
        table.dropped |= rows.left_out()
        _keep_ordered_rows(table)
    return table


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
