"""Lines that a CSV parser would misread: a stray quote, a cut at the end, alignment by spaces."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator

import pyarrow as pa

from wearsift.errors import InputError
from wearsift.tables.header import HEAD_ROWS

_TAIL_BYTES = 1 << 16
_QUOTED = re.compile(rb'"[^"]*(?:""[^"]*)*("?)')
_REST_OF_LINE = re.compile(rb"[^\r\n]*")
# Any run of spaces; any but the one between a date and its hour; two or more.
_GAPS = [rb" +", rb"(?:(?<![-/.]\d\d)(?<![/.]\d{4})|(?! \d\d?:\d\d)) +(?![AP]M\b)", rb"  +"]


def fields(line: str, separator: str) -> list[str]:
    """Of one line by itself, so that an open quote ends with it."""
    return next(csv.reader([line.rstrip("\r\n")], delimiter=separator), [])


def whole_lines(read: Callable[[int], bytes], size: int) -> Iterator[tuple[bytes, bool]]:
    """Pieces of about `size` bytes that end with a line, and whether one piece is all there is."""
    piece, is_first = read(size), True
    while len(following := read(size)) > size // 2:
        end = _last_line_end(piece)
        if not end:
            raise InputError(f"it has a line of over {size:,} bytes")
        yield piece[:end], False
        piece, is_first = piece[end:] + following, False
    yield b"".join([piece, following, *iter(lambda: read(size), b"")]), is_first


def _last_line_end(piece: bytes) -> int:
    """Outside a quoted cell, unless the quote is a stray one that is never closed."""
    sign = b"\n" if b"\n" in piece else b"\r"
    last = end = piece.rfind(sign) + 1
    quotes = piece.count(b'"', 0, end) if b'"' in piece else 0
    while quotes % 2 and last - end < _TAIL_BYTES and end:
        start = piece.rfind(sign, 0, end - 1) + 1
        quotes, end = quotes - piece.count(b'"', start, end), start
    return last if quotes % 2 or not end else end


def without_stray_quotes(data: bytes, separator: str, width: int) -> tuple[bytes, list[int]]:
    """Take out each quote that would make one cell of several rows, and give its line."""
    pieces, lines, done, line = [], [], 0, 1
    for place in _stray_quotes(data, separator.encode(), width):
        pieces.append(piece := data[done:place])
        line += max(piece.count(b"\n"), piece.count(b"\r"))
        lines.append(line)
        done = place + 1
    return b"".join([*pieces, data[done:]]), lines


def _stray_quotes(data: bytes, separator: bytes, width: int) -> Iterator[int]:
    place = 0
    while cell := _QUOTED.search(data, place):
        start, place = cell.span()
        if data[max(0, start - 80) : start].rstrip(b" ")[-1:] not in separator + b"\r\n":
            place = start + 1  # inside a cell, as in 3" pipe, it opens nothing
        elif b"\n" in cell[0] or b"\r" in cell[0]:
            before = data[max(0, start - _TAIL_BYTES) : start + 1].splitlines()[-1]
            after = _REST_OF_LINE.match(data, place)[0]  # type: ignore[index]
            closed = cell[1] and after.lstrip(b" ")[:1] in separator
            # A comment of several lines holds one row's separators; swallowed rows hold more.
            spanned = (before + cell[0] + after).splitlines() if closed else []
            if not closed or sum(line.count(separator) >= width - 1 for line in spanned) > 1:
                yield start
                place = start + 1


def cut_line(data: pa.Buffer, separator: str, width: int) -> bytes:
    """The last line, if it has no line end and stops short of the lines before it."""
    if bytes(data[-1:]) in b"\r\n\x1a":
        return b""
    tail = bytes(data[-max(_TAIL_BYTES, width << 8) :]).splitlines()[-HEAD_ROWS:]
    *before, last = (fields(line.decode(errors="replace"), separator) for line in tail)
    if len(last) > width or not any(map(str.strip, last)):
        return b""
    quotes = [line.count(b'"') for line in tail]
    if quotes[-1] % 2 and sum(quotes) % 2 == 0:
        return b""  # it ends a cell of several lines
    opened = quotes[-1] % 2 and tail[-1].rpartition(b'"')[0][-1:] in separator.encode()
    if opened or len(last) < width:
        return tail[-1]
    # Many programs write no final line end, so that alone is no evidence.
    others = [row[-1].strip() for row in before if len(row) == width]
    if len(others) < 3 or tail[-1].endswith(b'"') or last[-1].strip() in others:
        return b""
    length = _length(last[-1].strip())
    alike = sum(_length(cell) <= length for cell in others if cell or not last[-1])
    return tail[-1] if any(others) and 20 * alike < sum(map(bool, others)) else b""


def _length(cell: str) -> tuple[int, int]:
    """A number's decimals vary less than its size does."""
    decimals = re.fullmatch(r"[-+\d., ]*[.,](\d*(?:[eE][-+]?\d*)?)", cell)
    return (len(decimals[1]), 0) if decimals else (-1, len(cell))


def unaligned(data: pa.Buffer, head: list[str]) -> pa.Buffer | None:
    """With tabs for the gaps between columns, or None if each single space is a separator."""
    filled = [line for line in head if line.strip()]

    def agreement(rows: list[list[str]]) -> int:
        width, count = Counter(map(len, rows)).most_common(1)[0]
        return count * (width > 1)

    def split(gap: bytes) -> list[list[str]]:
        return [fields(_tabbed(line.encode(), gap).decode(), "\t") for line in filled]

    gap = max(_GAPS, key=lambda gap: agreement(split(gap)))
    plain = [fields(line, " ") for line in filled]
    if plain == split(gap) or agreement(plain) > agreement(split(gap)):
        return None
    return pa.py_buffer(_tabbed(bytes(data), gap))


def _tabbed(text: bytes, gap: bytes) -> bytes:
    text = b"".join(line.lstrip(b" ") for line in text.splitlines(keepends=True))
    parts = re.split(rb'("[^"\r\n]*")', re.sub(rb"(?<! ) +(?=[\r\n]|\Z)", b"", text))
    parts[::2] = [re.sub(gap, b"\t", part) for part in parts[::2]]
    return b"".join(parts)
