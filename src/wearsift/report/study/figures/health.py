"""Health curves: the smoothed score along each run to failure."""

from collections.abc import Iterator

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from wearsift.report.canvas import panels
from wearsift.report.study.caveats import caveats
from wearsift.report.study.figures.plot import Plot, left_out, shown_methods
from wearsift.report.study.tables import Tables
from wearsift.report.words import count, file_stem, natural_order, number, shorten

_MOST_RUNS = 30  # with a panel of their own
_Y_LABEL = "Smoothed score"


def by_method(tables: Tables) -> Iterator[Plot]:
    for dataset, curves in _curves(tables):
        methods = [method for method in shown_methods(tables, dataset) if method in curves]
        board = tables.where("leaderboard", dataset=dataset, metric="spearman").set_index("method")
        height = 1.25 if len(methods) > 3 else 2.2
        figure, axes = panels(len(methods), 5, height, share=True, title=tables.label(dataset))
        for ax, method in zip(axes, methods, strict=True):
            lines = [curve / [curve[-1, 0], 1] for curve in curves[method].values()]
            colour, alpha = tables.colours[method], np.clip(2.5 / len(lines), 0.04, 0.4)
            ax.add_collection(LineCollection(lines, color=colour, lw=0.6, alpha=alpha))
            life = np.linspace(0, 1, 200)
            middle = np.median([np.interp(life, *line.T) for line in lines], axis=0)
            ax.plot(life, middle, color=colour, linewidth=1.4)
            ax.set_title(f"{shorten(method, 13)} {number(board['value'][method])}", fontsize=7.5)
            ax.set(xlim=(0, 1), ylim=(-0.03, 1.03), xticks=[0, 0.5, 1], yticks=[])
            ax.xaxis.set_major_formatter(PercentFormatter(1))
        figure.supxlabel("Share of life")
        figure.supylabel(_Y_LABEL)
        caption = (
            f"{tables.label(dataset)}: a thin line per run, and their median. The number is the "
            f"mean Spearman correlation of score with time (chance 0).{left_out(tables)}"
        ) + caveats(tables, dataset)
        yield Plot(file_stem("health", dataset), "health", caption, figure)


def by_run(tables: Tables) -> Iterator[Plot]:
    for dataset, curves in _curves(tables):
        methods = [method for method in shown_methods(tables, dataset, 2) if method in curves]
        runs = list(dict.fromkeys(asset for method in methods for asset in curves[method]))
        shown = natural_order(runs)[:_MOST_RUNS]
        if not shown:
            continue
        height = 1.15 if len(shown) > 4 else 1.6
        figure, axes = panels(
            len(shown), 5 if len(shown) > 12 else 4, height, title=tables.label(dataset)
        )
        for ax, asset in zip(axes, shown, strict=True):
            for method in methods:
                if asset in curves[method]:
                    ax.plot(*curves[method][asset].T, color=tables.colours[method], linewidth=1)
            ax.set(title=shorten(asset, 18), yticks=[], xlim=0)
            ax.locator_params(axis="x", nbins=3)
        keys = [Line2D([], [], color=tables.colours[method]) for method in methods]
        names = list(map(shorten, methods))
        figure.legend(
            keys, names, loc="outside lower center", ncols=2, title="Rows since the start"
        )
        figure.supylabel(_Y_LABEL)
        which = "each run"
        if len(shown) < len(runs):
            which = f"the first {len(shown)} of {count(len(runs), 'run')}"
        caption = f"{tables.label(dataset)}: {which}, up to its failure.{caveats(tables, dataset)}"
        yield Plot(file_stem("health-by-run", dataset), "runs", caption, figure)


def _curves(tables: Tables) -> Iterator[tuple[str, dict[str, dict[str, np.ndarray]]]]:
    for dataset, rows in tables.by_dataset("health"):
        curves: dict[str, dict[str, np.ndarray]] = {}
        points = rows[["step", "score"]].to_numpy()
        for (method, asset), own in rows.groupby(["method", "asset"]).indices.items():
            curves.setdefault(method, {})[asset] = _rescaled(points[own])
        if set(curves) & set(shown_methods(tables, dataset)):
            yield dataset, curves


def _rescaled(curve: np.ndarray) -> np.ndarray:
    """From 0 to 1, and logarithmic if positive, or the last rows would flatten all the others."""
    score = np.log(curve[:, 1]) if curve[:, 1].min() > 0 else curve[:, 1]
    return np.column_stack([curve[:, 0], (score - score.min()) / (np.ptp(score) or 1)])
