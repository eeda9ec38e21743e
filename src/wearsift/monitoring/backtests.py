"""Replays a history as it would have been lived, and judges its alarms by the maintenance log."""

from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import pairwise
from math import inf
from typing import Any

import numpy as np
import pandas as pd

from wearsift.errors import InputError
from wearsift.monitoring.defaults import FALSE_ALARMS
from wearsift.monitoring.findings import Findings
from wearsift.monitoring.maintenance import Log, on_clock
from wearsift.monitoring.monitor import Monitor
from wearsift.monitoring.rows import Clock, Rows, as_time
from wearsift.monitoring.rule import AlarmRule
from wearsift.monitoring.traces import Tracer
from wearsift.monitoring.tracking import Tracker
from wearsift.monitoring.verdicts import Verdicts
from wearsift.tables import Reader, steps
from wearsift.tables.batches import NoRows, Period, Whole, naming
from wearsift.tables.logbook import LogSource, read_time
from wearsift.tables.options import option
from wearsift.tables.times import when

_OTHER_BUDGETS = 0.01, 0.05, 0.25, 1, 4, 16  # false alarms a month
_OTHER_SHARES = 0.0001, 0.001, 0.005, 0.02
_MOST_FITS = 1000
_DAY = 86400e6


@dataclass
class Backtest:
    summary: dict[str, Any]
    faults: pd.DataFrame  # those of the log, each with its first alarm if it had one
    events: pd.DataFrame  # every alarm event, with its `verdict`
    budgets: pd.DataFrame  # the summary's counts under other limits on false alarms
    last: Findings  # of the last run, with the curves of all


def backtest(
    monitor: Monitor,
    history: Whole,
    *,
    maintenance: LogSource | None = None,
    start: str | float | pd.Timestamp | None = None,
    refit: str | float | None = None,
) -> Backtest:
    """Fit a copy of `monitor` on the rows before `start`, and watch the rest.

    By default, it starts halfway through the rows. With `refit`, such as "30d", it fits again that
    often. No row is used before its time, and no entry of the log before its end.
    """
    monitor, source = deepcopy(monitor), monitor.log_or(maintenance)
    rows = Rows.of(Reader(monitor.options).table(history, limited=True))
    if rows.clock == "none":
        raise InputError(f"a back-test needs rows with times: give {option('time')}")
    dialect = rows.table.dialect | ({"dates": "yes"} if "dates" in rows.clock else {})
    log = Log.read(source, monitor.options, dialect, rows.clock, rows.names)
    log.require_machines(rows.names, last := float(rows.times.max()))
    first = _start(start, rows, monitor, dialect)
    edges, clock, lived = _fit_times(first, last, refit, rows.clock), rows.clock, log.as_lived()
    tracer, notes = Tracer(len(rows.names)), log.notes(rows.names)
    del rows

    found: Findings | None = None
    frames, watched, rivals = [], 0.0, dict[float, Tracker]()
    for begin, end in pairwise([*edges, inf]):
        state = found.state if found else None
        with naming(f"the fit before {when(as_time(begin, clock))}"):
            earlier = Period(history, -inf, begin, dialect)
            monitor.fit(earlier, maintenance=lived.written_by(begin), state=state)
        for setting, rule in _rules(monitor).items():
            rival = rivals.setdefault(setting, Tracker(rule, lived))
            rival.rule = rule
            if state is not None:
                rival.assets = monitor.carried_over(replace(state, assets=rival.assets)).assets
        try:
            later = Period(history, begin, end, dialect)
            found = monitor.watch(
                later, state, lived, monitor.rule(), {}, tracer, [*rivals.values()]
            )
        except NoRows:
            continue
        frames.append(found.events)
        watched += found.scores["score"].count() * (monitor.inputs_.interval or 0)
        notes += [note for note in found.notes if note not in notes]
    assert found is not None
    events = pd.concat(frames).drop_duplicates(["asset", "start"], keep="last")
    events = events.sort_values(["asset", "start"], ignore_index=True).drop(columns="new")
    still_open = found.fleet.set_index("asset")["since"].reindex(events["asset"]).to_numpy()
    events["ongoing"] = (events["start"].to_numpy() == still_open).astype(np.int8)
    verdicts = Verdicts(
        log, source is not None, clock, first, last, watched, monitor.inputs_.interval or 0
    )
    faults, events, counts = verdicts.on_frame(events)
    budgets = pd.DataFrame(
        {"setting": setting, "threshold": rival.rule.threshold} | verdicts.on_events(rival.events)
        for setting, rival in sorted(rivals.items())
    )
    name, chosen = _setting(monitor)
    summary = counts | {
        "start": when(as_time(first, clock)),
        "end": when(as_time(last, clock)),
        "fits": len(edges),
        "setting": {name: chosen},
    }
    return Backtest(summary, faults, events, budgets, replace(found, notes=notes))


def _setting(monitor: Monitor) -> tuple[str, float]:
    if monitor.budget is not None:
        return "budget", monitor.budget
    return "false_alarms", monitor.false_alarms or FALSE_ALARMS


def _rules(monitor: Monitor) -> dict[float, AlarmRule]:
    name, chosen = _setting(monitor)
    if name == "budget":
        return {share: monitor.rule(budget=share) for share in {chosen, *_OTHER_SHARES}}
    return {count: monitor.rule(count) for count in {chosen, *_OTHER_BUDGETS}}


def _start(given: object, rows: Rows, monitor: Monitor, dialect: dict[str, str]) -> float:
    if given is None:
        middle = float(np.quantile(rows.times, 0.5, method="lower"))
        spans_days = "dates" in rows.clock and middle - rows.times.min() > 10 * _DAY
        return middle - middle % _DAY if spans_days else middle
    with naming(option("start")):
        time = read_time(str(given), monitor.options, dialect)
        if isinstance(time, pd.Timestamp) and time.tz is None and rows.clock != "local dates":
            time = time.tz_localize("UTC")
        first = on_clock(time, rows.clock)
        if not rows.times.min() < first <= rows.times.max():
            ends = (when(as_time(end, rows.clock)) for end in (rows.times.min(), rows.times.max()))
            raise InputError(f"{when(time)} is not within the rows, from {' to '.join(ends)}")
    return first


def _fit_times(first: float, last: float, refit: object, clock: Clock) -> list[float]:
    if refit is None:
        return [first]
    step = steps.given_step(str(refit), "dates" in clock, "refit")
    if (last - first) / step >= _MOST_FITS:
        raise InputError(f"refit {refit!r} would fit over {_MOST_FITS:,} times: give a longer time")
    return (first + step * np.arange((last - first) // step + 1)).tolist()
