"""Figures, drawn from a study's tables alone."""

from pathlib import Path


def draw_figures(results: Path) -> None:
    (Path(results) / "figures").mkdir(exist_ok=True)
