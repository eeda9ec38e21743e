"""The grid of jobs that a study asks for, each with its file and the key of all it depends on."""

import inspect
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from wearsift.errors import InputError, require_known
from wearsift.names import METHODS
from wearsift.pipeline import fingerprints
from wearsift.pipeline.config import Method, Study, is_import_path

_SWEEP = r"keep(?P<keep>[\d.]+)(-(?P<control>clean|constant|blocks))?"
_HOLDOUT = r"(class(?P<normal_class>\d+)-)?nu(?P<contamination>[\d.]+)"
SETTINGS = re.sub(r"\?P<\w+>", "", f"transductive|untuned|{_SWEEP}|{_HOLDOUT}")


@dataclass(eq=False)
class Job:
    step: str
    output: str
    settings: dict[str, Any]  # all that the result depends on, but for `needs` and the code
    needs: "dict[str, Job]"
    where: dict[str, Any]  # paths, which are no part of the key
    code: str

    @cached_property
    def key(self) -> str:
        upstream = [job.key for job in self.needs.values()]
        return fingerprints.digest([self.step, self.settings, self.code, upstream])

    def state(self) -> bool | None:
        """True if the output is current, False if it is stale, None if it is missing."""
        return fingerprints.holds_key(self.output, self.key)

    def request(self) -> dict[str, Any]:
        """What the step's `run` takes."""
        inputs = {name: job.output for name, job in self.needs.items()}
        return (
            self.settings
            | self.where
            | {
                "step": self.step,
                "inputs": inputs,
                "output": self.output,
                "key": self.key,
            }
        )


class Plan:
    """Each method that is named after a step takes that rule's wildcards, and gives its job."""

    def __init__(self, study: Study) -> None:
        self.study, self.results = study, Path(study.results).as_posix()
        for name in ("download", "prepare", "tune", "fit", "score", "aggregate", "plot", "report"):
            setattr(self, name, cache(getattr(self, name)))
        self._method = cache(self._method)  # type: ignore[method-assign]

    def download(self, folder: str) -> Job:
        name = next(name for name, source in self.study.sources.items() if source.folder == folder)
        path = str(Path(self.study.data_dir, folder))
        return self._job("download", f"downloads/{folder}.json", {"dataset": name}, {}, path=path)

    def prepare(self, dataset: str) -> Job:
        source, table = self.study.sources[dataset], self.study.tables.get(dataset)
        options = self.study.dataset_options.get(dataset, {}) | (table.options if table else {})
        path = source.folder and str(Path(self.study.data_dir, source.folder))
        if table and not Path(path := table.path).is_file():
            raise InputError(f"config: tables.{dataset}.path: there is no file {path}")
        if not table:
            known = list(inspect.signature(source.load).parameters)[bool(path) :]
            for option in options:
                require_known(f"option of {dataset}", option, known)
        if path and not Path(path).exists() and not source.download:
            raise InputError(f"{dataset} cannot be downloaded: put it in {path}. {source.credit}")
        settings = {
            "dataset": None if table else dataset,
            "options": options,
            "checksum": path and fingerprints.data(Path(path)),
        }
        loader = getattr(source.load, "func", source.load).__module__
        return self._job("prepare", f"prepared/{dataset}.dataset", settings, {}, loader, path=path)

    def tune(self, dataset: str, method: str, part: str) -> Job:
        settings, modules = self._shared(dataset, method, part)
        if self.study.sources[dataset].task == "degradation":
            settings["smoothing_window"] = self.study.smoothing_window
        output, needs = f"tuning/{dataset}/{method}/{part}.json", {"data": self.prepare(dataset)}
        # Finished trials stay valid when only their number changes.
        search = self._job("tune", output, settings, needs, *modules).key
        settings = settings | {"trials": self.study.trials, "search": search}
        return self._job("tune", output, settings, needs, *modules)

    def fit(self, dataset: str, method: str, part: str, setting: str) -> Job:
        settings, modules = self._shared(dataset, method, part)
        settings |= self._protocol(dataset, part, setting)
        needs = {"data": self.prepare(dataset)}
        if self._is_tuned(dataset) and setting != "untuned":
            needs["tuning"] = self.tune(dataset, method, part)
        output = f"models/{dataset}/{method}/{part}/{setting}.model"
        return self._job("fit", output, settings, needs, *modules)

    def score(self, dataset: str, method: str, part: str, setting: str) -> Job:
        fit = self.fit(dataset, method, part, setting)
        folder = "controls" if fit.settings.get("control") else "scores"
        output = f"{folder}/{dataset}/{method}/{part}/{setting}.parquet"
        return self._job("score", output, fit.settings, {"data": fit.needs["data"], "model": fit})

    def aggregate(self) -> Job:
        study = self.study
        jobs = [job for unit in self.units() for job in self.jobs_of(*unit) if job.step != "fit"]
        datasets = {}
        for name in study.datasets:
            source, prepared = study.sources[name], self.prepare(name)
            shown = ("task", "swept", "per_asset", "group", "simulated", "credit")
            datasets[name] = {fact: getattr(source, fact) for fact in shown}
            datasets[name] |= {"path": prepared.output, "checksum": prepared.settings["checksum"]}
            jobs.append(prepared)
        settings = {"config": study.model_dump(), "datasets": datasets}
        needs = {job.output: job for job in jobs}
        return self._job("aggregate", "tables.json", settings, needs, results=self.results)

    def plot(self) -> Job:
        return self._job(
            "plot", "figures.json", {}, {"tables": self.aggregate()}, results=self.results
        )

    def report(self) -> Job:
        settings, needs = {"templates": fingerprints.templates()}, {"figures": self.plot()}
        return self._job("report", "report.html", settings, needs, results=self.results)

    def units(self) -> Iterator[tuple[str, str, str]]:
        """Each dataset, method and fold (or replication): what a cluster is sent at a time."""
        for dataset in self.study.datasets:
            if self.study.sources[dataset].task == "holdout":
                parts = [f"rep{number}" for number in range(self.study.replications)]
            else:
                parts = [f"fold{number}" for number in range(self.study.folds)]
            yield from ((dataset, method, part) for method in self.study.cells for part in parts)

    def jobs_of(self, dataset: str, method: str, part: str) -> Iterator[Job]:
        """A unit's jobs, each after those that it needs."""
        if self._is_tuned(dataset):
            yield self.tune(dataset, method, part)
        for setting in self._settings(dataset):
            yield self.fit(dataset, method, part, setting)
            yield self.score(dataset, method, part, setting)

    def _is_tuned(self, dataset: str) -> bool:
        return self.study.trials > 0 and self.study.sources[dataset].task != "holdout"

    def _settings(self, dataset: str) -> list[str]:
        study, source = self.study, self.study.sources[dataset]
        if source.task == "holdout":
            classes = [f"class{c}-" for c in source.classes if c in (study.classes or [c])]
            return [f"{c}nu{nu:g}" for c in classes or [""] for nu in study.contamination]
        controls = [f"-{name}" for name in study.controls if name != "blocks" or source.per_asset]
        sweep = [f"keep{keep:g}{control}" for keep in study.keep for control in ["", *controls]]
        return ["transductive", *["untuned"] * self._is_tuned(dataset), *sweep * source.swept]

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
            "fold": int(re.sub(r"\D", "", part)),
        }
        if source.task != "holdout":
            settings |= {"folds": self.study.folds, "per_asset": source.per_asset}
        return settings, modules

    def _method(self, name: str, dataset: str) -> tuple[Method, list[str]]:
        method = self.study.method(name, dataset)
        paths = [METHODS.get(method.base, method.base), str(method.params.get("backbone"))]
        modules = [re.sub(r"[.:]\w+$", "", path) for path in paths if is_import_path(path)]
        return method, modules + ["wearsift.detectors.imported"] * (method.base not in METHODS)

    def _job(
        self,
        step: str,
        output: str,
        settings: dict[str, Any],
        needs: dict[str, Job],
        *modules: str,
        **where: Any,
    ) -> Job:
        code = fingerprints.code(f"wearsift.pipeline.steps.{step}", *modules)
        return Job(step, f"{self.results}/{output}", settings, needs, where, code)
