"""Fit one setting of a method, and write its models."""

from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from wearsift.errors import Declined
from wearsift.evaluation.splits import Partition
from wearsift.pipeline.fitting import Problem, clock, problem_of
from wearsift.pipeline.records import read_tuning
from wearsift.storage.archive import save

_WARM_UP_PARAMS = {"epochs": 1, "min_updates": 0, "inner_iteration": 1}
_warm: set[tuple[str, str]] = set()


def run(job: dict[str, Any]) -> None:
    problem, tuning = problem_of(job), job["inputs"].get("tuning")
    tuned = read_tuning(Path(tuning)) if tuning and problem.can_tune else None
    selected = tuned.params if tuned else {}
    models, records = {}, []
    for split in problem.splits():
        record = problem.blank_record(split)
        try:
            if job["protocol"] == "transductive":
                _warm_up(problem, selected, split)
            start = clock()
            model = problem.fit(problem.detector(selected), split)
            record.seconds, record.summary = clock() - start, problem.summary(model)
            models[split.asset or ""] = model
        except Declined as reason:
            record.decline(reason)
        records.append(record)

    def write() -> None:
        about = {"params": selected | job["params"], "note": tuned.note if tuned else ""}
        content = about | {"models": models, "records": [asdict(record) for record in records]}
        save(content, job["output"], key=job["key"])

    try:
        write()
    except Declined as reason:  # another library's estimator that only pickle could hold
        models.clear()
        for record in records:
            record.decline(reason)
        write()


def _warm_up(problem: Problem, selected: dict[str, Any], split: Partition) -> None:
    """Pay for imports and compilation on a few rows, outside the timing."""
    pair = problem.job["dataset"], problem.job["method"]
    if pair not in _warm:
        _warm.add(pair)
        method = problem.detector(selected)
        names = _WARM_UP_PARAMS.keys() & method.get_params()
        method.set_params(**{name: _WARM_UP_PARAMS[name] for name in names})
        rows = np.union1d(split.train[:256], split.shown[:1])
        with suppress(ValueError):  # a method may need more rows than these
            problem.fit(method, replace(split, train=rows))
