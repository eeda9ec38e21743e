"""The lines below a CSV header, as typed columns, with a reason for each line that is no row."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.csv as arrow_csv

from wearsift.errors import InputError
from wearsift.tables.lines import cut_line, fields
from wearsift.tables.options import column_key
from wearsift.tables.reasons import Reason

BLOCK_BYTES = 1 << 17
# A comment or a service row, where it lacks the rows' width. A machine may be called #2.
REMARK = re.compile(r'\s*"?(#(?!\d)|\$\w+\$)')
_LARGE_BYTES = 4 << 20  # from here on, the compiled parser pays for being loaded


def blocks(data: pa.Buffer) -> Iterator[np.ndarray]:
    codes = np.frombuffer(data, np.uint8)
    return (codes[start : start + BLOCK_BYTES] for start in range(0, len(codes), BLOCK_BYTES))


class Body:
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
        for block in blocks(self.data):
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
        if not row.text.strip(self.separator + ' \t"`\x1a\0') or REMARK.match(row.text):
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
