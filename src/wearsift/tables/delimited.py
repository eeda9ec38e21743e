"""CSV and its relatives: chardet names the encoding, CleverCSV the separator; then the header."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import chardet
import pyarrow as pa

from wearsift.errors import InputError
from wearsift.tables.body import BLOCK_BYTES, REMARK, Body, blocks
from wearsift.tables.header import HEAD_ROWS, column_names, find_header, require_width
from wearsift.tables.lines import fields, unaligned, whole_lines, without_stray_quotes
from wearsift.tables.numbers import decimal_mark
from wearsift.tables.options import Dialect, TableOptions, column_key, first_few, option
from wearsift.tables.sheet import UNIT, Sheet, remembered_mark

# A few signs among digits are too little to tell code pages apart: left free, the detector reads
# "°C" as Thai. Other code pages are named with the `encoding` option.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_HEAD_BYTES = 1 << 20
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_SNIFFED_CHARACTERS = 20_000
_NULLS = ["", "NA", "N/A", "n/a", "na", "#N/A", "NULL", "null", "None", "Bad"]


def read_delimited(name: str, data: pa.Buffer, options: TableOptions, dialect: Dialect) -> Sheet:
    """The columns are floats where every cell is a plain number, and text elsewhere."""
    data = _as_utf8(data, options.encoding)
    lines = _head_lines(data)
    separator = options.separator or _separator(lines)
    if separator == " " and (tabbed := unaligned(data, lines)) is not None:
        data, separator, lines = tabbed, "\t", _head_lines(tabbed)
    failure = None
    try:
        sheet, row_per_line = _read(name, data, lines, separator, options, dialect)
        if row_per_line:
            return sheet
    except (InputError, pa.ArrowInvalid, csv.Error) as error:
        failure = error
    # The parser takes all that follows an open quote as one cell, even to the end of the file.
    widths = Counter(len(fields(line, separator)) for line in lines if line.strip())
    mended, strays = without_stray_quotes(bytes(data), separator, widths.most_common(1)[0][0])
    if not strays:
        if failure is not None:
            raise failure
        return sheet
    data = pa.py_buffer(mended)
    where = f"a stray quote in line {first_few(list(map(str, strays)), 5)}"
    try:
        sheet, _ = _read(name, data, _head_lines(data), separator, options, dialect)
    except InputError as error:
        raise InputError(f"past {where}, {error}") from None
    sheet.notes.append(f"{name}: read past {where}")
    sheet.ragged = sheet.ragged and f"past {where}, {sheet.ragged}"
    return sheet


def delimited_cells(data: pa.Buffer) -> list[list[str]]:
    """The rows of a small file, as they are written."""
    data = _as_utf8(data, None) if len(data) else data
    if not (text := bytes(data).decode()).strip():
        return []
    separator = _separator(_head_lines(data))
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=separator, strict=True))


def delimited_pieces(
    name: str, stream: pa.NativeFile, size: int, options: TableOptions, dialect: Dialect
) -> Iterator[Sheet]:
    """About `size` bytes at a time. Each piece is read as a file, below the first one's header."""
    mark = stream.read(2)
    stream.seek(0)
    encoding = options.encoding or ("utf-16" if mark in _UTF16_MARKS else None)
    if encoding is not None:
        try:
            stream = pa.transcoding_input_stream(stream, encoding, "utf-8")
        except LookupError as error:
            raise InputError(f"{error}: give its {option('encoding')}") from None
        options = replace(options, encoding="utf-8")
    header, lines = b"", 0
    for piece, is_whole in whole_lines(stream.read, size):
        try:
            sheet = read_delimited(
                name, pa.py_buffer(header + piece if header else piece), options, dialect
            )
        except InputError as error:
            raise InputError(
                f"after its first {lines:,} rows, {error}" if lines else error
            ) from None
        sheet.is_piece, sheet.size, lines = not is_whole, len(piece), lines + len(sheet)
        if not header:
            header = b"".join(piece[:_HEAD_BYTES].splitlines(keepends=True)[: sheet.header_lines])
        dialect = sheet.with_own_mark(dialect)
        yield sheet


def _read(
    name: str,
    data: pa.Buffer,
    lines: list[str],
    separator: str,
    options: TableOptions,
    dialect: Dialect,
) -> tuple[Sheet, bool]:
    """The sheet, and whether each line was one whole row."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")
    try:
        rows, ends = zip(*((row, reader.line_num) for row in reader), strict=True)
    except csv.Error as error:
        raise InputError(f"line {reader.line_num} is not CSV: {error}") from None
    header = find_header(rows)
    last = header  # a logger may add lines of units that are shorter than the rows
    while last + 2 < len(rows) and _is_subheader(rows[last + 1], len(rows[header])):
        last += 1
    sample = [
        row
        for row in rows[last + 1 :]
        if any(map(str.strip, row)) and not _is_remark(row, len(rows[header]))
    ]
    if not sample:
        raise InputError("there are no rows below the header")
    names = _fitted_names(rows[header], sample, separator)
    sample = [row for row in sample if len(row) == len(names)]

    cells = pa.array([cell for row in sample for cell in row], pa.string())
    known, likely = options.decimal or decimal_mark(cells), remembered_mark(dialect, separator)
    mark = known or likely or "."
    kept_as_text = options.as_text
    # Among tags, a word in place of a value says that the last value no longer holds.
    nulls = _NULLS if options.tag is None else _NULLS[:1]
    plain = re.compile(rf"\s*[+-]?\d*[{mark}]?\d+([eE][+-]?\d+)?\s*", re.ASCII)
    numeric = [
        name
        for place, name in enumerate(names)
        if column_key(name) not in kept_as_text
        and all(row[place] in nulls or plain.fullmatch(row[place]) for row in sample)
    ]
    start = len("".join(lines[: ends[last]]).encode())
    body = Body(data.slice(start), names, separator, mark, nulls)
    try:
        table = body.parse(numeric)
    except pa.ArrowInvalid:  # a later cell is no plain number: look at each as text
        table = body.parse([])
    table, reasons = body.with_damaged_rows(table, kept_as_text)
    sheet = Sheet(name, table)
    sheet.reasons, sheet.ragged = reasons, body.complaint()
    # Spreadsheets write semicolons exactly where the comma is the decimal mark.
    if not (known or likely) and separator == ";":
        likely = None if any(ord(".") in block for block in blocks(data)) else ","
    sheet.header_lines = ends[header]
    sheet.separator, sheet.known_mark, sheet.likely_mark = separator, known, likely
    return sheet, ends[header] == header + 1 and body.rows == body.lines and not body.skipped


def _is_subheader(row: list[str], width: int) -> bool:
    cells = [cell.strip().casefold() for cell in row]
    return 1 < len(row) != width and all(map(UNIT.fullmatch, cells))


def _is_remark(row: list[str], width: int) -> bool:
    return len(row) != width and bool(REMARK.match(row[0]))


def _as_utf8(data: pa.Buffer, encoding: str | None) -> pa.Buffer:
    if encoding is None:
        telling = next((block for block in blocks(data) if block.max() > 127), data[:4096])
        found = chardet.detect(bytes(telling), max_bytes=BLOCK_BYTES, include_encodings=_ENCODINGS)
        encoding = found["encoding"]
    if encoding is None:
        raise InputError("it is not text, and not named as an Excel or Parquet file")
    try:
        if encoding not in ("ascii", "utf-8"):
            data = pa.py_buffer(str(data, encoding).encode())
    except (UnicodeError, LookupError) as error:
        raise InputError(f"{error}: give its {option('encoding')}") from None
    return data[3:] if bytes(data[:3]) == codecs.BOM_UTF8 else data


def _head_lines(data: pa.Buffer) -> list[str]:
    # The cut may fall inside a character, of a last line that is then dropped.
    head = bytes(data[:_HEAD_BYTES]).decode(errors="surrogateescape")
    lines = list(islice(io.StringIO(head, newline=""), HEAD_ROWS + 1))
    if len(lines) > HEAD_ROWS or len(data) > _HEAD_BYTES:
        lines.pop()
    if any(re.search("[\udc80-\udcff]", line) for line in lines):
        raise InputError(f"it is not UTF-8 text: give its {option('encoding')}")
    if len(data) > _HEAD_BYTES and len(lines) < 2:
        require_width(max(map(head.count, ",;\t")) + 1)
        raise InputError(f"its first two lines are past the limit of {_HEAD_BYTES:,} bytes")
    if not any(map(str.strip, lines)):
        raise InputError("the file is empty")
    return lines


def _separator(lines: list[str]) -> str:
    filled = [line.rstrip("\r\n").replace("\0", "") for line in lines if line.strip()]
    require_width(max(map(filled[-1].count, ",;\t")) + 1)
    # The last lines, since titles would only mislead.
    sample = "\n".join(filled[-max(3, _SNIFFED_CHARACTERS // max(map(len, filled))) :])
    last = filled[-3:] if len(filled) > 5 else filled[-1:]  # the very last may be cut
    # Dates and names hold spaces, so a space separates only where nothing else could.
    candidates = [sign for sign in ",;\t|" if sign in "".join(last)] or list(",;\t| ")
    if len(candidates) == 1 and all(candidates[0] in line for line in filled[:-1] or filled):
        return candidates[0]
    import clevercsv  # takes longer than reading most files

    try:
        found = clevercsv.Detector().detect(sample, candidates, method="consistency")
    except clevercsv.Error:
        found = None
    if found is None:
        raise InputError(f"cannot tell what separates its columns: give {option('separator')}")
    return found.delimiter or ";"  # one column, whose commas are then decimal


def _fitted_names(header: list[str], sample: list[list[str]], separator: str) -> list[str]:
    """The header at the rows' width: either may end in a separator that the other lacks."""
    widths = Counter(map(len, sample))
    width = max(widths, key=lambda width: (widths[width], width == len(header)))
    beyond = [*header[width:], *(cell for row in sample for cell in row[len(header) : width])]
    if any(map(str.strip, beyond)):
        raise InputError(
            f"split at {separator!r}, the header has {len(header)} fields and the rows have "
            f"{width}: quote cells that hold that sign, or give {option('separator')}"
        )
    return column_names([*header, *[""] * width][:width])
