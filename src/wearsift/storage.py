"""The model file: a zip of one JSON tree and plain arrays. Loading runs no code from it."""

import json
import os
import zipfile
from collections.abc import Collection
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from wearsift.errors import InputError
from wearsift.files import atomic

FORMAT_VERSION = 1
_INDEX = "wearsift.json"
_WRITER = version("wearsift")


class Stored:
    """Marks a class that a file may hold. Its attributes are saved, but for `_private` ones."""

    def check_loaded(self) -> None:
        """Raise ValueError if the attributes disagree: compiled code does not check indices."""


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
            _require_uncompressed(archive, path)
            index = json.loads(archive.read(_INDEX))
            if index["format"] > FORMAT_VERSION:
                raise InputError(
                    f"it has format {index['format']}, from wearsift {index['wearsift']}, and this "
                    f"version reads up to format {FORMAT_VERSION}: upgrade wearsift"
                )
            return _unpack(index["content"], archive, {"wearsift", *trusted})
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except Exception as error:  # damage can surface as nearly any exception of the parsers
        raise InputError(f"{path}: not a wearsift file, or a damaged one ({error})") from None


def _require_uncompressed(archive: zipfile.ZipFile, path: str | os.PathLike[str]) -> None:
    """A small file must not unfold into a large one."""
    if sum(entry.file_size for entry in archive.infolist()) > Path(path).stat().st_size:
        raise ValueError("its entries are larger than the file")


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
        state = {name: item for name, item in vars(value).items() if not name.startswith("_")}
        return {
            "class": f"{type(value).__module__}:{type(value).__name__}",
            "state": {name: _pack(item, archive) for name, item in state.items()},
        }
    if isinstance(value, np.ndarray) and value.dtype == object:
        return {"objects": _pack(value.tolist(), archive)}
    number = len(archive.filelist)
    if isinstance(value, np.ndarray):
        with archive.open(zipfile.ZipInfo(f"{number}.npy"), "w", force_zip64=True) as entry:
            np.lib.format.write_array(entry, value, allow_pickle=False)
        return {"array": f"{number}.npy"}
    from wearsift.storage_foreign import dump_foreign

    archive.writestr(zipfile.ZipInfo(f"{number}.skops"), dump_foreign(value))
    return {"skops": f"{number}.skops"}


def _unpack(node: Any, archive: zipfile.ZipFile, trusted: set[str]) -> Any:
    match node:
        case list():
            return [_unpack(item, archive, trusted) for item in node]
        case {"tuple": items}:
            return tuple(_unpack(items, archive, trusted))
        case {"dict": pairs}:
            return dict(_unpack(pairs, archive, trusted))
        case {"objects": items}:
            return np.array(_unpack(items, archive, trusted), dtype=object)
        case {"array": name}:
            with archive.open(name) as entry:
                array = np.lib.format.read_array(entry, allow_pickle=False)
                entry.read()  # reaching the end is what checks the CRC
            return array
        case {"skops": name}:
            from wearsift.storage_foreign import load_foreign

            return load_foreign(archive.read(name), trusted)
        case {"class": name, "state": state}:
            stored = object.__new__(_stored_class(name, trusted))
            for attribute, item in state.items():
                if attribute.startswith("_") or callable(getattr(type(stored), attribute, None)):
                    raise ValueError(f"it replaces {attribute!r}")
                vars(stored)[attribute] = _unpack(item, archive, trusted)
            stored.check_loaded()
            return stored
        case dict():
            raise ValueError(f"unknown entry {sorted(node)}")
    return node


def _stored_class(path: str, trusted: set[str]) -> type[Stored]:
    module, _, name = path.partition(":")
    package = module.partition(".")[0]
    if package not in trusted:
        raise InputError(f"it needs code from {package!r}; name that package as trusted to load it")
    found = None if "__" in module else getattr(import_module(module), name)
    if not (isinstance(found, type) and issubclass(found, Stored)):
        raise ValueError(f"{path} is not a class that files may hold")
    return found
