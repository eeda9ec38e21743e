"""Numbers as people write them: either decimal mark, thousands marks, and words for "missing"."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wearsift.errors import InputError
from wearsift.tables.options import option
from wearsift.tables.units import without_units

MISSING_WORDS = {"", "-", "--", "?", "na", "n/a", "#n/a", "nan", "nat", "<na>", "null", "none"}
MISSING_WORDS |= {"missing", "bad", "bad input", "no data", "i/o timeout", "error"}
MISSING_WORDS |= {"#value!", "#div/0!", "#ref!", "#num!", "inf", "-inf", "infinity", "-infinity"}
_SWITCHES = {"true": 1, "yes": 1, "on": 1, "false": 0, "no": 0, "off": 0}
_FORM = r"^[+-]?((\d+|[1-9]\d{{0,2}}([{1} ']\d{{3}})+)([{0}]\d*)?|[{0}]\d+)(e[+-]?\d{{1,3}})?$"
_MANY = 20_000  # cells
_FORMS = {".": _FORM.format(".", ","), ",": _FORM.format(",", ".")}


@dataclass
class Numbers:
    values: np.ndarray  # float64, NaN for a missing cell
    unreadable: int = 0  # cells that are neither a number nor a known word for "missing"
    example: str = ""  # the first of them
    missing: int = 0  # all the cells that are NaN
    mark: str | None = None  # the decimal mark, if the cells showed it or needed it
    words: np.ndarray | None = None  # True for the unreadable cells, if there are any
    units: dict[int, str] = field(default_factory=dict)  # that stood in the cells, by owner


def is_mostly_text(unreadable: int, present: int) -> bool:
    """A sensor that was down for most of the history still has far more readings than a column of
    names has names that happen to be numbers.
    """
    return unreadable > 9 * present


def trimmed(text: pa.Array) -> pa.Array:
    """Without the spaces and quotes that stay when a space follows each separator."""
    return pc.utf8_trim(text, ' \t\r\n\0\xa0"')


def is_text(column: pa.Array) -> bool:
    return pa.types.is_string(column.type) or pa.types.is_large_string(column.type)


def in_seconds(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Durations as numbers; any other column as it is."""
    if not pa.types.is_duration(column.type):
        return column
    ticks = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}[column.type.unit]
    return pc.divide(column.cast(pa.int64()).cast(pa.float64(), safe=False), ticks)


def as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Zoned times come in UTC: Arrow would look a zone up in a database that Windows lacks."""
    if getattr(column.type, "tz", None):
        in_utc = column.cast(pa.timestamp(column.type.unit)).cast(pa.string())
        return pc.binary_join_element_wise(in_utc, "Z", "")
    return in_seconds(column).cast(pa.string())


def decimal_mark(text: pa.Array) -> str | None:
    """The mark that most of the telling cells use. 1,234 and 1.234 tell nothing."""
    point, comma = _readings(_normalised(text))
    lead = int(np.sum(point & ~comma)) - int(np.sum(comma & ~point))
    return "." if lead > 0 else "," if lead < 0 else None


def to_numbers(
    column: pa.ChunkedArray,
    mark: str | None,
    *,
    fixed: bool = False,
    owners: np.ndarray | None = None,
) -> Numbers | None:
    """None for a type that holds no numbers.

    `mark` settles cells that read both ways. The column's other cells outrank it, unless `fixed`.
    For readings, `owners` numbers each cell's sensor; they may then have units.
    """
    kind = column.type
    if is_text(column):
        numbers = _from_text(column, mark, fixed, owners)
        if numbers.unreadable and owners is not None:
            bare, units = without_units(column, owners)
            numbers = _from_text(bare, mark, fixed, owners) if units else numbers
            numbers.units = units
    elif any(test(kind) for test in _NUMERIC_TYPES):
        numbers = Numbers(column.cast(pa.float64(), safe=False).to_numpy())
    else:
        return None
    finite = np.isfinite(numbers.values)
    numbers.missing = len(finite) - int(np.count_nonzero(finite))
    if numbers.missing:
        numbers.values = np.where(finite, numbers.values, np.nan)
    return numbers


_NUMERIC_TYPES = [
    getattr(pa.types, f"is_{kind}")
    for kind in ("floating", "integer", "decimal", "boolean", "null")
]


def _from_text(
    column: pa.ChunkedArray, mark: str | None, fixed: bool, owners: np.ndarray | None
) -> Numbers:
    if (values := _plain(column, mark)) is not None:
        return Numbers(values, mark=mark if (np.floor(values) < values).any() else None)
    values, rest = np.empty(len(column)), np.arange(len(column))
    if (
        len(column) > _MANY
        and not pc.any(pc.match_substring(column, "." if mark == "," else ",")).as_py()
    ):
        # With one mark alone no cell is in doubt, so only the few odd ones need the slow way.
        bare = _mask(pc.match_substring_regex(column, r"^-?\d+([.,]\d+)?$"))
        values[bare], rest = _plain(column.filter(bare), mark), np.flatnonzero(~bare)
        column = column.filter(~bare)
    encoded = column.fill_null("").combine_chunks().dictionary_encode()
    cells, rows = _normalised(encoded.dictionary), encoded.indices.to_numpy()
    point, comma = _readings(cells)
    shown = decimal_mark(cells) if (point != comma).any() else None
    doubtful = point & comma & _mask(pc.match_substring_regex(cells, "[.,]"))
    if fixed and shown not in (None, mark) and doubtful.any():
        other = cells[int((point & ~comma if shown == "." else comma & ~point).argmax())].as_py()
        raise InputError(
            f"{other!r} does not fit {option('decimal', str(mark))}, which leaves "
            f"{cells[int(doubtful.argmax())].as_py()!r} in doubt"
        )
    mark = shown or mark
    used = mark if shown or doubtful.any() else None
    both = doubtful & _mask(pc.match_substring(cells, ","))
    if mark is None and both.any():
        raise InputError(
            f"{cells[int(both.argmax())].as_py()!r} may have a decimal comma or a thousands comma: "
            f"give {option('decimal', ', or --decimal .')}"
        )
    as_comma = comma & (~point | (mark == ","))
    without_points = pc.replace_substring(pc.replace_substring(cells, ".", ""), ",", ".")
    digits = pc.replace_substring_regex(pc.if_else(as_comma, without_points, cells), "[, ']", "")
    read = pc.if_else(point | comma, digits, "nan").cast(pa.float64()).to_numpy().copy()
    unreadable = ~(point | comma | _mask(pc.is_in(cells, pa.array(MISSING_WORDS))))
    switches = pc.index_in(cells, pa.array(list(_SWITCHES))).fill_null(-1).to_numpy()
    values[rest], words = read[rows], np.zeros(len(values), bool)
    owners = np.zeros(len(values), np.int32) if owners is None else owners
    # A sensor is a switch if it has no other words.
    other = np.bincount(owners[rest], (unreadable & (switches < 0))[rows], owners.max() + 1) > 0
    switched = (switches >= 0)[rows] & ~other[owners[rest]]
    values[rest[switched]] = np.array(list(_SWITCHES.values()))[switches[rows[switched]]]
    words[rest] = unreadable[rows] & ~switched
    if not words.any():
        return Numbers(values, mark=used)
    example = encoded.dictionary[int(rows[words[rest].argmax()])].as_py()
    return Numbers(values, int(words.sum()), example, mark=used, words=words)


def _plain(column: pa.ChunkedArray, mark: str | None) -> np.ndarray | None:
    """The quick way, for a column of nothing but bare numbers and empty cells."""
    if mark == ",":
        if pc.any(pc.match_substring(column, ".")).as_py():
            return None
        column = pc.replace_substring(column, ",", ".")
    try:
        column[:100].filter(pc.not_equal(column[:100], "")).cast(pa.float64())  # failing is slow
        return pc.if_else(pc.equal(column, ""), None, column).cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        return None


def _normalised(text: pa.Array) -> pa.Array:
    cells = pc.utf8_lower(trimmed(pc.utf8_normalize(text, "NFKC")))
    cells = pc.replace_substring(cells, "−", "-")
    return pc.replace_substring_regex(cells, r"^\(([\d.,]+)\)$|^([\d.,]+)-$", r"-\1\2")


def _readings(cells: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Which cells are numbers with a decimal point, and which with a decimal comma."""
    point, comma = (_mask(pc.match_substring_regex(cells, form)) for form in _FORMS.values())
    return point, comma


def _mask(flags: pa.Array) -> np.ndarray:
    return flags.fill_null(False).to_numpy(zero_copy_only=False)
