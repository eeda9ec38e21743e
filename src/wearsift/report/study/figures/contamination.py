"""What rising contamination does to each method."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from wearsift.report.canvas import decades_axis, fitting, name_at_right, panels
from wearsift.report.colours import ANOMALOUS, MUTED, NORMAL
from wearsift.report.study.caveats import caveats, over_seeds
from wearsift.report.study.figures.plot import MOST_METHODS, Plot, leading, left_out
from wearsift.report.study.tables import Tables
from wearsift.report.words import file_stem, percent, shorten

_X_LABEL = "Anomalies among the training rows"
_MOST_CURVES = 10
_CONTROLS: dict[str, tuple[Any, str]] = {
    "clean": ("--", "anomalies removed"),
    "constant": ("-.", "constant training size"),
    "blocks": ((0, (1, 1)), "split by blocks and events"),
}


def curves(tables: Tables) -> Iterator[Plot]:
    """The PHM benchmark's Figure 5."""
    for dataset, points in _sweeps(tables):
        main = points[points["control"] == ""]
        figure, (ax,) = panels(1, 1, 2.9, title=tables.label(dataset))
        ends = {}
        for method in _most_robust(tables, dataset, _MOST_CURVES):
            curve = main[main["method"] == method][["contamination", "value"]].to_numpy()
            if len(curve):
                ax.plot(*curve.T, **tables.line_style(method))
                ends[method] = curve[-1]
        ends["chance"] = (main["contamination"].max(), main["chance"].median())
        ax.plot([0, ends["chance"][0]], [ends["chance"][1]] * 2, ":", color=MUTED, linewidth=1)
        ax.set(xlabel=_X_LABEL, ylabel="AUPRC on new rows", xlim=0, ylim=0)
        ax.xaxis.set_major_formatter(PercentFormatter(1))
        ax.grid(axis="y")
        styles = [*map(tables.line_style, list(ends)[:-1]), {"color": MUTED}]
        name_at_right(ax, list(ends), np.array(list(ends.values())), styles, 19)
        over = "assets" if main["unit"].iloc[0] == "asset" else "folds"
        caption = (
            f"{tables.label(dataset)}: AUPRC as normal rows are taken out of the training set, "
            f"as a mean over {over}{over_seeds(tables)}.{left_out(tables, _MOST_CURVES)}"
        ) + caveats(tables, dataset, rows="new rows")
        yield Plot(
            file_stem("figure5-contamination", dataset), "contamination", caption, figure, dataset
        )


def controls(tables: Tables) -> Iterator[Plot]:
    """A panel per method, with its interval and the sweep's controls."""
    for dataset, points in _sweeps(tables):
        methods = [m for m in _most_robust(tables, dataset) if (points["method"] == m).any()]
        height = 1.3 if len(methods) > 3 else 2.2
        figure, axes = panels(len(methods), 5, height, share=True, title=tables.label(dataset))
        limits = {"xlim": (0, points["contamination"].max() * 1.05)}
        limits["ylim"] = (0, min(1, points[["value", "high"]].max().max() * 1.05))
        for ax, method in zip(axes, methods, strict=True):
            own = points[points["method"] == method]
            main = own[own["control"] == ""]
            x, colour = main["contamination"], tables.colours[method]
            ax.fill_between(x, main["low"], main["high"], color=colour, alpha=0.18, linewidth=0)
            ax.plot(x, main["value"], color=colour, linewidth=1.6)
            for control, rows in own[own["control"] != ""].groupby("control"):
                # The clean control is drawn at the ratio that its rows had before cleaning.
                before = rows["keep"].map(main.set_index("keep")["contamination"])
                at = before if control == "clean" else rows["contamination"]
                ax.plot(at, rows["value"], ls=_CONTROLS[control][0], color=colour, linewidth=0.8)
            ax.axhline(own["chance"].median(), color=NORMAL, linewidth=0.7)
            ax.set(title=shorten(method, 14), **limits)
            ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
            ax.locator_params(axis="x", nbins=3)
        keys = [Line2D([], [], color=MUTED, linewidth=1.6, label="sweep")] + [
            Line2D([], [], color=MUTED, linewidth=0.8, linestyle=style, label=label)
            for control, (style, label) in _CONTROLS.items()
            if (points["control"] == control).any()
        ]
        keys.append(Line2D([], [], color=NORMAL, linewidth=0.7, label="chance"))
        figure.legend(handles=keys, loc="outside lower center", ncols=fitting(5), title=_X_LABEL)
        figure.supylabel("AUPRC on new rows")
        caption = f"{tables.label(dataset)}: each method's curve"
        if points["low"].notna().any():
            caption += " with its 95% interval"
        caption += "." + left_out(tables)
        if (points["control"] == "clean").any():
            caption += " The dashed line is what a perfect cleaner would reach on the same rows."
        caption += caveats(tables, dataset, rows="new rows")
        yield Plot(file_stem("controls", dataset), "contamination", caption, figure, dataset)


def distributions(tables: Tables) -> Iterator[Plot]:
    """The PHM benchmark's Figure 6: its two methods if they ran, the leader and the baseline."""
    for dataset, _ in _sweeps(tables):
        bars = tables.where("distributions", dataset=dataset)
        if bars.empty or bars["keep"].nunique() < 2:
            continue
        wanted = [*_most_robust(tables, dataset, 2), "usdr", "read-unsup", *tables.methods]
        methods = [m for m in dict.fromkeys(wanted) if (bars["method"] == m).any()][:4]
        bars = bars[bars["method"].isin(methods)]
        assets = ", ".join(shorten(name) for name in bars["asset"].unique())
        title = ", ".join(filter(None, [tables.label(dataset), assets]))
        figure, axes = panels(2 * len(methods), len(methods), 1.35, title=title)
        places = [(keep, m) for keep in (bars["keep"].max(), bars["keep"].min()) for m in methods]
        for ax, (keep, method) in zip(axes, places, strict=True):
            own = bars[(bars["keep"] == keep) & (bars["method"] == method)]
            for label, rows in own.groupby("label"):
                edges = [*rows["left"], rows["right"].iloc[-1]]
                ax.stairs(
                    rows["share"], edges, fill=True, color=(NORMAL, ANOMALOUS)[label], alpha=0.6
                )
            if own["log10"].any():
                decades_axis(ax.xaxis)
            else:
                ax.locator_params(axis="x", nbins=3)
            ax.set(
                title=f"{shorten(method, 16)} at {percent(own['contamination'].mean())}", yticks=[]
            )
        keys = [Patch(color=NORMAL, alpha=0.6), Patch(color=ANOMALOUS, alpha=0.6)]
        names = ["normal", "anomalous"]
        figure.legend(keys, names, loc="outside lower center", ncols=2, title="Anomaly score")
        figure.supylabel("Share of the class's rows")
        caption = (
            f"{title}: scores of the first fold, after training at the lowest "
            "(top) and the highest (bottom) contamination. Less overlap is better. The end bins "
            "hold the tails."
        ) + caveats(tables, dataset, rows="new rows")
        yield Plot(file_stem("figure6-scores", dataset), "contamination", caption, figure, dataset)


def _most_robust(tables: Tables, dataset: str, most: int = MOST_METHODS) -> list[str]:
    """Those that lead the page's table of robustness."""
    rows = tables.where("robustness", dataset=dataset).rename(columns={"robustness": "value"})
    return leading(tables, rows, most)


def _sweeps(tables: Tables) -> Iterator[tuple[str, pd.DataFrame]]:
    for dataset, points in tables.by_dataset("curves", metric="auprc"):
        points = points.dropna(subset="value")
        if points[points["control"] == ""]["keep"].nunique() > 1:
            yield dataset, points.sort_values("keep", ascending=False)
