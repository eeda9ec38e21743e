"""One run over new rows: scores, alarms and events, carrying on from an earlier run's state."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import pairwise, starmap
from typing import TYPE_CHECKING

import numpy as np

from wearsift.monitoring import alarms, dismissals
from wearsift.monitoring.corrections import Corrections
from wearsift.monitoring.events import NAMED_SENSORS, Event
from wearsift.monitoring.maintenance import Log
from wearsift.monitoring.repairs import Renewal
from wearsift.monitoring.rows import PIECE_CELLS, Rows
from wearsift.monitoring.rule import AlarmRule
from wearsift.monitoring.state import AssetState, FleetState
from wearsift.monitoring.traces import Tracer
from wearsift.monitoring.tracking import Judged, Tracker
from wearsift.preprocessing.steps import Steps

if TYPE_CHECKING:
    from wearsift.monitoring.monitor import Monitor


@dataclass
class Run:
    """Arrays follow `rows`."""

    rows: Rows
    scores: np.ndarray  # NaN for a row with nothing to judge
    readings: np.ndarray  # of the first sensor to blame
    expected: np.ndarray
    alarm: np.ndarray
    warming_up: np.ndarray
    stopped: np.ndarray
    dismissed: np.ndarray  # it would alarm, but for the log
    in_repair: np.ndarray
    leading: np.ndarray  # rows x 3 sensor numbers
    oddities: np.ndarray  # 2 x columns: how many error codes, and conditions beyond the history's
    silence: dict[str, np.ndarray]  # each column's condition in an asset's last row
    events: list[tuple[str, Event]]
    before: FleetState
    state: FleetState

    @classmethod
    def empty(cls, rows: Rows, width: int, before: FleetState) -> "Run":
        scores, readings, expected = np.empty((3, len(rows)))
        alarm, warming_up, stopped, dismissed, in_repair = np.empty((5, len(rows)), bool)
        leading = np.empty((len(rows), NAMED_SENSORS), np.int32)
        oddities = np.zeros((2, width), int)
        state = replace(before, assets=dict(before.assets), detector=dict(before.detector))
        columns = scores, readings, expected, alarm, warming_up, stopped, dismissed, in_repair
        return cls(rows, *columns, leading, oddities, {}, [], before, state)


@dataclass
class Scorer:
    """Turns rows into alarms."""

    monitor: "Monitor"
    rule: AlarmRule
    log: Log
    tracer: Tracer | None = None
    rivals: Sequence[Tracker] = ()  # other rules, which are followed on the same scores

    def run(self, rows: Rows, before: FleetState) -> Run:
        run = Run.empty(rows, len(self.monitor.inputs_.columns), before)
        if self.monitor.ended_ is not None:
            # A first export often repeats the history's last days, and a cold start could alarm.
            overlap = self.monitor.learning_rows_ / 2 * (self.monitor.inputs_.interval or 0)
            run.state.detector = self.monitor.ended_.before(rows, overlap) | before.detector
        run.state.renewals = deepcopy(self.monitor.renewals_ | before.renewals)
        trackers = [Tracker(self.rule, self.log, run.state.assets, run.events), *self.rivals]
        step = max(4096, PIECE_CELLS // len(self.monitor.inputs_.columns))
        edges = {at for *_, a, b in self.log.spans(rows, "normal", "repair") for at in (a, b)}
        cuts = edges - set(rows.starts.tolist()) | {*range(0, len(rows), step), len(rows)}
        for piece in starmap(slice, pairwise(sorted(cuts))):
            for name, own in rows[piece].by_asset() if self.log.entries else ():
                self._follow_the_log(name, rows.times[piece][own.start], run.state, trackers)
            judged = self._judged(run, piece)
            run.alarm[piece], run.dismissed[piece] = trackers[0].advance(judged)
            for rival in self.rivals:
                rival.advance(judged)
            self._note_last_rows(run, judged)
            if self.tracer is not None:
                self.tracer.add(judged, self.monitor.detector.sensors_, self.rule.threshold)
        # An entry may be newer than an asset's rows: one that is being repaired may send none.
        now = rows.times.max() if len(rows) else -np.inf
        for name, asset in list(run.state.assets.items()) if self.log.entries else ():
            if asset.time is not None:
                self._follow_the_log(name, asset.time, run.state, trackers)
            for tracker in trackers:
                tracker.obey(name, now)
        return run

    def _follow_the_log(
        self, name: str, now: float, state: FleetState, trackers: list[Tracker]
    ) -> None:
        if (repaired := self._new_repair(name, now, state)) is not None:
            sensors = len(self.monitor.inputs_.sensors)
            state.renewals[name] = Renewal.begun(repaired, self.monitor.learning_rows_, sensors)
            if name in state.detector:
                state.detector[name] = Steps.restarted(state.detector[name])
        for tracker in trackers:
            tracker.obey(name, now) if repaired is None else tracker.close(name)

    def _new_repair(self, name: str, now: float, state: FleetState) -> float | None:
        """The end of one that calls for a new baseline from this row on.

        One that is logged long after does not, unless an alarm has been open since: what the asset
        shows by then may as well be a new fault.
        """
        monitor, asset = self.monitor, state.assets.get(name, AssetState())
        # An asset that the model does not know has its baseline from its first rows.
        known_until = monitor.fitted_until_.get(name, asset.seen[0] if asset.seen else now)
        if name in state.renewals:
            known_until = max(known_until, state.renewals[name].since)
        ends = [e.until for e in self.log.of(name, "repair") if known_until < e.until <= now]
        sound_until = asset.event.start if asset.event else asset.time or now
        longest = monitor.learning_rows_ * (monitor.inputs_.interval or np.inf)
        return ends[-1] if ends and sound_until - ends[-1] <= longest else None

    def _judged(self, run: Run, piece: slice) -> Judged:
        rows, state, monitor = run.rows[piece], run.state, self.monitor
        inputs, detector, peaks = monitor.inputs_, monitor.detector, monitor.peaks_
        batch = inputs.batch(rows, state.inputs)
        corrections = Corrections(rows, batch.stopped, detector, state.renewals, monitor.dismissed_)
        if monitor.dismissed_ and (fleet := batch.fleet):
            levels = fleet.memory("dismissed", dismissals.MOST)
            corrections.levels = dict(zip(fleet.names, levels, strict=True))
        found = detector.assess(
            batch.X,
            assets=rows.assets,
            times=rows.stamps,
            state=state.detector,
            correct=corrections if state.renewals or monitor.dismissed_ else None,
            detailed=True,
        )
        scores, state.detector = found.scores, found.state
        if peaks is not None:
            own = -1 if batch.fleet is None else batch.fleet.among(peaks.names)
            scores = peaks.aligned(scores, own)
        blame, leading = np.ascontiguousarray(found.contributions, np.float32), run.leading[piece]
        alarms.find_leading(blame, leading)
        run.readings[piece], run.expected[piece] = inputs.in_own_units(
            rows, batch, leading[:, 0].clip(0), found.readings - found.expected
        )
        blank = np.flatnonzero(np.isnan(found.readings))
        blank = blank[np.isnan(batch.X.to_numpy()[blank][:, inputs.sensors]).all(axis=1)]
        scores[blank], leading[blank], run.readings[piece][blank] = np.nan, -1, np.nan
        in_repair = corrections.on_trust | (self.log.covers(rows, "repair") & self.log.hindsight)
        run.scores[piece], run.warming_up[piece] = scores, found.warming_up
        run.stopped[piece], run.in_repair[piece] = batch.stopped, in_repair
        run.oddities += batch.codes, batch.unusual

        def detail(chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            excess = found.excess(chosen)
            return *inputs.all_in_own_units(rows[chosen], batch.spans[chosen], excess), excess

        return Judged(rows, batch, inputs.sensors, scores, blame, in_repair, detail)

    def _note_last_rows(self, run: Run, judged: Judged) -> None:
        for name, own in judged.rows.by_asset():
            steps = self.monitor.detector.accepted_steps(run.state.detector.get(name, {}))
            run.state.assets[name].accepted = bool(steps.any())
            run.silence[name] = judged.batch.silence[own.stop - 1].copy()
        if judged.batch.fleet is not None:
            run.state.inputs = judged.batch.fleet.state()
