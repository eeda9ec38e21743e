"""The files behind the paths that a user gave, each with the names that its path holds."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from wearsift.errors import InputError
from wearsift.storage.ownership import table_kind
from wearsift.tables.options import first_few, option
from wearsift.tables.patterns import parts_of

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET = (".parquet", ".pq")
PACKINGS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
_TABLES = (".csv", ".tsv", *WORKBOOKS, *PARQUET, *PACKINGS)
_TEXTS = (".txt", ".dat", ".log")  # beside other tables, these are notes


@dataclass(frozen=True)
class File:
    path: Path
    asset: str | None = None
    sensor: str | None = None


def files_of(
    paths: Sequence[str | os.PathLike[str]], pattern: str | None, notes: list[str]
) -> list[File]:
    files = []
    for path in map(Path, paths):
        if path.is_dir():
            files += _in_folder(path, pattern, notes)
        elif pattern is None:
            files.append(File(path))
        else:
            depth = len(Path(pattern.replace("\\", "/")).parts)
            tail = "/".join(path.absolute().parts[-depth:])
            if (parts := parts_of(tail, pattern, is_path=True)) is None:
                raise InputError(f"{path} does not fit {option('file_pattern', repr(pattern))}")
            files.append(File(path, **parts))
    return files


def tables_in(folder: Path) -> list[Path]:
    """At any depth, less hidden files and wearsift's own results."""
    found = _visible(folder)
    tables = [path for path in found if path.suffix.lower() in _TABLES and not table_kind(path)]
    return tables or [path for path in found if path.suffix.lower() in _TEXTS]


def _in_folder(folder: Path, pattern: str | None, notes: list[str]) -> list[File]:
    tables = tables_in(folder)
    if pattern is None:
        if not tables:
            raise InputError(f"{folder}: it is a folder with no CSV, Excel or Parquet file")
        return list(map(File, tables))
    others = [] if pattern.endswith(("*", "}")) else _visible(folder)
    files = {
        path: File(path, **parts)
        for path in sorted({*tables, *(p for p in others if p.suffix.lower() not in _TABLES)})
        if (parts := parts_of(path.relative_to(folder).as_posix(), pattern, is_path=True))
        is not None
    }
    unfit = [path.relative_to(folder).as_posix() for path in tables if path not in files]
    if not files:
        held = f"; it has {first_few(unfit, 3)}" if unfit else ""
        raise InputError(f"{folder}: no file fits {option('file_pattern', repr(pattern))}{held}")
    if unfit:
        notes.append(f"{folder}: left out {first_few(unfit, 3)}, which the pattern does not fit")
    return list(files.values())


def _visible(folder: Path) -> list[Path]:
    """Excel leaves a ~$ file beside each open workbook."""
    hidden = (".", "~$", "__MACOSX")
    return [
        path
        for path in sorted(folder.rglob("*"))
        if path.is_file() and not any(p.startswith(hidden) for p in path.relative_to(folder).parts)
    ]
