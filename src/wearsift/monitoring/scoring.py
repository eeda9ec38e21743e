"""One run over new rows: scores, alarms and events, carrying on from an earlier run's state."""

from dataclasses import dataclass, replace

import numpy as np

from wearsift.detectors.base import Detector
from wearsift.monitoring import alarms
from wearsift.monitoring.alarms import Event
from wearsift.monitoring.intake.inputs import Batch, Inputs
from wearsift.monitoring.intake.liveness import STILL
from wearsift.monitoring.peaks import Peaks
from wearsift.monitoring.rows import PIECE_CELLS, Rows
from wearsift.monitoring.rule import AlarmRule
from wearsift.monitoring.state import AssetState, FleetState, HistoryEnd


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
    leading: np.ndarray  # rows x 3 sensor numbers
    oddities: np.ndarray  # 2 x columns: how many error codes, and conditions beyond the history's
    silence: dict[str, np.ndarray]  # each column's condition in an asset's last row
    events: list[tuple[str, Event]]
    before: FleetState
    state: FleetState


@dataclass
class Scorer:
    """The parts of a monitor that turn rows into alarms."""

    inputs: Inputs
    detector: Detector
    peaks: Peaks | None
    ended: HistoryEnd | None
    rule: AlarmRule

    def run(self, rows: Rows, before: FleetState) -> Run:
        if self.ended is not None:
            before = replace(before, detector=self.ended.before(rows) | before.detector)
        count, width = len(rows), len(self.inputs.columns)
        scores, readings, expected = np.empty((3, count))
        alarm, warming_up, stopped = np.empty((3, count), bool)
        leading = np.empty((count, alarms.NAMED_SENSORS), np.int32)
        state = replace(before, assets=dict(before.assets))
        run = Run(
            rows,
            scores,
            readings,
            expected,
            alarm,
            warming_up,
            stopped,
            leading,
            np.zeros((2, width), int),
            {},
            [],
            before,
            state,
        )
        step = max(4096, PIECE_CELLS // width)
        for start in range(0, count, step):
            self._score(run, slice(start, start + step))
        return run

    def _score(self, run: Run, piece: slice) -> None:
        rows, state = run.rows[piece], run.state
        batch = self.inputs.batch(rows, state.inputs)
        found = self.detector.assess(
            batch.X, assets=rows.assets, times=rows.stamps, state=state.detector
        )
        scores, state.detector = found.scores, found.state
        if self.peaks is not None:
            own = -1 if batch.fleet is None else batch.fleet.among(self.peaks.names)
            scores = self.peaks.aligned(scores, own)
        blame, leading = np.ascontiguousarray(found.contributions, np.float32), run.leading[piece]
        alarms.find_leading(blame, leading)
        run.readings[piece], run.expected[piece] = self.inputs.in_own_units(
            rows, batch, leading[:, 0].clip(0), found.readings - found.expected
        )
        blank = np.flatnonzero(np.isnan(found.readings))
        blank = blank[np.isnan(batch.X.to_numpy()[blank][:, self.inputs.sensors]).all(axis=1)]
        scores[blank], leading[blank], run.readings[piece][blank] = np.nan, -1, np.nan
        run.scores[piece], run.warming_up[piece] = scores, found.warming_up
        run.stopped[piece] = batch.stopped
        run.oddities += batch.codes, batch.unusual
        self._advance(run, piece, blame, batch)
        if batch.fleet is not None:
            state.inputs = batch.fleet.state()

    def _advance(self, run: Run, piece: slice, blame: np.ndarray, batch: Batch) -> None:
        """Which rows alarm, their events and each asset's new state go into `run`."""
        rows, scores, rule = run.rows[piece], run.scores[piece], self.rule
        starts, stopped, silence = rows.starts, batch.stopped, batch.silence
        stops, names = np.r_[starts[1:], len(rows)], [rows.names[n] for n in rows.owners[starts]]
        states = [replace(run.state.assets.get(name, AssetState())) for name in names]
        run.state.assets |= zip(names, states, strict=True)
        elapsed = np.ones(len(rows)) if batch.fleet is None else batch.fleet.elapsed
        counters = np.array([state.counters for state in states], float).reshape(-1, 4)
        needed = np.zeros((len(states), silence.shape[1]), bool)
        for columns, state in zip(needed, states, strict=True):
            columns[state.needed] = True
        owners = np.repeat(np.arange(len(starts)), stops - starts)
        limits = rule.threshold, rule.release, float(rule.persistence), rule.timed, rule.pause
        facts = scores, owners, elapsed, stopped, silence == 0, blame, self.inputs.sensors
        flags = alarms.ringing(*facts, limits, counters, needed)
        run.alarm[piece] = flags > 0

        raised = np.flatnonzero(flags)
        begins = (flags[raised] == 2) | (np.diff(owners[raised], prepend=-1) != 0)
        for group in np.split(raised, np.flatnonzero(begins))[1:]:
            state, event = states[owners[group[0]]], _event(run, piece.start + group, blame[group])
            if flags[group[0]] == 1 and state.event is not None:
                event = state.event.followed_by(event)
                if run.events and run.events[-1][1] is state.event:
                    run.events.pop()
            state.event = event
            run.events.append((names[owners[group[0]]], event))

        # The latest row so far in which a sensor was read and moved, or the machine stood still.
        dead = np.isnan(scores) & ~stopped
        doubtful = np.flatnonzero(silence[:, self.inputs.sensors[0]])
        dead[doubtful] |= (silence[doubtful][:, self.inputs.sensors] > STILL).all(axis=1)
        usable = np.maximum.accumulate(np.where(dead, -1, np.arange(len(rows))))
        for asset, (name, state) in enumerate(zip(names, states, strict=True)):
            first, last = int(starts[asset]), int(stops[asset]) - 1
            state.rows, state.time = state.rows + last + 1 - first, rows.times[last].item()
            if (latest := int(usable[last])) < first:
                state.unusable += last + 1 - first
            else:
                state.unusable, state.stopped = last - latest, bool(stopped[latest])
                state.score = float(scores[latest])
            state.counters = counters[asset].tolist()
            state.needed = np.flatnonzero(needed[asset]).tolist()
            state.event = state.event if counters[asset, 2] else None
            state.accepted = bool(
                self.detector.accepted_steps(run.state.detector.get(name, {})).any()
            )
            run.silence[name] = silence[last].copy()


def _event(run: Run, rows: np.ndarray, blame: np.ndarray) -> Event:
    """Of these alarm rows. Rows with no score carry an alarm on, but say nothing of it."""
    scores = np.nan_to_num(run.scores[rows], nan=-np.inf)
    peak = rows[scores.argmax()]
    start, end, peak_time = run.rows.times[[rows[0], rows[-1], peak]].tolist()
    telling = (scores > -np.inf) & ~run.stopped[rows]
    shares = alarms.shares(blame[telling if telling.any() else scores > -np.inf])
    cause = (column[peak].item() for column in (run.leading[:, 0], run.readings, run.expected))
    blamed = shares.sum(axis=0, dtype=float).tolist()
    return Event(start, end, len(rows), float(scores.max()), peak_time, blamed, *cause)
