"""Files and frames as Arrow tables with clean names. Cells are not interpreted yet."""

import mmap
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from wearsift.errors import InputError, require_known
from wearsift.tables.delimited import read_delimited
from wearsift.tables.header import HEAD_ROWS, column_names, find_header, require_width
from wearsift.tables.options import MAX_BYTES, TableOptions, column_key, option

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PACKINGS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}


def read_file(path: Path, options: TableOptions) -> tuple[pa.Table, str | None]:
    """The file's columns, and its decimal mark where the format reveals it."""
    suffix = path.suffix.lower()
    try:
        _require_size(path.stat().st_size)
        if suffix in (".parquet", ".pq"):
            return _read_parquet(path, options), options.decimal
        if suffix in _WORKBOOKS:
            return _read_workbook(path, options), options.decimal
        return read_delimited(_contents(path), options)
    except (OSError, UnicodeError, pa.ArrowException) as error:
        raise InputError(getattr(error, "strerror", None) or f"cannot be read: {error}") from None


def from_frame(frame: pd.DataFrame, options: TableOptions) -> pa.Table:
    """An index that is named as the asset or the time becomes a column."""
    wanted = {column_key(name) for name in options.keys} - set(map(column_key, frame.columns))
    if levels := [name for name in frame.index.names if column_key(name) in wanted]:
        frame = frame.reset_index(levels)
    names = column_names(list(frame.columns))
    return pa.table([_as_arrow(column) for _, column in frame.items()], names=names)


def _as_arrow(column: pd.Series) -> pa.Array:
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # such as numbers with a "Bad" among them
        return pa.array(column.map(_cell_text, na_action="ignore"), pa.string(), from_pandas=True)


def _require_size(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"it is past the limit of {MAX_BYTES >> 30} GB a file: split it")


def _contents(path: Path) -> pa.Buffer:
    """A plain file is mapped, not copied; a packed one or a pipe is read up to the limit."""
    with path.open("rb") as file:
        if (packing := _PACKINGS.get(path.suffix.lower())) is None and path.stat().st_size:
            return pa.py_buffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        stream, data = pa.input_stream(file, compression=packing), bytearray()
        while block := stream.read(1 << 20):
            data += block
            _require_size(len(data))
    return pa.py_buffer(data)


def _read_parquet(path: Path, options: TableOptions) -> pa.Table:
    from pyarrow.parquet import ParquetFile

    with path.open("rb") as stream:
        file = ParquetFile(stream)
        require_width(file.metadata.num_columns)
        _require_size(8 * file.metadata.num_rows * file.metadata.num_columns)
        table = file.read()
    return table.rename_columns(column_names(table.column_names))


def _read_workbook(path: Path, options: TableOptions) -> pa.Table:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                _require_size(sum(entry.file_size for entry in archive.infolist()))
        with path.open("rb") as stream:
            book = CalamineWorkbook.from_filelike(stream)
        if options.sheet is not None:
            require_known("sheet", options.sheet, book.sheet_names)
        chosen = book.sheet_names if options.sheet is None else [options.sheet]
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python()
            for name in chosen
        }
    except (CalamineError, zipfile.BadZipFile, NotImplementedError, UnicodeError) as error:
        raise InputError(f"not a workbook, or a damaged one ({error})") from None
    tables = [name for name, rows in sheets.items() if _holds_numbers(rows)] or chosen[:1]
    if len(tables) != 1:
        raise InputError(f"sheets {', '.join(tables)} all hold data: choose with {option('sheet')}")
    rows = sheets[tables[0]]
    head = [list(map(_cell_text, row)) for row in rows[:HEAD_ROWS]]
    header = find_header(head)
    if header + 1 == len(rows):
        raise InputError("there are no rows below the header")
    columns = map(_sheet_column, zip(*rows[header + 1 :], strict=True))
    return pa.table(list(columns), names=column_names(head[header]))


def _holds_numbers(rows: list[list[Any]]) -> bool:
    return sum(any(isinstance(cell, float) for cell in row) for row in rows[:HEAD_ROWS]) > 1


def _sheet_column(cells: Sequence[Any]) -> pa.Array:
    if set(map(type, cells)) <= {float, int}:
        return pa.array(map(float, cells), pa.float64())
    return pa.array(map(_cell_text, cells), pa.string())


def _cell_text(cell: Any) -> str:
    if not isinstance(cell, float):
        return str(cell)
    if cell.is_integer():
        return str(int(cell))
    text = repr(float(cell))
    return f"{text}0" if text[-4:-3] == "." else text  # 1.234 could pass for thousands, 1.2340 not
