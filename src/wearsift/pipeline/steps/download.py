"""Fetch a dataset whose folder is absent. The folder appears whole or not at all."""

from pathlib import Path
from typing import Any

from wearsift.names import sources
from wearsift.pipeline import fingerprints
from wearsift.pipeline.receipts import write_receipt
from wearsift.storage.atomic import atomic


def run(job: dict[str, Any]) -> None:
    download = sources()[job["dataset"]].download
    if download and not Path(job["path"]).exists():
        with atomic(job["path"]) as folder:
            folder.mkdir()
            download(folder)
            (folder / fingerprints.DOWNLOAD_MARK).write_text(fingerprints.content(folder))
    write_receipt(job)
