"""A step that fills a folder ends by listing its files, beside the folder, with the job's key."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from wearsift.pipeline.seals import checksum
from wearsift.storage.atomic import write_text
from wearsift.storage.ownership import claim, our_files


def write_receipt(job: dict[str, Any]) -> None:
    folder = Path(job["output"]).with_suffix("")
    files = {name: checksum(folder / name) for name in sorted(our_files(folder))}
    write_text(job["output"], json.dumps({"files": files, "key": job["key"]}, indent=1))


def is_complete(receipt: Path) -> bool:
    """Whether every file that a sound receipt lists is still as it was written."""
    files, folder = json.loads(receipt.read_bytes())["files"], receipt.with_suffix("")
    try:
        return all(checksum(folder / name) == written for name, written in files.items())
    except OSError:
        return False


def claim_listed(receipt: Path) -> None:
    """Keep what the receipt says of a folder's files, since Snakemake deletes it before a rerun."""
    folder = receipt.with_suffix("")
    if folder.is_dir() and not our_files(folder):
        with suppress(OSError, ValueError):
            claim(folder, json.loads(receipt.read_bytes())["files"])
