"""What the readers of publishers' files share."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

import numpy as np

from wearsift.errors import InputError


@contextmanager
def reading(path: Path, address: str) -> Iterator[None]:
    """Turn a failure to read `path` into a message that names it and says where to get it."""
    try:
        yield
    except (OSError, ValueError) as error:
        problem = getattr(error, "strerror", None) or str(error).rstrip(".")
        raise InputError(f"{path}: {problem}. Get the data from {address}") from None


def gunzipped(path: Path) -> bytes:
    try:
        return gzip.decompress(path.read_bytes())
    except (EOFError, zlib.error) as error:
        raise ValueError(f"it is damaged or cut short ({error})") from None


def spaced_numbers(path: Path, width: int) -> np.ndarray:
    """Rows of `width` finite numbers with white space between them."""
    text = path.read_bytes()
    if not text.strip():
        raise ValueError("the file is empty")
    return _checked(np.loadtxt(BytesIO(text), ndmin=2), width)


def comma_numbers(text: bytes, width: int) -> np.ndarray:
    """Rows of `width` finite numbers with commas between them."""
    import pyarrow
    from pyarrow import csv

    names = [str(column) for column in range(width)]
    table = csv.read_csv(
        pyarrow.BufferReader(text),
        csv.ReadOptions(column_names=names, use_threads=False),
        convert_options=csv.ConvertOptions(column_types=dict.fromkeys(names, pyarrow.float64())),
    )
    return _checked(np.column_stack([column.to_numpy() for column in table.columns]), width)


def shortfall(**counts: tuple[int, int]) -> str:
    """What a copy lacks: `rows=(5, 9)` gives "5 of 9 rows", and a whole copy gives ""."""
    return ", ".join(
        f"{found:,} of {published:,} {unit}"
        for unit, (found, published) in counts.items()
        if found < published
    )


def _checked(numbers: np.ndarray, width: int) -> np.ndarray:
    if not len(numbers):
        raise ValueError("the file is empty")
    if numbers.shape[1] != width:
        raise ValueError(f"expected {width} columns, found {numbers.shape[1]}")
    if not np.isfinite(numbers).all():
        row, column = np.argwhere(~np.isfinite(numbers))[0] + 1
        raise ValueError(f"row {row}, column {column} is not a finite number")
    return numbers
