"""One file's columns, found by name whatever their case, less the rows that hold no data."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from wearsift.errors import InputError
from wearsift.tables.numbers import (
    MISSING_WORDS,
    Numbers,
    as_text,
    decimal_mark,
    is_text,
    to_numbers,
    trimmed,
)
from wearsift.tables.options import Dialect, TableOptions, column_key, first_few
from wearsift.tables.reasons import Reason

_SUMMARY = re.compile(r"(grand )?(totals?|sum|average|mean):?")
UNIT = re.compile(
    r"[^0-9]*|[^0-9]+[0-9]\)?\]?|.*/[a-z]+(\^?[23])?[)\]]?"
)  # such as bar, m/s2 and 1/min
_SUBHEADERS = 3
_ANNOTATION = r"^(#(group|datatype|default)|\$\w+\$)$"


class Sheet:
    def __init__(self, name: str, table: pa.Table, *, may_be_empty: bool = False) -> None:
        if not table.num_rows and not may_be_empty:
            raise InputError("there are no rows below the header")
        self.name, self.rows = name, table.num_rows
        self.names = {column_key(name): name for name in table.column_names}
        self.columns = dict(zip(self.names, map(_decoded, table.columns), strict=True))
        self.index: set[str] = set()  # the keys of columns that pandas saved its index in
        self.separator: str | None = None
        self.known_mark: str | None = None  # the decimal mark, as the user or the cells tell it
        self.likely_mark: str | None = None  # for when no cell tells
        self.reasons = np.full(self.rows, Reason.NONE, np.int8)
        self.ragged = ""  # what is wrong with the first row of another width
        self.dropped: dict[str, int] = {}  # rows that hold no data, by kind
        self.notes: list[str] = []
        self.units: dict[str, str] = {}  # by key, from the row below the header
        self.sensor: str | None = None  # that the file's path names
        self.numbers: Sequence[int] | np.ndarray = range(self.rows)  # of its rows in the input
        self.is_piece = False  # of a longer file
        self.size = self.header_lines = 0  # in the file, in bytes and in lines
        self.joined_time = False

    def __len__(self) -> int:
        return self.rows

    def __getitem__(self, name: str) -> pa.ChunkedArray:
        if (key := column_key(name)) in self.columns:
            return self.columns[key]
        nearest = get_close_matches(key, self.names, n=1, cutoff=0.75)
        listed = f"it has {first_few(list(map(repr, self.names.values())), 12)}"
        hint = f"the nearest is {self.names[nearest[0]]!r}" if nearest else listed
        raise InputError(f"{self.name}: column {name!r} is missing; {hint}")

    def has(self, name: str) -> bool:
        return column_key(name) in self.columns

    def put(self, name: str, column: pa.ChunkedArray) -> None:
        self.names.setdefault(column_key(name), name)
        self.columns[column_key(name)] = column

    def numbers_of(
        self, name: str, options: TableOptions, owners: np.ndarray | None = None
    ) -> Numbers | None:
        column = self[name]
        owners = np.zeros(len(column), np.int32) if owners is None else owners
        try:
            mark = self.mark if is_text(column) else None
            numbers = to_numbers(column, mark, fixed=bool(options.decimal), owners=owners)
        except InputError as error:
            raise InputError(f"{self.name}: column {name!r}: {error}") from None
        if numbers is not None:
            self.known_mark = self.known_mark or numbers.mark
            if unit := self.units.get(column_key(name)):
                numbers.units.setdefault(int(owners[0]), unit)
        return numbers

    def join_date_and_time(self, name: str) -> None:
        """Make one column of two, if `name` is theirs with a comma between."""
        if self.has(name) or name.count(",") != 1:
            return
        days, hours = (trimmed(as_text(self[part])) for part in name.split(","))
        if (both := _serial_days(days, hours)) is None:
            days = pc.replace_substring_regex(days, r"[ T]0?0:00(:00(\.0+)?)?$", "")
            # A date with no time of day is no time.
            both = pc.binary_join_element_wise(
                days, pc.if_else(pc.equal(hours, ""), None, hours), " "
            )
        for key in map(column_key, name.split(",")):
            self.names.pop(key, None), self.columns.pop(key, None)
        self.put(name, both)
        self.joined_time = True

    def empty_column(self) -> pa.ChunkedArray:
        return pa.chunked_array([pa.nulls(self.rows)])

    @cached_property
    def mark(self) -> str | None:
        """The decimal mark, as the user, a sample of the text cells or the format tells it."""
        text = [column for column in self.columns.values() if is_text(column)]
        if text and not self.known_mark:
            sample = np.arange(0, self.rows, max(1, self.rows * len(self.columns) // 20_000))
            cells = [column.take(sample).combine_chunks().cast(pa.string()) for column in text]
            self.known_mark = decimal_mark(pa.concat_arrays(cells))
        return self.known_mark or self.likely_mark

    def with_own_mark(self, dialect: Dialect) -> Dialect:
        """For the rows that follow, which may not show their decimal mark."""
        if self.known_mark and self.separator:
            return {**dialect, "decimal": self.known_mark, "separator": self.separator}
        return dialect

    def drop_other_rows(self, tag: str | None = None) -> None:
        """Empty rows, units below the header, a program's own rows, and totals below the data."""
        blank = self.reasons == 0
        for column in sorted(self.columns.values(), key=is_text):  # numbers are quicker to ask
            blank &= _is_empty(column)
            if not blank.any():
                break
        blank |= self._annotations(tag)
        filled = np.flatnonzero(~blank & (self.reasons == 0))
        above = 0  # loggers put the units there, and how each value was sampled
        while above < min(_SUBHEADERS, len(filled) - 1) and all(
            map(UNIT.fullmatch, self._cells(filled[above]))
        ):
            above += 1
        if above and all(self._holds_units(row, filled[above]) for row in filled[:above]):
            self.notes.append(f"{self.name}: left out the row of units below the header")
            blank[filled[:above]], self.dropped["units"] = True, above
            for key, column in self.columns.items():
                if is_text(column) and (
                    unit := (column[int(filled[0])].as_py() or "").strip("-()[] ")
                ):
                    self.units[key] = unit
        if len(filled) > 1 and self._holds_totals(filled[-1], filled[-2]):
            self.notes.append(f"{self.name}: left out the last row, which sums up the others")
            blank[filled[-1]], self.dropped["totals"] = True, 1
        if blank.all():
            raise InputError("there are no rows below the header")
        if blank.any():
            self.keep(~blank)

    def keep(self, rows: np.ndarray) -> None:
        kept = pa.array(rows)
        self.columns = {key: column.filter(kept) for key, column in self.columns.items()}
        self.rows, self.reasons = int(rows.sum()), self.reasons[rows]
        self.numbers = range(self.rows)

    def _annotations(self, tag: str | None) -> np.ndarray:
        """Comments, InfluxDB's #datatype and the like, a repeated header, and WinCC's $RT_OFF$."""
        found = np.zeros(self.rows, bool)
        for key in {next(iter(self.columns)), column_key(tag)} & self.columns.keys():
            if is_text(column := self.columns[key]):
                marked = pc.or_(pc.starts_with(column, "#"), pc.starts_with(column, "$"))
                if len(rows := np.flatnonzero(marked.fill_null(False).to_numpy())):
                    rest = (c.take(rows) for c in self.columns.values() if c is not column)
                    alone = np.logical_and.reduce([_is_empty(cells) for cells in rest])
                    known = pc.match_substring_regex(column.take(rows), _ANNOTATION).to_numpy()
                    found[rows[known | alone]] = True
        # A repeated header makes every column text.
        if all(map(is_text, self.columns.values())) and len(self.columns) > 1:
            named = [key for key, name in self.names.items() if not name.startswith("unnamed ")]
            same = (
                pc.equal(self.columns[key], self.names[key]).fill_null(False) for key in named[:3]
            )
            found |= np.logical_and.reduce([flags.to_numpy() for flags in same]) if named else False
        return found

    def _holds_units(self, row: int, following: int) -> bool:
        """No measurement, and a unit where the next row has a number."""
        cells, below = self._cells(row), self._cells(following)
        over_numbers = {
            cell for cell, value in zip(cells, below, strict=True) if not UNIT.fullmatch(value)
        }
        return all(map(UNIT.fullmatch, cells)) and bool(over_numbers - (MISSING_WORDS - {"-"}))

    def _holds_totals(self, row: int, preceding: int) -> bool:
        first = next(filter(None, self._cells(row)), "")
        return bool(_SUMMARY.fullmatch(first)) and first not in self._cells(preceding)

    def _cells(self, row: int) -> list[str]:
        return [_cell(column[row]) for column in self.columns.values()]


def _serial_days(days: pa.ChunkedArray, hours: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """A spreadsheet's number for the day, plus the share of it that has passed."""
    if not pc.all(pc.match_substring_regex(days[:100], r"^(\d{5}([.,]0*)?)?$")).as_py():
        return None
    whole, shares = (to_numbers(column, decimal_mark(column[:1000])) for column in (days, hours))
    assert whole is not None
    assert shares is not None
    if shares.missing == len(hours):
        clock = pd.to_datetime(hours.to_pandas(), format="mixed", errors="coerce")
        shares.values = ((clock - clock.dt.normalize()) / pd.Timedelta("1D")).to_numpy()
    return pa.chunked_array([whole.values + shares.values])


def _is_empty(column: pa.ChunkedArray) -> np.ndarray:
    empty = pc.equal(trimmed(column), "") if is_text(column) else column.is_null(nan_is_null=True)
    return empty.fill_null(True).to_numpy()


def _cell(cell: pa.Scalar) -> str:
    if pc.is_null(cell, nan_is_null=True).as_py():
        return ""
    return cell.as_py().strip().casefold() if is_text(cell) else "0"


def _decoded(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column


def remembered_mark(dialect: Dialect, separator: str | None) -> str | None:
    """A file with another separator is from another program, and may have another mark."""
    return dialect.get("decimal") if dialect.get("separator") == separator else None


def joined(sheets: Sequence[Sheet], name: str) -> pa.ChunkedArray:
    """One column of all the files: as text, if they store it in different types."""
    columns = [sheet[name] for sheet in sheets]
    if len({column.type for column in columns}) > 1:
        columns = list(map(as_text, columns))
    return pa.chunked_array(
        [chunk for column in columns for chunk in column.chunks], columns[0].type
    )
