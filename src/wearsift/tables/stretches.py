"""A wide table that is too large to hold, as stretches of time."""

from collections.abc import Iterator
from copy import copy
from math import ceil

import numpy as np
import pandas as pd
import pyarrow as pa

from wearsift.tables.batches import Input
from wearsift.tables.layout import require_wide
from wearsift.tables.sheet import Sheet
from wearsift.tables.spool import TIME, Spool
from wearsift.tables.times import as_numbers

STRETCH_CELLS = 1 << 21
_ROW, _REASON = "(row)", "(reason)"


class Stretches:
    """Its rows may be in any order. With no time column, their order is their time."""

    def __init__(self, source: Input, spool: Spool, *, scoring: bool) -> None:
        self.spool, self.cells, self.notes = spool, 0, list[str]()
        self._sheets: list[Sheet] = []  # as they were read, less their cells
        for sheets in source.batches():
            if not scoring and not self._sheets:
                require_wide(sheets[0], source.options)
            moments, start = self._parse_keys(source, sheets, scoring), 0
            for sheet in sheets:
                rows = spool.rows + np.arange(len(sheet))
                times = rows if moments is None else moments[start : (start := start + len(sheet))]
                added = {TIME: times.astype(float), _ROW: rows, _REASON: sheet.reasons}
                spool.add(pa.table(sheet.columns | added))
                self.cells += len(sheet) * len(sheet.columns)
                self.notes += sheet.notes
                sheet.columns, sheet.reasons, sheet.notes = {}, sheet.reasons[:0].copy(), []
                self._sheets.append(sheet)
        self.spans = spool.stretches(ceil(self.cells / STRETCH_CELLS))

    def sheets(self, span: tuple[float, float]) -> Iterator[Sheet]:
        for number, table in self.spool.between(*span):
            sheet = copy(self._sheets[number])
            sheet.numbers, sheet.reasons = table[_ROW].to_numpy(), table[_REASON].to_numpy()
            sheet.columns = {key: table[key] for key in sheet.names}
            sheet.rows, sheet.names = len(table), dict(sheet.names)
            yield sheet

    def _parse_keys(self, source: Input, sheets: list[Sheet], scoring: bool) -> np.ndarray | None:
        name, assets, _, times, rows = source.keys(sheets, self.notes, scoring=scoring)
        options, start = source.options, 0
        for sheet in sheets:
            own = slice(start, start := start + len(sheet))
            sheet.reasons = rows.reasons[own]
            if name and assets is not None:
                sheet.put(name, pa.chunked_array([pa.array(assets[own]).cast(pa.string())]))
            if options.time and times is not None:
                sheet.put(options.time, pa.chunked_array([pa.array(times.values[own])]))
        if times is None:
            return None
        # A row with no time stays beside its neighbour.
        return (
            pd.Series(as_numbers(times.values)).where(rows.reasons == 0).ffill().bfill().to_numpy()
        )
