"""Which jobs a study asks for, and the settings of each. Their files are in workflow/rules."""

import inspect
import re
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from wearsift.datasets.base import Source
from wearsift.errors import InputError, require_known
from wearsift.evaluation.catalogue import ALARM_METRICS
from wearsift.names import METHODS
from wearsift.pipeline import fingerprints
from wearsift.pipeline.config import Method, Study
from wearsift.pipeline.outside import modules_of

_SWEEP = r"keep(?P<keep>[\d.]+)(-(?P<control>clean|constant|blocks))?"
_HOLDOUT = r"(class(?P<normal_class>\d+)-)?nu(?P<contamination>[\d.]+)"
_FORWARD = r"forward-(?P<share>natural|0(\.\d+)?)"
_FORWARD_CODE = "wearsift.pipeline.forward"  # found by name, so that no other job depends on it
Wildcards = dict[str, str]


class Task(NamedTuple):
    settings: dict[str, Any]  # all that the result depends on, but for its inputs and the code
    modules: Sequence[str] = ()  # code that the step finds by name, and does not import
    paths: Sequence[str] = ()  # of the raw data; no part of the key


class Plan:
    """Each method that is named after a step takes that rule's wildcards, and gives its task."""

    def __init__(self, study: Study) -> None:
        self.study = study
        for name in ("prepare", "fit", "_method"):
            setattr(self, name, cache(getattr(self, name)))

    def download(self, folder: str) -> Task:
        name = next(name for name, source in self.study.sources.items() if source.folder == folder)
        return Task({"dataset": name}, paths=[str(Path(self.study.data_dir, folder))])

    def prepare(self, dataset: str) -> Task:
        source, table = self.study.sources[dataset], self.study.tables.get(dataset)
        options = self.study.dataset_options.get(dataset, {}) | (table.options if table else {})
        if table:
            try:
                paths = table.files()
            except InputError as error:
                raise InputError(f"config: tables.{dataset}.path: {error}") from None
        else:
            paths = [str(Path(self.study.data_dir, source.folder))] if source.folder else []
            known = list(inspect.signature(source.load).parameters)[len(paths) :]
            for option in options:
                require_known(f"option of {dataset}", option, known)
        if paths and not Path(paths[0]).exists() and not source.download:
            raise InputError(
                f"{dataset} cannot be downloaded: put it in {paths[0]}. {source.credit}"
            )
        checksums = [fingerprints.data(Path(path)) for path in paths]
        settings = {
            "dataset": None if table else dataset,
            "options": options,
            "checksum": fingerprints.digest(checksums)
            if len(paths) > 1
            else next(iter(checksums), None),
        }
        loader = getattr(source.load, "func", source.load).__module__
        return Task(settings, [loader, *modules_of(settings["dataset"])], paths)

    def tune(self, dataset: str, method: str, part: str) -> Task:
        settings, modules = self._shared(dataset, method, part)
        if self.study.sources[dataset].task == "degradation":
            settings["smoothing_window"] = self.study.smoothing_window
        objective, ranges = (
            self.study.objective_of(dataset),
            self._method(method, dataset)[0].search,
        )
        if objective in ALARM_METRICS:
            forward = self.study.sources[dataset].forward
            objective, modules = (
                (objective, [*modules, _FORWARD_CODE]) if forward else (None, modules)
            )
        settings |= {"trials": self.study.trials, "objective": objective, "ranges": ranges}
        return Task(settings, [*modules, *modules_of(objective)])

    def fit(self, dataset: str, method: str, part: str, setting: str) -> Task:
        settings, modules = self._shared(dataset, method, part)
        settings |= self._protocol(dataset, part, setting)
        return Task(settings, [*modules, _FORWARD_CODE] if "setting" in settings else modules)

    def score(self, kind: str, dataset: str, method: str, part: str, setting: str) -> Task:
        settings = self.fit(dataset=dataset, method=method, part=part, setting=setting).settings
        if (kind == "controls") != bool(settings.get("control")):
            raise InputError(f"the run {setting} is not kept in {kind}/")
        return Task(settings)

    def aggregate(self) -> Task:
        shown = ("task", "swept", "per_asset", "group", "simulated", "credit")
        datasets = {
            name: {fact: getattr(self.study.sources[name], fact) for fact in shown}
            | {"checksum": self.prepare(dataset=name).settings["checksum"]}
            | {"objective": self.study.objective_of(name)}
            for name in self.study.datasets
        }
        metrics = self.study.outside_metrics
        config = self.study.model_dump() | {"metrics": metrics}
        return Task({"config": config, "datasets": datasets}, modules_of(*metrics))

    def plot(self) -> Task:
        return Task({})

    def report(self) -> Task:
        return Task({"templates": fingerprints.templates()})

    def constraints(self) -> dict[str, str]:
        """The pattern that each wildcard must match."""
        study = self.study
        folds = _any_of(*(f"fold{fold}" for fold in range(study.folds)))
        settings = f"transductive|untuned|{_SWEEP}|{_HOLDOUT}|{_FORWARD}"
        return {
            "dataset": _any_of(*study.sources),
            "method": _any_of(*METHODS, *study.variants, *study.cells),
            "part": rf"(?:{folds}|rep\d+)(?:-seed\d+)?",
            "setting": re.sub(r"\?P<\w+>", "", settings),
            "kind": "scores|controls",
            "folder": _any_of(*{s.folder for s in study.sources.values() if s.folder}),
        }

    def units(self) -> Iterator[Wildcards]:
        """Each dataset, method, seed and fold (or replication): one submission to a cluster."""
        for dataset in self.study.datasets:
            names = parts_of(self.study, self.study.sources[dataset])
            seeds = self.study.training_seeds
            parts = [self.study.part(name, seed) for seed in seeds for name in names]
            for method in self.study.cells:
                yield from ({"dataset": dataset, "method": method, "part": part} for part in parts)

    def searches(self, unit: Wildcards) -> list[Wildcards]:
        """The wildcards of a unit's tune job, if it has one."""
        return [unit] if self.is_tuned(unit["dataset"]) else []

    def runs(self, unit: Wildcards) -> list[Wildcards]:
        """The wildcards of a unit's score jobs."""
        return [
            unit | {"kind": kind, "setting": setting}
            for kind, setting in runs_of(self.study, self.study.sources[unit["dataset"]])
        ]

    def is_tuned(self, dataset: str) -> bool:
        return self.study.trials > 0 and self.study.sources[dataset].task != "holdout"

    def _protocol(self, dataset: str, part: str, setting: str) -> dict[str, Any]:
        source = self.study.sources[dataset]
        if source.task == "holdout":
            match = re.fullmatch(_HOLDOUT, setting) if part.startswith("rep") else None
            if match and bool(match["normal_class"]) == bool(source.classes):
                return {
                    "protocol": "holdout",
                    "shares": source.shares,
                    "normal_class": match["normal_class"] and int(match["normal_class"]),
                    "contamination": float(match["contamination"]),
                }
        elif part.startswith("fold"):
            if setting in ("transductive", "untuned"):
                control = "untuned" if setting == "untuned" else None
                return {"protocol": "transductive", "control": control}
            match = re.fullmatch(_FORWARD, setting)
            if match and source.task == "detection" and source.forward:
                return {"protocol": "forward", "setting": match["share"]}
            match = re.fullmatch(_SWEEP, setting)
            if match and source.task == "detection" and 0 < float(match["keep"]) <= 1:
                return {
                    "protocol": "sweep",
                    "keep": float(match["keep"]),
                    "control": match["control"],
                }
        raise InputError(f"{dataset} has no run {part}/{setting}")

    def _shared(self, dataset: str, name: str, part: str) -> tuple[dict[str, Any], list[str]]:
        """The settings that tuning and fitting share, and the modules of the method."""
        source, (method, modules) = self.study.sources[dataset], self._method(name, dataset)
        settings = {
            "dataset": dataset,
            "method": name,
            "base": method.base,
            "params": method.params,
            "grid": method.grid,
            "trusted": sorted({module.partition(".")[0] for module in modules}),
            "seed": self.study.seed,
            "training_seed": self.study.seed_of(part),
            "fold": int(re.sub(r"\D", "", part.partition("-")[0])),
        }
        if source.task != "holdout":
            settings |= {"folds": self.study.folds, "per_asset": source.per_asset}
        return settings, modules

    def _method(self, name: str, dataset: str) -> tuple[Method, list[str]]:
        method = self.study.method(name, dataset)
        backbones = [method.params.get("backbone"), *method.search.get("backbone", ())]
        modules = modules_of(METHODS.get(method.base, method.base), *backbones)
        if method.base not in METHODS:
            modules.append("wearsift.detectors.imported")
        return method, modules


def parts_of(study: Study, source: Source) -> list[str]:
    if source.task == "holdout":
        return [f"rep{number}" for number in range(study.replications)]
    return [f"fold{number}" for number in range(study.folds)]


def runs_of(study: Study, source: Source) -> Iterator[tuple[str, str]]:
    """The folder and the name of each score file of one fold or replication."""
    if source.task == "holdout":
        classes = [f"class{c}-" for c in source.classes if c in (study.classes or [c])]
        for normal in classes or [""]:
            yield from (("scores", f"{normal}nu{nu:g}") for nu in study.contamination)
        return
    if study.transductive:
        yield "scores", "transductive"
        if study.trials:
            yield "controls", "untuned"
    yield from (("scores", f"forward-{share}") for share in study.forward_settings(source))
    controls = [name for name in study.controls if name != "blocks" or source.per_asset]
    for keep in study.keep if source.swept else []:
        yield "scores", f"keep{keep:g}"
        yield from (("controls", f"keep{keep:g}-{control}") for control in controls)


def _any_of(*names: str) -> str:
    return "|".join(map(re.escape, sorted(names)))
