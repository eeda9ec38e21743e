"""Figures, drawn from a study's tables alone. A study that lacks the data for one goes without."""

import json
from collections.abc import Iterator
from pathlib import Path

from wearsift.report.canvas import PHONE_WIDTH, WIDTH, lay_out, styled
from wearsift.report.study.figures import (
    contamination,
    forward,
    health,
    overview,
    search,
    structure,
)
from wearsift.report.study.figures.plot import Plot
from wearsift.report.study.tables import Tables
from wearsift.storage.ownership import refilling

_DRAWINGS = (
    overview.quality_against_runtime,
    overview.runtimes,
    overview.mean_performance,
    overview.ranks,
    forward.by_contamination,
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
    """Fill `results/figures` with each figure as PNG and PDF, and `captions.json`.

    Each is drawn again, narrow, for the page on a phone.
    """
    tables, captions = Tables(results / "tables"), []
    with refilling(results / "figures") as folder:
        for plot in plots(tables, WIDTH):
            plot.figure.savefig(folder / f"{plot.name}.png")
            plot.figure.savefig(folder / f"{plot.name}.pdf", metadata={"CreationDate": None})
            captions.append({key: text for key, text in vars(plot).items() if key != "figure"})
        (folder / "captions.json").write_text(json.dumps(captions, indent=1))
        (folder / "phone").mkdir()
        for plot in plots(tables, PHONE_WIDTH):
            quick = {"quality": 75, "method": 2}
            plot.figure.savefig(folder / "phone" / f"{plot.name}.webp", pil_kwargs=quick)


def plots(tables: Tables, width: float) -> Iterator[Plot]:
    with styled(width):
        for plot in (plot for draw in _DRAWINGS for plot in draw(tables)):
            lay_out(plot.figure)
            yield plot
