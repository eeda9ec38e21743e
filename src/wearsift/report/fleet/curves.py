"""One asset's score curve, laid out on a unit square for the plot to draw."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.dates import AutoDateLocator, num2date
from matplotlib.ticker import MaxNLocator

from wearsift.report.words import significant
from wearsift.tables.times import when

BUCKETS = 200  # along the time axis; each keeps its lowest and its highest score
Ticks = list[tuple[float, str]]


@dataclass
class Curve:
    asset: Any  # its row of the fleet table
    points: np.ndarray  # empty if the asset has no new score
    threshold: float = 0.5
    events: list[tuple[float, float]] = field(default_factory=list)
    x_ticks: Ticks = field(default_factory=list)
    y_ticks: Ticks = field(default_factory=list)


def curves(
    scores: pd.DataFrame, events: pd.DataFrame, fleet: pd.DataFrame, threshold: float
) -> Iterator[Curve]:
    """A curve for each row of `fleet`."""
    rows_of, events_of = (t.groupby("asset", observed=True).indices for t in (scores, events))
    dated = scores["time"].dtype.kind == "M"
    times, values = _position(scores["time"], dated), scores["score"].to_numpy(float)
    spans = np.column_stack([_position(events[end], dated) for end in ("start", "end")])
    for asset in fleet.itertuples():
        rows = rows_of.get(asset.asset, np.empty(0, int))
        rows = rows[np.isfinite(values[rows])]
        if not len(rows):
            yield Curve(asset, np.empty((0, 2)))
            continue
        rows = rows[np.argsort(times[rows], kind="stable")]
        first, last = times[rows[[0, -1]]]
        if first == last:
            margin = max(1, np.spacing(abs(first)))
            first, last = first - margin, last + margin
        x = (times[rows] - first) / (last - first)
        y, level, y_ticks = _heights(values[rows].clip(-1e100, 1e100), threshold)
        own = (spans[events_of.get(asset.asset, [])] - first) / (last - first)
        yield Curve(
            asset,
            _decimated(x, y),
            level,
            _merged(own[own[:, 1] >= 0].clip(0, 1)),
            _time_ticks(first, last, dated),
            y_ticks,
        )


def _position(times: pd.Series, dated: bool) -> np.ndarray:
    """Numbers as they are; dates as days since 1970 in UTC, as matplotlib counts them."""
    if not dated:
        return times.to_numpy(float)
    since = pd.to_datetime(times, utc=True) - pd.Timestamp(0, tz="UTC").as_unit("s")
    return (since / pd.Timedelta(days=1).as_unit("s")).to_numpy(float)


def _heights(scores: np.ndarray, threshold: float) -> tuple[np.ndarray, float, Ticks]:
    """Linear well below the threshold and logarithmic above, so one huge score hides nothing."""
    lowest = min(scores.min(), threshold)
    headroom = threshold + 2 * (threshold - lowest)  # or healthy noise would fill its panel
    ends = np.array([lowest, threshold, max(scores.max(), headroom)])
    unit = abs(threshold) / 2 or 1
    low, level, high = np.arcsinh(ends / unit)
    span = (high - low) or 1
    level = (level - low) / span
    ticks = [(level, significant(threshold))]
    ticks += [
        (y, significant(end, 2)) for y, end in ((0, ends[0]), (1, ends[2])) if abs(y - level) > 0.13
    ]
    return (np.arcsinh(scores / unit) - low) / span, level, ticks


def _decimated(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    if len(x) > 2 * BUCKETS:
        buckets = pd.Series(y).groupby((x * BUCKETS).astype(int))
        kept = np.unique([0, *buckets.idxmin(), *buckets.idxmax(), len(x) - 1])
        x, y = x[kept], y[kept]
    return np.column_stack([x, y])


def _merged(spans: np.ndarray) -> list[tuple[float, float]]:
    """Events at the resolution of the drawing, each at least one bucket wide."""
    covered = np.zeros(BUCKETS + 2, bool)
    for first, last in np.minimum((spans * BUCKETS).astype(int), BUCKETS - 1):
        covered[first + 1 : last + 2] = True
    return list(map(tuple, np.flatnonzero(np.diff(covered)).reshape(-1, 2) / BUCKETS))


def _time_ticks(first: float, last: float, dated: bool) -> Ticks:
    if dated:
        places = AutoDateLocator(minticks=2, maxticks=5).tick_values(*num2date([first, last]))
        dates = num2date(places)
        form = "%H:%M:%S" if any(d.second for d in dates) else "%b %d %H:%M"
        form = form if any(d.hour or d.minute or d.second for d in dates) else "%Y-%m-%d"
        labels = [date.strftime(form) for date in dates]
    else:
        places = MaxNLocator(4, integer=True).tick_values(first, last)
        labels = list(map(when, places))
    shares = (np.asarray(places) - first) / (last - first)
    ticks = [(x, label) for x, label in zip(shares, labels, strict=True) if 0 <= x <= 1]
    return ticks[:: 1 + len(ticks) // 6]
