"""Find the header among the titles, notes and units that people put above a table."""

from collections import Counter
from collections.abc import Sequence
from itertools import islice, pairwise

from wearsift.errors import InputError
from wearsift.tables.numbers import MISSING_WORDS
from wearsift.tables.options import MAX_COLUMNS, column_key

HEAD_ROWS = 100  # the header is looked for in this many rows


def find_header(rows: Sequence[Sequence[str]]) -> int:
    """Of the rows that fill half the table's width, the first with the most names."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(filled):
        raise InputError("the file is empty")
    require_width(max(filled))
    lengths = Counter(len(row) for row in rows if _measures(row))
    usual = max(lengths, key=lengths.__getitem__, default=MAX_COLUMNS)
    most = max(count for row, count in zip(rows, filled, strict=True) if len(row) <= usual + 1)
    full = [index for index, count in enumerate(filled) if count and 2 * count >= most]
    if full != (plain := [index for index in full if not _is_comment(rows[index])]) and plain:
        # Of the comments above the table, only the last can be its header.
        full = [index for index in full if index >= plain[0] - 1]
    # From two rows of measurements on, all is data, however wordy.
    data = (_measures(rows[a]) and _measures(rows[b]) for a, b in pairwise(full))
    above = next((place for place, found in enumerate(data) if found), len(full))
    # A logger's first line, with its own name and number, is seldom as long as the rows.
    width = len(rows[full[min(above, len(full) - 1)]])
    fitting = [
        index
        for index in full[:above]
        if len(rows[index]) == width and _names(rows[index]) > width / 2
    ]
    header = max(fitting or full[: above + 1], key=lambda index: _names(rows[index]))
    if not _names(rows[header]) and not _counts_columns(rows[header]):
        raise InputError("there is no header: the first row of the table must name its columns")
    return header


def column_names(header: Sequence[object]) -> list[str]:
    """Trimmed names. A column with no name is called by its place."""
    require_width(len(header))
    names = [" ".join(str(cell).split()) or f"unnamed {i}" for i, cell in enumerate(header, 1)]
    counts = Counter(map(column_key, names))
    if twice := [name for name in names if counts[column_key(name)] > 1]:
        raise InputError(f"two columns are named {twice[0]!r}: rename one")
    return names


def require_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"{columns:,} columns are past the limit of {MAX_COLUMNS:,}")


def _is_comment(row: Sequence[str]) -> bool:
    return row[0].lstrip().startswith("#") and not _measures(row)


def _names(row: Sequence[str]) -> int:
    cells = {cell.strip().casefold() for cell in row} - MISSING_WORDS
    return sum(not _starts_as_number(cell) for cell in cells)


def _measures(row: Sequence[str]) -> bool:
    return len(list(islice(filter(_starts_as_number, map(str.strip, row)), 2))) == 2


def _starts_as_number(cell: str) -> bool:
    return cell.lstrip("+-.,")[:1].isdigit() and sum(map(str.isalpha, cell)) < 2


def _counts_columns(row: Sequence[str]) -> bool:
    """A frame with no names is saved with the header 0, 1, 2..."""
    cells = [cell.strip() for cell in row if cell.strip()]
    return any(cells == [str(i + first) for i in range(len(cells))] for first in (0, 1))
