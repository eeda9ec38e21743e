"""An event in the words of a work order. The terminal, files, page and notices all tell these."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import floor, isfinite, log10

from wearsift.monitoring.events import Event, blamed
from wearsift.monitoring.maintenance import Log
from wearsift.monitoring.precedents import Precedent, Precedents
from wearsift.monitoring.rows import Clock, as_time
from wearsift.tables.times import when

_TRENDS = {
    "worsening": " It is getting worse.",
    "steady": " It is steady.",
    "easing": " It is easing.",
}


@dataclass
class Teller:
    sensors: Sequence[str]
    units: Mapping[str, str]
    clock: Clock
    interval: float | None
    log: Log
    precedents: Precedents

    def story(self, asset: str, event: Event, ongoing: bool) -> str:
        name, start = asset or "The machine", self._when(event.start)
        if ongoing:
            text = f"{name} has been in alarm since {start}.{_TRENDS.get(event.trend, '')}"
        elif event.end == event.start:
            text = f"{name} was in alarm at {start}."
        else:
            text = f"{name} was in alarm from {start} to {self._when(event.end)}."
        if readings := [self._reading(event, sensor) for sensor in blamed(event.blame)]:
            peak = f" ({self._when(event.peak_time)})" * (event.end != event.start)
            text += f" At its peak{peak}, {'; '.join(readings)}.{self._on_average(event)}"
        if self.clock == "none":
            return text
        own = Precedent.of(asset, event.start, event.end, event.signature, self.sensors)
        if said := own.as_logged(self.log, self.interval).said:
            text += f" The log says: {said}."
        if like := self.precedents.like(own):
            who = "It" if like.asset == asset else like.asset
            logged = f", logged as {like.said}" if like.said else ""
            text += f" {who} had a like event from {self._when(like.start)}{logged}."
        return text

    def _reading(self, event: Event, sensor: int) -> str:
        name, read, expected = self.sensors[sensor], event.readings[sensor], event.expected[sensor]
        if not isfinite(read - expected):
            return f"{name} was among the causes"
        read, expected = (self._figure(each, read - expected, sensor) for each in (read, expected))
        return f"{name} read {read} against {expected} expected"

    def _on_average(self, event: Event) -> str:
        """The score may peak just as a fault ends, in a row that shows little of it."""
        sensor = int(event.blame.argmax())
        mean, at_peak = event.mean_excess(sensor), event.readings[sensor] - event.expected[sensor]
        if not abs(mean) > 2 * abs(at_peak):
            return ""
        size, way = self._figure(abs(mean), mean, sensor), "high" if mean > 0 else "low"
        return f" On average, {self.sensors[sensor]} read {size} too {way}."

    def _figure(self, value: float, gap: float, sensor: int) -> str:
        """With its unit, and the decimals that show the gap to two digits."""
        decimals = max(0, 1 - floor(log10(abs(gap)))) if gap else 9
        text = f"{value:z.{decimals}f}" if decimals < 9 and abs(value) < 1e12 else f"{value:.6g}"
        return f"{text} {self.units.get(self.sensors[sensor], '')}".strip()

    def _when(self, time: float) -> str:
        return ("row " if self.clock == "none" else "") + when(as_time(time, self.clock))


def as_ended(story: str) -> str:
    """A story that was told while its event went on."""
    for trend in _TRENDS.values():
        story = story.replace(trend, "")
    return story.replace(" has been in alarm since ", " was in alarm from ")
