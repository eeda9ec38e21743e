"""Fetch a dataset whose folder is absent. The folder appears whole or not at all."""

from pathlib import Path
from typing import Any

from filelock import FileLock

from wearsift.pipeline import fingerprints
from wearsift.pipeline.outside import source
from wearsift.pipeline.receipts import write_receipt


def run(job: dict[str, Any]) -> None:
    download, folder = source(job["dataset"]).download, Path(*job["paths"])
    unfinished = folder.with_name(f".{folder.name}.unfinished")  # kept for the next attempt
    with FileLock(folder.with_name(f".{folder.name}.lock")):  # studies may share `data_dir`
        if download and not folder.exists():
            unfinished.mkdir(exist_ok=True)
            download(unfinished)
            (unfinished / fingerprints.DOWNLOAD_MARK).write_text(fingerprints.content(unfinished))
            unfinished.rename(folder)
    write_receipt(job)
