"""Hashes of what a result depends on: settings, source code and data files."""

import ast
import hashlib
import json
import os
import sys
from collections.abc import Iterator
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from wearsift.storage.atomic import write_text

STATE = Path(".snakemake/wearsift")  # safe to delete
DOWNLOAD_MARK = ".wearsift-download"
_PACKAGE = Path(__file__).parent.parent
# A new line in the name table, or a new version number, changes no result.
_NEVER_HASHED = {"wearsift", "wearsift.names"}
_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}
_STANDARD = sys.stdlib_module_names | {"__main__"}


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:32]


@cache
def code(*modules: str) -> str:
    """A hash of these modules' source and of all that they import, installed libraries aside."""
    hashes: dict[str, str] = {}
    waiting = list(modules)
    while waiting:
        module = waiting.pop()
        if module in hashes or module in _NEVER_HASHED or not (path := _source_file(module)):
            continue
        ours = module.startswith("wearsift.")
        installed = not ours and not _LIBRARY_FOLDERS.isdisjoint(path.parts)
        if installed and module not in modules:
            continue
        hashes[module], imported = _read_source(path, module)
        if ours:
            waiting += (name for name in imported if name.startswith("wearsift."))
        elif not installed:
            waiting += (name for name in imported if name.partition(".")[0] not in _STANDARD)
    return digest(hashes)


def templates() -> str:
    """A hash of the report's files that are not Python."""
    return digest([_file_hash(path) for path in sorted(_PACKAGE.glob("report/templates/*"))])


def data(path: Path) -> str:
    """A hash of a data file's or folder's content. A downloaded copy counts as "published".

    So a study's keys are the same before and after its download.
    """
    if not path.exists():
        return "published"
    found, mark = content(path), path / DOWNLOAD_MARK
    return "published" if mark.is_file() and mark.read_text() == found else found


def content(path: Path) -> str:
    """Read again only when a file's size or times have changed."""
    files = sorted(_visible_files(path))
    stats = ((file, file.stat()) for file in files)
    signature = [(str(file), s.st_size, s.st_mtime_ns, s.st_ctime_ns) for file, s in stats]
    memo = STATE / digest(signature)
    if not memo.exists():
        hashes = [(file.relative_to(path).as_posix(), _file_hash(file)) for file in files]
        write_text(memo, digest(hashes))
    return memo.read_text()


def _visible_files(path: Path) -> Iterator[Path]:
    if path.is_file():
        yield path
    for folder, folders, names in os.walk(path, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith(".")]
        yield from (Path(folder, name) for name in names if not name.startswith("."))


def _file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def _source_file(module: str) -> Path | None:
    """Found without importing anything. Workers look in the working directory last."""
    package, *inner = module.split(".")
    spec = find_spec(package) or PathFinder.find_spec(package, [str(Path.cwd())])
    if spec is None or (inner and not spec.submodule_search_locations):
        return None
    if not spec.submodule_search_locations:
        return Path(spec.origin) if spec.origin and spec.origin.endswith(".py") else None
    stems = (Path(folder, *inner) for folder in spec.submodule_search_locations)
    files = (file for stem in stems for file in (stem.with_suffix(".py"), stem / "__init__.py"))
    return next(filter(Path.is_file, files), None)


@cache
def _read_source(path: Path, module: str) -> tuple[str, list[str]]:
    """The file's hash, and every name that it might import as a module."""
    source, imported = path.read_bytes(), []
    for node in ast.walk(ast.parse(source, path)):
        if isinstance(node, ast.Import):
            imported += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            levels_up = node.level - (path.name == "__init__.py")
            parent = [module.rsplit(".", levels_up)[0]] if node.level else []
            origin = ".".join([*parent, *filter(None, [node.module])])
            imported += [origin, *(f"{origin}.{alias.name}" for alias in node.names)]
    return hashlib.sha256(source).hexdigest(), imported
