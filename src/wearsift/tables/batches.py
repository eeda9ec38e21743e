"""The input, a few sheets at a time, with each row's asset and time."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from wearsift.errors import InputError
from wearsift.tables.date_order import AmbiguousDates
from wearsift.tables.files import File, files_of
from wearsift.tables.keys import filled_down, to_names
from wearsift.tables.numbers import is_text
from wearsift.tables.options import Dialect, TableOptions
from wearsift.tables.rows import Rows
from wearsift.tables.sheet import Sheet, joined
from wearsift.tables.sources import from_frame, read_file, read_pieces, size_of
from wearsift.tables.times import Times, as_numbers, to_times

Whole: TypeAlias = pd.DataFrame | str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
ASSET = "(asset)"  # the column for an asset that a path or a tag names
BATCH_CELLS = 2_000_000  # small files are joined up to this, since each batch has a fixed cost
_PROGRESS_BYTES = 128 << 20


@dataclass
class Period:
    """A source's rows from one time to just before another. Nothing is learned from the others."""

    whole: Whole
    start: float  # as `as_numbers` counts
    stop: float
    dialect: Dialect  # how its times are written, which a few rows may not show


Source: TypeAlias = Whole | Period


class NoRows(InputError):
    """A period holds none."""


@contextmanager
def naming(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        error.args = (f"{place}: {error}",)
        raise error from None
    except pa.ArrowException as error:
        raise InputError(f"{place}: {error}") from None


def name_of(sheets: Sequence[Sheet]) -> str:
    return sheets[0].name + (" and the other files" if sheets[0].name != sheets[-1].name else "")


class Keys(NamedTuple):
    asset_column: str | None
    assets: pd.Categorical | None
    tags: pd.Categorical | None
    times: Times | None
    rows: Rows


@dataclass
class Input:
    source: Source
    options: TableOptions
    dialect: Dialect
    notes: list[str] = field(default_factory=list)
    clock: str = ""  # of the batches so far: "numbers", or the type of the dates

    def __post_init__(self) -> None:
        self.files: list[File] = []
        self.period = self.source if isinstance(self.source, Period) else None
        if self.period is not None:
            self.source, self.dialect = self.period.whole, {**self.dialect, **self.period.dialect}
        if not isinstance(self.source, pd.DataFrame):
            paths = [self.source] if isinstance(self.source, str | os.PathLike) else self.source
            if not isinstance(paths, Sequence) or not paths:
                raise InputError("a table is a pandas frame, a file, a folder or a list of files")
            self.files = files_of(paths, self.options.file_pattern, self.notes)
        elif self.options.in_paths:
            raise InputError("a frame has no path for `file_pattern` to take names from")
        self.size = sum(size_of(file.path) for file in self.files)

    def sheets(self) -> list[Sheet]:
        """Each file whole."""
        if isinstance(self.source, pd.DataFrame):
            with naming("the frame"):
                sheets = [self._tidied(from_frame(self.source, self.options, self.dialect), None)]
        else:
            read = [(file, self._whole(file, self.dialect)) for file in self.files]
            sheets = self._with_sisters_marks(read)
        if not any(sheets):
            raise NoRows("there are no rows in that period")
        return list(filter(None, sheets))

    def first_sheet(self) -> Sheet:
        return next(self._pieces())[1] if self.files else self.sheets()[0]

    def batches(self, *, progress: bool = True) -> Iterator[list[Sheet]]:
        """Large files in pieces, and small ones together."""
        if not self.files:
            yield self.sheets()
            return
        batch: list[tuple[File | None, Sheet]] = []
        cells = 0
        for file, sheet in self._with_progress() if progress else self._pieces():
            batch.append((None if sheet.is_piece else file, sheet))
            if (cells := cells + len(sheet) * len(sheet.columns)) >= BATCH_CELLS:
                yield self._with_sisters_marks(batch)
                batch, cells = [], 0
        if batch:
            yield self._with_sisters_marks(batch)

    def keys(self, sheets: list[Sheet], notes: list[str], *, scoring: bool) -> Keys:
        """One batch's, while it is in the file's order, which merged cells and zones need."""
        options, times = self.options, None
        asset = options.asset or (ASSET if sheets[0].has(ASSET) else None)
        assets, tags = (
            assets_of(sheets, name, notes) if name else None for name in (asset, options.tag)
        )
        if options.time is not None:
            series = series_of(sheets, assets, tags) if options.timezone else np.empty(0)
            times = self._times(sheets, series, scoring)
            notes += times.notes
            clock = str(times.values.dtype) if times.values.dtype.kind == "M" else "numbers"
            self.clock = self.clock or clock
            if clock != self.clock:
                raise InputError(
                    f"{name_of(sheets)}: its times are of another kind than the earlier ones"
                )
        with naming(name_of(sheets)):
            rows = Rows(sheets, assets, times, options)
            if not scoring:
                rows.require_whole([np.zeros(len(rows.reasons))])
        return Keys(asset, assets, tags, times, rows)

    def _times(self, sheets: list[Sheet], series: np.ndarray, lenient: bool) -> Times:
        """Those of one batch. If it does not show the order of day and month, a later one may."""
        try:
            times = times_of(sheets, series, self.options, self.dialect, lenient)
        except AmbiguousDates:
            if not all(file.path.is_file() for file in self.files):  # a pipe is read only once
                raise
            for later in self.batches(progress=False):
                with suppress(AmbiguousDates):
                    zeros = np.zeros(sum(map(len, later)), int)
                    if order := times_of(later, zeros, self.options, self.dialect, True).date_order:
                        self.dialect = {**self.dialect, "date_order": order}
                        return self._times(sheets, series, lenient)
            raise
        if times.date_order:
            self.dialect = {**self.dialect, "date_order": times.date_order}
        return times

    def _pieces(self) -> Iterator[tuple[File, Sheet]]:
        dialect, any_rows = self.dialect, False
        for file in self.files:
            rows = 0
            with naming(str(file.path)):
                for sheet in read_pieces(file.path, self.options, dialect):
                    sheet = self._tidied(sheet, file)
                    sheet.numbers = range(rows, rows := rows + len(sheet))
                    dialect = sheet.with_own_mark(dialect)
                    if len(sheet):
                        any_rows = True
                        yield file, sheet
        if not any_rows:
            raise NoRows("there are no rows in that period")

    def _with_progress(self) -> Iterator[tuple[File, Sheet]]:
        from rich.console import Console
        from rich.progress import Progress

        console = Console(stderr=True)
        hidden = self.size < _PROGRESS_BYTES or not console.is_terminal
        with Progress(
            console=console, transient=True, disable=hidden, redirect_stdout=False
        ) as bar:
            task = bar.add_task("Reading", total=self.size)
            for file, sheet in self._pieces():
                yield file, sheet
                bar.advance(task, sheet.size)

    def _whole(self, file: File, dialect: Dialect) -> Sheet:
        with naming(str(file.path)):
            return self._tidied(read_file(file.path, self.options, dialect), file)

    def _with_sisters_marks(self, batch: Sequence[tuple[File | None, Sheet]]) -> list[Sheet]:
        """A file that shows no decimal mark has that of its sisters; 1.483 was parsed too soon."""
        marks = {(sheet.separator, sheet.known_mark) for _, sheet in batch}
        sheets = []
        for file, sheet in batch:
            sign = sheet.separator
            commas = sign and (sign, ",") in marks and (sign, ".") not in marks
            if commas and sign and file and not sheet.mark and file.path.is_file():
                sheet = self._whole(file, {"decimal": ",", "separator": sign})
            sheets.append(sheet)
        return sheets

    def _tidied(self, sheet: Sheet, file: File | None) -> Sheet:
        sheet.drop_other_rows(self.options.tag)
        if self.options.time is not None:
            sheet.join_date_and_time(self.options.time)
        if file is not None and file.asset is not None:
            sheet.put(ASSET, pa.chunked_array([pa.repeat(file.asset, len(sheet))]))
        sheet.sensor = file.sensor if file else None
        if self.period is not None:
            self._cut(sheet, self.period)
        return sheet

    def _cut(self, sheet: Sheet, period: Period) -> None:
        names = [name for name in (self.options.asset, self.options.tag) if name]
        keys = [assets_of([sheet], name, []) for name in names]
        for name, key in zip(names, keys, strict=True):  # a name may stand only above its block
            sheet.put(name, pa.chunked_array([pa.array(key).cast(pa.string())]))
        times = times_of(
            [sheet], series_of([sheet], *keys), self.options, self.dialect, True
        ).values
        moments = as_numbers(times)
        sheet.keep(times.notna().to_numpy() & (moments >= period.start) & (moments < period.stop))


def assets_of(sheets: Sequence[Sheet], name: str, notes: list[str]) -> pd.Categorical:
    column, start = joined(sheets, name), 0
    with naming(f"{name_of(sheets)}: column {name!r}"):
        assets = to_names(column)
    for sheet in sheets if (assets.codes < 0).any() else ():
        rows = slice(start, start := start + len(sheet))
        if (filled := filled_down(assets[rows])) is not None:
            assets[rows] = filled
            notes.append(f"{sheet.name}: each {name!r} is taken for the empty cells below it too")
    return assets


def series_of(sheets: Sequence[Sheet], *names: pd.Categorical | None) -> np.ndarray:
    """A number for each asset or tag of each file."""
    series = np.repeat(np.arange(len(sheets)), list(map(len, sheets)))
    for column in (column for column in names if column is not None):
        series = series * (len(column.categories) + 1) + column.codes
    return series


def times_of(
    sheets: Sequence[Sheet],
    series: np.ndarray,
    options: TableOptions,
    dialect: Dialect,
    lenient: bool,
) -> Times:
    assert options.time is not None
    column = joined(sheets, options.time)
    mark = sheets[0].mark if is_text(column) else None
    with naming(f"{name_of(sheets)}: column {options.time!r}"):
        return to_times(column, series, options, mark, dialect, lenient)


def dialect_of(
    sheets: Sequence[Sheet], date_order: str | None, options: TableOptions
) -> dict[str, str]:
    telling = next((sheet for sheet in reversed(sheets) if sheet.known_mark), sheets[-1])
    found = {
        "decimal": telling.known_mark,
        "separator": telling.separator,
        "date_order": options.date_order or date_order,
    }
    return {name: value for name, value in found.items() if value}
