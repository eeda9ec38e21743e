"""Write the report page from the tables and figures."""

from pathlib import Path
from typing import Any

from wearsift.report.study.page import write_report


def run(job: dict[str, Any]) -> None:
    write_report(Path(job["output"]).parent)
    with Path(job["output"]).open("a") as page:
        print(f"<!-- {job['key']} -->", file=page)
