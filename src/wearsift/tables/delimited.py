"""CSV and its relatives: chardet names the encoding, CleverCSV the separator, Arrow parses."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import chardet
import numpy as np
import pyarrow as pa
import pyarrow.csv as arrow_csv

from wearsift.errors import InputError
from wearsift.tables.header import HEAD_ROWS, column_names, find_header, require_width
from wearsift.tables.lines import cut_line, fields, unaligned, whole_lines, without_stray_quotes
from wearsift.tables.numbers import decimal_mark
from wearsift.tables.options import Dialect, TableOptions, column_key, first_few, option
from wearsift.tables.reasons import Reason
from wearsift.tables.sheet import UNIT, Sheet, remembered_mark

# A few signs among digits are too little to tell code pages apart: left free, the detector reads
# "°C" as Thai. Other code pages are named with the `encoding` option.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_HEAD_BYTES, _BLOCK_BYTES = 1 << 20, 1 << 17
# A comment or a service row, where it lacks the rows' width. A machine may be called #2.
_REMARK = re.compile(r'\s*"?(#(?!\d)|\$\w+\$)')
_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_LARGE_BYTES = 4 << 20  # from here on, the compiled parser pays for being loaded
_SNIFFED_CHARACTERS = 20_000
_NULLS = ["", "NA", "N/A", "n/a", "na", "#N/A", "NULL", "null", "None", "Bad"]


def read_delimited(name: str, data: pa.Buffer, options: TableOptions, dialect: Dialect) -> Sheet:
    """The columns are floats where every cell is a plain number, and text elsewhere."""
    data = _as_utf8(data, options.encoding)
    data = data[3:] if bytes(data[:3]) == codecs.BOM_UTF8 else data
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
        if sheet.known_mark and sheet.separator:
            dialect = {**dialect, "decimal": sheet.known_mark, "separator": sheet.separator}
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
    body = _Body(data.slice(start), names, separator, mark, nulls)
    try:
        table = body.parse(numeric)
    except pa.ArrowInvalid:  # a later cell is no plain number: look at each as text
        table = body.parse([])
    table, reasons = body.with_damaged_rows(table, kept_as_text)
    sheet = Sheet(name, table)
    sheet.reasons, sheet.ragged = reasons, body.complaint()
    # Spreadsheets write semicolons exactly where the comma is the decimal mark.
    if not (known or likely) and separator == ";":
        likely = None if any(ord(".") in block for block in _blocks(data)) else ","
    sheet.header_lines = ends[header]
    sheet.separator, sheet.known_mark, sheet.likely_mark = separator, known, likely
    return sheet, ends[header] == header + 1 and body.rows == body.lines and not body.skipped


def _is_subheader(row: list[str], width: int) -> bool:
    cells = [cell.strip().casefold() for cell in row]
    return 1 < len(row) != width and all(map(UNIT.fullmatch, cells))


def _is_remark(row: list[str], width: int) -> bool:
    return len(row) != width and bool(_REMARK.match(row[0]))


def _blocks(data: pa.Buffer) -> Iterator[np.ndarray]:
    codes = np.frombuffer(data, np.uint8)
    return (codes[start : start + _BLOCK_BYTES] for start in range(0, len(codes), _BLOCK_BYTES))


def _as_utf8(data: pa.Buffer, encoding: str | None) -> pa.Buffer:
    if encoding is None:
        telling = next((block for block in _blocks(data) if block.max() > 127), data[:4096])
        found = chardet.detect(bytes(telling), max_bytes=_BLOCK_BYTES, include_encodings=_ENCODINGS)
        encoding = found["encoding"]
    if encoding is None:
        raise InputError("it is not text, and not named as an Excel or Parquet file")
    try:
        return (
            data if encoding in ("ascii", "utf-8") else pa.py_buffer(str(data, encoding).encode())
        )
    except (UnicodeError, LookupError) as error:
        raise InputError(f"{error}: give its {option('encoding')}") from None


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


class _Body:
    """The lines below the header."""

    def __init__(
        self, data: pa.Buffer, names: list[str], separator: str, mark: str, nulls: list[str]
    ):
        self.names, self.separator, self.mark, self.nulls = names, separator, mark, nulls
        self.cut = cut_line(data, separator, len(names))
        end = len(data) - len(self.cut)
        tail = bytes(data[max(0, end - 1000) : end])
        self.data = data[: end - len(tail) + len(tail.rstrip(b"\r\n"))]
        feeds = returns = 0
        for block in _blocks(self.data):
            feeds += int(np.count_nonzero(block == 10))
            returns += int(np.count_nonzero(block == 13))
        self.most_rows = 1 + feeds + returns
        self.lines = 1 + feeds if feeds == returns else self.most_rows
        self.rows = 0
        self.skipped: list[arrow_csv.InvalidRow] = []  # of another width than the header

    def parse(self, numeric: list[str]) -> pa.Table:
        """Numbers go straight into one array: holding them twice would cost more than parsing."""
        room = min(self.most_rows, len(self.data) // len(self.names) + 1)
        if len(self.data) > _LARGE_BYTES:
            from wearsift.tables import plain_csv

            signs = self.separator + self.mark
            if (table := plain_csv.parse(self.data, self.names, numeric, signs, room)) is not None:
                self.rows, self.skipped = len(table), []
                return table
        values, self.skipped = np.empty((len(numeric), room)), []
        worded = sorted(set(self.names) - set(numeric))
        text, rows = [], 0
        for batch in self._batches(numeric):
            if numeric and len(batch):
                numbers = batch.select(numeric).to_tensor(null_to_nan=True, row_major=False)
                values[:, rows : rows + len(batch)] = numbers.to_numpy().T
            text.append(batch.select(worded))
            rows += len(batch)
        self.rows = rows
        columns = dict(zip(numeric, values[:, :rows], strict=True))
        for name in worded:
            columns[name] = pa.chunked_array([batch[name] for batch in text], pa.string())
        return pa.table({name: columns[name] for name in self.names})

    def with_damaged_rows(self, table: pa.Table, keys: set[str]) -> tuple[pa.Table, np.ndarray]:
        """The table with an empty row in the place of each line that is none, and the reasons."""
        reasons = np.zeros(self.rows + len(self.skipped), np.int8)
        parsed = np.ones(len(reasons), bool)
        for row in self.skipped:
            parsed[row.number - 1], reasons[row.number - 1] = False, self._reason(row)
        if np.count_nonzero(reasons == Reason.WRONG_NUMBER_OF_FIELDS) > max(1, len(reasons) / 10):
            raise InputError(self.complaint())
        if reasons.any():
            table = table.take(pa.array(np.cumsum(parsed) - 1, mask=~parsed))
        else:
            reasons = reasons[parsed]
        if self.cut:
            # The cells before the cut still say whose row it was.
            cells = fields(self.cut.decode(errors="replace"), self.separator)[:-1]
            pairs = zip(self.names, cells, strict=False)
            last = {name: cell for name, cell in pairs if column_key(name) in keys}
            table = pa.concat_tables([table, pa.Table.from_pylist([last], table.schema)])
            reasons = np.append(reasons, np.int8(Reason.CUT_OFF))
        return table, reasons

    def complaint(self) -> str:
        for row in self.skipped:
            if self._reason(row) == Reason.WRONG_NUMBER_OF_FIELDS:
                return (
                    f"row {row.number} below the header has {row.actual_columns} fields, not "
                    f"{row.expected_columns}: {row.text[:60]!r}"
                )
        return ""

    def _reason(self, row: arrow_csv.InvalidRow) -> Reason:
        if not row.text.strip(self.separator + ' \t"`\x1a\0') or _REMARK.match(row.text):
            return Reason.NONE
        remark = row.actual_columns == 1 and not re.search(r"\d[,;\t|]", row.text)
        worded = re.search(r"[^\W\d]{3}", row.text)
        return Reason.NOT_A_ROW if remark and worded else Reason.WRONG_NUMBER_OF_FIELDS

    def _batches(self, numeric: list[str]) -> Iterator[pa.RecordBatch]:
        if not len(self.data):
            return
        types = dict.fromkeys(self.names, pa.string()) | dict.fromkeys(numeric, pa.float64())
        block = max(1 << 19, len(self.names) << 11)  # a block that fits the cache parses fastest
        yield from arrow_csv.open_csv(
            self.data,
            arrow_csv.ReadOptions(column_names=self.names, block_size=block, use_threads=False),
            arrow_csv.ParseOptions(
                delimiter=self.separator, newlines_in_values=True, invalid_row_handler=self._skip
            ),
            arrow_csv.ConvertOptions(
                column_types=types, null_values=self.nulls, decimal_point=self.mark
            ),
        )

    def _skip(self, row: arrow_csv.InvalidRow) -> str:
        self.skipped.append(row)
        return "skip"
