"""Draw the figures from the result tables."""

from pathlib import Path
from typing import Any

from wearsift.pipeline.receipts import write_receipt
from wearsift.report.study.figures import draw_figures


def run(job: dict[str, Any]) -> None:
    draw_figures(Path(job["output"]).parent)
    write_receipt(job)
