"""The demo's files: three months of six pumps, their maintenance log, and the next two weeks."""

import numpy as np
import pandas as pd

from wearsift.monitoring.simulation import SENSORS, add_fault, pump_fleet

_HISTORY, _NEW, _FAULT = 2160, 336, 150  # hours
_FAULTS = [  # the pump, the first hour, the kind, and what the fitter wrote
    (1, 300, "clogged inlet", "strainer cleaned"),
    (2, 560, "worn bearing", "drive-end bearing replaced"),
    (6, 800, "rubbing seal", None),  # nobody logged this one
    (5, 1250, "poor cooling", "fan cover cleared"),
    (4, 1500, "worn bearing", "drive-end bearing replaced"),
    (5, 1800, "clogged inlet", "rag in the strainer"),
]
_FLUSH = 1, 1350, 12  # the pump, the first hour and the hours of an alarm that is no fault


def demo_tables() -> dict[str, pd.DataFrame]:
    """By file name. `labelled.csv` is the history with its faults marked."""
    hours = _HISTORY + _NEW
    fleet, log = pump_fleet(6, hours, 0, lag=1.5, wander=0.05, colour=0.5), []

    def row(pump: int, hour: int) -> int:
        return (pump - 1) * hours + hour

    def entry(first: int, last: int, kind: str, note: str) -> None:
        times = fleet["timestamp"][[first, last]].dt.strftime("%Y-%m-%d %H:%M")
        log.append((fleet["pump"][first], *times, kind, note))

    for pump, hour, kind, note in _FAULTS:
        add_fault(fleet, first := row(pump, hour), np.linspace(0.2, 1.5, _FAULT), kind)
        if note is not None:
            entry(first, first + _FAULT, "fault", kind)
            entry(first + _FAULT, first + _FAULT, "repair", note)
    first = row(*_FLUSH[:2])
    fleet.loc[first : first + _FLUSH[2], ["flow", "pressure"]] *= [1.15, 0.85]
    entry(first, first + _FLUSH[2] + 6, "normal", "line flushed")
    wear = 2 * np.linspace(0, 1, _NEW - 120) ** 1.5
    add_fault(fleet, row(3, _HISTORY + 120), wear, "worn bearing")
    add_fault(fleet, row(5, _HISTORY + 90), np.ones(40), "clogged inlet")

    fleet = fleet.sort_values(["timestamp", "pump"]).round(dict.fromkeys(["load", *SENSORS], 3))
    is_history = fleet.index % hours < _HISTORY
    return {
        "history.csv": fleet[is_history].drop(columns="fault"),
        "new.csv": fleet[~is_history].drop(columns="fault"),
        "labelled.csv": fleet[is_history],
        "maintenance.csv": pd.DataFrame(
            sorted(log, key=lambda entry: entry[1]),
            columns=["asset", "start", "end", "kind", "note"],
        ),
    }
