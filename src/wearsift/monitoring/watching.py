"""A fitted monitor reads new rows piece by piece, and carries on from an earlier run's state."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from wearsift.errors import InputError
from wearsift.monitoring import pieces, seen
from wearsift.monitoring.conclusions import concluded
from wearsift.monitoring.findings import Findings
from wearsift.monitoring.maintenance import Log
from wearsift.monitoring.rows import Rows
from wearsift.monitoring.rule import AlarmRule
from wearsift.monitoring.scoring import Scorer
from wearsift.monitoring.state import FleetState
from wearsift.monitoring.traces import Tracer
from wearsift.monitoring.tracking import Tracker
from wearsift.tables import Reader, Source
from wearsift.tables.logbook import LogSource
from wearsift.tables.steps import described

if TYPE_CHECKING:
    from wearsift.monitoring.monitor import Monitor


@dataclass
class Watch:
    monitor: "Monitor"
    rule: AlarmRule
    maintenance: LogSource | Log | None
    table_options: dict[str, Any] = field(default_factory=dict)
    tracer: Tracer | None = None
    rivals: Sequence[Tracker] = ()

    def over(self, new: Source, state: FleetState | None) -> Findings:
        monitor, log, reader = self.monitor, self.maintenance, self._reader(state)
        parts, latest = [], state and carried_over(state, monitor)
        for table in reader.pieces(new):
            rows = Rows.of(table)
            blank = FleetState(monitor.fingerprint_, rows.clock)
            before = (latest or blank).on_clock(rows.clock)
            assets = {*monitor.assets_, *before.assets, *rows.names}
            log = Log.read(log, reader.options, monitor.dialect_, rows.clock, assets)
            scorer = Scorer(monitor, self.rule, log, self.tracer, self.rivals)
            kinds, before = seen.sorted_out(rows, before, monitor.inputs_.interval)
            run = scorer.run(rows[kinds == seen.NEW] if kinds.any() else rows, before)
            # Rows that fill an old hole are judged on their own, and move no asset's status.
            blank = replace(blank, renewals=run.state.renewals)
            late = Scorer(monitor, self.rule, log).run(rows[kinds == seen.LATE], blank)
            table.sensors, latest = table.sensors[:0].copy(), run.state
            parts.append((run, late, kinds))
        run, late, kinds = pieces.joined(parts)
        run.state.carry = reader.carry
        run.state.columns, run.state.sensors = monitor.inputs_.columns, monitor.detector.sensors_
        return concluded(scorer, run, late, kinds, has_state=state is not None)

    def _reader(self, state: FleetState | None) -> Reader:
        monitor, options = self.monitor, self.monitor.options.for_later_files(self.table_options)
        has_dates, interval = "dates" in monitor.clock_, monitor.inputs_.interval
        if options.needs_grid and not (options.every or monitor.grid_) and interval:
            options.every = described(interval, has_dates)
        return Reader(
            options,
            monitor.inputs_.columns,
            monitor.dialect_ | ({"dates": "yes"} if has_dates else {}),
            monitor.left_out_,
            units=dict(monitor.units_),
            grid=monitor.grid_,
            history=monitor.carry_,
            carry=state.carry if state and state.model == monitor.fingerprint_ else None,
        )


def carried_over(state: FleetState, monitor: "Monitor") -> FleetState:
    """The state for this monitor, which may be a refit of the one that wrote it."""
    if state.model == monitor.fingerprint_:
        return state
    sensors = monitor.detector.sensors_
    for theirs, own in ((state.sensors, sensors), (state.assets, monitor.assets_)):
        if theirs and set(theirs).isdisjoint(own):
            raise InputError(
                "the state is from another model, of other machines or sensors: start a new state"
            )
    state = state.for_model(monitor.fingerprint_, monitor.inputs_.columns, sensors)
    for name, asset in state.assets.items():
        asset.learned = asset.event is not None and _has_learned(monitor, name, asset.event.start)
    return state


def _has_learned(monitor: "Monitor", asset: str, start: float) -> bool:
    """Whether the fit took much of an alarm that has been open since `start` for normal."""
    until = monitor.fitted_until_.get(asset, -np.inf)
    own = (each for each in monitor.precedents_ if each.asset == asset)
    suspect = sum(max(min(each.end, until) - max(each.start, start), 0) for each in own)
    harmless = monitor.learning_rows_ / 4 * (monitor.inputs_.interval or 0)
    return monitor.clock_ != "none" and until - start - suspect > harmless
