"""An asset's status, and the health that goes with it."""

import numpy as np

from wearsift.monitoring.rule import AlarmRule
from wearsift.monitoring.state import AssetState

STATUSES = ["alarm", "no data", "watch", "recovered", "stopped", "ok"]  # the worst first
_OF_LATE = 12  # rows with nothing usable in them, or usual intervals with no row


def is_lost(state: AssetState, reports: bool) -> bool:
    return not reports or state.unusable >= min(_OF_LATE, state.rows)


def status(state: AssetState, rule: AlarmRule, lost: bool, had_event: bool) -> str:
    """Only evidence of health closes an event, so an alarm outranks all that hides the machine."""
    if state.event is not None:
        return "alarm"
    if lost:
        return "no data"
    if state.accepted or (not state.stopped and (state.in_repair or state.score > rule.watch)):
        return "watch"
    return "recovered" if had_event else "stopped" if state.stopped else "ok"


def agreeing(health: np.ndarray, statuses: np.ndarray) -> np.ndarray:
    """Health below 50 is an alarm, and nothing else is. With no data there is none."""
    health = np.where(statuses == "alarm", np.fmin(health, 49), np.maximum(health, 50))
    return np.where(statuses == "no data", np.nan, health).round(1)


def silent(states: dict[str, AssetState], interval: float | None) -> set[str]:
    """The assets that sent no row while the fleet went on. A stray row's date does not count."""
    if interval is None:
        return set()
    ends = {name: np.reshape(state.seen, (-1, 2)) for name, state in states.items() if state.seen}
    latest = max(
        (max(seen[np.diff(seen)[:, 0] > 0, 1], default=seen[0, 1]) for seen in ends.values()),
        default=0,
    )
    return {name for name, seen in ends.items() if latest - seen[-1, 1] > _OF_LATE * interval}
