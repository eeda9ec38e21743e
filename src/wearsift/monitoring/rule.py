"""When scores alarm: what the user may set, and the rule that follows from it."""

import re
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import pandas as pd

from wearsift.errors import InputError
from wearsift.monitoring.calibration import require_budget
from wearsift.monitoring.peaks import require_false_alarms
from wearsift.monitoring.rows import Clock
from wearsift.tables.steps import duration

Persistence = int | str | timedelta
_LONGEST = 10**6  # rows


@dataclass
class AlarmRule:
    centre: float  # a usual healthy score
    threshold: float
    release: float  # an alarm goes on while the score is above this
    watch: float  # and a score above this is worth watching
    persistence: float  # how long the score must stay above the threshold, in rows
    timed: bool  # those rows are usual intervals of the clock, however many rows arrive in them
    pause: int  # alarms at most this many rows apart are one event
    promise: str  # the budget, in words


def require_settings(
    false_alarms: float | None, budget: float | None, persistence: Persistence
) -> None:
    if false_alarms is not None and budget is not None:
        raise InputError("give false_alarms or budget, not both: each sets the threshold")
    if false_alarms is not None:
        require_false_alarms(false_alarms)
    if budget is not None:
        require_budget(budget)
    parsed(persistence)


def parsed(persistence: Persistence) -> int | pd.Timedelta:
    """A number of rows, or a time."""
    text = str(persistence).strip().lower()
    if re.fullmatch(r"[0-9]{1,7}", text) and 1 <= int(text) <= _LONGEST:
        return int(text)
    if re.search(r"\d\s*[a-z]", text) or isinstance(persistence, timedelta | np.timedelta64):
        try:
            time = duration(text)
            if time > pd.Timedelta(0):
                return time
        except (ValueError, OverflowError):
            pass
    raise InputError(
        f"persistence {persistence} must be a number of rows, from 1 to {_LONGEST:,}, or a time "
        "such as 90s, 15min or 2h"
    )


def in_rows(persistence: Persistence, clock: Clock, interval: float | None) -> tuple[float, bool]:
    """The persistence in rows, and whether it was given as a time."""
    value = parsed(persistence)
    if isinstance(value, int):
        return value, False
    if "dates" not in clock or interval is None:
        raise InputError(
            f"persistence {persistence} is a time, but the model knows no dates: give a number of "
            "rows, or fit with a time column of dates"
        )
    return min(value / pd.Timedelta(microseconds=interval), _LONGEST), True
