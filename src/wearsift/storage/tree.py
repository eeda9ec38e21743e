"""A file's content as plain data: what migrations work on, before any class is looked up."""

import io
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass
class Record:
    """A `Stored` object. Its tag is one of `names.STORED`, or `module:Class` for a user's class."""

    tag: str
    state: dict[str, Any]


@dataclass
class Foreign:
    """An object of another library, as skops wrote it."""

    data: bytes

    def entries(self) -> dict[str, bytes]:
        with zipfile.ZipFile(io.BytesIO(self.data)) as archive:
            require_uncompressed(archive, len(self.data))
            return {name: archive.read(name) for name in archive.namelist()}


def rewritten(node: Any, change: Callable[[Record | Foreign], Any]) -> Any:
    """The tree with `change` applied to each record and foreign object, innermost first."""
    match node:
        case list() | tuple():
            return type(node)(rewritten(item, change) for item in node)
        case dict():
            return {key: rewritten(item, change) for key, item in node.items()}
        case Record():
            return change(Record(node.tag, rewritten(node.state, change)))
        case Foreign():
            return change(node)
    return node


def require_uncompressed(archive: zipfile.ZipFile, size: int) -> None:
    """A small file must not unfold into a large one."""
    if sum(entry.file_size for entry in archive.infolist()) > size:
        raise ValueError("its entries are larger than the file")
