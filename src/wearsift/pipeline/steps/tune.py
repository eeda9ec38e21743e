"""Select a method's setting on the rows outside one fold."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from wearsift.errors import Declined, Undefined
from wearsift.evaluation import metrics
from wearsift.evaluation.splits import Partition
from wearsift.evaluation.tuning import Objective, Params, search
from wearsift.pipeline.fitting import Problem
from wearsift.pipeline.records import TuningRecord, write_tuning
from wearsift.storage.atomic import write_text


def run(job: dict[str, Any]) -> None:
    problem = Problem(job)
    method = problem.detector({})
    splits = problem.protocol.tuning(job["fold"], method.informed)
    trials, note = [], "there are no other assets to tune on, so the defaults are used"
    if not (problem.protocol.fold == job["fold"]).any():
        note = "this fold holds no asset"
    elif splits:
        trials = search(
            lambda trial: method.search_space(trial, problem.data.X.shape[1]),
            _memoised(lambda params: _objective(problem, splits, params), job),
            fixed=job["params"],
            trials=job["trials"],
            seed=problem.seed,
        )
        reason = "no trial gave a value" if trials else "nothing is left to search"
        note = f"{reason}, so the defaults are used"
    finished = [trial for trial in trials if trial["value"] is not None]
    record = TuningRecord(
        dataset=job["dataset"],
        method=job["method"],
        fold=job["fold"],
        objective="monotonicity_smoothed" if problem.labels is None else "auprc",
        params=max(finished, key=lambda trial: trial["value"])["params"] if finished else {},
        trials=trials,
        note="" if finished else note,
    )
    write_tuning(Path(job["output"]), record, job["key"])


def _objective(problem: Problem, splits: list[Partition], params: Params) -> float | None:
    """The mean over the assets on which the metric is defined."""
    values = []
    for split in splits:
        if problem.labels is not None and not problem.labels[split.test].any():
            continue
        try:
            method = problem.fit(problem.detector(params), split)
        except Declined as reason:
            print(reason)
            return None
        scores, assets = problem.read_training_scores(method, split), problem.data.assets
        cuts = [] if assets is None else _boundaries(assets[split.test])
        for rows, part in zip(np.split(split.test, cuts), np.split(scores, cuts), strict=True):
            with suppress(Undefined):
                values.append(
                    metrics.monotonicity_smoothed(part, problem.job["smoothing_window"])
                    if problem.labels is None
                    else metrics.auprc(problem.labels[rows], part)
                )
    return float(np.mean(values)) if values else None


def _boundaries(names: np.ndarray) -> list[int]:
    return (np.flatnonzero(names[1:] != names[:-1]) + 1).tolist()


def _memoised(objective: Objective, job: dict[str, Any]) -> Objective:
    """Keep each value on disk: a search that is started again replays its finished trials."""
    journal = Path(job["output"]).with_suffix(".trials")
    values = {}
    with suppress(OSError, ValueError, KeyError):
        values = json.loads(journal.read_text())[job["search"]]

    def memoised(params: Params) -> float | None:
        name = json.dumps(params, sort_keys=True)
        if name not in values:
            values[name] = objective(params)
            print(f"trial {len(values)} of {job['trials']}: {values[name]} {name}", flush=True)
            write_text(journal, json.dumps({job["search"]: values}))
        return values[name]

    return memoised
