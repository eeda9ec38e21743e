"""What a model learns from a history, given the maintenance log and the alarms that are open."""

from dataclasses import dataclass, field, replace
from itertools import pairwise, starmap
from math import inf

import numpy as np
import pandas as pd

from wearsift.detectors.base import Detector
from wearsift.monitoring import dismissals
from wearsift.monitoring.dismissals import Dismissals
from wearsift.monitoring.history import assessed, precedent, signature
from wearsift.monitoring.intake.inputs import Batch
from wearsift.monitoring.maintenance import Entry, Log
from wearsift.monitoring.precedents import Precedent
from wearsift.monitoring.repairs import LEARNING_ROWS, Renewal
from wearsift.monitoring.rows import Rows
from wearsift.monitoring.state import FleetState
from wearsift.preprocessing.blocks import BLOCKS
from wearsift.preprocessing.fleet import State
from wearsift.preprocessing.scaling import SAMPLE, column_medians, thinned


def with_state(log: Log, state: FleetState | None) -> Log:
    """Adds the state's repairs and, as faults, its alarms that are open or ended in a repair."""
    if state is None or state.clock == "none":
        return log
    known = [
        Entry(name, "repair", renewal.since, renewal.since, renewal.since)
        for name, renewal in state.renewals.items()
        if renewal.since not in (entry.until for entry in log.of(name, "repair"))
    ]
    for name, asset in state.assets.items():
        event, normal = asset.event, log.of(name, "normal")
        if event and not any(e.overlaps(event.start, asset.time or inf) for e in normal):
            until = next((e.until for e in log.of(name, "repair") if e.until > event.start), inf)
            known.append(Entry(name, "fault", event.start, until, until))
    for past in state.precedents:
        soon = past.end + (past.end - past.start)
        repairs = (e.until for e in log.of(past.asset, "repair") if e.overlaps(past.start, soon))
        if (repaired := next(repairs, None)) is not None:
            known.append(Entry(past.asset, "fault", past.start, repaired, repaired))
    return replace(log, entries=[*log.entries, *known])


@dataclass
class Lessons:
    rows: Rows  # all of the history's
    log: Log
    renewals: dict[str, Renewal] = field(default_factory=dict)
    dismissed: dict[str, Dismissals] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.learned = ~self.log.covers(self.rows, "fault", "repair")
        self.learning_rows = max(LEARNING_ROWS, len(self.rows) // len(self.rows.names) // BLOCKS)

    def notes(self) -> list[str]:
        count = len(self.rows) - int(self.learned.sum())
        reason = "they are in a logged fault or repair, or in an alarm of the state"
        return [f"{count:,} row(s) are not learned from: {reason}"] if count else []

    def correct(self, batch: Batch, detector: Detector) -> None:
        """Take off all the rows what repairs changed and what was dismissed, as scoring will."""
        rows, X, lives = self.rows, batch.X, self._lives()
        others = self.learned & ~self.log.covers(rows, "normal")
        if not lives and (others.sum() == self.learned.sum() or not others.any()):
            return
        reference = self.learned.copy()
        for life, _ in (life for own in lives.values() for life in own):
            reference[life] = False
        order = {"assets": rows.assets, "times": rows.stamps}
        residuals, units = detector.fit_residuals(X, reference, **order)
        sensors = [place for place, name in enumerate(X) if name not in (detector.conditions or ())]
        readings, before = X.to_numpy()[:, sensors], residuals.copy()
        usable = reference & others if (reference & others).any() else reference
        spans = self._dismissed_spans()
        for name, own in rows.by_asset():
            if name not in lives and name not in spans:
                continue
            enough = usable[own].sum() >= LEARNING_ROWS
            usual = thinned(residuals[own][usable[own]] if enough else residuals[usable], SAMPLE)
            centre = column_medians(usual)
            noise = np.mean(np.abs(np.nan_to_num(usual - centre)), axis=0) * np.sqrt(np.pi / 2)
            for life, since in lives.get(name, ()):
                excess = (residuals[life] - centre) * units[life]
                facts = readings[life], excess, noise * units[life], batch.stopped[life]
                renewal = Renewal.fit(since, self.learning_rows, facts, others[life])
                residuals[life] -= renewal.settled_shifts(*facts) / units[life]
                if life.stop == own.stop:
                    self.renewals[name] = renewal
            if name in spans:
                self.dismissed[name] = found = Dismissals.fit(residuals, spans[name], usual)
                residuals[own] -= found.explained(residuals[own], np.zeros(dismissals.MOST))
        X.iloc[:, sensors] = readings - np.nan_to_num(before - residuals) * units

    def _lives(self) -> dict[str, list[tuple[slice, float]]]:
        """The stretches between an asset's repairs, and when each began, but for its reference.

        That is the latest stretch once it is long, and until then the longest.
        """
        found = {}
        for name, own in self.rows.by_asset() if self.log.entries else ():
            times = self.rows.times[own]
            repairs = [
                e.until for e in self.log.of(name, "repair") if times[0] < e.until <= times[-1]
            ]
            cuts = [own.start, *(own.start + times.searchsorted(repairs)).tolist(), own.stop]
            lives = list(zip(starmap(slice, pairwise(cuts)), [-inf, *repairs], strict=True))
            sizes = [self.learned[life].sum() for life, _ in lives]
            del lives[-1 if 2 * sizes[-1] >= max(sizes) else int(np.argmax(sizes))]
            if lives:
                found[name] = lives
        return found

    def _dismissed_spans(self) -> dict[str, list[slice]]:
        spans: dict[str, list[slice]] = {}
        for name, _, first, stop in self.log.spans(self.rows, "normal"):
            if first < stop:
                spans.setdefault(name, []).append(slice(first, stop))
        return spans

    def last_memory(self, detector: Detector, X: pd.DataFrame) -> State:
        """It follows the last rows that were not learned too, so a fault under way still alarms."""
        state, ending = detector.fitted_state(), np.zeros(len(self.rows), bool)
        for _, own in self.rows.by_asset() if not self.learned.all() else ():
            ending[own] = ~np.logical_or.accumulate(self.learned[own][::-1])[::-1]
        if not ending.any():
            return state
        rows = self.rows[ending]
        return detector.assess(X[ending], assets=rows.assets, times=rows.stamps, state=state).state

    def logged_faults(
        self, detector: Detector, X: pd.DataFrame, threshold: float
    ) -> list[Precedent]:
        """Those that the detector can see."""
        rows, precedents = self.rows[~self.learned], []
        spans = [(first, stop) for *_, first, stop in self.log.spans(rows, "fault") if first < stop]
        found = assessed(detector, self.rows, X, ~self.learned) if spans else None
        for first, stop in spans:
            assert found is not None
            peak = first + int(found.scores[first:stop].argmax())
            if found.scores[peak] > threshold:
                precedents.append(
                    precedent(rows, (first, stop), signature(found, first, peak), detector)
                )
        return precedents
