"""A step that fills a folder ends by listing it, beside the folder, with the job's key."""

import json
from pathlib import Path
from typing import Any

from wearsift.storage.atomic import write_text


def write_receipt(job: dict[str, Any]) -> None:
    receipt = Path(job["output"])
    folder = receipt.with_suffix("")
    files = sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*"))
    write_text(receipt, json.dumps({"files": files, "key": job["key"]}, indent=1))


def is_complete(receipt: Path) -> bool:
    """Whether every file that the receipt lists is still there."""
    try:
        names = json.loads(receipt.read_text())["files"]
    except (OSError, ValueError):
        return False
    return all((receipt.with_suffix("") / name).exists() for name in names)
