"""A scored fleet, as a page and as a plot. Both take the frames that scoring returns."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from wearsift.report.colours import ANOMALOUS, INK, MUTED
from wearsift.report.fleet.curves import curves, moment
from wearsift.report.html import Entry, Listing, render
from wearsift.report.words import MISSING, count, listing, number, shorten, significant
from wearsift.storage.atomic import atomic

# The ranking lists every asset; these keep the rest of a large fleet's page quick to open.
MOST_CURVES = 300
MOST_EVENTS = 1_000
MOST_PANELS = 12
_NAMED_ALARMS = 5


def write_fleet_report(
    path: str | Path,
    scores: pd.DataFrame,
    events: pd.DataFrame,
    fleet: pd.DataFrame,
    threshold: float,
    *,
    title: str = "",
    notes: Iterable[str] = (),
) -> None:
    """One HTML file: the fleet ranked, each asset's curve, and its events with their sensors."""
    events = events.sort_values(["ongoing", "peak"], ascending=False, kind="stable")
    alarmed = fleet[fleet["status"] == "alarm"]
    marked = scores["note"].value_counts()
    render(
        "fleet.html",
        Path(path),
        title=title,
        lead=_lead(fleet["status"]),
        size=f"{count(len(scores), 'row')}, {_span(scores['time'])}" if len(scores) else "no rows",
        alarms=list(alarmed.head(_NAMED_ALARMS).itertuples()),
        more_alarms=max(len(alarmed) - _NAMED_ALARMS, 0),
        recovered=listing(map(_name, fleet["asset"][fleet["status"] == "recovered"])),
        notes=[*notes, *(f"{count(n, 'row')} marked “{k}”." for k, n in marked.items() if k and n)],
        threshold=significant(threshold),
        ranking=_ranking(fleet),
        curves=list(curves(scores, events, fleet.head(MOST_CURVES), threshold)),
        assets=len(fleet),
        events=_events(events, fleet) if len(events) else None,
        name=_name,
        state=_state,
    )


def plot_fleet(
    path: str | Path,
    scores: pd.DataFrame,
    events: pd.DataFrame,
    fleet: pd.DataFrame,
    threshold: float,
) -> None:
    """A panel for each of the worst assets. The path's ending chooses PNG, SVG or PDF."""
    from wearsift.report.canvas import panels, styled  # slow to import, and the page needs none

    shown = list(curves(scores, events, fleet.head(MOST_PANELS), threshold))
    title = _lead(fleet["status"])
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
            heading = f"{shorten(_name(asset.asset), 20)}: {asset.status}"
            if asset.status == "alarm" and asset.sensors:
                heading += f" ({shorten(asset.sensors, 50 // min(len(shown), 2) + 6)})"
            ax.set_title(heading, color=ANOMALOUS if asset.status == "alarm" else INK, fontsize=8)
        legend = "Anomaly score over time. Dashed: the threshold. Shaded: alarm events."
        figure.supxlabel(legend, color=MUTED)
        figure.savefig(scratch, dpi=160)


def _lead(statuses: pd.Series) -> str:
    assets, alarmed, lost = (
        len(statuses),
        (statuses == "alarm").sum(),
        (statuses == "no data").sum(),
    )
    if assets == 1:
        state = "is in alarm" if alarmed else "has no data" if lost else "is not in alarm"
        return f"The asset {state}."
    lead = f"None of the {assets:,} assets is in alarm."
    if alarmed:
        lead = f"{alarmed:,} of {assets:,} assets {'is' if alarmed == 1 else 'are'} in alarm."
    return f"{lead} {lost:,} {'has' if lost == 1 else 'have'} no data." if lost else lead


def _name(asset: str) -> str:
    return asset or "All rows"


def _span(times: pd.Series) -> str:
    return f"from {moment(times.min())} to {moment(times.max())}"


def _state(asset: Any) -> str:
    """A row of the fleet table in words."""
    if asset.status == "no data":
        return "No data: it has sent nothing usable of late."
    health = "" if pd.isna(asset.health) else f"Health {number(asset.health, 0)}."
    if asset.status == "alarm":
        sensors = f" Look at {asset.sensors}." if asset.sensors else ""
        return f"In alarm since {moment(asset.since)}. {health}{sensors}"
    if asset.status == "recovered":
        return f"Back to normal after {count(asset.events, 'event')}. {health}"
    words = {"watch": "No alarm, but worth watching.", "stopped": "Stopped, with no alarm."}
    return f"{words.get(asset.status, 'No alarm.')} {health}"


def _asset_cell(name: str, rank: int | None) -> Entry:
    has_curve = rank is not None and rank <= MOST_CURVES
    return Entry(_name(name), link=f"asset-{rank}" if has_curve else "", style="prose")


def _time_cell(time: Any) -> Entry:
    order = time.timestamp() if isinstance(time, pd.Timestamp) else time
    return Entry(moment(time) or MISSING, order)


def _ranking(fleet: pd.DataFrame) -> Listing:
    rows = [
        [
            Entry(str(rank), rank),
            _asset_cell(row.asset, rank),
            Entry(row.status, style="alarm" if row.status == "alarm" else ""),
            Entry(number(row.health, 0), row.health),
            Entry(significant(row.score), row.score),
            Entry(f"{row.events:,}", row.events),
            _time_cell(row.since),
            Entry(row.sensors, style="prose"),
            _time_cell(row.last_time),
        ]
        for rank, row in enumerate(fleet.itertuples(), 1)
    ]
    header = [
        "Rank",
        "Asset",
        "Status",
        "Health",
        "Score",
        "Events",
        "Since",
        "Sensors",
        "Last row",
    ]
    return Listing(header, rows, [0, 3, 4, 5])


def _events(events: pd.DataFrame, fleet: pd.DataFrame) -> Listing:
    ranks = {name: rank for rank, name in enumerate(fleet["asset"], 1)}
    rows = [
        [
            _asset_cell(row.asset, ranks.get(row.asset)),
            _time_cell(row.start),
            Entry("ongoing", 1e300, style="alarm") if row.ongoing else _time_cell(row.end),
            Entry(f"{row.rows:,}", row.rows),
            Entry(significant(row.peak), row.peak),
            Entry(row.sensors, style="prose"),
        ]
        for row in events.head(MOST_EVENTS).itertuples()
    ]
    note = "Ongoing events first, then by peak score."
    if len(rows) < len(events):
        note += f" The first {len(rows):,} of {len(events):,} are shown."
    return Listing(["Asset", "Start", "End", "Rows", "Peak", "Sensors"], rows, [3, 4], note=note)
