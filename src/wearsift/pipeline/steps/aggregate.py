"""Turn the score files into the result tables."""

from pathlib import Path
from typing import Any

from wearsift.pipeline.aggregate import aggregate
from wearsift.pipeline.receipts import write_receipt


def run(job: dict[str, Any]) -> None:
    inputs = [Path(path) for path in job["inputs"]]
    scores, tunings = (
        [p for p in inputs if p.suffix == suffix] for suffix in (".parquet", ".json")
    )
    aggregate(Path(job["results"]), job["config"], job["datasets"], scores, tunings)
    write_receipt(job)
