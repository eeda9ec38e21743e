"""A back-test's page: what was caught and how early, what was missed, and what was false."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from wearsift.report.fleet import page
from wearsift.report.fleet.charts import charts
from wearsift.report.html import Entry, Listing
from wearsift.report.words import MISSING, count, percent, significant

if TYPE_CHECKING:
    from wearsift.monitoring.backtests import Backtest

_OPENED = 3
_FALSE = "These match no fault in the log. Some may be faults that nobody logged."


def write_backtest_report(path: Path, found: "Backtest", title: str = "") -> None:
    summary, events, faults = found.summary, found.events, found.faults
    has_log = summary["false_alarms"] is not None
    listed = events[events["verdict"] == "false"] if has_log else events
    counts = pd.DataFrame(
        {
            "missed": faults["asset"][faults["caught"] == 0].value_counts(),
            "caught": faults["asset"][faults["caught"] == 1].value_counts(),
            "listed": listed["asset"].value_counts(),
        }
    )
    counts = counts.reindex(sorted(found.last.fleet["asset"])).fillna(0).astype(int)
    counts = counts.sort_values(["missed", "listed", "caught"], ascending=False, kind="stable")
    assets, shown = counts.index.tolist(), counts.head(page.MOST_CURVES)
    troubled = {*events["asset"], *faults["asset"]}
    drawn = charts(found.last, events, shown.index.tolist(), troubled)
    machines: list[page.Machine] = []
    for name, missed, caught, alarms in shown.itertuples():
        words = count(alarms, "false alarm" if has_log else "alarm")
        words = (
            f"{caught} of {count(caught + missed, 'fault')} caught, " * bool(caught + missed)
            + words
        )
        told, is_open = page.stories(events, name), len(machines) < _OPENED
        machines.append(
            page.Machine(page.shown_name(name), "", words, "", drawn.get(name), told, is_open)
        )
    header, rows = budget_rows(found)
    lead, *sentences = answer(summary)
    page.render_machines(
        "backtest.html",
        path,
        machines,
        title=title,
        lead=lead,
        sentences=sentences,
        has_log=has_log,
        refitted=summary["fits"] > 1,
        notes=found.last.notes,
        assets=len(assets),
        faults=_faults(faults, assets),
        events=page.event_listing(listed, assets, _FALSE if has_log else ""),
        budgets=Listing(header, [list(map(Entry, row)) for row in rows], range(1, len(header))),
    )


def answer(summary: dict[str, Any]) -> list[str]:
    """The summary in sentences, the main one first."""
    fits = "one fit" if summary["fits"] == 1 else count(summary["fits"], "fit")
    replayed = f"The rows from {summary['start']} to {summary['end']} were replayed, with {fits}."
    if summary["false_alarms"] is None:
        raised = f"{count(summary['alarms'], 'alarm')} would have been raised."
        return [raised, replayed, "With no maintenance log, none is known to be true or false."]
    caught = f"{summary['caught']:,} of {count(summary['faults'], 'logged fault')}"
    main = (
        f"{caught} would have been caught." if summary["faults"] else "The log has no fault here."
    )
    sentences = [main, replayed]
    if (lead := summary["median_lead_hours"]) is not None:
        sentences.append(f"The median warning came {_lead(lead)} before a fault's end.")
    rate, alarms = summary["false_alarms_per_month"], count(summary["alarms"], "alarm")
    monthly = "" if rate is None else f": {significant(rate, 2)} for each machine and month"
    return [
        *sentences,
        f"Of {alarms}, {summary['false_alarms']:,} matched no logged fault{monthly}.",
    ]


def budget_rows(found: "Backtest") -> tuple[list[str], list[list[str]]]:
    """What each limit on false alarms would have given."""
    ((name, chosen),), table = found.summary["setting"].items(), found.budgets
    columns = {
        f"--{name.replace('_', '-')}": [
            f"{v:g}{' (used)' * (v == chosen)}" for v in table["setting"]
        ]
    }
    if found.summary["false_alarms"] is not None:
        columns["caught"] = [f"{row.caught:,} of {row.faults:,}" for row in table.itertuples()]
        columns["median warning"] = list(map(_lead, table["median_lead_hours"]))
        columns["false alarms"] = [f"{each:,}" for each in table["false_alarms"]]
        columns["per machine-month"] = [
            significant(each, 2) for each in table["false_alarms_per_month"]
        ]
    columns["all alarms"] = [f"{each:,}" for each in table["alarms"]]
    # A loose limit can have few false alarms only because its alarms never end.
    columns["rows in alarm"] = list(map(percent, table["share_in_alarm"]))
    return list(columns), list(map(list, zip(*columns.values(), strict=True)))


def _faults(faults: pd.DataFrame, assets: list[str]) -> Listing | None:
    ranks = {name: rank for rank, name in enumerate(assets, 1)}
    rows = [
        [
            page.asset_cell(row.asset, ranks.get(row.asset)),
            page.time_cell(row.start),
            page.time_cell(row.end),
            Entry("caught") if row.caught else Entry("missed", style="alarm"),
            page.time_cell(row.first_alarm),
            Entry(_lead(row.lead_hours), row.lead_hours),
            Entry(row.remark, style="prose"),
        ]
        for row in faults.head(page.MOST_EVENTS).itertuples()
    ]
    header = ["Asset", "Start", "End", "Result", "First alarm", "Warning", "Remark"]
    note = f"The first {len(rows):,} of {len(faults):,} are shown." * (len(rows) < len(faults))
    return Listing(header, rows, [5], note=note) if rows else None


def _lead(hours: float | None) -> str:
    if hours is None or pd.isna(hours):
        return MISSING
    return f"{significant(hours / 24, 2)} days" if hours >= 48 else f"{significant(hours, 2)} hours"
