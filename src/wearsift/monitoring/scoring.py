"""One run over new rows: scores, alarms and events, carrying on from an earlier run's state."""

from dataclasses import dataclass, replace

import numpy as np

from wearsift.detectors.base import Detector
from wearsift.monitoring import alarms
from wearsift.monitoring.alarms import Event
from wearsift.monitoring.rows import PIECE_CELLS, Rows
from wearsift.monitoring.state import AssetState, FleetState


@dataclass
class AlarmRule:
    threshold: float
    persistence: int  # rows in a row above the threshold, before they alarm
    pause: int  # alarms at most this many rows apart are one event


@dataclass
class Run:
    """Arrays follow `rows`, which are those that no earlier run has seen."""

    rows: Rows
    scores: np.ndarray
    alarm: np.ndarray
    leading: np.ndarray  # rows x 3 sensor numbers
    warming_up: np.ndarray
    no_data: np.ndarray
    events: list[tuple[str, Event]]
    state: FleetState


def score_rows(rows: Rows, detector: Detector, rule: AlarmRule, before: FleetState) -> Run:
    rows = _unseen(rows, before)
    count, sensors = len(rows), detector.sensors_
    run = Run(
        rows,
        scores=np.empty(count),
        alarm=np.empty(count, bool),
        leading=np.empty((count, alarms.NAMED_SENSORS), np.int32),
        warming_up=np.empty(count, bool),
        no_data=np.empty(count, bool),
        events=[],
        state=replace(before, assets=dict(before.assets)),
    )
    columns = detector.feature_names_in_.tolist()
    step = max(4096, PIECE_CELLS // len(columns))
    for start in range(0, count, step):
        piece = slice(start, start + step)
        X = rows[piece].readings(columns)
        found = detector.assess(X, assets=rows[piece].assets, state=run.state.detector)
        run.state.detector = found.state
        run.scores[piece], run.warming_up[piece] = found.scores, found.warming_up
        alarms.find_leading(
            np.ascontiguousarray(found.contributions, np.float32), run.leading[piece]
        )
        run.no_data[piece] = lacking = np.isnan(X[sensors[0]].to_numpy())
        run.no_data[piece][lacking] = X[lacking][sensors].isna().all(axis=1)
        run.alarm[piece] = _advance(run, rows[piece], found.scores, found.contributions, rule)
    return run


def _unseen(rows: Rows, before: FleetState) -> Rows:
    if rows.clock == "none" or not before.assets:
        return rows
    latest = [before.assets.get(name, AssetState()).time for name in rows.names]
    known = np.array([time is not None for time in latest])[rows.owners]
    return rows[~known | (rows.times > np.array([time or 0 for time in latest])[rows.owners])]


def _advance(
    run: Run,
    rows: Rows,
    scores: np.ndarray,
    contributions: np.ndarray,
    rule: AlarmRule,
) -> np.ndarray:
    """Which rows alarm. Their events, and each asset's new state, go into `run`."""
    starts, states = rows.starts, run.state.assets
    first_row = {rows.names[rows.owners[start]]: int(start) for start in starts}
    states |= {name: replace(states.get(name, AssetState())) for name in first_row}
    carried = np.array([states[name].run for name in first_row])
    lengths = alarms.run_lengths(scores > rule.threshold, starts, carried)
    raised = np.flatnonzero(lengths >= rule.persistence)

    for group in np.split(raised, alarms.group_alarms(raised, rows.owners, rule.pause))[1:]:
        name, peak = rows.names[rows.owners[group[0]]], group[scores[group].argmax()]
        state = states[name]
        first, last = (group[[0, -1]] + state.rows - first_row[name]).tolist()
        start, end, peak_time = rows.times[[group[0], group[-1], peak]].tolist()
        blame = alarms.shares(contributions[group]).sum(axis=0, dtype=float).tolist()
        event = Event(start, end, len(group), float(scores[peak]), peak_time, blame, last)
        if state.event is not None and first - state.event.last_row <= rule.pause:
            event = state.event.followed_by(event)
            if run.events and run.events[-1][1] is state.event:
                run.events.pop()
        state.event = event
        run.events.append((name, event))

    for (name, start), stop in zip(first_row.items(), [*starts[1:], len(rows)], strict=True):
        state, last = states[name], int(stop) - 1
        state.rows += last + 1 - start
        state.time, state.run = rows.times[last].item(), int(lengths[last])
        state.score = float(scores[last])
        if state.event is not None and state.rows - state.event.last_row > rule.pause:
            state.event = None
    return lengths >= rule.persistence
