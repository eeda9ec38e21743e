"""The parts of a config that have keys of their own: a variant, and a user's table."""

import re
from glob import glob
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    model_validator,
)

from wearsift.datasets.base import Source
from wearsift.datasets.table import load as load_table
from wearsift.errors import InputError, require_known
from wearsift.tables.options import TableOptions

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def _typed(value: Any) -> Any:
    """Undo the strings that `--config`, and YAML's reading of 1e-3, make of plain values."""
    if isinstance(value, dict):
        return {name: _typed(item) for name, item in value.items()}
    if isinstance(value, str) and _NUMBER.fullmatch(value):
        return int(value) if value.lstrip("+-").isdigit() else float(value)
    if isinstance(value, str) and value.lower() in ("true", "false", "null"):
        return yaml.safe_load(value.lower())
    return value


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def forward_setting(value: Any) -> str:
    """As it stands in paths and tables."""
    share = _typed(value)
    if str(value).lower() == "natural":
        return "natural"
    if type(share) not in (int, float) or not (share == 0 or 1e-4 <= share < 1):
        raise ValueError(f"{value!r} must be natural, or a share of anomalies such as 0 or 0.1")
    return f"{abs(share):g}"


Value = Annotated[Any, BeforeValidator(_typed)]
Params = dict[str, Value]
one_or_many = BeforeValidator(_listed)
Values = Annotated[list[Value], one_or_many, Field(min_length=1)]


class Section(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        for key in given:
            require_known("key", key, cls.known_keys())
        return {key: value for key, value in given.items() if value is not None}

    @classmethod
    def known_keys(cls) -> list[str]:
        return list(cls.model_fields)


class Variant(Section):
    method: str
    params: Params = {}


class TableConfig(Section):
    model_config = ConfigDict(extra="allow")  # the rest are the table reader's options

    path: (
        Annotated[list[str], Field(min_length=1)] | str
    )  # a file, a folder or a pattern, or several
    models: Literal["shared", "per-asset"] = "shared"
    group: str | None = None

    @classmethod
    def known_keys(cls) -> list[str]:
        return [*cls.model_fields, "split", *TableOptions.names()]

    @property
    def options(self) -> dict[str, Any]:
        return self.model_extra or {}

    @property
    def _reading(self) -> TableOptions:
        return TableOptions(
            **{name: value for name, value in self.options.items() if name != "split"}
        )

    @model_validator(mode="after")
    def _has_a_task(self) -> Self:
        if not self.options.keys() & {"label", "time"}:
            raise ValueError("needs `label`, or `time` for runs to failure, to judge methods by")
        if not self._reading.has_assets and self.models == "per-asset":
            raise ValueError("`models: per-asset` needs `asset`")
        return self

    def files(self) -> list[str]:
        """A name is taken for a pattern only if no file has it."""
        found = []
        for pattern in _listed(self.path):
            matches = [pattern] if Path(pattern).exists() else glob(pattern, recursive=True)  # noqa: PTH207
            if not matches:
                raise InputError(f"there is no file {pattern}")
            found += sorted(matches)
        return list(dict.fromkeys(found))

    def source(self) -> Source:
        labelled = "label" in self.options
        return Source(
            load=load_table,
            task="detection" if labelled else "degradation",
            swept=labelled,
            per_asset=self.models == "per-asset",
            forward=self._reading.has_assets or bool(self.options.keys() & {"time", "split"}),
            group=self.group,
        )
