"""Read a dataset's raw files once, into one file that the other steps load quickly."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from wearsift.datasets.base import Dataset
from wearsift.errors import InputError
from wearsift.pipeline.outside import source
from wearsift.storage.archive import save


def run(job: dict[str, Any]) -> None:
    # Both are found by name, so that an edit to one reader reruns only its own datasets.
    name = job["dataset"]
    own = source(name) if name else None
    load = own.load if own else resolve_name("wearsift.datasets.table:load")
    data = load(*map(Path, job["paths"]), **job["options"])
    if not isinstance(data, Dataset):
        raise InputError(f"the `load` of {name} must return a wearsift.datasets.base.Dataset")
    if own and own.task == "detection" and data.labels is None:
        raise InputError(f"{name} is a detection task, so its Dataset needs `labels`")
    if own and (own.per_asset or own.task == "degradation") and data.assets is None:
        raise InputError(f"{name} is scored asset by asset, so its Dataset needs `assets`")
    save(data, job["output"], key=job["key"])
