"""Score a fitted model's held-out rows."""

from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from wearsift.errors import Declined
from wearsift.pipeline.fitting import clock, problem_of
from wearsift.pipeline.records import SCORE_COLUMNS, ModelRecord, RunRecord, write_scores
from wearsift.storage.archive import load

_DESCRIPTION = [field.name for field in fields(RunRecord) if field.name != "params"]


def run(job: dict[str, Any]) -> None:
    problem, fitted = problem_of(job), load(job["inputs"]["model"], trusted=job["trusted"])
    splits, records = problem.splits(), [ModelRecord(**record) for record in fitted["records"]]
    tested, scored = [np.empty(0, np.int64)], [problem.columns()]
    for split, record in zip(splits, records, strict=True):
        if record.status == "ok":
            start = clock()
            try:
                scored.append(problem.score(fitted["models"][split.asset or ""], split))
                tested.append(split.test)
            except Declined as reason:
                record.decline(reason)
            record.seconds += clock() - start

    rows = np.concatenate(tested)
    known = problem.data.assets, problem.labels
    assets, labels = (pa.nulls(len(rows)) if column is None else column[rows] for column in known)
    columns = {name: np.concatenate([part[name] for part in scored]) for name in scored[0]}
    table = pa.table([rows, assets, labels, columns.pop("score")], SCORE_COLUMNS.names)
    table = table.cast(SCORE_COLUMNS)
    for name, column in columns.items():
        table = table.append_column(name, pa.array(column))
    notes = [fitted["note"]] if fitted["note"] else []
    if any(split.asset is not None and len(split.shown) for split in splits):
        notes.append("shown each asset's earliest faults, whose events are left out of its metrics")
    about = RunRecord(
        **{name: job[name] for name in _DESCRIPTION if name in job},
        params=fitted["params"],
        note="; ".join(notes),
        models=records,
    )
    write_scores(Path(job["output"]), table, about, job["key"])
