"""What the Snakefile's rules call. A rule's name is the name of its step."""

import json
import os
import re
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from wearsift.errors import InputError
from wearsift.names import METHODS
from wearsift.pipeline.config import Method, Study
from wearsift.pipeline.fingerprints import STATE
from wearsift.pipeline.plan import SETTINGS, Job, Plan
from wearsift.pipeline.pool import JobFailed, Pool
from wearsift.pipeline.receipts import is_complete
from wearsift.storage.atomic import SCRATCH_PREFIX, atomic


class Rules:
    """Tells Snakemake which jobs are stale, and hands the jobs that it starts to warm workers.

    Snakemake cannot see an edit to a module, and forgets settings when `.snakemake/` is lost. So
    each result holds its own key, and each job has one more input: a file touched just now, which
    is marked `ancient`, and so ignored, unless the key in the result is not the one wanted.
    """

    def __init__(
        self, config: dict[str, Any], ancient: Callable[[str], Any], on_cluster: Callable[[], bool]
    ) -> None:
        self.study = Study.checked(config)
        self.plan, self.pool, self.on_cluster = Plan(self.study), Pool(), on_cluster
        self.results = self.plan.results
        self._lock = FileLock(f"{self.results}/.lock")
        self._stale = str(STATE / "now")
        self._current = ancient(self._stale)

    def load(self) -> None:
        """Touch the file that marks stale jobs, and refuse a study that cannot run safely."""
        with atomic(self._stale) as now:
            # Not empty: the profile turns Snakemake's checksums off for any file that has a size.
            now.write_text("Newer than every result.\n")
        for folder in (Path(self.results, name) for name in ("tables", "figures")):
            ours = folder.with_suffix(".json"), Path(self.results, "logs", f"{folder.name}.log")
            if any(folder.glob("*")) and not any(path.exists() for path in ours):
                raise InputError(f"the study would replace {folder}: choose another `results`")
        for dataset in self.study.datasets:
            self.plan.prepare(dataset)
        custom = [[m.base, m.params] for m in self._methods() if m.params or m.base not in METHODS]
        if custom:  # only a worker may import the methods
            self.pool.run({"step": "check", "methods": custom}, str(STATE / "check.log"))

    def wildcards(self) -> dict[str, str]:
        """The pattern that each wildcard must match."""
        study = self.study
        return {
            "dataset": _any_of(study.sources),
            "method": _any_of([*METHODS, *study.variants, *study.cells]),
            "part": _any_of(f"fold{fold}" for fold in range(study.folds)) + r"|rep\d+",
            "setting": SETTINGS,
            "kind": "scores|controls",
            "folder": _any_of({source.folder or "" for source in study.sources.values()} - {""}),
        }

    def start(self) -> None:
        """Claim the results folder until this process ends, and sweep up after a killed run."""
        try:
            self._lock.acquire(timeout=0)
        except Timeout:
            raise InputError(f"another run is writing to {self.results}; wait for it") from None
        for folder, folders, _ in os.walk(self.results):
            for name in folders:
                if name.startswith(SCRATCH_PREFIX):
                    shutil.rmtree(Path(folder, name))

    def key(self, step: str) -> Callable[[Any], str]:
        return lambda wildcards: self._job(step, wildcards).key

    def inputs(self, step: str) -> Callable[[Any], list[Any]]:
        def of(wildcards: Any) -> list[Any]:
            job = self._job(step, wildcards)
            files, stale = [need.output for need in job.needs.values()], job.state() is False
            if step == "prepare" and (path := job.where["path"]) and not Path(path).exists():
                folder = str(self.study.sources[wildcards.dataset].folder)
                files.append(self.plan.download(folder).output)
            if step == "download":
                stale = True  # it is asked for only when the folder is absent
            if step in ("aggregate", "plot"):
                stale = stale or not is_complete(Path(job.output))
            if step == "aggregate":
                stale = stale or not all(need.state() for need in job.needs.values())
                if self.on_cluster():
                    files = [dataset["path"] for dataset in job.settings["datasets"].values()]
                    files += [self._receipt(*u) for u in self.plan.units() if self._left_of(*u)]
            return [*files, self._stale if stale else self._current]

        return of

    def unit_inputs(self, wildcards: Any) -> list[str]:
        return [self.plan.prepare(wildcards.dataset).output, self._stale]

    def gpus(self, wildcards: Any) -> int:
        return int(_is_on_gpu(self.study.method(wildcards.method, wildcards.dataset)))

    def wants_gpus(self) -> bool:
        return any(map(_is_on_gpu, self._methods()))

    def run(self, step: str, wildcards: Any) -> None:
        self._run(self._job(step, wildcards))

    def run_unit(self, wildcards: Any) -> None:
        """Run what is left of one dataset, method and fold in one warm worker."""
        unit = wildcards.dataset, wildcards.method, wildcards.part
        jobs = self._left_of(*unit)
        for job in jobs:
            self._run(job)
        with atomic(self._receipt(*unit)) as scratch:
            scratch.write_text(json.dumps([job.output for job in jobs]))

    def _methods(self) -> list[Method]:
        return [self.study.method(m, d) for m in self.study.cells for d in self.study.datasets]

    def _job(self, step: str, wildcards: Any) -> Job:
        names = (value for name, value in wildcards.items() if name != "kind")
        return getattr(self.plan, step)(*names)

    def _left_of(self, dataset: str, method: str, part: str) -> list[Job]:
        left = [job for job in self.plan.jobs_of(dataset, method, part) if not job.state()]
        needed = {need for job in left for need in job.needs.values()}
        return [job for job in left if job.step != "fit" or job in needed]

    def _receipt(self, dataset: str, method: str, part: str) -> str:
        return f"{self.results}/units/{dataset}/{method}/{part}.json"

    def _run(self, job: Job) -> None:
        for need in job.needs.values():
            if not need.state():
                raise JobFailed(f"{need.output} is out of date: was the study edited? Run it again")
        name = Path(job.output).relative_to(self.results).with_suffix(".log")
        self.pool.run(job.request(), f"{self.results}/logs/{name}")


def _is_on_gpu(method: Method) -> bool:
    return str(method.params.get("device")).startswith("cuda")


def _any_of(names: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(names)))
