"""Read a dataset's raw files once, into one file that the other steps load quickly."""

from pathlib import Path
from typing import Any

from wearsift.datasets import table
from wearsift.names import sources
from wearsift.storage import save


def run(job: dict[str, Any]) -> None:
    load = sources()[job["dataset"]].load if job["dataset"] else table.load
    path = [Path(job["path"])] if job["path"] else []
    save(load(*path, **job["options"]), job["output"], key=job["key"])
