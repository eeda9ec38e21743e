"""A study's config, checked before any job starts."""

import itertools
import re
from collections import Counter
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from wearsift.datasets.base import Source
from wearsift.datasets.table import load as load_table
from wearsift.errors import InputError, require_known
from wearsift.names import METHODS, sources
from wearsift.tables.options import TableOptions

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_NAME = re.compile(r"\w([\w .:+-]*[\w+])?")  # names become folders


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


Value = Annotated[Any, BeforeValidator(_typed)]
Params = dict[str, Value]
_one_or_many = BeforeValidator(_listed)


class _Section(BaseModel):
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


class Variant(_Section):
    method: str
    params: Params = {}


class TableConfig(_Section):
    model_config = ConfigDict(extra="allow")  # the rest are the table reader's options

    path: str
    models: Literal["shared", "per-asset"] = "shared"
    group: str | None = None

    @classmethod
    def known_keys(cls) -> list[str]:
        return [*cls.model_fields, *(option.name for option in fields(TableOptions))]

    @property
    def options(self) -> dict[str, Any]:
        return self.model_extra or {}

    @model_validator(mode="after")
    def _has_a_task(self) -> Self:
        TableOptions(**self.options)
        if not self.options.keys() & {"label", "time"}:
            raise ValueError("needs `label`, or `time` for runs to failure, to judge methods by")
        if self.models == "per-asset" and "asset" not in self.options:
            raise ValueError("`models: per-asset` needs `asset`")
        return self

    def source(self) -> Source:
        labelled = "label" in self.options
        return Source(
            load=load_table,
            task="detection" if labelled else "degradation",
            swept=labelled,
            per_asset=self.models == "per-asset",
            group=self.group,
        )


@dataclass
class Method:
    """A name in `methods`, resolved for one dataset."""

    base: str  # a built-in method or an import path
    params: dict[str, Any]
    grid: dict[str, Any] = field(default_factory=dict)

    @property
    def gpus(self) -> int:
        """How many a scheduler must grant: it numbers them from 0, so `cuda:1` needs two."""
        device = re.fullmatch(r"cuda(?::(\d+))?", str(self.params.get("device")))
        return int(device[1] or 0) + 1 if device else 0


class Study(_Section):
    """config.yaml documents every key."""

    results: Annotated[str, Field(pattern=r"^[^{}]+$")]
    data_dir: str = "data"
    seed: Annotated[int, Field(ge=0)] = 0
    folds: Annotated[int, Field(ge=2, le=1000)] = 3
    trials: Annotated[int, Field(ge=0)] = 0
    datasets: Annotated[list[str], _one_or_many, Field(min_length=1)]
    methods: Annotated[list[str], _one_or_many, Field(min_length=1)]
    keep: Annotated[list[Annotated[float, Field(ge=1e-4, le=1)]], _one_or_many] = []
    controls: Annotated[list[Literal["clean", "constant", "blocks"]], _one_or_many] = []
    smoothing_window: Annotated[int, Field(ge=1)] = 50
    params: dict[str, Params] = {}
    dataset_params: dict[str, dict[str, Params]] = {}
    dataset_options: dict[str, Params] = {}
    variants: dict[str, Variant] = {}
    tables: dict[str, TableConfig] = {}
    replications: Annotated[int, Field(ge=1, le=10_000)] = 1
    classes: Annotated[list[int], _one_or_many] = []
    contamination: Annotated[list[Annotated[float, Field(ge=0, lt=1)]], _one_or_many] = [0, 0.05]
    grid: dict[str, dict[str, Annotated[list[Value], _one_or_many, Field(min_length=1)]]] = {}

    @classmethod
    def checked(cls, config: dict[str, Any]) -> "Study":
        try:
            return cls.model_validate(config)
        except ValidationError as error:
            problems = (
                ": ".join(
                    ["config", *filter(None, [".".join(map(str, problem["loc"]))]), problem["msg"]]
                ).replace("Value error, ", "")
                for problem in error.errors()
            )
            raise InputError("\n".join(problems)) from None

    @cached_property
    def sources(self) -> dict[str, Source]:
        return sources() | {name: table.source() for name, table in self.tables.items()}

    @cached_property
    def cells(self) -> dict[str, tuple[str, dict[str, Any]]]:
        """The selected methods by result name, with one name for each cell of a method's grid."""
        cells = {}
        for name in self.methods:
            grid = dict(sorted(self.grid.get(name, {}).items()))
            for values in itertools.product(*grid.values()):
                cell = dict(zip(grid, values, strict=True))
                parts = [name, *(f"{key}-{value}" for key, value in cell.items())]
                if "~".join(parts) in cells or not all(map(_NAME.fullmatch, parts)):
                    raise ValueError(
                        f"{'~'.join(parts)!r} is listed twice, or cannot name a folder"
                    )
                cells["~".join(parts)] = name, cell
        return cells

    @cached_property
    def resolved(self) -> list[Method]:
        """Every selected method, on every selected dataset."""
        return [self.method(name, dataset) for name in self.cells for dataset in self.datasets]

    def method(self, name: str, dataset: str) -> Method:
        """A variant starts from its method's parameters; the most specific setting wins."""
        name, cell = self.cells.get(name, (name, {}))
        on_dataset = self.dataset_params.get(dataset, {})
        base, params = name, {}
        if variant := self.variants.get(name):
            base = variant.method
            params = self.params.get(base, {}) | on_dataset.get(base, {}) | variant.params
        return Method(
            base, params | self.params.get(name, {}) | on_dataset.get(name, {}) | cell, cell
        )

    @model_validator(mode="after")
    def _names_are_known(self) -> Self:
        for key in ("datasets", "methods", "keep", "controls", "classes", "contamination"):
            for value, count in Counter(getattr(self, key)).items():
                if count > 1:
                    raise ValueError(f"{key}: {value!r} is listed twice")
        for name in [*self.tables, *self.variants]:
            if not _NAME.fullmatch(name):
                raise ValueError(f"{name!r} cannot name a folder: use letters, digits and -_.+")
        for name in [*self.datasets, *self.dataset_params, *self.dataset_options]:
            require_known("dataset", name, self.sources)
        for name, variant in self.variants.items():
            if name in METHODS:
                raise ValueError(f"variants: {name!r} is a built-in method; choose another name")
            _require_method(variant.method, list(METHODS))
        nested = itertools.chain(*self.dataset_params.values())
        for name in [*self.methods, *self.params, *self.grid, *nested]:
            _require_method(name, [*METHODS, *self.variants])
        for name in self.datasets:
            known = self.sources[name].classes
            if unknown := known and set(self.classes) - set(known):
                raise ValueError(f"classes: {name} has {list(known)}, not {sorted(unknown)}")
        assert self.cells
        return self


def is_import_path(name: object) -> bool:
    return isinstance(name, str) and re.fullmatch(r"\w+([.:]\w+)+", name) is not None


def _require_method(name: str, known: list[str]) -> None:
    if not is_import_path(name):
        require_known("method", name, known)
