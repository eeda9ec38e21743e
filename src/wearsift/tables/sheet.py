"""One file's columns, found by name whatever their case, less the rows that hold no data."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wearsift.errors import InputError
from wearsift.tables.numbers import MISSING_WORDS, as_text, decimal_mark, is_text, trimmed
from wearsift.tables.options import Dialect, column_key, first_few
from wearsift.tables.reasons import Reason

_SUMMARY = re.compile(r"(grand )?(totals?|sum|average|mean):?")
_UNIT = re.compile(r"[^0-9]*|[^0-9]+[0-9]\)?\]?|.*/[a-z]+[)\]]?")  # such as bar, m/s2 and 1/min


class Sheet:
    def __init__(self, name: str, table: pa.Table) -> None:
        if not table.num_rows:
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

    def __len__(self) -> int:
        return self.rows

    def __getitem__(self, name: str) -> pa.ChunkedArray:
        if (key := column_key(name)) in self.columns:
            return self.columns[key]
        nearest = get_close_matches(key, self.names, n=1, cutoff=0.75)
        listed = f"it has {first_few(list(map(repr, self.names.values())), 12)}"
        hint = f"the nearest is {self.names[nearest[0]]!r}" if nearest else listed
        raise InputError(f"{self.name}: column {name!r} is missing; {hint}")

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

    def drop_other_rows(self) -> None:
        """Empty rows, units below the header, and totals below the data."""
        blank = self.reasons == 0
        for column in sorted(self.columns.values(), key=is_text):  # numbers are quicker to ask
            empty = (
                pc.equal(trimmed(column), "")
                if is_text(column)
                else column.is_null(nan_is_null=True)
            )
            blank &= empty.fill_null(True).to_numpy()
            if not blank.any():
                break
        filled = np.flatnonzero(~blank & (self.reasons == 0))
        if len(filled) > 1 and self._holds_units(filled[0], filled[1]):
            self.notes.append(f"{self.name}: left out the row of units below the header")
            blank[filled[0]], self.dropped["units"] = True, 1
        if len(filled) > 1 and self._holds_totals(filled[-1], filled[-2]):
            self.notes.append(f"{self.name}: left out the last row, which sums up the others")
            blank[filled[-1]], self.dropped["totals"] = True, 1
        if blank.all():
            raise InputError("there are no rows below the header")
        if blank.any():
            kept = pa.array(~blank)
            self.columns = {key: column.filter(kept) for key, column in self.columns.items()}
            self.rows, self.reasons = int(np.sum(~blank)), self.reasons[~blank]

    def _holds_units(self, row: int, following: int) -> bool:
        """No measurement, and a unit where the next row has a number."""
        cells, below = self._cells(row), self._cells(following)
        over_numbers = {
            cell for cell, value in zip(cells, below, strict=True) if not _UNIT.fullmatch(value)
        }
        return all(map(_UNIT.fullmatch, cells)) and bool(over_numbers - (MISSING_WORDS - {"-"}))

    def _holds_totals(self, row: int, preceding: int) -> bool:
        first = next(filter(None, self._cells(row)), "")
        return bool(_SUMMARY.fullmatch(first)) and first not in self._cells(preceding)

    def _cells(self, row: int) -> list[str]:
        return [_cell(column[row]) for column in self.columns.values()]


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
