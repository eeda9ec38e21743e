"""A run's results as the three frames that users get: rows, events and the fleet."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from wearsift.monitoring.events import named
from wearsift.monitoring.precedents import Precedent
from wearsift.monitoring.rows import as_times
from wearsift.monitoring.rule import AlarmRule
from wearsift.monitoring.scoring import Run
from wearsift.monitoring.state import AssetState, FleetState
from wearsift.monitoring.status import STATUSES, agreeing, is_lost, silent, status
from wearsift.monitoring.stories import Teller
from wearsift.monitoring.traces import Trace

ROW_COLUMNS = (
    "score",
    "alarm",
    "health",
    "sensor_1",
    "sensor_2",
    "sensor_3",
    "note",
    "reading",
    "expected",
)
_NOTES = ["", "new asset", "warming up", "late", "stopped", "no data", "seen before"]
_NOTES += ["dismissed", "repair"]


@dataclass
class Findings:
    scores: pd.DataFrame  # a row per input row: its asset and time columns, then `ROW_COLUMNS`
    events: pd.DataFrame
    fleet: pd.DataFrame  # a row per asset, the worst first
    threshold: float
    promise: str  # the budget that the threshold is for, in words
    state: FleetState  # hand it to the next run
    notes: list[str]  # what else the user should be told
    roles: list[str]  # "asset" and "time", as far as the first columns of `scores` are those
    lost: list[str]  # the assets that have sent nothing usable of late, in alarm or not
    teller: Teller  # of the stories, with the log and the units
    precedents: list[Precedent]  # the events that have ended, in this run or before it
    traces: Mapping[str, Trace]  # by asset, if curves were asked for
    tolerances: Mapping[str, float]  # how far from its expected value each sensor usually stays

    def curves(self) -> pd.DataFrame:
        """`scores` with the columns `asset` and `time`, whatever the table has or calls them."""
        curves = self.scores.rename(columns=dict(zip(self.scores, self.roles, strict=False)))
        absent = {"asset": "", "time": np.arange(1, len(curves) + 1)}
        curves = curves.assign(**{role: absent[role] for role in absent if role not in self.roles})
        return curves.astype({"asset": "category"})


def row_frame(
    run: Run,
    late: Run,
    sensors: list[str],
    known: list[str],
    health: Callable[[np.ndarray], np.ndarray],
) -> pd.DataFrame:
    """A row that has no score stays, with the reason as its note."""
    rows, order = run.rows, np.r_[run.rows.order, late.rows.order]
    rows = replace(rows, order=order, owners=np.r_[rows.owners, late.rows.owners])

    def both(name: str) -> np.ndarray:
        own = getattr(run, name)
        return np.concatenate([own, getattr(late, name)]) if len(late.rows) else own

    scores, alarm = both("scores"), both("alarm")
    causes = {
        "stopped": both("stopped"),
        "no data": np.isnan(scores),
        "dismissed": both("dismissed"),
        "repair": both("in_repair"),
        "late": np.arange(len(order)) >= len(run.rows),
        "warming up": both("warming_up"),
        "new asset": ~np.isin(rows.names, known)[rows.owners],
    }
    note = np.select(list(causes.values()), list(map(_NOTES.index, causes))).astype(np.int8)
    note, reasons = rows.in_table_order(note, _NOTES.index("seen before")), rows.table.reasons
    note = np.where(reasons.codes > 0, reasons.codes + len(_NOTES) - 1, note)
    leading, healths = rows.in_table_order(both("leading"), -1) + 1, health(scores)
    columns = [
        rows.in_table_order(scores, np.nan),
        rows.in_table_order(alarm.astype(np.int8), 0),
        rows.in_table_order(np.where(alarm, np.minimum(healths, 49), healths).round(1), np.nan),
        *(pd.Categorical.from_codes(numbers, ["", *sensors]) for numbers in leading.T),
        pd.Categorical.from_codes(note, [*_NOTES, *reasons.categories[1:]]),
        rows.in_table_order(both("readings"), np.nan),
        rows.in_table_order(both("expected"), np.nan),
    ]
    return pd.DataFrame(dict(zip(ROW_COLUMNS, columns, strict=True)), copy=False)


def event_frame(run: Run, teller: Teller) -> pd.DataFrame:
    sensors = teller.sensors
    events, clock = [event for _, event in run.events], run.rows.clock
    states = run.state.assets
    ongoing = [name in states and states[name].event is event for name, event in run.events]
    old = {(name, state.event.start) for name, state in run.before.assets.items() if state.event}
    stories = [
        teller.story(*each, goes_on) for each, goes_on in zip(run.events, ongoing, strict=True)
    ]
    new = [(name, event.start) not in old for name, event in run.events]
    return pd.DataFrame(
        {
            "asset": pd.Series([name for name, _ in run.events], dtype="str"),
            "start": as_times([event.start for event in events], clock),
            "end": as_times([event.end for event in events], clock),
            "rows": np.array([event.rows for event in events], int),
            "peak": np.array([event.peak for event in events], float),
            "peak_time": as_times([event.peak_time for event in events], clock),
            "sensors": pd.Series([named(event.blame, sensors) for event in events], dtype="str"),
            "ongoing": np.array(ongoing, np.int8),
            "new": np.array(new, np.int8),
            "peak_sensor": pd.Series(
                [[*sensors, ""][event.sensor] for event in events], dtype="str"
            ),
            "reading": np.array([event.at_peak[0] for event in events], float),
            "expected": np.array([event.at_peak[1] for event in events], float),
            "trend": pd.Series([event.trend for event in events], dtype="str"),
            "story": pd.Series(stories, dtype="str"),
        }
    )


def add_units(scores: pd.DataFrame, events: pd.DataFrame, units: Mapping[str, str]) -> None:
    """Those of `reading` and `expected`, as a last column, if any sensor has one."""
    for frame, sensor in ((scores, "sensor_1"), (events, "peak_sensor")) if units else ():
        sensors = frame[sensor].astype("category").cat
        known = pd.Categorical([*(units.get(name, "") for name in sensors.categories), ""])
        frame["reading_unit"] = known[sensors.codes.to_numpy()]


def lost_assets(run: Run, known: list[str], interval: float | None) -> list[str]:
    table, states = run.rows.table, _states(run, known)
    present = {""} if table.assets is None else set(table.assets[table.order].unique())
    present |= set(table.reporting)
    present -= silent(states, interval if "dates" in run.rows.clock else None)
    return [name for name, state in states.items() if is_lost(state, name in present)]


def _states(run: Run, known: list[str]) -> dict[str, AssetState]:
    return {name: AssetState() for name in known} | run.state.assets


def fleet_frame(
    run: Run,
    teller: Teller,
    known: list[str],
    health: Callable[[np.ndarray], np.ndarray],
    rule: AlarmRule,
    lost: set[str],
) -> pd.DataFrame:
    """Every asset that was fitted or scored, by its status and then by its latest score."""
    rows, states, sensors = run.rows, _states(run, known), teller.sensors
    events = Counter(name for name, _ in run.events)
    causes = dict(run.events)
    causes |= {name: state.event for name, state in states.items() if state.event}
    statuses = np.array(
        [status(states[name], rule, name in lost, name in events) for name in states]
    )
    stories = [
        teller.story(name, causes[name], bool(state.event)) if name in causes else ""
        for name, state in states.items()
    ]
    scores = np.array([state.score for state in states.values()])
    since = [state.event.start if state.event else None for state in states.values()]

    def per_asset(owners: np.ndarray) -> np.ndarray:
        counts = pd.Series(np.bincount(owners, minlength=len(rows.names)), rows.names)
        return counts.reindex(list(states), fill_value=0).to_numpy()

    fleet = pd.DataFrame(
        {
            "asset": list(states),
            "status": statuses,
            "health": agreeing(health(scores), statuses),
            "score": scores,
            "since": as_times(since, rows.clock),
            "sensors": [named(causes[n].blame, sensors) if n in causes else "" for n in states],
            "events": [events[name] for name in states],
            "alarm_rows": per_asset(rows.owners[run.alarm]),
            "rows": per_asset(rows.owners),
            "last_time": as_times([state.time for state in states.values()], rows.clock),
            "story": stories,
        }
    )
    ranks = np.array([STATUSES.index(each) for each in statuses])
    return fleet.iloc[np.lexsort((-scores, ranks))].reset_index(drop=True)
