"""A simulated fleet of pumps, for the demo and for checking alarms against known faults."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

# Each sensor's level at half load, its rise at full load, and its noise.
SENSORS = {
    "flow": (120.0, 60.0, 1.5),
    "pressure": (6.0, 1.6, 0.08),
    "current": (38.0, 20.0, 0.5),
    "bearing_temp": (58.0, 8.0, 0.6),
    "winding_temp": (70.0, 16.0, 0.9),
    "vibration": (2.2, 0.6, 0.1),
}
_AT_REST = 20  # degrees
# What a fault at full size adds, in units of each sensor's noise.
FAULTS = {
    "worn bearing": {"vibration": 9, "bearing_temp": 5},
    "clogged inlet": {"flow": -8, "pressure": -5},
    "poor cooling": {"winding_temp": 8},
    "rubbing seal": {"current": 8},
}


def pump_fleet(
    pumps: int = 8,
    hours: int = 2000,
    faulty: float = 0.1,
    *,
    start: int = 0,
    seed: int = 0,
    per_hour: int = 1,
    shifts: bool = False,
    lag: float = 0,
    wander: float = 0,
    colour: float = 0,
) -> pd.DataFrame:
    """Rows from hour `start` of 2026. A share `faulty` of them has 1 in the column `fault`.

    One seed gives the same pumps at any `start`. With `shifts`, they stand still at night and at
    weekends. Their temperatures follow the load `lag` hours behind. Their pressure gauge drifts by
    `wander` times its noise a day. Their noise has a memory of `colour` hours.
    """
    build, rng = np.random.default_rng(seed), np.random.default_rng([seed, start + 1])
    level, rise, noise = np.array(list(SENSORS.values())).T
    rows = hours * per_hour
    hour = start + np.arange(rows) / per_hour
    times = pd.Timestamp("2026-01-01") + pd.to_timedelta(
        np.round(hour * 3600).astype(int), unit="s"
    )
    running = (times.day_of_week < 5) & (times.hour >= 6) & (times.hour < 22) | (not shifts)
    warm = np.array([name.endswith("temp") for name in SENSORS])
    frames = []
    for number in range(pumps):
        duty, phase = build.uniform(0.55, 0.75), build.uniform(0, 24)
        load = duty + 0.15 * np.sin((hour + phase) * 2 * np.pi / 24) + rng.normal(0, 0.03, rows)
        individual = build.normal(0, 0.5, len(SENSORS))  # no two pumps are built alike
        readings = level + np.outer(2 * load - 1, rise)
        readings[~running] = _AT_REST * warm
        readings[:, warm] = _lagging(readings[:, warm], lag * per_hour)
        memory = colour * per_hour
        errors = _lagging(rng.normal(size=readings.shape), memory, 0) * np.sqrt(2 * memory + 1)
        readings += noise * (individual + errors) * np.where(running[:, None] | warm, 1, 0.1)
        if wander:
            steps = rng.normal(0, wander * SENSORS["pressure"][2] / np.sqrt(24 * per_hour), rows)
            readings[:, list(SENSORS).index("pressure")] += np.cumsum(steps)
        columns = {"timestamp": times, "pump": f"P-{number + 1:02}", "load": load * running}
        frames.append(pd.DataFrame(columns | dict(zip(SENSORS, readings.T, strict=True))))
    fleet = pd.concat(frames, ignore_index=True).assign(fault=0)

    length = min(100, hours // 4) * per_hour  # of a fault; each has its own slot of twice that
    slots = [(pump, slot) for pump in range(pumps) for slot in range(rows // (2 * length))]
    for pump, slot in rng.permutation(slots)[: round(faulty * len(fleet) / length)]:
        first = pump * rows + slot * 2 * length + rng.integers(length)
        size = np.minimum(np.arange(1, length + 1) / 10 / per_hour, 1) * rng.uniform(0.6, 1.4)
        add_fault(fleet, first, size, rng.choice(list(FAULTS)))
    return fleet


def _lagging(values: np.ndarray, rows: float, first: float | None = None) -> np.ndarray:
    """A first-order lag of so many rows, from the `first` value or else from the values' own."""
    if not rows:
        return values
    keep, origin = rows / (rows + 1), values[0] if first is None else first
    return lfilter([1 - keep], [1, -keep], values - origin, axis=0) + origin


def add_fault(fleet: pd.DataFrame, first: int, size: np.ndarray, kind: str) -> None:
    """From row `first` on, for as many rows as `size` has."""
    rows = fleet.index[first : first + len(size)]
    size = size * (fleet.loc[rows, "load"].to_numpy() != 0)  # a pump at rest shows nothing
    for sensor, shift in FAULTS[kind].items():
        fleet.loc[rows, sensor] += size * shift * SENSORS[sensor][2]
    fleet.loc[rows, "fault"] = 1
