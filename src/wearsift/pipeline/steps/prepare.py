"""Read a dataset's raw files once, into one file that the other steps load quickly."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from wearsift.names import sources
from wearsift.storage.archive import save


def run(job: dict[str, Any]) -> None:
    # Both are found by name, so that an edit to one reader reruns only its own datasets.
    name = job["dataset"]
    load = sources()[name].load if name else resolve_name("wearsift.datasets.table:load")
    path = [Path(job["path"])] if job["path"] else []
    save(load(*path, **job["options"]), job["output"], key=job["key"])
