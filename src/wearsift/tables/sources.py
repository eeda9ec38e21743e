"""Files and frames as sheets with clean names. Cells are not interpreted yet."""

import csv
import mmap
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from wearsift.errors import InputError, require_known
from wearsift.tables.delimited import delimited_cells, delimited_pieces, read_delimited
from wearsift.tables.files import PACKINGS, PARQUET, WORKBOOKS
from wearsift.tables.header import HEAD_ROWS, column_names, find_header, require_width
from wearsift.tables.options import MAX_BYTES, Dialect, TableOptions, column_key, option
from wearsift.tables.sheet import Sheet, remembered_mark

PIECE_BYTES = 24 << 20
_SMALL_BYTES = 16 << 20
_PROBE_BYTES = 64 << 20  # unpacked; enough to tell how well a file is packed


def read_file(path: Path, options: TableOptions, dialect: Dialect) -> Sheet:
    suffix = path.suffix.lower()
    with _reading():
        _require_size(path.stat().st_size)
        if suffix in PARQUET:
            (sheet,) = _read_parquet(path, whole=True)
            return _with_marks(sheet, options, dialect)
        if suffix in WORKBOOKS:
            with _workbook(path) as book:
                return _with_marks(_read_sheet(str(path), book, options), options, dialect)
        return read_delimited(str(path), _contents(path), options, dialect)


def read_pieces(path: Path, options: TableOptions, dialect: Dialect) -> Iterator[Sheet]:
    """One file as sheets of bounded size. A workbook or a packed file is still opened whole."""
    suffix, size = path.suffix.lower(), size_of(path)
    with _reading():
        if suffix in PARQUET and size > PIECE_BYTES:
            yield from (_with_marks(s, options, dialect) for s in _read_parquet(path, whole=False))
        elif suffix in (*PARQUET, *WORKBOOKS):
            yield read_file(path, options, dialect)
        else:
            plain = size and suffix not in PACKINGS
            with pa.OSFile(str(path)) if plain else pa.BufferReader(_contents(path)) as stream:
                yield from delimited_pieces(str(path), stream, PIECE_BYTES, options, dialect)


def cells_of(source: Path | pd.DataFrame) -> list[list[str]]:
    """A small table's rows as text, with any header among them. Of a workbook, the first sheet."""
    with _reading():
        if isinstance(source, pd.DataFrame):
            cells = source.astype(object).where(source.notna(), "").to_numpy().tolist()
            return [list(map(_cell_text, row)) for row in (source.columns, *cells)]
        if size_of(source) > _SMALL_BYTES:
            raise InputError(f"it is past the limit of {_SMALL_BYTES >> 20} MB")
        if source.suffix.lower() in PARQUET:
            return cells_of(pd.read_parquet(source))
        if source.suffix.lower() not in WORKBOOKS:
            return delimited_cells(_contents(source))
        with _workbook(source) as book:
            rows = book.get_sheet_by_index(0, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
        return [list(map(_cell_text, row)) for row in rows]


def size_of(path: Path) -> int:
    """In bytes: on the disk or, for Parquet, in memory. 0 if it cannot be told."""
    with suppress(OSError, pa.ArrowException):
        if path.suffix.lower() not in PARQUET:
            return path.stat().st_size
        from pyarrow.parquet import read_metadata

        with path.open("rb") as stream:
            about = read_metadata(stream)
        return 8 * about.num_rows * about.num_columns
    return 0


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (OSError, UnicodeError, csv.Error, pa.ArrowException) as error:
        raise InputError(getattr(error, "strerror", None) or f"cannot be read: {error}") from None


def from_frame(frame: pd.DataFrame, options: TableOptions, dialect: Dialect) -> Sheet:
    """An index that is named as the asset or the time becomes a column."""
    wanted = {column_key(name) for name in options.keys} - set(map(column_key, frame.columns))
    if levels := [name for name in frame.index.names if column_key(name) in wanted]:
        frame = frame.reset_index(levels)
    names = column_names(list(frame.columns))
    table = pa.table([_as_arrow(column) for _, column in frame.items()], names=names)
    return _with_marks(Sheet("the frame", table), options, dialect)


def _with_marks(sheet: Sheet, options: TableOptions, dialect: Dialect) -> Sheet:
    sheet.known_mark, sheet.likely_mark = options.decimal, remembered_mark(dialect, None)
    return sheet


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
        if (packing := PACKINGS.get(path.suffix.lower())) is None and path.stat().st_size:
            return pa.py_buffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        stream, data = pa.input_stream(file, compression=packing), bytearray()
        size = path.stat().st_size  # 0 for a pipe
        while block := stream.read(1 << 20):
            data += block
            _require_size(len(data))
            # Unpacking up to the limit only to refuse the file would take its time and memory.
            if size and len(data) > _PROBE_BYTES and len(data) * size > MAX_BYTES * file.tell():
                raise InputError(
                    f"judged by its first {len(data) >> 20} MB, it unpacks past the limit of "
                    f"{MAX_BYTES >> 30} GB a file: unpack it, and split it if it is that large"
                )
    return pa.py_buffer(data)


def _read_parquet(path: Path, *, whole: bool) -> Iterator[Sheet]:
    from pyarrow.parquet import ParquetFile

    with path.open("rb") as stream:
        file = ParquetFile(stream, buffer_size=0 if whole else 1 << 20, pre_buffer=False)
        require_width(width := file.metadata.num_columns)
        _require_size(8 * file.metadata.num_rows * width * whole)
        try:
            index = (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
        except ValueError as error:
            raise InputError(f"its pandas metadata is damaged ({error})") from None
        rows = PIECE_BYTES // (8 * max(width, 1))
        for table in [file.read()] if whole else map(pa.table, file.iter_batches(rows)):
            table.validate(full=True)  # the Parquet reader does not check that text is UTF-8
            sheet = Sheet(str(path), table.rename_columns(column_names(table.column_names)))
            sheet.index = {column_key(name) for name in index if isinstance(name, str)}
            sheet.is_piece, sheet.size = not whole, 8 * len(table) * width
            yield sheet


@contextmanager
def _workbook(path: Path) -> Iterator[Any]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                _require_size(sum(entry.file_size for entry in archive.infolist()))
        with path.open("rb") as stream:
            yield CalamineWorkbook.from_filelike(stream)
    except (CalamineError, zipfile.BadZipFile, NotImplementedError, UnicodeError) as error:
        raise InputError(f"not a workbook, or a damaged one ({error})") from None


def _read_sheet(file: str, book: Any, options: TableOptions) -> Sheet:
    from python_calamine import SheetVisibleEnum

    if options.sheet is not None:
        require_known("sheet", options.sheet, book.sheet_names)
    if not (chosen := book.sheet_names if options.sheet is None else [options.sheet]):
        raise InputError("it has no sheet")
    sheets = {
        name: book.get_sheet_by_name(name, load_merged_cells=False).to_python() for name in chosen
    }
    shown = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
    filled = [name for name, rows in sheets.items() if _holds_numbers(rows)] or chosen[:1]
    tables = [name for name in filled if name in shown] or filled
    if len(tables) != 1:
        raise InputError(
            f"sheets {', '.join(tables)} all hold data: to read them all, save each as a file; "
            f"if only one is the table, name it with {option('sheet')}"
        )
    rows = sheets[tables[0]]
    head = [list(map(_cell_text, row)) for row in rows[:HEAD_ROWS]]
    header = find_header(head)
    if header + 1 == len(rows):
        raise InputError("there are no rows below the header")
    names = column_names(head[header])
    roles = {column_key(name) for name in (*options.keys, *options.conditions)}
    places = [place for place, name in enumerate(names) if column_key(name) in roles]
    # Finding the merged cells means reading the sheet again.
    if gappy := [place for place in places if any(row[place] == "" for row in rows[header:])]:
        _unmerge(book, tables[0], rows, header, gappy)
    columns = map(_sheet_column, zip(*rows[header + 1 :], strict=True))
    sheet = Sheet(file, pa.table(list(columns), names=names))
    if hidden := [name for name in filled if name not in tables]:
        sheet.notes.append(f"{file}: left out the hidden sheet(s) {', '.join(hidden)}")
    return sheet


def _unmerge(book: Any, name: str, rows: list[list[Any]], header: int, places: list[int]) -> None:
    """Give each row the value that a merged cell shows for it, in these columns."""
    from python_calamine import MergedCellsNotSupported

    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:
        return
    top, left = sheet.start
    for (first, column), (last, _) in sheet.merged_cell_ranges:
        if column - left in places and first - top > header:
            block = rows[first - top : last - top + 1]
            for row in block[1:]:
                row[column - left] = block[0][column - left]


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
