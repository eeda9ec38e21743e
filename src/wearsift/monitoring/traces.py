"""Each asset's score, readings and expected values over time, thinned for a page to draw."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from wearsift.storage import Stored

if TYPE_CHECKING:
    from wearsift.monitoring.tracking import Judged

FLEET_POINTS = 400_000  # shared among the assets
_MOST_POINTS = 20_000  # for one asset
_KEPT_POINTS, _KEPT_INTERVALS, _MONTH = 360, 720, 30 * 86400e6  # in a state, for the next page
_LEADING = 3  # columns before the sensors'


@dataclass
class Trace(Stored):
    """Each point stands for a stretch of rows, and keeps their lowest and highest values."""

    sensors: list[str]
    times: np.ndarray  # points x 2: the first and the last
    low: np.ndarray  # points x columns: the score, the threshold, 1 if stopped, and then
    high: np.ndarray  # each sensor's reading, and what was expected of each

    def curves(self, sensor: str) -> list[np.ndarray]:
        """The lowest and the highest reading, and the same of the expected value."""
        column = _LEADING + self.sensors.index(sensor)
        columns = column, column + len(self.sensors)
        return [side[:, place] for place in columns for side in (self.low, self.high)]

    def followed_by(self, later: "Trace") -> "Trace":
        """With the later one's sensors."""
        places = {name: _LEADING + place for place, name in enumerate(self.sensors)}
        own = np.array([places.get(name, -1) for name in later.sensors])
        columns = np.r_[:_LEADING, own, np.where(own < 0, -1, own + len(self.sensors))]
        kept = self.times[:, 1] <= later.times[0, 0]
        low, high = (
            np.vstack([np.where(columns < 0, np.nan, before[kept][:, columns]), after])
            for before, after in ((self.low, later.low), (self.high, later.high))
        )
        return Trace(later.sensors, np.vstack([self.times[kept], later.times]), low, high)

    def thinned(self, most: int) -> "Trace":
        """Stretches are powers of two of the clock, so thinning again only joins neighbours."""
        if len(self.times) <= most:
            return self
        starts = self.times[:, 0]
        length = 2.0 ** np.floor(np.log2(np.median(np.diff(starts)) * len(starts) / most or 1))
        while len(firsts := np.flatnonzero(np.diff(starts // length, prepend=-np.inf))) > most:
            length *= 2
        times = np.c_[starts[firsts], np.maximum.reduceat(self.times[:, 1], firsts)]
        low, high = np.fmin.reduceat(self.low, firsts), np.fmax.reduceat(self.high, firsts)
        return replace(self, times=times, low=low, high=high)

    def recent(self, interval: float, has_dates: bool) -> "Trace":
        span = _MONTH if has_dates else _KEPT_INTERVALS * interval
        kept = self.times[:, 1] >= self.times[-1, 1] - span
        part = replace(self, times=self.times[kept], low=self.low[kept], high=self.high[kept])
        return part.thinned(_KEPT_POINTS)

    def check_loaded(self) -> None:
        shape = len(self.times), _LEADING + 2 * len(self.sensors)
        if not (self.low.shape == self.high.shape == shape and self.times.shape == (shape[0], 2)):
            raise ValueError("a curve's shapes disagree")


@dataclass
class Tracer:
    assets: int  # in the fleet
    traces: dict[str, Trace] = field(default_factory=dict)

    def add(self, judged: "Judged", sensors: Sequence[str], threshold: float) -> None:
        rows, most = (
            judged.rows,
            np.clip(FLEET_POINTS // max(self.assets, len(judged.rows.names)), 200, _MOST_POINTS),
        )
        readings, expected, _ = judged.detail(np.arange(len(rows)))
        leading = judged.scores, np.full(len(rows), threshold), judged.batch.stopped
        with np.errstate(over="ignore"):
            values = np.column_stack([*leading, readings, expected]).astype(np.float32)
        times = rows.times.astype(float)[:, None].repeat(2, axis=1)
        for name, own in rows.by_asset():
            trace = Trace(list(sensors), times[own], values[own].copy(), values[own].copy())
            trace = trace.thinned(most)
            if name in self.traces:
                trace = self.traces[name].followed_by(trace).thinned(most)
            self.traces[name] = trace
