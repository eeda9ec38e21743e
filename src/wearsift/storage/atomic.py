"""Writing that leaves either the whole new output or the old one."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkdtemp

SCRATCH_PREFIX = ".partial-"


@contextmanager
def atomic(target: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path of the target's name, for a file or a folder; move it on success."""
    target = Path(target)
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(mkdtemp(prefix=SCRATCH_PREFIX, dir=target.parent))
    try:
        yield scratch / target.name
        (scratch / target.name).replace(target)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def write_text(target: str | os.PathLike[str], text: str) -> None:
    with atomic(target) as scratch:
        scratch.write_text(text, encoding="utf-8")
