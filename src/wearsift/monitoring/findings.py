"""A run's results as the three frames that users get: rows, events and the fleet."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from wearsift.monitoring.alarms import named
from wearsift.monitoring.calibration import Calibration
from wearsift.monitoring.rows import as_times
from wearsift.monitoring.scoring import Run
from wearsift.monitoring.state import FleetState

ROW_COLUMNS = ("score", "alarm", "health", "sensor_1", "sensor_2", "sensor_3", "note")
_NOTES = ["", "new asset", "warming up", "no data", "seen before"]  # a later one outranks
_STATUSES = ["alarm", "recovered", "ok"]


@dataclass
class Findings:
    scores: pd.DataFrame  # a row per input row: its asset and time columns, then `ROW_COLUMNS`
    events: pd.DataFrame  # asset, start, end, rows, peak, peak_time, sensors, ongoing
    fleet: pd.DataFrame  # a row per asset, the worst first
    threshold: float
    state: FleetState  # hand it to the next run
    notes: list[str]  # what else the user should be told
    roles: list[str]  # "asset" and "time", as far as the first columns of `scores` are those

    def curves(self) -> pd.DataFrame:
        """`scores` with the columns `asset` and `time`, whatever the table has or calls them."""
        curves = self.scores.set_axis([*self.roles, *ROW_COLUMNS], axis=1)
        absent = {"asset": "", "time": np.arange(1, len(curves) + 1)}
        curves = curves.assign(**{role: absent[role] for role in absent if role not in self.roles})
        return curves.astype({"asset": "category"})


def row_frame(run: Run, sensors: list[str], known: list[str], health: np.ndarray) -> pd.DataFrame:
    rows = run.rows
    new_asset = ~np.isin(rows.names, known)[rows.owners]
    note = np.select([run.no_data, run.warming_up, new_asset], [3, 2, 1]).astype(np.int8)
    leading = rows.in_table_order(run.leading, -1) + 1
    columns = [
        rows.in_table_order(run.scores, np.nan),
        rows.in_table_order(run.alarm.astype(np.int8), 0),
        rows.in_table_order(health.round(1), np.nan),
        *(pd.Categorical.from_codes(numbers, ["", *sensors]) for numbers in leading.T),
        pd.Categorical.from_codes(rows.in_table_order(note, _NOTES.index("seen before")), _NOTES),
    ]
    return pd.DataFrame(dict(zip(ROW_COLUMNS, columns, strict=True)), copy=False)


def event_frame(run: Run, sensors: list[str]) -> pd.DataFrame:
    events, clock = [event for _, event in run.events], run.rows.clock
    ongoing = [run.state.assets[name].event is event for name, event in run.events]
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
        }
    )


def fleet_frame(
    run: Run, sensors: list[str], calibration: Calibration, threshold: float
) -> pd.DataFrame:
    """Assets in alarm, then those that alarmed earlier in these rows; each by its latest score."""
    rows, states = run.rows, run.state.assets
    events = Counter(name for name, _ in run.events)
    causes = dict(run.events)
    causes |= {name: state.event for name, state in states.items() if state.event}
    status = [0 if state.event else 1 if events[name] else 2 for name, state in states.items()]
    scores = np.array([state.score for state in states.values()])

    since = [state.event.start if state.event else None for state in states.values()]

    def per_asset(owners: np.ndarray) -> np.ndarray:
        counts = pd.Series(np.bincount(owners, minlength=len(rows.names)), rows.names)
        return counts.reindex(list(states), fill_value=0).to_numpy()

    fleet = pd.DataFrame(
        {
            "asset": list(states),
            "status": np.array(_STATUSES)[status],
            "health": calibration.health(scores, threshold).round(1),
            "score": scores,
            "since": as_times(since, rows.clock),
            "sensors": [named(causes[n].blame, sensors) if n in causes else "" for n in states],
            "events": [events[name] for name in states],
            "alarm_rows": per_asset(rows.owners[run.alarm]),
            "rows": per_asset(rows.owners),
            "last_time": as_times([state.time for state in states.values()], rows.clock),
        }
    )
    return fleet.iloc[np.lexsort((-scores, np.array(status)))].reset_index(drop=True)
