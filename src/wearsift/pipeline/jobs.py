"""A study's jobs: the plan's settings, joined to the files that the workflow's rules name."""

import json
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

from filelock import FileLock, Timeout

from wearsift.errors import InputError
from wearsift.names import METHODS
from wearsift.pipeline import fingerprints, seals
from wearsift.pipeline.plan import Plan, Task, Wildcards
from wearsift.pipeline.pool import Pool
from wearsift.pipeline.receipts import claim_listed, is_complete
from wearsift.storage.atomic import SCRATCH_PREFIX, write_text
from wearsift.storage.ownership import require_ours

NOW = fingerprints.STATE / "now"  # touched at each start, so it is newer than every result
_POOL = Pool()  # one for the process, which may hold several studies as modules


class RuleFiles(Protocol):
    """The rules' paths and edges, which workflow/rules/common.smk reads off them."""

    output: Callable[[str, Wildcards], str]
    log: Callable[[str, Wildcards], str]
    inputs: Callable[[str, Wildcards], dict[str, str | list[str]]]
    producer: Callable[[str], tuple[str, Wildcards]]  # the step and wildcards that make a file


@dataclass(eq=False)
class Job:
    step: str
    wildcards: Wildcards
    task: Task
    output: str
    inputs: dict[str, str | list[str]]
    needs: "list[Job]"  # the jobs that make the inputs

    @cached_property
    def key(self) -> str:
        return self.key_for(self.task.settings)

    def key_for(self, settings: dict[str, Any]) -> str:
        code = fingerprints.code(f"wearsift.pipeline.steps.{self.step}", *self.task.modules)
        return fingerprints.digest([self.step, settings, code, [job.key for job in self.needs]])

    def state(self) -> bool | None:
        """True if the output is current, False if it is stale or damaged, None if it is missing."""
        return seals.is_sealed(self.output, self.key)

    def is_stale(self) -> bool:
        """Whether the job must run for a reason that Snakemake cannot see."""
        if self.step == "aggregate" and not all(need.state() for need in self.needs):
            return True
        if self.step in ("aggregate", "plot"):
            return not (self.state() and is_complete(Path(self.output)))
        return self.state() is False

    def request(self) -> dict[str, Any]:
        """What the step's `run` takes."""
        files = {"inputs": self.inputs, "output": self.output, "paths": self.task.paths}
        request = self.task.settings | files | {"step": self.step, "key": self.key}
        if self.step == "tune":  # finished trials stay valid when only their number changes
            request["search"] = self.key_for(self.task.settings | {"trials": None})
        return request


class Jobs:
    def __init__(self, plan: Plan, results: str, files: RuleFiles) -> None:
        self.plan, self.results, self._files = plan, Path(results), files
        self._by_output: dict[str, Job] = {}
        self._lock = FileLock(self.results / ".lock")

    def load(self) -> None:
        """Touch the file that marks stale jobs, and refuse a study that cannot run safely."""
        # Not empty: the profile turns Snakemake's checksums off for any file that has a size.
        write_text(NOW, "Newer than every result.\n")
        study = self.plan.study
        for dataset in study.datasets:
            self.plan.prepare(dataset=dataset)
        custom = [[m.base, m.params] for m in study.resolved if m.params or m.base not in METHODS]
        custom += [
            [m.base, m.params | {name: value}]
            for m in study.resolved
            for name, values in m.search.items()
            for value in values
        ]
        if custom or study.outside_metrics:  # only a worker may import these
            check = {"step": "check", "methods": custom, "metrics": study.outside_metrics}
            _POOL.run(check, str(fingerprints.STATE / "check.log"))

    def protect(self, outputs: list[str]) -> None:
        """Refuse a user's file among these outputs, which Snakemake deletes before a job starts."""
        for name in ("tables", "figures"):
            if (self.results / name).is_file():
                raise InputError(f"the study would replace {self.results / name}: move that file")
            claim_listed(self.results / f"{name}.json")
        for output in outputs:
            require_ours(Path(output))

    def start(self) -> None:
        """Claim the results folder until this process ends, and remove leftover scratch files."""
        try:
            self._lock.acquire(timeout=0)
        except Timeout:
            raise InputError(f"another run is writing to {self.results}; wait for it") from None
        for scratch in list(self.results.rglob(f"{SCRATCH_PREFIX}*/")):
            shutil.rmtree(scratch)

    def get(self, step: str, wildcards: Wildcards) -> Job:
        output = self._files.output(step, wildcards)
        if output not in self._by_output:
            task, inputs = (
                getattr(self.plan, step)(**wildcards),
                self._files.inputs(step, wildcards),
            )
            needs = [
                self._by_output.get(path) or self.get(*self._files.producer(path))
                for paths in inputs.values()
                for path in ([paths] if isinstance(paths, str) else paths)
            ]
            self._by_output[output] = Job(step, wildcards, task, output, inputs, needs)
        return self._by_output[output]

    def left_of(self, unit: Wildcards) -> list[Job]:
        """What a unit has yet to run, each job after those that it needs."""
        wanted = [self.get("tune", wildcards) for wildcards in self.plan.searches(unit)]
        wanted += [self.get("score", wildcards) for wildcards in self.plan.runs(unit)]
        return list(dict.fromkeys(_unfinished(wanted)))

    def run(self, step: str, wildcards: Wildcards) -> None:
        """Hand one job to a warm worker."""
        job = self.get(step, wildcards)
        for need in job.needs:
            if not need.state():
                raise InputError(f"{need.output} is out of date or damaged: run the study again")
        log = self._files.log(step, wildcards)
        try:
            _POOL.run(job.request(), log)
        except InputError as error:
            raise InputError(f"{error}\nThe job's log is {log}") from None

    def run_unit(self, unit: Wildcards) -> None:
        """Run what is left of one dataset, method, seed and fold in one warm worker."""
        left = self.left_of(unit)
        with Path(self._files.log("unit", unit)).open("w", encoding="utf-8") as log:
            for job in left:
                print(self._files.log(job.step, job.wildcards), file=log, flush=True)
                Path(job.output).unlink(missing_ok=True)  # it may be a link into `--cache`
                self.run(job.step, job.wildcards)
        write_text(self._files.output("unit", unit), json.dumps([job.output for job in left]))


def _unfinished(jobs: list[Job]) -> Iterator[Job]:
    for job in jobs:
        if job.step != "prepare" and not job.state():  # units share a dataset, so none prepares it
            yield from _unfinished(job.needs)
            yield job
