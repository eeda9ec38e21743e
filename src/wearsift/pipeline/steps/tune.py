"""Select a method's setting on the rows outside one fold."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from optuna.distributions import distribution_to_json

from wearsift.errors import Declined, Undefined
from wearsift.evaluation.catalogue import EVENT_METRICS
from wearsift.evaluation.measures import Measures
from wearsift.evaluation.splits import Partition
from wearsift.evaluation.tuning import Objective, Params, Space, search
from wearsift.pipeline.fitting import Problem, problem_of
from wearsift.pipeline.records import TuningRecord, write_tuning
from wearsift.storage.atomic import write_text


def run(job: dict[str, Any]) -> None:
    problem = problem_of(job)
    method, splits, metric = problem.detector({}), problem.tuning_splits(), _metric(problem)
    width = problem.data.X.shape[1]
    space = Space(
        lambda trial: method.search_space(trial, width),
        job["params"],
        job["ranges"],
        method.get_params(),
    )
    trials, note = [], "there are no other assets to tune on, so the defaults are used"
    if not (problem.protocol.fold == job["fold"]).any():
        note = "this fold holds no asset"
    elif splits and problem.can_tune:
        objective = _memoised(lambda params: _objective(problem, splits, metric, params), job)
        trials = search(space, objective, trials=job["trials"], seed=problem.seed)
        reason = "no trial gave a value" if trials else "nothing is left to search"
        note = f"{reason}, so the defaults are used"
    finished = [trial for trial in trials if trial["value"] is not None]
    best = max(finished, key=lambda trial: trial["value"], default={"params": space.start()})
    record = TuningRecord(
        **{name: job[name] for name in ("dataset", "method", "fold", "training_seed")},
        objective=metric,
        params=best["params"],
        trials=trials,
        note="" if finished else note,
        distributions={name: distribution_to_json(d) for name, d in space.distributions.items()},
    )
    write_tuning(Path(job["output"]), record, job["key"])


def _metric(problem: Problem) -> str:
    asked = problem.job["objective"]
    if asked is None or (asked in EVENT_METRICS and not problem.series):  # rows with no order
        return "monotonicity_smoothed" if problem.labels is None else "auprc"
    return asked


def _objective(
    problem: Problem, splits: list[Partition], metric: str, params: Params
) -> float | None:
    """The mean over the assets on which the metric is defined."""
    values, labels, assets = [], problem.labels, problem.data.assets
    for split in splits:
        if labels is not None and not labels[split.test].any():
            continue
        try:
            found = problem.score(problem.fit(problem.detector(params), split), split)
        except Declined as reason:
            print(reason)
            return None
        cuts = [] if assets is None else _boundaries(assets[split.test])
        for rows in map(slice, [0, *cuts], [*cuts, None]):
            measures = Measures(
                None if labels is None else labels[split.test[rows]],
                found["score"][rows],
                found["alarm"][rows] if "alarm" in found else None,
                problem.job.get("smoothing_window", 1),
            )
            with suppress(Undefined):
                values.append(measures(metric))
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
