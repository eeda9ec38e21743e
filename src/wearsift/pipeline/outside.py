"""The user's own code, which a study names by import path."""

import re
import sys
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from wearsift.datasets.base import Source
from wearsift.errors import InputError
from wearsift.names import sources


def is_import_path(name: object) -> bool:
    return isinstance(name, str) and re.fullmatch(r"\w+([.:]\w+)+", name) is not None


def modules_of(*paths: object) -> list[str]:
    """The modules of those that are import paths."""
    return [re.sub(r"[.:]\w+$", "", str(path)) for path in paths if is_import_path(path)]


def look_in_working_directory() -> None:
    """Last, so that a file there shadows nothing."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))


def imported(path: str) -> Any:
    look_in_working_directory()
    try:
        return resolve_name(path)
    except Exception as error:  # a user's module can fail in any way
        raise InputError(f"cannot import {path!r} ({type(error).__name__}: {error})") from None


def source(name: str) -> Source:
    """A built-in dataset, or the `Source` at an import path."""
    found = imported(name) if is_import_path(name) else sources()[name]
    if not isinstance(found, Source):
        raise InputError(f"the dataset {name!r} must be a wearsift.datasets.base.Source")
    return found
