"""The commonest CSV, in compiled code: whole lines of simple text and short decimals.

No library parses it as fast as pandas does, and also says which line is damaged. Anything else is
left to Arrow, which gives the same values.
"""

import numpy as np
import pyarrow as pa

from wearsift.kernels.jit import compiled

_MOST_TEXTS = 8  # columns; each reserves room for the whole file, and uses a part of it
_DIGITS = 15  # up to here, one division by a power of ten rounds as a full parser does
_FEED, _RETURN, _QUOTE, _MINUS, _ZERO = b'\n\r"-0'


def parse(
    data: pa.Buffer, names: list[str], numeric: list[str], signs: str, room: int
) -> pa.Table | None:
    """`signs` are the separator and the decimal mark. None unless every line is that plain."""
    places = {name: place for place, name in enumerate(numeric)}
    worded = [name for name in names if name not in places]
    if (
        len(worded) > _MOST_TEXTS
        or len(names) < 2
        or len(data) >= 2**31
        or signs[0] in "-" + signs[1]
    ):
        return None
    places |= {name: -1 - place for place, name in enumerate(worded)}
    values, letters = np.empty((len(numeric), room)), np.empty((len(worded), len(data)), np.uint8)
    offsets, codes = np.zeros((len(worded), room + 1), np.int32), np.frombuffer(data, np.uint8)
    codes.flags.writeable = False  # one compiled version serves mapped files and bytes
    slots, powers = (
        np.array([places[name] for name in names]),
        (10 ** np.arange(_DIGITS + 1)).astype(float),
    )
    rows = _scan(codes, slots, tuple(signs.encode()), powers, (values, letters, offsets))
    if rows < 0:
        return None
    columns = dict(zip(numeric, values[:, :rows], strict=True))
    for name, text, ends in zip(worded, letters, offsets, strict=True):
        buffers = pa.py_buffer(ends[: rows + 1]), pa.py_buffer(text[: ends[rows]])
        columns[name] = pa.StringArray.from_buffers(rows, *buffers)
        columns[name].validate(full=True)
    return pa.table({name: columns[name] for name in names})


@compiled(fastmath=False)
def _scan(data: np.ndarray, slots: np.ndarray, signs: tuple, powers: np.ndarray, out: tuple) -> int:
    """The number of rows, or -1. A slot is a row of `values` or, counted from -1, of `letters`."""
    (separator, mark), (values, letters, offsets) = signs, out
    one, size, at, row = np.uint64(1), np.uint64(len(data)), np.uint64(0), 0
    while at < size:
        if row == values.shape[1]:
            return -1
        for column in range(len(slots)):
            slot, start = slots[column], at
            if slot >= 0:
                negative = at < size and data[at] == _MINUS
                at += np.uint64(negative)
                whole, first, decimals = np.int64(0), at, np.int64(0)
                while at < size and np.uint8(data[at] - _ZERO) < 10:
                    whole, at = 10 * whole + np.int64(data[at] - _ZERO), at + one
                digits = np.int64(at - first)
                if at < size and data[at] == mark:
                    at += one
                    while at < size and np.uint8(data[at] - _ZERO) < 10:
                        whole, at = 10 * whole + np.int64(data[at] - _ZERO), at + one
                    decimals = np.int64(at - first) - digits - 1
                if digits + decimals > _DIGITS or (at > start and not digits):
                    return -1
                number = whole / powers[decimals] * (1.0 - 2.0 * negative)
                values[slot, row] = number if digits else np.nan
            else:
                end, quoted = np.uint64(offsets[-1 - slot, row]), at < size and data[at] == _QUOTE
                at, last = at + np.uint64(quoted), _QUOTE if quoted else separator
                while at < size and data[at] != last and data[at] != _FEED and data[at] != _RETURN:
                    if data[at] == _QUOTE:
                        return -1
                    letters[-1 - slot, end], end, at = data[at], end + one, at + one
                if quoted and (at >= size or data[at] != _QUOTE):
                    return -1
                at += np.uint64(quoted)
                offsets[-1 - slot, row + 1] = end
            if column < len(slots) - 1:
                if at >= size or data[at] != separator:
                    return -1
            elif at < size:
                at += np.uint64(data[at] == _RETURN)
                if at >= size or data[at] != _FEED:
                    return -1
            at += one
        row += 1
    return row
