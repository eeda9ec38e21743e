"""Turn the score files into the result tables."""

from pathlib import Path
from typing import Any

from wearsift.pipeline.aggregate import aggregate
from wearsift.pipeline.receipts import write_receipt


def run(job: dict[str, Any]) -> None:
    inputs, datasets = job["inputs"], job["datasets"]
    for dataset, path in zip(datasets.values(), inputs["datasets"], strict=True):
        dataset["path"] = path
    scores, tunings = map(Path, inputs["scores"]), map(Path, inputs["tunings"])
    aggregate(Path(job["output"]).parent, job["config"], datasets, scores, tunings)
    write_receipt(job)
