"""What a user can say about a table, and the limits on its size."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Literal, get_args

from wearsift.errors import InputError, require_known
from wearsift.storage import Stored

MAX_COLUMNS = 20_000
MAX_BYTES = 4 << 30  # of one file, unpacked

DateOrder = Literal["dmy", "mdy", "ymd"]
Decimal = Literal[".", ","]
Duplicates = Literal["error", "first", "last", "all"]
# How a table was written: any of `decimal`, `separator` and `date_order`. Plain, to be stored.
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

    def __post_init__(self) -> None:
        for name in ("conditions", "ignore", "include", "fault_labels"):
            value = getattr(self, name)
            items = [value] if isinstance(value, str) else () if value is None else value
            setattr(self, name, [str(item) for item in items])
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
        return [name for name in (self.asset, self.time, self.label) if name is not None]

    @classmethod
    def names(cls) -> list[str]:
        return [field.name for field in fields(cls)]


def option(name: str, value: str = "") -> str:
    """An option as a message names it, for the command line and for Python or the config."""
    return f"--{name.replace('_', '-')} {value}".strip() + f" (the `{name}` option)"


def first_few(items: Sequence[str], most: int) -> str:
    return ", ".join(items if len(items) <= most else [*items[:most], "..."])


def column_key(name: object) -> str:
    """Columns match whatever their letter case, spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", str(name)).casefold().split())
