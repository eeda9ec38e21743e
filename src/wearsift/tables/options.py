"""What a user can say about a table, and the limits on its size."""

import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from itertools import filterfalse
from typing import Any, Literal, get_args

from wearsift.errors import InputError, require_known
from wearsift.storage import Stored
from wearsift.tables.patterns import compiled

MAX_COLUMNS = 20_000
MAX_BYTES = 4 << 30  # of one file, unpacked
_LAYOUT = ("asset", "tag", "value", "quality", "tag_pattern", "file_pattern", "every")
_CARRIED = (*_LAYOUT, "time", "conditions", "timezone", "duplicates", "drop_incomplete")

DateOrder = Literal["dmy", "mdy", "ymd"]
Decimal = Literal[".", ","]
Duplicates = Literal["error", "first", "last", "all"]
# How a table was written: any of `decimal`, `separator` and `date_order`; and `dates`, if its
# times were those. Plain, to be stored.
Dialect = Mapping[str, str]


@dataclass(kw_only=True)
class TableOptions(Stored):
    """Each is a keyword of `read_table`, a command-line option and a key of a `tables:` entry."""

    asset: str | None = None
    time: str | None = None
    label: str | None = None
    conditions: Sequence[str] = ()
    ignore: Sequence[str] = ()
    include: Sequence[str] = ()  # sensors, although they look like an id or a clock
    fault_labels: Sequence[str] = ()
    date_order: DateOrder | None = None
    timezone: str | None = None  # of the times that name none
    decimal: Decimal | None = None
    separator: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    duplicates: Duplicates = "error"
    drop_incomplete: bool = False  # rows with no asset or no time
    tag: str | None = None  # where there is a row for each tag and time
    value: str | None = None
    quality: str | None = None
    tag_pattern: str | None = None
    file_pattern: str | None = None
    every: str | None = None

    def __post_init__(self) -> None:
        for name in ("conditions", "ignore", "include", "fault_labels"):
            value = getattr(self, name)
            items = [value] if isinstance(value, str) else () if value is None else value
            setattr(self, name, [str(item) for item in items])
        if isinstance(self.time, list | tuple):
            self.time = ",".join(self.time)
        if self.every is not None:
            self.every = str(self.every)
        self._check_layout()
        choices = {"date_order": DateOrder, "decimal": Decimal, "duplicates": Duplicates}
        for name, allowed in choices.items():
            if getattr(self, name) is not None:
                require_known(name, getattr(self, name), get_args(allowed))
        if self.separator in ("tab", r"\t"):
            self.separator = "\t"
        if self.separator is not None and (
            len(self.separator.encode()) != 1 or self.separator in '"\r\n\0'
        ):
            raise InputError(f"separator {self.separator!r} must be one ASCII character, or tab")
        roles = [column_key(name) for name in (*self.keys, *self.conditions, *self.ignore)]
        if twice := [name for name in roles if roles.count(name) > 1]:
            raise InputError(f"column {twice[0]!r} is given two roles")

    @property
    def keys(self) -> list[str]:
        """The columns that say whose row it is, when and what: never sensors."""
        names = self.asset, self.time, self.label, self.tag, self.quality
        return [name for name in names if name is not None]

    @property
    def as_text(self) -> set[str]:
        """The keys of the columns that are read as they are written."""
        return {column_key(name) for name in (*self.keys, *(self.time or "").split(","))}

    @property
    def in_paths(self) -> Collection[str]:
        """Which of `asset` and `sensor` a file's path names."""
        return compiled(self.file_pattern, True).groupindex if self.file_pattern else ()

    @property
    def in_tags(self) -> Collection[str]:
        return compiled(self.tag_pattern, False).groupindex if self.tag_pattern else ()

    @property
    def has_assets(self) -> bool:
        return self.asset is not None or "asset" in (*self.in_paths, *self.in_tags)

    @property
    def needs_grid(self) -> bool:
        return bool(self.tag or self.every or self.quality) or "sensor" in self.in_paths

    def of_a_grid(self, gone: Collection[str]) -> "TableOptions":
        """For the wide table that the readings have become, which lacks the columns `gone`."""
        ignored = [name for name in self.ignore if column_key(name) not in map(column_key, gone)]
        return replace(self, **dict.fromkeys(_LAYOUT), ignore=ignored)  # type: ignore[arg-type]

    def _check_layout(self) -> None:
        if self.tag is not None and self.value is None:
            raise InputError(f"{option('tag')} needs {option('value')}: the column of the readings")
        if self.tag is None and self.tag_pattern is not None:
            raise InputError(
                f"{option('tag_pattern')} needs {option('tag')}: the column of the tags"
            )
        if self.tag is None and self.value is not None and "sensor" not in self.in_paths:
            raise InputError(f"{option('value')} needs {option('tag')}: the column of the tags")
        if self.tag is not None and "sensor" in self.in_paths:
            raise InputError(f"{option('tag')} and {option('file_pattern')} both name the sensor")
        if sum([self.asset is not None, "asset" in self.in_paths, "asset" in self.in_tags]) > 1:
            raise InputError("the asset is named twice: take it from a column, the tag or the path")

    def for_later_files(self, given: dict[str, Any]) -> "TableOptions":
        """What a table means carries over from the history; how one file was saved does not."""
        kept = {name: getattr(self, name) for name in _CARRIED}
        if any(map(_names_the_asset, given.items())):
            kept = dict(filterfalse(_names_the_asset, kept.items()))
        return self.of(kept | given)

    @classmethod
    def of(cls, given: dict[str, Any]) -> "TableOptions":
        for name in given:
            require_known("option", name, cls.names())
        return cls(**given)

    @classmethod
    def names(cls) -> list[str]:
        return [field.name for field in fields(cls)]


def _names_the_asset(given: tuple[str, Any]) -> bool:
    name, value = given
    return bool(value) and (name == "asset" or (name.endswith("_pattern") and "{asset}" in value))


def option(name: str, value: str = "") -> str:
    """An option as a message names it, for the command line and for Python or the config."""
    return f"--{name.replace('_', '-')} {value}".strip() + f" (the `{name}` option)"


def first_few(items: Sequence[str], most: int) -> str:
    return ", ".join(items if len(items) <= most else [*items[:most], "..."])


def column_key(name: object) -> str:
    """Columns match whatever their letter case, spacing or Unicode form, and in a comment too."""
    words = unicodedata.normalize("NFKC", str(name)).casefold().split()
    return " ".join(words[1:] if len(words) > 1 and words[0] == "#" else words)
