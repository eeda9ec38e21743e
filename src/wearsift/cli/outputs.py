"""A command's output files: checked before the work, and replaced together after it."""

import os
import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wearsift.errors import InputError
from wearsift.storage.atomic import atomic
from wearsift.storage.ownership import require_ours

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

Writer = Callable[[Path], object]


def check_outputs(
    outputs: Iterable[Path | None], inputs: Iterable[Path], *, anyones: Iterable[Path | None] = ()
) -> None:
    """`anyones` are more outputs, which may replace a file that is not ours."""
    ours = list(filter(None, outputs))
    taken = {_identity(path): "an input" for path in inputs}
    for path in [*ours, *filter(None, anyones)]:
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
    for path in ours:
        require_ours(path)


def _identity(path: Path) -> object:
    """The same for every spelling of, and link to, one file."""
    return (path.stat().st_dev, path.stat().st_ino) if path.exists() else path.resolve()


def require_suffix(path: Path | None, *suffixes: str) -> None:
    if path is not None and path.suffix.lower() not in suffixes:
        raise InputError(f"cannot write {path}: its name must end in {' or '.join(suffixes)}")


def one_run_per_state(command: Callable[..., None]) -> Callable[..., None]:
    """Refuse the command while another one is using the file of its `state` option."""

    @wraps(command)
    def alone(*arguments: Any, state: Path | None, **options: Any) -> None:
        with ExitStack() as held:
            if state is not None:
                held.enter_context(_locked(state))
            command(*arguments, state=state, **options)

    return alone


@contextmanager
def _locked(state: Path) -> Iterator[None]:
    from filelock import FileLock, Timeout

    real = state.resolve()
    path = real.parent / f".{real.name}.lock"
    try:
        lock = FileLock(path).acquire(timeout=0)
    except Timeout:
        raise InputError(f"another run is using {state}; try again when it has ended") from None
    with lock:
        try:
            yield
        finally:
            # filelock tries again if it has locked a deleted file. On Windows, it deletes this one.
            with suppress(PermissionError):
                path.unlink(missing_ok=True)


@contextmanager
def writing(writers: Iterable[tuple[Path | None, Writer]]) -> Iterator[None]:
    """No file is replaced until all are written, and all that the block prints is out.

    They are written, and then moved into place, in their order.
    """
    with ExitStack() as pending:
        # A plain `kill` then unwinds as Ctrl-C does, which removes the scratch files.
        usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
        pending.callback(signal.signal, signal.SIGTERM, usual)
        files = [(path, write) for path, write in writers if path is not None]
        scratches = [pending.enter_context(_scratch(path)) for path, _ in reversed(files)]
        for (path, write), scratch in zip(files, reversed(scratches), strict=True):
            with _naming(path):
                write(scratch)
        yield
        sys.stdout.flush()


def write_all(writers: Iterable[tuple[Path | None, Writer]]) -> None:
    with writing(writers):
        pass


@contextmanager
def _scratch(path: Path) -> Iterator[Path]:
    with ExitStack() as pending:
        with _naming(path):
            scratch = pending.enter_context(atomic(path))
        yield scratch


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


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
