"""CSV and its relatives: chardet names the encoding, CleverCSV the separator, Arrow parses."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

import chardet
import numpy as np
import pyarrow as pa
import pyarrow.csv as arrow_csv

from wearsift.errors import InputError
from wearsift.tables.header import HEAD_ROWS, column_names, find_header, require_width
from wearsift.tables.numbers import decimal_mark
from wearsift.tables.options import TableOptions, column_key, option

# A few signs among digits are too little to tell code pages apart: left free, the detector reads
# "°C" as Thai. Other code pages are named with the `encoding` option.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_HEAD_BYTES, _BLOCK_BYTES = 1 << 20, 1 << 17
_SNIFFED_CHARACTERS = 20_000
_NULLS = ["", "NA", "N/A", "n/a", "na", "#N/A", "NULL", "null", "None", "Bad"]


def read_delimited(data: pa.Buffer, options: TableOptions) -> tuple[pa.Table, str | None]:
    """The columns, as floats where every cell is a plain number, and the decimal mark if known."""
    data = _as_utf8(data, options.encoding)
    lines = _head_lines(data)
    separator = options.separator or _separator(lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        rows, ends = zip(*((row, reader.line_num) for row in reader), strict=True)
    except csv.Error as error:
        raise InputError(f"line {reader.line_num} is not CSV: {error}") from None
    header = find_header(rows)
    sample = [row for row in rows[header + 1 :] if any(map(str.strip, row))]
    if not sample:
        raise InputError("there are no rows below the header")
    names = _fitted_names(rows[header], sample, separator)
    sample = [row for row in sample if len(row) == len(names)]

    cells = pa.array([cell for row in sample for cell in row], pa.string())
    mark = options.decimal or decimal_mark(cells)
    kept_as_text = {column_key(name) for name in options.keys}
    plain = re.compile(rf"\s*[+-]?\d*[{mark or '.'}]?\d+([eE][+-]?\d+)?\s*", re.ASCII)
    numeric = [
        name
        for place, name in enumerate(names)
        if column_key(name) not in kept_as_text
        and all(row[place] in _NULLS or plain.fullmatch(row[place]) for row in sample)
    ]
    start = len("".join(lines[: ends[header]]).encode())
    body = _Body(data.slice(start), names, separator, mark or ".")
    try:
        table = body.parse(numeric)
    except pa.ArrowInvalid:  # a later cell is no plain number: look at each as text
        table = body.parse([])
    # Spreadsheets write semicolons exactly where the comma is the decimal mark.
    if mark is None and separator == ";" and not any(ord(".") in block for block in _blocks(data)):
        mark = ","
    return table, mark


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
    # Dates and names hold spaces, so a space separates only where nothing else could.
    candidates = [sign for sign in ",;\t|" if sign in filled[-1]] or list(",;\t| ")
    if len(candidates) == 1 and all(candidates[0] in line for line in filled):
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
    width = Counter(map(len, sample)).most_common(1)[0][0]
    beyond = [*header[width:], *(cell for row in sample for cell in row[len(header) : width])]
    if any(map(str.strip, beyond)):
        raise InputError(
            f"split at {separator!r}, the header has {len(header)} fields and the rows have "
            f"{width}: quote cells that hold that sign, or give {option('separator')}"
        )
    return column_names([*header, *[""] * width][:width])


class _Body:
    """The lines below the header."""

    def __init__(self, data: pa.Buffer, names: list[str], separator: str, mark: str):
        self.data, self.names = data, names
        self.separator, self.mark = separator, mark
        self.ragged: arrow_csv.InvalidRow | None = None

    def parse(self, numeric: list[str]) -> pa.Table:
        """Numbers go straight into one array: holding them twice would cost more than parsing."""
        # The bytes from line feed (10) to carriage return (13) bound the number of lines.
        lines = sum(np.count_nonzero(block - 10 <= 3) for block in _blocks(self.data)) + 1
        values = np.empty((len(numeric), min(lines, len(self.data) // len(self.names) + 1)))
        worded = sorted(set(self.names) - set(numeric))
        text, rows = [], 0
        for batch in self._batches(numeric):
            if numeric and len(batch):
                numbers = batch.select(numeric).to_tensor(null_to_nan=True, row_major=False)
                values[:, rows : rows + len(batch)] = numbers.to_numpy().T
            text.append(batch.select(worded))
            rows += len(batch)
        columns = dict(zip(numeric, values[:, :rows], strict=True))
        for name in worded:
            columns[name] = pa.chunked_array([batch[name] for batch in text], pa.string())
        return pa.table({name: columns[name] for name in self.names})

    def _batches(self, numeric: list[str]) -> Iterator[pa.RecordBatch]:
        types = dict.fromkeys(self.names, pa.string()) | dict.fromkeys(numeric, pa.float64())
        block = max(1 << 19, len(self.names) << 11)  # a block that fits the cache parses fastest
        try:
            yield from arrow_csv.open_csv(
                self.data,
                arrow_csv.ReadOptions(column_names=self.names, block_size=block, use_threads=False),
                arrow_csv.ParseOptions(
                    delimiter=self.separator,
                    newlines_in_values=True,
                    invalid_row_handler=self._skip_if_blank,
                ),
                arrow_csv.ConvertOptions(
                    column_types=types, null_values=_NULLS, decimal_point=self.mark
                ),
            )
        except pa.ArrowInvalid:
            if self.ragged is None:
                raise
            raise InputError(
                f"row {self.ragged.number} below the header has {self.ragged.actual_columns} "
                f"fields, not {self.ragged.expected_columns}: {self.ragged.text[:60]!r}"
            ) from None

    def _skip_if_blank(self, row: arrow_csv.InvalidRow) -> str:
        if row.text.strip(self.separator + ' \t"`\x1a'):
            self.ragged = row
            return "error"
        return "skip"
