"""Writing that leaves either the whole new output or the old one."""

import os
import secrets
import shutil
import socket
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

SCRATCH_PREFIX = ".partial-"
_FROM_THIS_HOST = f"{SCRATCH_PREFIX}{zlib.crc32(socket.gethostname().encode()):08x}-"
# Not 0o700, which on Windows would leave the output readable by its owner alone.
_PRIVATE = 0o1700
_DAY = 24 * 3600


@contextmanager
def atomic(target: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path of the target's name, and move that file into place on success."""
    with scratch_folder(Path(os.path.realpath(target)).parent) as folder:
        yield folder / Path(target).name
        replace(folder / Path(target).name, target)


def write_text(target: str | os.PathLike[str], text: str) -> None:
    with atomic(target) as scratch:
        scratch.write_text(text, encoding="utf-8")


def replace(new: Path, target: str | os.PathLike[str]) -> None:
    """A link to the target stays a link, and the file keeps its permissions."""
    old = Path(os.path.realpath(target))
    if old.exists():
        if os.name == "posix":
            with suppress(PermissionError):  # only root may give a file away
                os.chown(new, -1, old.stat().st_gid)
                os.chown(new, old.stat().st_uid, -1)
        shutil.copymode(old, new)
    new.replace(old)


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A folder that is gone afterwards. Those that killed runs left beside it go too."""
    parent.mkdir(parents=True, exist_ok=True)
    for other in parent.glob(f"{SCRATCH_PREFIX}*"):
        with suppress(OSError):  # its writer has just finished, or it is another user's
            if _is_abandoned(other):
                shutil.rmtree(other)
    folder = parent / f"{_FROM_THIS_HOST}{os.getpid()}-{secrets.token_hex(4)}"
    folder.mkdir(_PRIVATE)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _is_abandoned(scratch: Path) -> bool:
    from psutil import pid_exists

    if scratch.name.startswith(_FROM_THIS_HOST):
        return not pid_exists(int(scratch.name.split("-")[2]))
    return time.time() - scratch.stat().st_mtime > _DAY
