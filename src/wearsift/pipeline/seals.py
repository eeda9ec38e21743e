"""A result holds its job's key near its end, and right after the key a checksum of the file.

So any kind of result is judged current and whole with no parser and no other record.
"""

import os
import zlib
from functools import cache
from pathlib import Path
from typing import BinaryIO

BLANK = "--------"  # a step writes this after the key, and `seal` fills it in
_TAIL = 512
_BLOCK = 2**20


def seal(path: str, key: str) -> None:
    with Path(path).open("r+b") as file:
        place = _place(file, key)
        assert place is not None
        found = _checksum(file, place)
        file.seek(place)
        file.write(found.encode())


def is_sealed(path: str, key: str) -> bool | None:
    """Whether the file was made for this key, and has not changed since; None if it is missing."""
    try:
        stat = os.stat(path)  # noqa: PTH116  (called for every job; Path is slow)
    except FileNotFoundError:
        return None
    return _is_sealed(path, key, (stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return _checksum(file, path.stat().st_size)


@cache
def _is_sealed(path: str, key: str, version: object) -> bool:
    with open(path, "rb") as file:  # noqa: PTH123
        if (place := _place(file, key)) is None:
            return False
        file.seek(place)
        return file.read(len(BLANK)) == _checksum(file, place).encode()


def _place(file: BinaryIO, key: str) -> int | None:
    start = file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL))
    before, found, _ = file.read().rpartition(key.encode())
    return start + len(before) + len(found) if found else None


def _checksum(file: BinaryIO, place: int) -> str:
    """Of all but the seal at `place`."""
    file.seek(0)
    crc = 0
    for start in range(0, place, _BLOCK):
        crc = zlib.crc32(file.read(min(_BLOCK, place - start)), crc)
    return f"{zlib.crc32(file.read()[len(BLANK) :], crc):08x}"
