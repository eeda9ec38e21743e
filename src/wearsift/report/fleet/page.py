"""A scored fleet as one page to work in: the worst machine first, each with its curves."""

from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from wearsift.report.fleet.charts import Chart, charts
from wearsift.report.html import Entry, Listing, render
from wearsift.report.words import MISSING, count, number, significant
from wearsift.tables.times import when

if TYPE_CHECKING:
    from wearsift.monitoring.findings import Findings

# The ranking lists every asset; these keep the rest of a large fleet's page quick to open.
MOST_CURVES = 300
MOST_EVENTS = 1_000
_OWN_EVENTS = 10  # that are told below a machine's curves
_OPENED = 12  # machines that need a look, whose curves are unfolded
_STATES = {
    "no data": "It has sent nothing usable of late.",
    "watch": "There is no alarm, but it is worth watching.",
    "stopped": "It is stopped, with no alarm.",
    "ok": "There is no alarm.",
}


@dataclass
class Machine:
    name: str
    status: str
    words: str  # beside its status
    story: str
    chart: Chart | None
    events: list[str]
    is_open: bool


def write_fleet_report(path: Path, found: "Findings", title: str = "") -> None:
    """`found` must have curves."""
    scores, fleet = found.curves(), found.fleet
    events = found.events.sort_values(["ongoing", "peak"], ascending=False, kind="stable")
    marked, span = scores["note"].value_counts(), scores["time"].agg(["min", "max"]).map(when)
    troubled = set(fleet["asset"][~fleet["status"].isin(["ok", "stopped"])])
    drawn = charts(found, found.events, fleet["asset"].head(MOST_CURVES).tolist(), troubled)
    machines: list[Machine] = []
    for row in fleet.head(MOST_CURVES).itertuples():
        health = "" if pd.isna(row.health) else f"health {number(row.health, 0)}"
        words = ", ".join(filter(None, [health, row.sensors]))
        told = [story for story in stories(found.events, row.asset) if story != row.story]
        is_open = len(machines) < _OPENED and (row.asset in troubled or len(fleet) == 1)
        story = row.story or _STATES.get(row.status, "")
        if row.asset in found.lost and row.story:
            story += f" {_STATES['no data']}"
        machines.append(
            Machine(
                shown_name(row.asset), row.status, words, story, drawn.get(row.asset), told, is_open
            )
        )
    render_machines(
        "fleet.html",
        path,
        machines,
        title=title,
        lead=lead(fleet["status"]),
        size=f"{count(len(scores), 'row')}, from {' to '.join(span)}" if len(scores) else "no rows",
        notes=[
            *found.notes,
            *(f"{count(n, 'row')} marked “{k}”" for k, n in marked.items() if k and n),
        ],
        threshold=significant(found.threshold),
        ranking=_ranking(fleet),
        assets=len(fleet),
        events=event_listing(
            events, fleet["asset"].tolist(), "Ongoing events first, then by peak score."
        ),
    )


def render_machines(template: str, path: Path, machines: list[Machine], **content: Any) -> None:
    """Plotly's script is put into the page, so that it works offline."""
    plotly = (files("plotly") / "package_data" / "plotly.min.js").read_text("utf-8")
    render(template, path, machines=machines, plotly=plotly, **content)


def stories(events: pd.DataFrame, asset: str) -> list[str]:
    """Those of an asset's highest events, in time order."""
    own = events[events["asset"] == asset]
    return own.nlargest(_OWN_EVENTS, "peak").sort_index()["story"].tolist() if len(own) else []


def lead(statuses: pd.Series) -> str:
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


def shown_name(asset: str) -> str:
    return asset or "All rows"


def asset_cell(name: str, rank: int | None) -> Entry:
    has_curve = rank is not None and rank <= MOST_CURVES
    return Entry(shown_name(name), link=f"asset-{rank}" if has_curve else "", style="prose")


def time_cell(time: Any) -> Entry:
    order = time.timestamp() if isinstance(time, pd.Timestamp) else time
    return Entry(when(time) or MISSING, order)


def _ranking(fleet: pd.DataFrame) -> Listing:
    rows = [
        [
            Entry(str(rank), rank),
            asset_cell(row.asset, rank),
            Entry(row.status, style="alarm" if row.status == "alarm" else ""),
            Entry(number(row.health, 0), row.health),
            Entry(significant(row.score), row.score),
            Entry(f"{row.events:,}", row.events),
            time_cell(row.since),
            Entry(row.sensors, style="prose"),
            time_cell(row.last_time),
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


def event_listing(events: pd.DataFrame, assets: list[str], note: str) -> Listing | None:
    """`assets` are in the page's order."""
    ranks = {name: rank for rank, name in enumerate(assets, 1)}
    rows = [
        [
            asset_cell(row.asset, ranks.get(row.asset)),
            time_cell(row.start),
            Entry("ongoing", 1e300, style="alarm") if row.ongoing else time_cell(row.end),
            Entry(significant(row.peak), row.peak),
            Entry(row.sensors, style="prose"),
            Entry(_at_peak(row), style="prose"),
        ]
        for row in events.head(MOST_EVENTS).itertuples()
    ]
    if len(rows) < len(events):
        note += f" The first {len(rows):,} of {len(events):,} are shown."
    header = ["Asset", "Start", "End", "Peak", "Sensors", "At the peak"]
    return Listing(header, rows, [3], note=note) if rows else None


def _at_peak(event: Any) -> str:
    if pd.isna(event.reading - event.expected):
        return ""
    read, expected = (significant(each, 4) for each in (event.reading, event.expected))
    return f"{event.peak_sensor} {read}, expected {expected}"
