"""Rows that arrive in any order and leave by stretches of time. Most wait in a temporary file."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import IO, Self

import numpy as np
import pyarrow as pa

TIME = "(time)"  # the column of floats that orders the rows
HELD_BYTES = 256 << 20  # more goes to the file
_BATCH_BYTES = 256 << 10  # the least that is read back at a time


@dataclass
class _Batch:
    piece: int
    schema: pa.Schema
    first: float
    last: float
    rows: int
    content: pa.RecordBatch | tuple[int, int]  # or its place and size in the file


class Spool:
    def __init__(self) -> None:
        self.rows = self._pieces = self._bytes = 0
        self._batches: list[_Batch] = []
        self._open = ExitStack()
        self._file: IO[bytes] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self._batches.clear()
        self._open.close()

    def add(self, piece: pa.Table) -> None:
        times = piece[TIME].to_numpy()
        if (times[1:] < times[:-1]).any():
            order = np.argsort(times, kind="stable")
            piece, times = piece.take(order), times[order]
        self._bytes += piece.nbytes
        start, schema = 0, piece.schema
        for batch in piece.to_batches(max(64, len(piece) * _BATCH_BYTES // max(piece.nbytes, 1))):
            if len(batch):
                content = batch if self._bytes <= HELD_BYTES else self._written(batch)
                span = times[start], times[(start := start + len(batch)) - 1]
                self._batches.append(_Batch(self._pieces, schema, *span, len(batch), content))
        self.rows, self._pieces = self.rows + len(piece), self._pieces + 1

    def stretches(self, count: int, step: float | None = None) -> list[tuple[float, float]]:
        """At most this many, with about equally many rows. Each starts on a multiple of `step`."""
        firsts, rows = np.array(sorted((batch.first, batch.rows) for batch in self._batches)).T
        cuts = firsts[
            (rows.cumsum() - rows).searchsorted(np.arange(1, count) * self.rows / count, "right")
            - 1
        ]
        cuts = cuts if step is None else np.floor(cuts / step) * step
        return list(pairwise([-np.inf, *np.unique(cuts[cuts > firsts[0]]).tolist(), np.inf]))

    def between(self, start: float, stop: float) -> Iterator[tuple[int, pa.Table]]:
        """The number of each piece that has such rows, with them in time order."""
        near = (batch for batch in self._batches if batch.first < stop and batch.last >= start)
        for piece, batches in groupby(near, lambda batch: batch.piece):
            table = pa.Table.from_batches(list(map(self._read, batches)))
            first, end = table[TIME].to_numpy().searchsorted([start, stop])
            if first < end:
                yield piece, table[first:end]

    def _written(self, batch: pa.RecordBatch) -> tuple[int, int]:
        if self._file is None:  # it has no name, so not even a kill leaves it behind
            self._file = self._open.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        return self._file.tell(), self._file.write(batch.serialize())

    def _read(self, batch: _Batch) -> pa.RecordBatch:
        if isinstance(batch.content, pa.RecordBatch):
            return batch.content
        assert self._file is not None
        self._file.seek(batch.content[0])
        return pa.ipc.read_record_batch(
            pa.py_buffer(self._file.read(batch.content[1])), batch.schema
        )
