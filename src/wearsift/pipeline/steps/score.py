"""Score a fitted model's held-out rows."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from wearsift.errors import Declined
from wearsift.pipeline.fitting import Problem, clock
from wearsift.pipeline.records import SCORE_COLUMNS, ModelRecord, RunRecord, write_scores
from wearsift.storage.archive import load

_DESCRIPTION = "dataset method protocol fold keep control normal_class contamination grid"


def run(job: dict[str, Any]) -> None:
    problem, fitted = Problem(job), load(job["inputs"]["model"], trusted=job["trusted"])
    score = problem.read_training_scores if job["protocol"] == "transductive" else problem.score
    splits, records = problem.splits(), [ModelRecord(**record) for record in fitted["records"]]
    tested, scored = [np.empty(0, np.int64)], [np.empty(0)]
    for split, record in zip(splits, records, strict=True):
        if record.status == "ok":
            start = clock()
            try:
                scored.append(score(fitted["models"][split.asset or ""], split))
                tested.append(split.test)
            except Declined as reason:
                record.decline(reason)
            record.seconds += clock() - start

    rows = np.concatenate(tested)
    known = problem.data.assets, problem.labels
    assets, labels = (pa.nulls(len(rows)) if column is None else column[rows] for column in known)
    table = pa.table([rows, assets, labels, np.concatenate(scored)], SCORE_COLUMNS.names)
    notes = [fitted["note"]] if fitted["note"] else []
    if any(split.asset is not None and len(split.shown) for split in splits):
        notes.append("shown each asset's earliest faults, whose events are left out of its metrics")
    about = RunRecord(
        **{name: job[name] for name in _DESCRIPTION.split() if name in job},
        params=fitted["params"],
        note="; ".join(notes),
        models=records,
    )
    write_scores(Path(job["output"]), table.cast(SCORE_COLUMNS), about, job["key"])
