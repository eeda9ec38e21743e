"""A study's config, checked before any job starts."""

import itertools
import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    ValidationError,
    model_validator,
)

from wearsift.datasets.base import Source
from wearsift.errors import InputError, require_known
from wearsift.evaluation.catalogue import OBJECTIVES, TREND_METRICS
from wearsift.names import METHODS, sources
from wearsift.pipeline import outside
from wearsift.pipeline.config_sections import (
    Params,
    Section,
    TableConfig,
    Values,
    Variant,
    forward_setting,
    one_or_many,
)
from wearsift.pipeline.outside import is_import_path

_NAME = re.compile(r"\w([\w .:+-]*[\w+])?")  # names become folders


@dataclass
class Method:
    """A name in `methods`, resolved for one dataset."""

    base: str  # a built-in method or an import path
    params: dict[str, Any]
    grid: dict[str, Any] = field(default_factory=dict)
    search: dict[str, list[Any]] = field(default_factory=dict)

    @property
    def gpus(self) -> int:
        """How many a scheduler must grant: it numbers them from 0, so `cuda:1` needs two."""
        device = re.fullmatch(r"cuda(?::(\d+))?", str(self.params.get("device")))
        return int(device[1] or 0) + 1 if device else 0


class Study(Section):
    """config.yaml documents every key."""

    results: Annotated[str, Field(pattern=r"^[^{}]+$")]
    data_dir: str = "data"
    seed: Annotated[int, Field(ge=0)] = 0
    seeds: Annotated[list[Annotated[int, Field(ge=0)]], one_or_many] = []
    folds: Annotated[int, Field(ge=2, le=1000)] = 3
    trials: Annotated[int, Field(ge=0)] = 0
    datasets: Annotated[list[str], one_or_many, Field(min_length=1)]
    methods: Annotated[list[str], one_or_many, Field(min_length=1)]
    keep: Annotated[list[Annotated[float, Field(ge=1e-4, le=1)]], one_or_many] = []
    controls: Annotated[list[Literal["clean", "constant", "blocks"]], one_or_many] = []
    transductive: bool = True
    forward: Annotated[list[Annotated[str, BeforeValidator(forward_setting)]], one_or_many] = []
    metrics: Annotated[list[str], one_or_many] = []
    objective: str | None = None
    search: dict[str, dict[str, Values]] = {}
    smoothing_window: Annotated[int, Field(ge=1)] = 50
    params: dict[str, Params] = {}
    dataset_params: dict[str, dict[str, Params]] = {}
    dataset_options: dict[str, Params] = {}
    variants: dict[str, Variant] = {}
    tables: dict[str, TableConfig] = {}
    replications: Annotated[int, Field(ge=1, le=10_000)] = 1
    classes: Annotated[list[int], one_or_many] = []
    contamination: Annotated[list[Annotated[float, Field(ge=0, lt=1)]], one_or_many] = [0, 0.05]
    grid: dict[str, dict[str, Values]] = {}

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
        known = sources() | {name: table.source() for name, table in self.tables.items()}
        own = [name for name in self.datasets if name not in known and is_import_path(name)]
        return known | {name: outside.source(name) for name in own}

    @property
    def training_seeds(self) -> list[int]:
        return self.seeds or [self.seed]

    @property
    def _plain_seed(self) -> int:
        """The one whose folders keep their plain names, as others are added."""
        return self.seed if self.seed in self.training_seeds else self.training_seeds[0]

    def part(self, name: str, seed: int) -> str:
        """A fold's or replication's folder."""
        return name if seed == self._plain_seed else f"{name}-seed{seed}"

    def seed_of(self, part: str) -> int:
        return int(part.partition("-seed")[2] or self._plain_seed)

    @property
    def outside_metrics(self) -> list[str]:
        return list(dict.fromkeys([*self.metrics, *filter(is_import_path, [self.objective or ""])]))

    def objective_of(self, dataset: str) -> str | None:
        """`objective`, if it is for this kind of dataset."""
        to_failure = self.sources[dataset].task == "degradation"
        return self.objective if to_failure == (self.objective in TREND_METRICS) else None

    def forward_settings(self, source: Source) -> list[str]:
        return self.forward if source.task == "detection" and source.forward else []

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
        params |= self.params.get(name, {}) | on_dataset.get(name, {}) | cell
        return Method(base, params, cell, self.search.get(base, {}) | self.search.get(name, {}))

    @model_validator(mode="after")
    def _names_are_known(self) -> Self:
        for key, values in self:
            for value, count in Counter(values if isinstance(values, list) else ()).items():
                if count > 1:
                    raise ValueError(f"{key}: {value!r} is listed twice")
        for name in [*self.tables, *self.variants]:
            if not _NAME.fullmatch(name):
                raise ValueError(f"{name!r} cannot name a folder: use letters, digits and -_.+")
        for name in [*self.datasets, *self.dataset_params, *self.dataset_options]:
            if not is_import_path(name):
                require_known("dataset", name, self.sources)
        for name, variant in self.variants.items():
            if name in METHODS:
                raise ValueError(f"variants: {name!r} is a built-in method; choose another name")
            _require_method(variant.method, list(METHODS))
        nested = itertools.chain(*self.dataset_params.values())
        for name in [*self.methods, *self.params, *self.grid, *self.search, *nested]:
            _require_method(name, [*METHODS, *self.variants])
        for name in self.datasets:
            known = self.sources[name].classes
            if unknown := known and set(self.classes) - set(known):
                raise ValueError(f"classes: {name} has {list(known)}, not {sorted(unknown)}")
        for name in self.metrics:
            if not is_import_path(name):
                raise ValueError(
                    f"metrics: {name!r} must be an import path, such as my.metric; the built-in "
                    "metrics need no listing"
                )
        if self.objective is not None and not is_import_path(self.objective):
            require_known("objective", self.objective, OBJECTIVES)
        for name in self.datasets if not self.transductive else ():
            source = self.sources[name]
            if not (
                source.task == "holdout"
                or self.forward_settings(source)
                or (source.swept and self.keep)
            ):
                raise ValueError(f"with `transductive: false`, no experiment is left for {name}")
        assert self.cells
        return self


def _require_method(name: str, known: list[str]) -> None:
    if not is_import_path(name):
        require_known("method", name, known)
