"""Figures, drawn from a study's tables alone. A study that lacks the data for one goes without."""

import json
from pathlib import Path

from wearsift.report.canvas import styled
from wearsift.report.study.figures import contamination, health, overview, search, structure
from wearsift.report.study.tables import Tables
from wearsift.storage.ownership import refilling

_DRAWINGS = (
    overview.quality_against_runtime,
    overview.runtimes,
    overview.mean_performance,
    overview.ranks,
    contamination.curves,
    contamination.controls,
    contamination.distributions,
    structure.clusteredness,
    structure.two_assets,
    health.by_method,
    health.by_run,
    search.heat_maps,
    search.histories,
)


def draw_figures(results: Path) -> None:
    """Fill `results/figures` with each figure as PNG and PDF, and `captions.json`."""
    tables, captions = Tables(results / "tables"), []
    with styled(), refilling(results / "figures") as folder:
        for plot in (plot for draw in _DRAWINGS for plot in draw(tables)):
            plot.figure.draw_without_rendering()
            plot.figure.set_layout_engine(None)  # laid out once, for both files
            plot.figure.savefig(folder / f"{plot.name}.png")
            plot.figure.savefig(folder / f"{plot.name}.pdf", metadata={"CreationDate": None})
            captions.append({key: text for key, text in vars(plot).items() if key != "figure"})
        (folder / "captions.json").write_text(json.dumps(captions, indent=1))
