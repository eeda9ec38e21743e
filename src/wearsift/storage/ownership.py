"""We replace only our own files. This tells them from a user's, for commands and for studies."""

import csv
import json
import re
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from wearsift.errors import InputError
from wearsift.storage.atomic import replace, scratch_folder, write_text

_LEDGER = ".wearsift-files"  # in a folder that the user may also keep files in: which are ours
_PERIODS = {"asset", "start", "end", "rows", "peak", "sensors"}
_EVENTS = _PERIODS | {"peak_time", "ongoing"}
_SCORES = {"score", "alarm", "health", "sensor_1", "sensor_2", "sensor_3", "note"}
_NOT_IN_EVERY_VERSION = {"reading", "expected", "new", "peak_sensor", "reading_unit"}
_NOT_IN_EVERY_VERSION |= {"trend", "story"}
_TEXTS = {  # a mark at either end, so that a damaged file is still known
    ".html": rb"wearsift study</title>|<!-- [0-9a-f]{32}[-0-9a-f]* -->\s*\Z",
    ".json": rb'\A{\r?\n "files": |\n "key": "[0-9a-f]{32}[-0-9a-f]*"\s*}\Z',
    ".yaml": rb"(?s)\Aresults: .*\ndatasets:.*\nmethods:.*\ncontrols: \[\]\s+tables:",
}


def require_ours(path: Path) -> None:
    """Refuse to go on if writing `path` would destroy something that wearsift did not write."""
    if path.exists() and not _is_ours(path):
        raise InputError(
            f"cannot write {path}: that would replace a file which is not wearsift's, or is "
            "damaged; choose another name, or move the file"
        )


def table_kind(path: Path) -> str | None:
    """Which of our tables this is, by its columns. With a column added, it is the user's."""
    names = _columns(path)
    columns = set(names) - _NOT_IN_EVERY_VERSION
    if columns >= _SCORES and len(columns - _SCORES) <= 2:  # the user's names of asset and time
        return "scores"
    if names[:3] == ["asset", "status", "health"]:
        return "fleet"
    return "events" if columns == _EVENTS else "periods" if columns == _PERIODS else None


def our_files(folder: Path) -> set[str]:
    try:
        return set(json.loads((folder / _LEDGER).read_bytes()))
    except (FileNotFoundError, ValueError):  # a study then takes the names from its receipt
        return set()


def claim(folder: Path, names: Iterable[str]) -> None:
    write_text(folder / _LEDGER, json.dumps(sorted(names)))


@contextmanager
def refilling(folder: Path) -> Iterator[Path]:
    """Yield an empty folder. Its files then take the place of ours in `folder`; others stay."""
    with scratch_folder(folder) as scratch:
        yield scratch
        files = (path for path in scratch.rglob("*") if path.is_file())
        old, new = our_files(folder), {path.relative_to(scratch).as_posix() for path in files}
        for name in sorted(new - old):
            require_ours(folder / name)
        claim(folder, old | new)  # first, so that a kill disowns no file
        for name in new:
            (folder / name).parent.mkdir(exist_ok=True)
            replace(scratch / name, folder / name)
        for name in old - new:
            if (folder / name).is_file() and ".." not in name and not Path(name).anchor:
                (folder / name).unlink()
        claim(folder, new)


def _is_ours(path: Path) -> bool:
    if not path.is_file():
        return False
    if not path.stat().st_size or path.name in our_files(path.parent) or table_kind(path):
        return True
    if path.suffix in _TEXTS and re.search(_TEXTS[path.suffix], path.read_bytes()):
        return True
    try:
        with zipfile.ZipFile(path) as archive:
            return "wearsift.json" in archive.namelist()
    except zipfile.BadZipFile:
        return False


def _columns(path: Path) -> list[str]:
    try:
        if path.suffix.lower() == ".parquet":
            from pyarrow.parquet import read_schema

            return read_schema(path).names
        with path.open(encoding="utf-8-sig", newline="") as file:
            return next(csv.reader([file.readline(2**16)]))
    except (ValueError, csv.Error):
        return []
