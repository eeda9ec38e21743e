"""The worst assets' score curves, as one picture."""

from pathlib import Path

import pandas as pd

from wearsift.report.canvas import panels, styled
from wearsift.report.colours import ANOMALOUS, INK, MUTED
from wearsift.report.fleet.curves import curves
from wearsift.report.fleet.page import lead, shown_name
from wearsift.report.words import shorten
from wearsift.storage.atomic import atomic

MOST_PANELS = 12


def plot_fleet(
    path: str | Path,
    scores: pd.DataFrame,
    events: pd.DataFrame,
    fleet: pd.DataFrame,
    threshold: float,
) -> None:
    """A panel for each of the worst assets. The path's ending chooses PNG, SVG or PDF."""
    shown = list(curves(scores, events, fleet.head(MOST_PANELS), threshold))
    title = lead(fleet["status"])
    if len(shown) < len(fleet):
        title += f" The worst {len(shown)} are shown."
    with styled(), atomic(path) as scratch:
        figure, axes = panels(max(len(shown), 1), 2, 1.15 if len(shown) > 2 else 2.2, title=title)
        for ax, curve in zip(axes, shown, strict=False):
            for start, end in curve.events:
                ax.axvspan(start, end, color=ANOMALOUS, alpha=0.2, linewidth=0)
            ax.plot(*curve.points.T, "." if len(curve.points) == 1 else "-", color=INK, lw=0.6)
            ax.axhline(curve.threshold, color=ANOMALOUS, linestyle="--", linewidth=0.7)
            ax.set(xlim=(0, 1.01), ylim=(-0.05, 1.05))
            for axis, ticks in ((ax.xaxis, curve.x_ticks), (ax.yaxis, curve.y_ticks)):
                axis.set_ticks([at for at, _ in ticks], [text for _, text in ticks], fontsize=6.5)
            asset = curve.asset
            heading = f"{shorten(shown_name(asset.asset), 20)}: {asset.status}"
            if asset.status == "alarm" and asset.sensors:
                heading += f" ({shorten(asset.sensors, 50 // min(len(shown), 2) + 6)})"
            ax.set_title(heading, color=ANOMALOUS if asset.status == "alarm" else INK, fontsize=8)
        legend = "Anomaly score over time. Dashed: the threshold. Shaded: alarm events."
        figure.supxlabel(legend, color=MUTED)
        figure.savefig(scratch, dpi=160)
