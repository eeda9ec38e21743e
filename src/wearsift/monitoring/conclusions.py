"""From a finished run to its findings, and to what its state keeps for the next one."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from wearsift.monitoring import findings, notes
from wearsift.monitoring.findings import Findings
from wearsift.monitoring.precedents import MOST, Precedent, Precedents
from wearsift.monitoring.scoring import Run, Scorer
from wearsift.monitoring.stories import Teller


def concluded(scorer: Scorer, run: Run, late: Run, kinds: np.ndarray, has_state: bool) -> Findings:
    """`late` is the run over the rows that filled old holes, and `kinds` is from `seen`."""
    monitor, rule, log, state = scorer.monitor, scorer.rule, scorer.log, run.state
    table, clock, interval = run.rows.table, run.rows.clock, monitor.inputs_.interval
    sensors, known = monitor.detector.sensors_, monitor.assets_

    ended = [each.as_logged(log, interval) for each in _ended(run, sensors)]
    fitted = [each.as_logged(log, interval) for each in monitor.precedents_]
    teller = Teller(
        sensors, monitor.units_, clock, interval, log, Precedents(fitted + ended, sensors)
    )
    traces = scorer.tracer.traces if scorer.tracer else {}
    state.precedents = sorted(ended, key=lambda each: each.end)[-MOST:]
    state.traces = {
        name: each.recent(interval or 1, "dates" in clock) for name, each in traces.items()
    }

    health = partial(monitor.calibration_.health, threshold=rule.threshold)
    scores = findings.row_frame(run, late, sensors, known, health)
    roles = {"asset": (table.asset_name, table.assets), "time": (table.time_name, table.time)}
    roles = {role: named for role, named in roles.items() if named[1] is not None}
    for name, column in reversed(roles.values()):
        scores.insert(0, f"{name}_" if name in scores else name, column)
    events = findings.event_frame(run, teller)
    if late.events:
        closed = replace(late, state=replace(late.state, assets={}))
        events = pd.concat([events, findings.event_frame(closed, teller)])
        events = events.sort_values(["asset", "start"], ignore_index=True)
    findings.add_units(scores, events, monitor.units_)
    lost = findings.lost_assets(run, known, interval)
    fleet = findings.fleet_frame(run, teller, known, health, rule, set(lost))

    told = [*table.notes, *notes.on_rows(run.rows, kinds, has_state, known)]
    told += notes.on_sensors(run, monitor.inputs_.columns, monitor.detector)
    told += notes.on_the_log(run, has_state) + log.notes(set(fleet["asset"]))
    told += notes.on_old_repairs(run, log, monitor.fitted_until_)
    told += notes.on_odd_assets(monitor.odd_)
    return Findings(
        scores,
        events,
        fleet,
        rule.threshold,
        rule.promise,
        state,
        told,
        list(roles),
        lost=lost,
        teller=teller,
        precedents=ended,
        traces=traces,
        tolerances=monitor.tolerances_,
    )


def _ended(run: Run, sensors: list[str]) -> list[Precedent]:
    """The events that are over: those that the state had kept, and those that this run closed."""
    if run.rows.clock == "none":
        return []
    were_open = [(name, asset.event) for name, asset in run.before.assets.items() if asset.event]
    events = {(name, event.start): event for name, event in were_open + run.events}
    return run.before.precedents + [
        Precedent.of(name, start, event.end, event.signature, sensors)
        for (name, start), event in events.items()
        if run.state.assets[name].event is not event
    ]
