"""A command's output files: checked before the work, and replaced together after it."""

import os
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from wearsift.errors import InputError
from wearsift.storage.atomic import atomic

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

Writer = Callable[[Path], object]


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path]) -> None:
    taken = {_identity(path): "an input" for path in inputs}
    for path in filter(None, outputs):
        if (identity := _identity(path)) in taken:
            raise InputError(f"cannot write {path}: it is also {taken[identity]}")
        taken[identity] = "another output"
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        if path.exists() and not path.is_file():
            raise InputError(f"cannot write {path}: it is a folder or a device, not a file")
        if not folder.is_dir():
            raise InputError(f"cannot write {path}: {folder} is not a folder")
        if not all(os.access(place, os.W_OK) for place in (folder, path) if place.exists()):
            raise InputError(f"cannot write {path}: permission denied")


def _identity(path: Path) -> object:
    """The same for every spelling of, and link to, one file."""
    return (path.stat().st_dev, path.stat().st_ino) if path.exists() else path.resolve()


def require_suffix(path: Path | None, *suffixes: str) -> None:
    if path is not None and path.suffix.lower() not in suffixes:
        raise InputError(f"cannot write {path}: its name must end in {' or '.join(suffixes)}")


def write_all(writers: Iterable[tuple[Path | None, Writer]]) -> None:
    """No file is replaced until all are written. They are then moved into place, last one first."""
    path = None
    try:
        with ExitStack() as pending:
            for path, write in writers:
                if path is not None:
                    write(pending.enter_context(atomic(path)))
    except OSError as error:
        raise InputError(f"cannot write {error.filename2 or path}: {error.strerror}") from None


def write_frame(frame: "pd.DataFrame", path: Path) -> None:
    """Parquet, or CSV that a spreadsheet can open without running a name as a formula."""
    import pyarrow as pa
    from pyarrow import csv

    from wearsift.storage.spreadsheet import safe_frame

    if path.suffix.lower() == ".parquet":
        frame.to_parquet(path, index=False)
        return
    table = pa.Table.from_pandas(safe_frame(frame), preserve_index=False)
    csv.write_csv(pa.table([*map(_briefer, table.columns)], table.column_names), path)


def _briefer(column: "pa.ChunkedArray") -> "pa.ChunkedArray":
    """Times without their fractions of a second, if all are zero."""
    import pyarrow as pa

    if not pa.types.is_timestamp(column.type):
        return column
    seconds = column.cast(pa.timestamp("s", column.type.tz), safe=False)
    return seconds if seconds.cast(column.type).equals(column) else column
