"""The step of a time grid: as the user wrote it, or as the readings show it."""

import re

import numpy as np
import pandas as pd

from wearsift.errors import InputError

# Those that divide a second, a minute, an hour or a day, in microseconds.
_DIVISORS = np.array([1, 2, 3, 4, 5, 6, 10, 12, 15, 20, 30])
ROUND_STEPS = np.r_[
    np.outer([1e3, 1e4, 1e5], [1, 2, 5]).ravel(),
    1e6 * _DIVISORS,
    60e6 * _DIVISORS,
    3600e6 * np.array([1, 2, 3, 4, 6, 8, 12, 24]),
]


def duration(text: str) -> pd.Timedelta:
    """From lower case. pandas wants its days and weeks in capitals."""
    return pd.Timedelta(re.sub(r"(?<=[\d ])[dw]\b", lambda unit: unit[0].upper(), text))


def parsed(every: str, name: str = "every") -> pd.Timedelta | float:
    """A time, or a plain number."""
    text = every.strip().lower()
    try:
        if re.search(r"[a-z:]", text):
            step = duration(text)
            if step >= pd.Timedelta(1, "ms"):
                return step
        elif 0 < float(text) < np.inf:
            return float(text)
    except (ValueError, OverflowError):
        pass
    raise InputError(f"{name} {every!r} must be a time of 1ms or more, such as 10min, or a number")


def given_step(every: str, has_dates: bool, name: str = "every") -> float:
    step = parsed(every, name)
    if isinstance(step, pd.Timedelta) != has_dates:
        needed = "dates: give a time, such as 10min" if has_dates else "numbers: give a number"
        raise InputError(f"{name} {every!r} does not suit the times, which are {needed}")
    return step / pd.Timedelta(1, "us") if isinstance(step, pd.Timedelta) else step


def usual_step(series: list[np.ndarray], has_dates: bool) -> float:
    """That of the middle one among the series that are logged on a schedule.

    With none, it is that of the quicker ones. An uneven step is rounded up, so that none is empty.
    """
    gaps = [np.diff(np.unique(times)) for times in series]
    quartiles = np.array(
        [np.quantile(g, [0.25, 0.5, 0.75], method="lower") for g in gaps if len(g)]
    )
    if not len(quartiles):
        raise InputError("no sensor has readings at two times, so there is no step: give --every")
    low, middle, high = quartiles.T
    regular = (high - low <= middle / 4) & (np.array([len(g) for g in gaps if len(g)]) > 2)
    chosen, share = (regular, 0.5) if regular.any() else (~regular, 0.25)
    step = float(np.quantile(middle[chosen], share, method="lower"))
    exact = step % 1e6 == 0 and (low == high)[chosen & (middle == step)].any()
    if not has_dates:
        return float(f"{step:.9g}")
    if exact or step > ROUND_STEPS[-1]:
        return step if exact else round(step / ROUND_STEPS[-1]) * ROUND_STEPS[-1]
    return float(ROUND_STEPS[ROUND_STEPS.searchsorted(0.95 * step)])


def described(step: float, has_dates: bool) -> str:
    """As `every` takes it."""
    units = {"d": 86400e6, "h": 3600e6, "min": 60e6, "s": 1e6, "ms": 1e3} if has_dates else {}
    unit = next((unit for unit, size in units.items() if step % size == 0), "s" if units else "")
    return f"{step / units.get(unit, 1):.6g}{unit}"
