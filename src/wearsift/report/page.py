"""The study's report page."""

from pathlib import Path

from wearsift.report.tables import Tables


def write_report(results: Path) -> None:
    html = Tables(Path(results) / "tables")["leaderboard"].to_html()
    (Path(results) / "report.html").write_text(html, encoding="utf-8")
