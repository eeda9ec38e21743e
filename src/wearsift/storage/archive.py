"""The model file: a zip of one JSON tree and plain arrays. Loading runs no code from it."""

import json
import os
import zipfile
from collections.abc import Collection
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from wearsift.errors import InputError
from wearsift.names import STORED
from wearsift.storage import Stored
from wearsift.storage.atomic import atomic
from wearsift.storage.migrations import FORMAT_VERSION, migrated
from wearsift.storage.tree import Foreign, Record, require_uncompressed, rewritten

_TAGS = {path: tag for tag, path in STORED.items()}
_INDEX = "wearsift.json"
_WRITER = version("wearsift")


def save(content: Any, path: str | os.PathLike[str], *, key: str = "") -> None:
    """Write a detector, or any nest of `Stored` objects, arrays and plain values."""
    with atomic(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        index = {"format": FORMAT_VERSION, "wearsift": _WRITER, "content": _pack(content, archive)}
        archive.writestr(zipfile.ZipInfo(_INDEX), json.dumps(index))
        archive.comment = key.encode()


def load(path: str | os.PathLike[str], *, trusted: Collection[str] = ()) -> Any:
    """Read what `save` wrote. `trusted` names outside packages whose classes may be imported."""
    try:
        with zipfile.ZipFile(path) as archive:
            require_uncompressed(archive, Path(path).stat().st_size)
            index = json.loads(archive.read(_INDEX))
            if index["format"] > FORMAT_VERSION:
                raise InputError(
                    f"it has format {index['format']}, from wearsift {index['wearsift']}, and this "
                    f"version reads up to format {FORMAT_VERSION}: upgrade wearsift"
                )
            content = migrated(_unpack(index["content"], archive), index["format"])
        return rewritten(content, lambda node: _built(node, trusted))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except Exception as error:  # damage can surface as nearly any exception of the parsers
        cause = str(error).partition("\n")[0]  # numpy goes on to advise allowing pickles
        raise InputError(f"{path}: not a wearsift file, or a damaged one ({cause})") from None


def _pack(value: Any, archive: zipfile.ZipFile) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list):
        return [_pack(item, archive) for item in value]
    if isinstance(value, tuple):
        return {"tuple": _pack(list(value), archive)}
    if isinstance(value, dict):
        return {"dict": [_pack(list(pair), archive) for pair in value.items()]}
    if isinstance(value, Stored):
        state = {name: _pack(item, archive) for name, item in value.stored_state().items()}
        return {"class": _tag(type(value)), "state": state}
    if isinstance(value, np.ndarray) and value.dtype == object:
        return {"objects": _pack(value.tolist(), archive)}
    number = len(archive.filelist)
    if isinstance(value, np.ndarray):
        with archive.open(zipfile.ZipInfo(f"{number}.npy"), "w", force_zip64=True) as entry:
            np.lib.format.write_array(entry, value, allow_pickle=False)
        return {"array": f"{number}.npy"}
    from wearsift.storage.foreign import dump_foreign

    archive.writestr(zipfile.ZipInfo(f"{number}.skops"), dump_foreign(value))
    return {"skops": f"{number}.skops"}


def _unpack(node: Any, archive: zipfile.ZipFile) -> Any:
    """The content as plain data."""
    match node:
        case list():
            return [_unpack(item, archive) for item in node]
        case {"tuple": items}:
            return tuple(_unpack(items, archive))
        case {"dict": pairs}:
            return dict(_unpack(pairs, archive))
        case {"objects": items}:
            return np.array(_unpack(items, archive), dtype=object)
        case {"array": name}:
            with archive.open(name) as entry:
                array = np.lib.format.read_array(entry, allow_pickle=False)
                entry.read()  # reaching the end is what checks the CRC
            return array
        case {"skops": name}:
            return Foreign(archive.read(name))
        case {"class": tag, "state": state}:
            return Record(tag, {name: _unpack(item, archive) for name, item in state.items()})
        case dict():
            raise ValueError(f"unknown entry {sorted(node)}")
    return node


def _built(node: Record | Foreign, trusted: Collection[str]) -> Any:
    if isinstance(node, Foreign):
        from wearsift.storage.foreign import load_foreign

        return load_foreign(node, trusted)
    stored = object.__new__(_stored_class(node.tag, trusted))
    for attribute in node.state:
        if attribute.startswith("_") or callable(getattr(type(stored), attribute, None)):
            raise ValueError(f"it replaces {attribute!r}")
    vars(stored).update(node.state)
    stored.check_loaded()
    return stored


def _tag(kind: type) -> str:
    path = f"{kind.__module__}:{kind.__name__}"
    return _TAGS[path] if path.startswith("wearsift.") else path


def _stored_class(tag: str, trusted: Collection[str]) -> type[Stored]:
    if tag in STORED:
        return resolve_name(STORED[tag])
    module, _, name = tag.partition(":")
    package, found = module.partition(".")[0], None
    if name and package != "wearsift" and "__" not in module:
        if package not in trusted:
            raise InputError(
                f"it needs code from {package!r}; name that package as trusted to load it"
            )
        found = getattr(import_module(module), name)
    if not (isinstance(found, type) and issubclass(found, Stored)):
        raise ValueError(f"{tag} is not a class that files may hold")
    return found
