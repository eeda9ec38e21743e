"""A simulated fleet of pumps, for the demo and for checking alarms against known faults."""

import numpy as np
import pandas as pd

# Each sensor's level at half load, its rise at full load, and its noise.
SENSORS = {
    "flow": (120.0, 60.0, 1.5),
    "pressure": (6.0, 1.6, 0.08),
    "current": (38.0, 20.0, 0.5),
    "bearing_temp": (58.0, 8.0, 0.6),
    "winding_temp": (70.0, 16.0, 0.9),
    "vibration": (2.2, 0.6, 0.1),
}
# What a fault at full size adds, in units of each sensor's noise.
FAULTS = {
    "worn bearing": {"vibration": 9, "bearing_temp": 5},
    "clogged inlet": {"flow": -8, "pressure": -5},
    "poor cooling": {"winding_temp": 8},
    "rubbing seal": {"current": 8},
}


def pump_fleet(
    pumps: int = 8, hours: int = 2000, faulty: float = 0.1, *, start: int = 0, seed: int = 0
) -> pd.DataFrame:
    """Hourly rows from hour `start` of 2026. A share `faulty` of them has 1 in the column `fault`.

    One seed gives the same pumps at any `start`.
    """
    build, rng = np.random.default_rng(seed), np.random.default_rng([seed, start + 1])
    level, rise, noise = np.array(list(SENSORS.values())).T
    hour = start + np.arange(hours)
    frames = []
    for number in range(pumps):
        duty, phase = build.uniform(0.55, 0.75), build.uniform(0, 24)
        load = duty + 0.15 * np.sin((hour + phase) * 2 * np.pi / 24) + rng.normal(0, 0.03, hours)
        individual = build.normal(0, 0.5, len(SENSORS))  # no two pumps are built alike
        readings = level + np.outer(2 * load - 1, rise)
        readings += noise * (individual + rng.normal(size=readings.shape))
        times = pd.Timestamp("2026-01-01") + pd.to_timedelta(hour, unit="h")
        columns = {"timestamp": times, "pump": f"P-{number + 1:02}", "load": load}
        frames.append(pd.DataFrame(columns | dict(zip(SENSORS, readings.T, strict=True))))
    fleet = pd.concat(frames, ignore_index=True).assign(fault=0)

    length = min(100, hours // 4)  # of a fault; each has its own slot of twice that
    slots = [(pump, slot) for pump in range(pumps) for slot in range(hours // (2 * length))]
    for pump, slot in rng.permutation(slots)[: round(faulty * len(fleet) / length)]:
        first = pump * hours + slot * 2 * length + rng.integers(length)
        size = np.minimum(np.arange(1, length + 1) / 10, 1) * rng.uniform(0.6, 1.4)
        add_fault(fleet, first, size, rng.choice(list(FAULTS)))
    return fleet


def add_fault(fleet: pd.DataFrame, first: int, size: np.ndarray, kind: str) -> None:
    """From row `first` on, for as many rows as `size` has."""
    rows = fleet.index[first : first + len(size)]
    for sensor, shift in FAULTS[kind].items():
        fleet.loc[rows, sensor] += size * shift * SENSORS[sensor][2]
    fleet.loc[rows, "fault"] = 1


def demo_tables() -> dict[str, pd.DataFrame]:
    """By file name: a history with faults in it, the next two weeks, and the history labelled."""
    hours, more = 2160, 336
    history, new = pump_fleet(6, hours, 0.08), pump_fleet(6, more, 0, start=hours)
    add_fault(new, 2 * more + 120, 2 * np.linspace(0, 1, more - 120) ** 1.5, "worn bearing")
    add_fault(new, 4 * more + 90, np.ones(40), "clogged inlet")
    digits = dict.fromkeys(["load", *SENSORS], 3)
    history, new = (
        table.sort_values(["timestamp", "pump"]).round(digits) for table in (history, new)
    )
    return {
        "history.csv": history.drop(columns="fault"),
        "new.csv": new.drop(columns="fault"),
        "labelled.csv": history,
    }
