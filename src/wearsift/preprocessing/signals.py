"""Readings that are no plain numbers: error codes, and angles that wrap."""

import numpy as np

# Loggers' usual stand-ins for "no reading". They count as codes only far outside a column's range.
_USUAL_CODES = np.array([-99, 888.8, -273.15, 32767, -32767, -32768, 65535, 2**31 - 1, 2**32 - 1])
_NINES = np.array([999, 999.9, 9999, 9999.9, 99999, 999999])
_TURNS = 360, 2 * np.pi
_NEAR = 0.05  # of a turn


def is_usual_code(values: np.ndarray) -> np.ndarray:
    return np.isin(values, _USUAL_CODES) | np.isin(np.abs(values), _NINES) | (np.abs(values) > 1e30)


def angle_of(values: np.ndarray, steps: np.ndarray, is_condition: bool) -> tuple[float, float]:
    """A full turn and the usual direction, if the values leap from one end of it to the other."""
    for turn in _TURNS:
        start = 0 if values.min() >= 0 else -turn / 2
        within = start <= values.min() and values.max() <= start + turn * 1.001
        leaps = np.abs(steps) / turn
        if not within or leaps.max() < 0.5:
            continue
        # Not a switch between two values: it comes near each end with several.
        ends = (
            np.unique(values[np.abs(values - end) < _NEAR * turn]) for end in (start, start + turn)
        )
        if min(map(len, ends)) <= 2:
            continue
        wraps = leaps > 1 - 2 * _NEAR
        if wraps.sum() > max(1, (leaps[~wraps] > 0.5).sum() / 2):
            mean = np.exp(2j * np.pi * values / turn).mean()
            bearing = float(np.angle(mean)) * turn / (2 * np.pi)
            roams = np.abs(wrapped(values - bearing, turn)).max() > turn / 2 - _NEAR * turn
            return turn, np.nan if roams and not is_condition else bearing
    return 0, np.nan


def wrapped(angles: np.ndarray, turn: float) -> np.ndarray:
    return (angles + turn / 2) % turn - turn / 2
