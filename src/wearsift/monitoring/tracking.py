"""Follows each asset from row to row under one alarm rule: its alarms, events and dismissals."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from wearsift.monitoring import alarms
from wearsift.monitoring.events import Event, Evidence, shares
from wearsift.monitoring.intake.inputs import Batch
from wearsift.monitoring.intake.liveness import STILL
from wearsift.monitoring.maintenance import Log
from wearsift.monitoring.rows import Rows
from wearsift.monitoring.rule import AlarmRule
from wearsift.monitoring.state import AssetState


@dataclass
class Judged:
    """Rows with their scores. No entry of the log begins to act inside an asset's rows."""

    rows: Rows
    batch: Batch
    sensors: np.ndarray  # their numbers among the columns
    scores: np.ndarray
    blame: np.ndarray
    in_repair: np.ndarray  # or just after one
    # For some rows: every sensor's reading, what was expected of it, and the excess.
    detail: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray, np.ndarray]]


@dataclass
class Tracker:
    """`assets` is updated, but no state in it is changed in place."""

    rule: AlarmRule
    log: Log
    assets: dict[str, AssetState] = field(default_factory=dict)
    events: list[tuple[str, Event]] = field(default_factory=list)
    _latest: dict[str, int] = field(default_factory=dict)  # the place of an asset's last event

    def obey(self, name: str, now: float) -> None:
        """Close an asset's open event, if by now the log has dismissed it or tells of a repair."""
        event = self.assets[name].event if name in self.assets else None
        for entry in self.log.of(name, "normal", "repair") if event else ():
            if event and self.log.acts_from(entry) <= now and event.start < entry.until:
                self.close(name, event.peak_before(entry.until) if entry.kind == "normal" else None)
                return

    def close(self, name: str, dismissed_peak: float | None = None) -> None:
        if name in self.assets:
            fresh = AssetState()
            self.assets[name] = replace(
                self.assets[name],
                event=None,
                counters=fresh.counters,
                needed=fresh.needed,
                quiet=fresh.quiet if dismissed_peak is None else [dismissed_peak, self.rule.pause],
                learned=False,
            )

    def advance(self, judged: Judged) -> tuple[np.ndarray, np.ndarray]:
        """Which rows alarm, and which would but for a dismissal."""
        rows, batch, rule = judged.rows, judged.batch, self.rule
        names, spans = zip(*rows.by_asset(), strict=True)
        states = [replace(self.assets.get(name, AssetState())) for name in names]
        self.assets |= zip(names, states, strict=True)
        owners = np.repeat(np.arange(len(names)), [own.stop - own.start for own in spans])
        counters = np.array([state.counters for state in states], float).reshape(len(states), 4)
        quiet = np.array([state.quiet for state in states], float).reshape(len(states), 2)
        needed = np.zeros((len(states), batch.silence.shape[1]), bool)
        for columns, state in zip(needed, states, strict=True):
            columns[state.needed] = True

        muted = self.log.covers(rows, "normal") & self.log.hindsight
        if muted.any() or quiet[:, 1].any():
            levels = rule.centre, rule.threshold, min(rule.release, rule.threshold), rule.pause
            alarms.mute(judged.scores, owners, batch.stopped, levels, quiet, muted)
        scores = np.where(
            (muted | judged.in_repair) & ~np.isnan(judged.scores), -np.inf, judged.scores
        )
        elapsed = np.ones(len(rows)) if batch.fleet is None else batch.fleet.elapsed
        limits = rule.threshold, rule.release, float(rule.persistence), rule.timed, rule.pause
        facts = elapsed, batch.stopped, batch.silence == 0, judged.blame, judged.sensors
        learned = np.array([state.learned for state in states], bool)
        flags = alarms.ringing(scores, owners, *facts, limits, learned, counters, needed)
        self._extend_events(judged, flags, owners, names)

        usable = _latest_usable(judged)
        for asset, (own, state) in enumerate(zip(spans, states, strict=True)):
            first, last = own.start, own.stop - 1
            state.rows, state.time = state.rows + last + 1 - first, rows.times[last].item()
            if (latest := int(usable[last])) < first:
                state.unusable += last + 1 - first
            else:
                state.unusable, state.stopped = last - latest, bool(batch.stopped[latest])
                state.score = float(judged.scores[latest])
            state.counters, state.quiet = counters[asset].tolist(), quiet[asset].tolist()
            state.needed = np.flatnonzero(needed[asset]).tolist()
            state.event = state.event if counters[asset, 2] else None
            state.in_repair = bool(judged.in_repair[last])
        return flags > 0, muted & (judged.scores > rule.threshold)

    def _extend_events(
        self, judged: Judged, flags: np.ndarray, owners: np.ndarray, names: tuple[str, ...]
    ) -> None:
        if not len(raised := np.flatnonzero(flags)):
            return
        scores = np.nan_to_num(judged.scores[raised], nan=-np.inf)
        blame = shares(judged.blame[raised]) * (scores > -np.inf)[:, None]
        running = ~judged.batch.stopped[raised]
        readings, expected, excess = judged.detail(raised)
        excess[~running] = np.nan
        # What a machine shows at rest names an event only if nothing else does.
        blame[~running] *= 1e-6
        evidence = Evidence(judged.rows.times[raised], scores, blame, readings, expected, excess)
        begins = np.flatnonzero((flags[raised] == 2) | (np.diff(owners[raised], prepend=-1) != 0))
        for first, stop in zip(begins, [*begins[1:], len(raised)], strict=True):
            name = names[owners[raised[first]]]
            state = self.assets[name]
            if flags[raised[first]] == 2 or state.event is None:
                state.event = Event.begun(evidence.times[first].item(), blame.shape[1])
                self._latest.pop(name, None)
            state.event = state.event.extended(evidence[first:stop])
            place = self._latest.setdefault(name, len(self.events))
            self.events[place : place + 1] = [(name, state.event)]


def _latest_usable(judged: Judged) -> np.ndarray:
    """The latest row so far in which a sensor was read and moved, or the machine stood still."""
    silence, sensors = judged.batch.silence, judged.sensors
    dead = np.isnan(judged.scores) & ~judged.batch.stopped
    doubtful = np.flatnonzero(silence[:, sensors[0]])
    dead[doubtful] |= (silence[doubtful][:, sensors] > STILL).all(axis=1)
    return np.maximum.accumulate(np.where(dead, -1, np.arange(len(dead))))
