"""What `inspect`, `fit`, `score` and `backtest` print."""

from typing import TYPE_CHECKING

import pandas as pd

from wearsift.cli.terminal import say, say_table
from wearsift.errors import listed
from wearsift.monitoring.findings import Findings
from wearsift.monitoring.inspection import Inspection
from wearsift.monitoring.intake.inputs import Inputs
from wearsift.monitoring.monitor import Monitor
from wearsift.tables import Table
from wearsift.tables.steps import described
from wearsift.tables.times import when
from wearsift.tables.units import in_name

if TYPE_CHECKING:
    from wearsift.monitoring.backtests import Backtest

_SHOWN_PERIODS, _SHOWN_ASSETS = 5, 20
_DATE_ORDERS = {"dmy": "day/month/year", "mdy": "month/day/year", "ymd": "year/month/day"}


def describe_table(table: Table) -> None:
    sensors = [name for name in table.sensors if name not in table.conditions]
    say(f"Rows        {len(table):,}")
    if table.assets is not None:
        say(f"Assets      {len(table.assets.categories):,}: {listed(table.assets.categories)}")
    if table.time is not None:
        order = f" (read as {_DATE_ORDERS[table.date_order]})" if table.date_order else ""
        say(f"Time        {when(table.time.min())} to {when(table.time.max())}{order}")
    if table.grid is not None:
        has_dates = table.time is not None and table.time.dtype.kind == "M"
        say(f"Grid        a row every {described(table.grid.step, has_dates)}")
        held = [
            name for name, rows in zip(table.grid.sensors, table.grid.holds, strict=True) if rows
        ]
        if held := [name for name in held if name not in table.left_out]:
            say(f"Held        {listed(held)}: logged slowly or on change")
    units = {name: f" ({unit})" for name, unit in table.units.items() if unit != in_name(name)}
    say(f"Sensors     {len(sensors):,}: {listed([name + units.get(name, '') for name in sensors])}")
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


def describe_inspection(found: Inspection) -> None:
    given, table = found.given, found.table
    layout = "a row for each tag and time" if "tag" in given else "a column for each sensor"
    files = f", in files named {given['file_pattern']}" if "file_pattern" in given else ""
    say(f"Layout      {layout}{files}")
    describe_table(table)
    if found.step and table.grid is None:
        say(f"Step        {found.step}")
    _describe_inputs(found.inputs)
    has_dates = table.time is not None and table.time.dtype.kind == "M"
    if table.time is not None or table.assets is not None:
        say()
        say_table(
            ["asset", "from", "to", "rows", "gaps", "longest gap"],
            [
                (
                    a.asset or "-",
                    when(a.first),
                    when(a.last),
                    f"{a.rows:,}",
                    f"{a.gaps:,}",
                    _gap(a.longest, has_dates),
                )
                for a in found.assets.itertuples()
            ],
        )
    say()
    say_table(
        ["sensor", "unit", "missing", "frozen", "coded"],
        [(name, unit, *map(_percent, shares)) for name, unit, *shares in found.sensors.to_numpy()],
    )


def _gap(length: float, has_dates: bool) -> str:
    return "" if not length else _duration(length / 1e6) if has_dates else f"{length:g}"


def _describe_inputs(inputs: Inputs, stopped: str = "") -> None:
    if inputs.running is not None:
        say(f"Running     when {inputs.running}{stopped}")
    for title, names in (
        inputs.channels.described(inputs.columns) if inputs.channels else {}
    ).items():
        if names:
            say(f"{title:<11} {listed(names)}")


def describe_history(monitor: Monitor) -> None:
    history = monitor.history_
    _describe_plant_life(monitor)
    rule = monitor.rule()
    say(f"Threshold   {rule.threshold:.4g}, for {rule.promise}")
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
            (p.asset, when(p.start), when(p.end), str(p.rows), f"{p.peak:.3g}", p.sensors)
            for p in history.periods.nlargest(_SHOWN_PERIODS, "peak").itertuples()
        ],
    )


def _describe_plant_life(monitor: Monitor) -> None:
    """What fit found that is no fault."""
    inputs, history = monitor.inputs_, monitor.history_
    _describe_inputs(inputs, f"; stopped in {_percent(history.stopped.mean())} of the rows")
    recurring: dict[tuple[str, str], list[str]] = {}
    for asset, sensor, _, rows in getattr(monitor.detector, "routines_", ()):
        every = f"{rows:,.0f} rows"
        if inputs.interval and "dates" in monitor.clock_:
            every = _duration(rows * inputs.interval / 1e6)
        recurring.setdefault((asset, every), []).append(monitor.detector.sensors_[sensor])
    for (asset, every), sensors in list(recurring.items())[:_SHOWN_PERIODS]:
        say(f"Recurs      {listed(sensors)}{f' of {asset}' if asset else ''}, every {every}")


def describe_findings(findings: Findings) -> None:
    scores, fleet = findings.scores, findings.fleet
    say(f"Rows        {len(scores):,}, of which {scores['alarm'].sum():,} alarm")
    say(f"Events      {len(findings.events):,}")
    say(f"Threshold   {findings.threshold:.4g}, for {findings.promise}")
    for note in findings.notes:
        say(f"Note        {note}")
    say()
    say_table(
        ["asset", "status", "health", "since", "events", "sensors"],
        [
            (a.asset or "-", a.status, _whole(a.health), when(a.since), str(a.events), a.sensors)
            for a in fleet.head(_SHOWN_ASSETS).itertuples()
        ],
    )
    if len(rest := fleet["status"][_SHOWN_ASSETS:]):
        counts = ", ".join(
            f"{count:,} {status}" for status, count in rest.value_counts(sort=False).items()
        )
        say(f"  and {len(rest):,} more: {counts}")
    for story in filter(None, fleet["story"].head(_SHOWN_ASSETS)):
        say()
        say(story)


def describe_backtest(found: "Backtest") -> None:
    from wearsift.report.fleet.backtest import answer, budget_rows

    for note in found.last.notes[:_SHOWN_ASSETS]:
        say(f"Note        {note}")
    for sentence in answer(found.summary):
        say(sentence)
    say()
    say_table(*budget_rows(found))


def _duration(seconds: float) -> str:
    units = {"days": 86400, "hours": 3600, "minutes": 60}
    unit = next((unit for unit, size in units.items() if seconds >= 2 * size), "seconds")
    return f"{seconds / units.get(unit, 1):.3g} {unit}"


def _whole(health: float) -> str:
    return "" if pd.isna(health) else f"{health:.0f}"


def _percent(share: float) -> str:
    return f"{100 * share:.3g}%"
