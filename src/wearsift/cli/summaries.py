"""What `fit` and `score` print."""

from typing import Any

import pandas as pd

from wearsift.cli.terminal import listed, say, say_table
from wearsift.monitoring.findings import Findings
from wearsift.monitoring.monitor import Monitor
from wearsift.tables import Table

_SHOWN_PERIODS, _SHOWN_ASSETS = 5, 20
_DATE_ORDERS = {"dmy": "day/month/year", "mdy": "month/day/year", "ymd": "year/month/day"}


def describe_table(table: Table) -> None:
    sensors = [name for name in table.sensors if name not in table.conditions]
    say(f"Rows        {len(table):,}")
    if table.assets is not None:
        say(f"Assets      {len(table.assets.categories):,}: {listed(table.assets.categories)}")
    if table.time is not None:
        order = f" (read as {_DATE_ORDERS[table.date_order]})" if table.date_order else ""
        say(f"Time        {_when(table.time.min())} to {_when(table.time.max())}{order}")
    say(f"Sensors     {len(sensors):,}: {listed(sensors)}")
    if table.conditions:
        say(f"Conditions  {listed(table.conditions)}")
    if table.labels is not None:
        say(f"Labels      {table.labels.sum():,} rows are known faults")
    by_reason: dict[str, list[str]] = {}
    for name, reason in table.left_out.items():
        by_reason.setdefault(reason, []).append(name)
    for reason, names in by_reason.items():
        say(f"Left out    {listed(names)}: {reason}")
    for note in table.notes:
        say(f"Note        {note}")


def describe_history(monitor: Monitor) -> None:
    history = monitor.history_
    say(f"Threshold   {_rule(monitor.threshold(), monitor.budget)}")
    say()
    if history.periods.empty:
        say("No evidence of faults in the history.")
        return
    count, share = len(history.periods), _percent(history.faulty_share)
    most = f" The {_SHOWN_PERIODS} highest:" if count > _SHOWN_PERIODS else ""
    say(f"{share} of the history looks faulty, in {count:,} period(s).{most}")
    say_table(
        ["asset", "from", "to", "rows", "peak", "sensors"],
        [
            (p.asset, _when(p.start), _when(p.end), str(p.rows), f"{p.peak:.3g}", p.sensors)
            for p in history.periods.nlargest(_SHOWN_PERIODS, "peak").itertuples()
        ],
    )


def describe_findings(findings: Findings, budget: float) -> None:
    scores, fleet = findings.scores, findings.fleet
    say(f"Rows        {len(scores):,}, of which {scores['alarm'].sum():,} alarm")
    say(f"Events      {len(findings.events):,}")
    say(f"Threshold   {_rule(findings.threshold, budget)}")
    for note in findings.notes:
        say(f"Note        {note}")
    say()
    say_table(
        ["asset", "status", "health", "since", "events", "sensors"],
        [
            (a.asset or "-", a.status, f"{a.health:.0f}", _when(a.since), str(a.events), a.sensors)
            for a in fleet.head(_SHOWN_ASSETS).itertuples()
        ],
    )
    if len(rest := fleet["status"][_SHOWN_ASSETS:]):
        say(f"  and {len(rest):,} more, of which {(rest == 'alarm').sum():,} in alarm")


def _rule(threshold: float, budget: float) -> str:
    return f"{threshold:.4g}, for a false-alarm budget of {_percent(budget)} of healthy rows"


def _percent(share: float) -> str:
    return f"{100 * share:.3g}%"


def _when(time: Any) -> str:
    if pd.isna(time):
        return ""
    if isinstance(time, pd.Timestamp):
        return time.strftime("%Y-%m-%d %H:%M:%S").removesuffix(":00") + " UTC" * bool(time.tz)
    return str(time)
