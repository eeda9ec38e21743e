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
from wearsift.evaluation.selection import Objective, Params, Values
from wearsift.evaluation.splits import Partition
from wearsift.evaluation.tuning import Space, chosen, search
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
    trials: list[dict[str, Any]] = []
    selected, challenges = space.start(), list[dict[str, Any]]()
    note = "there are no other assets to tune on, so the defaults are used"
    if not (problem.protocol.fold == job["fold"]).any():
        note = "this fold holds no asset"
    elif splits and problem.can_tune:
        objective = _objective(problem, splits, metric)
        for trial in search(space, objective, trials=job["trials"], seed=problem.seed):
            trials.append(trial)
            print(f"trial {len(trials)} of {job['trials']}: {json.dumps(trial)}", flush=True)
        selected, challenges = chosen(space, objective, trials)
        reason = "no trial gave a value" if trials else "nothing is left to search"
        found = challenges or any(trial["value"] is not None for trial in trials)
        note = "" if found else f"{reason}, so the defaults are used"
    record = TuningRecord(
        **{name: job[name] for name in ("dataset", "method", "fold", "training_seed")},
        objective=metric,
        params=selected,
        trials=trials,
        challenges=challenges,
        note=note,
        distributions={name: distribution_to_json(d) for name, d in space.distributions.items()},
    )
    write_tuning(Path(job["output"]), record, job["key"])


def _metric(problem: Problem) -> str:
    asked = problem.job["objective"]
    if asked is None or (asked in EVENT_METRICS and not problem.series):  # rows with no order
        return "monotonicity_smoothed" if problem.labels is None else "auprc"
    return asked


def _objective(problem: Problem, splits: list[Partition], metric: str) -> Objective:
    """It keeps each result on disk: a search that is started again replays its finished fits."""
    job, labels = problem.job, problem.labels
    splits = [split for split in splits if labels is None or labels[split.test].any()]
    journal = Path(job["output"]).with_suffix(".trials")
    known = {}
    with suppress(OSError, ValueError, KeyError):
        known = json.loads(journal.read_text())[job["search"]]

    def measure(params: Params, seed: int, split: int) -> Values | None:
        name = json.dumps([params, seed, split], sort_keys=True)
        if name not in known:
            problem.reseed(seed)
            known[name] = _measure(problem, splits[split], metric, params)
            write_text(journal, json.dumps({job["search"]: known}))
        return known[name]

    return Objective(measure, len(splits))


def _measure(problem: Problem, split: Partition, metric: str, params: Params) -> Values | None:
    try:
        found = problem.score(problem.fit(problem.detector(params), split), split)
    except Declined as reason:
        print(reason)
        return None
    values, labels, assets = {}, problem.labels, problem.data.assets
    cuts = [] if assets is None else _boundaries(assets[split.test])
    for rows in map(slice, [0, *cuts], [*cuts, None]):
        measures = Measures(
            None if labels is None else labels[split.test[rows]],
            found["score"][rows],
            found["alarm"][rows] if "alarm" in found else None,
            problem.job.get("smoothing_window", 1),
        )
        with suppress(Undefined):
            values["" if assets is None else str(assets[split.test[rows.start]])] = measures(metric)
    return values


def _boundaries(names: np.ndarray) -> list[int]:
    return (np.flatnonzero(names[1:] != names[:-1]) + 1).tolist()
