"""Replays a history as it would have been lived, and judges its alarms by the maintenance log."""

from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field, replace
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
from wearsift.monitoring.state import FleetState
from wearsift.monitoring.traces import Tracer
from wearsift.monitoring.tracking import Tracker
from wearsift.monitoring.verdicts import Verdicts
from wearsift.monitoring.watching import Watch, carried_over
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
    if (clock := rows.clock) == "none":
        raise InputError(f"a back-test needs rows with times: give {option('time')}")
    dialect = rows.table.dialect | ({"dates": "yes"} if "dates" in clock else {})
    log = Log.read(source, monitor.options, dialect, clock, rows.names)
    log.require_machines(rows.names, last := float(rows.times.max()))
    fits = _fit_times(_start(start, rows, monitor, dialect), last, refit, clock)
    replay = _Replay(monitor, history, dialect, clock, log.as_lived(), Tracer(len(rows.names)))
    del rows
    for begin, end in pairwise([*fits, inf]):
        replay.live_through(begin, end)

    assert replay.found is not None
    interval = monitor.inputs_.interval or 0
    verdicts = Verdicts(log, source is not None, clock, fits[0], last, replay.rows, interval)
    faults, events, counts = verdicts.on_frame(replay.events())
    budgets = pd.DataFrame(
        {"setting": setting} | verdicts.on_events(rival.events)
        for setting, rival in sorted(replay.rivals.items())
    )
    summary = counts | {
        "start": when(as_time(fits[0], clock)),
        "end": when(as_time(last, clock)),
        "fits": len(fits),
        "setting": dict([_setting(monitor)]),
    }
    return Backtest(summary, faults, events, budgets, replay.found)


@dataclass
class _Replay:
    monitor: Monitor
    history: Whole
    dialect: dict[str, str]
    clock: Clock
    log: Log
    tracer: Tracer
    found: Findings | None = None  # by the latest run
    rows: int = 0  # that were scored
    rivals: dict[float, Tracker] = field(default_factory=dict)  # by their limit on false alarms
    _events: list[pd.DataFrame] = field(default_factory=list)

    def live_through(self, begin: float, end: float) -> None:
        """Fit, and then score all the rows until the next fit: pieces score as the whole does."""
        monitor, state = self.monitor, self.found.state if self.found else None
        with naming(f"the fit before {when(as_time(begin, self.clock))}"):
            earlier = Period(self.history, -inf, begin, self.dialect)
            monitor.fit(earlier, maintenance=self.log.written_by(begin), state=state)
        state = state or FleetState(monitor.fingerprint_, self.clock)
        rivals = {}
        for setting, rule in _rules(monitor).items():
            rival = self.rivals.get(setting, Tracker(rule, self.log))
            assets = carried_over(replace(state, assets=rival.assets), monitor).assets
            rivals[setting] = replace(rival, rule=rule, assets=assets)
        watch = Watch(monitor, monitor.rule(), self.log, {}, self.tracer, [*rivals.values()])
        with suppress(NoRows):
            found = watch.over(Period(self.history, begin, end, self.dialect), state)
            self.found, self.rivals = found, rivals
            self.rows += int(found.scores["score"].count())
            # An open event may end with no further row, and would then not be listed again.
            events = found.events.copy()
            for row in events[events["ongoing"] == 1].itertuples():
                event = found.state.assets[row.asset].event
                assert event is not None
                events.loc[row.Index, "story"] = found.teller.story(row.asset, event, False)
            self._events.append(events.assign(ongoing=0))

    def events(self) -> pd.DataFrame:
        assert self.found is not None
        events = pd.concat([*self._events, self.found.events]).drop(columns="new")
        events = events.drop_duplicates(["asset", "start"], keep="last")
        return events.sort_values(["asset", "start"], ignore_index=True)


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
