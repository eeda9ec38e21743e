"""Tell ids, clocks and labels from sensors. Rising steadily is no evidence: wear does that too."""

import re

import numpy as np

from wearsift.tables.epochs import unix_ticks
from wearsift.tables.options import option

_MACHINES = {"unit", "asset", "machine", "engine", "pump", "motor", "device"}
_NUMBERS = {"number", "no", "nr", "num"}
_AROUND_CLOCKS = (
    _MACHINES | _NUMBERS | {"of", "in", "total", "operating", "running", "run", "count"}
)
_AROUND_CLOCKS |= {"counter", "elapsed", "s", "ms", "us", "ns", "h", "utc", "local"}
_STAMPS = {"timestamp", "datetime", "date", "epoch", "unix", "unixtime", "stamp"}
_CALENDAR = {"year", "month", "week", "day", "hour", "minute", "weekday"}
_CLOCKS = _STAMPS | _CALENDAR | {"time", "t", "ts", "cycle", "cycles", "step", "timestep", "age"}
_CLOCKS |= {"days", "hours", "minutes", "seconds", "sec", "runtime", "uptime", "odometer"}
_IDS = {"id", "uid", "index", "idx", "row", "record", "sample", "seq", "sequence", "serial", "sn"}
_IDS |= _MACHINES | _NUMBERS | {"unnamed", "batch", "lot", "site"}
_LABELS = {"anomaly", "anomalous", "abnormal", "outlier", "label", "labels", "target", "class"}
_LABELS |= {"fault", "faulty", "failure", "failed", "fail", "broken"}
_FEWEST_COUNTED = 20  # rows; fewer may rise by one by chance


def why_no_sensor(name: str, values: np.ndarray, order: np.ndarray) -> str | None:
    """The reason to leave a numeric column out. `order` sorts the rows by asset and time."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    words = re.findall(r"[^\W_]+", spaced.casefold())
    if words[:1] == ["unnamed"]:  # pandas' "Unnamed: 0"
        words = words[:1]
    telling = set(words) - _AROUND_CLOCKS
    # A sample is enough to clear a sensor; the first rows alone would not be.
    spread_out = values[:: max(1, len(values) // 5000)]
    whole = _is_whole(spread_out) and _is_whole(values)
    runs = (values[:5000], values[order[:5000]])
    if telling and telling <= _CLOCKS:
        if telling & _STAMPS or (whole and telling <= _CALENDAR) or any(map(_rises, runs)):
            return "it looks like a time"
    elif whole and (words[-1:] == ["id"] or (words and set(words) <= _IDS)):
        return "it looks like an id"
    if whole and _LABELS & set(words) and _is_flag(values):
        return f"it looks like a label: give it as {option('label')}, or {option('include')} it"
    if whole and any(map(_counts, runs)):
        return "it counts the rows"
    if unix_ticks(spread_out[~np.isnan(spread_out)]) and any(map(_rises, runs)):
        return "it looks like a Unix time"
    return None


def _is_whole(values: np.ndarray) -> bool:
    return not (np.floor(values) < values).any()


def _is_flag(values: np.ndarray) -> bool:
    return not (np.abs(values) > 1).any()


def _rises(values: np.ndarray) -> bool:
    """Allows for a restart with each asset, and for assets that share a time."""
    steps = np.diff(values)
    return int(np.sum(steps > 0)) >= max(1, 10 * int(np.sum(steps < 0)))


def _counts(values: np.ndarray) -> bool:
    return len(values) >= _FEWEST_COUNTED and np.mean(np.diff(values) == 1) >= 0.95
