"""What a page draws of each machine, packed for its script."""

from base64 import b64encode
from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from wearsift.preprocessing.fleet import LATE
from wearsift.tables.times import as_numbers

if TYPE_CHECKING:
    from wearsift.monitoring.findings import Findings
    from wearsift.monitoring.traces import Trace

_BYTES = 6_000_000  # of curves on a page, before they are encoded as text
_SENSORS, _QUIET_SENSORS = 3, 2  # that are drawn of a machine with events, and of one with none
_FINER = 4  # times as many points for a machine that needs a look


@dataclass
class Chart:
    headings: list[str]  # of the sensors' plots. No name goes to the script
    entries: list[str]  # of the log, in the order of their marks
    data: dict[str, Any]


def charts(
    found: "Findings", events: pd.DataFrame, assets: list[str], troubled: Collection[str]
) -> dict[str, Chart]:
    shares = {name: _FINER if name in troubled else 1 for name in assets if name in found.traces}
    points = _BYTES // (16 + 4 * (2 + 4 * _SENSORS)) / max(sum(shares.values()), 1)
    spans: dict[str, set[tuple[float, float]]] = {name: set() for name in assets}
    blame: dict[str, dict[str, float]] = {name: {} for name in assets}
    for each in found.precedents:
        if each.asset in shares and each.end >= found.traces[each.asset].times[0, 0]:
            spans[each.asset].add((each.start, each.end))
            for sensor, share in each.signature.items():
                blame[each.asset][sensor] = blame[each.asset].get(sensor, 0) + abs(share)
    times = (as_numbers(events[end]).tolist() for end in ("start", "end"))
    for name, *span in zip(events["asset"], *times, strict=True):
        spans.get(name, set()).add((span[0], span[1]))
    for name in shares:
        if event := found.state.assets[name].event:
            spans[name].add((event.start, event.end))
            for rank, sensor in enumerate(reversed(event.sensors(found.state.sensors)), 1):
                blame[name][sensor] = 1e9 * rank
    return {
        name: _chart(found, name, int(points * share), sorted(spans[name]), blame[name])
        for name, share in shares.items()
    }


def _chart(
    found: "Findings",
    asset: str,
    points: int,
    events: list[tuple[float, float]],
    blame: dict[str, float],
) -> Chart:
    whole, has_dates = found.traces[asset], "dates" in found.state.clock
    trace, per_unit = whole.thinned(max(points, 2)), 1e3 if has_dates else 1  # milliseconds
    sensors = [
        name for name in sorted(blame, key=lambda name: -blame[name]) if name in trace.sensors
    ]
    sensors = sensors[:_SENSORS] or _farthest(trace, found.tolerances)
    first, last = trace.times[0, 0], trace.times[-1, 1]
    entries = [entry for entry in found.teller.log.of(asset) if entry.overlaps(first, last)]
    entries.sort(key=lambda entry: entry.start)
    pauses = trace.times[1:, 0] - trace.times[:-1, 1]
    gaps = np.flatnonzero(pauses > LATE * np.median(pauses)) if len(pauses) else pauses.astype(int)
    columns = [trace.high[:, 0], trace.high[:, 1], *(c for s in sensors for c in trace.curves(s))]

    def spans(ends: Any) -> list[list[float]]:
        return (np.reshape(ends, (-1, 2)).clip(first, last) / per_unit).tolist()

    data = {
        "dates": has_dates,
        "times": _packed(trace.times / per_unit, "<f8"),
        "values": _packed(np.array(columns), "<f4"),
        "stopped": _packed(trace.low[:, 2] == 1, "u1"),
        "gaps": gaps.tolist(),
        "tolerances": [found.tolerances.get(name, 0) for name in sensors],
        "events": spans(events),
        "entries": spans([(entry.start, entry.until) for entry in entries]),
    }
    units = ((name, found.teller.units.get(name, "")) for name in sensors)
    return Chart(
        [name if unit in name else f"{name} ({unit})" for name, unit in units],
        [entry.described(found.state.clock) for entry in entries],
        data,
    )


def _farthest(trace: "Trace", tolerances: Any) -> list[str]:
    """With no event to blame them: the sensors that stray most, for what is usual for them."""

    def strays(sensor: str) -> float:
        low, high, least, most = trace.curves(sensor)
        gaps = np.nan_to_num(np.abs((low - least) + (high - most)))
        return float(gaps.mean()) / (tolerances.get(sensor) or np.inf)

    return sorted(trace.sensors, key=strays, reverse=True)[:_QUIET_SENSORS]


def _packed(values: np.ndarray, kind: str) -> str:
    return b64encode(values.astype(kind).tobytes()).decode()
