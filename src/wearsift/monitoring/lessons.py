"""Which of a history's rows a model learns from, given the maintenance log and the open alarms."""

from dataclasses import dataclass, replace
from itertools import pairwise
from math import inf

import numpy as np
import pandas as pd

from wearsift.detectors.base import Detector
from wearsift.monitoring import dismissals
from wearsift.monitoring.dismissals import Dismissals
from wearsift.monitoring.history import assessed, precedent, signature
from wearsift.monitoring.intake.inputs import Inputs
from wearsift.monitoring.maintenance import Entry, Log
from wearsift.monitoring.precedents import Precedent
from wearsift.monitoring.repairs import LEARNING_ROWS
from wearsift.monitoring.rows import Rows
from wearsift.monitoring.state import FleetState
from wearsift.preprocessing.fleet import State


def with_state(log: Log, state: FleetState | None) -> Log:
    """An open alarm is a fault that goes on, and a state knows the repairs that it followed."""
    if state is None or state.clock == "none":
        return log
    known = [
        Entry(name, "repair", renewal.since, renewal.since, renewal.since)
        for name, renewal in state.renewals.items()
    ]
    for name, asset in state.assets.items():
        event = asset.event
        if event and not any(e.overlaps(event.start, event.end) for e in log.of(name, "normal")):
            until = next((e.until for e in log.of(name, "repair") if e.until > event.start), inf)
            known.append(Entry(name, "fault", event.start, until, until))
    return replace(log, entries=[*log.entries, *known])


@dataclass
class Lessons:
    rows: Rows  # all of the history's
    lives: Rows  # the same, where each stretch of an asset before a repair is an asset of its own
    learned: np.ndarray  # False for the rows that are set aside

    @classmethod
    def of(cls, rows: Rows, log: Log) -> "Lessons":
        learned, owners = ~log.covers(rows, "fault", "repair"), rows.owners.astype(np.int32)
        names = list(rows.names)
        for name, own in rows.by_asset() if log.entries else ():
            repairs = [entry.until for entry in log.of(name, "repair")]
            cuts = np.unique([0, *rows.times[own].searchsorted(repairs)]) + own.start
            cuts = cuts[cuts < own.stop].tolist()
            # Too few rows since the last repair make no baseline: scoring will learn one.
            while len(cuts) > 1 and learned[cuts[-1] : own.stop].sum() < LEARNING_ROWS:
                learned[cuts.pop() : own.stop] = False
            for first, stop in pairwise(cuts):
                owners[first:stop] = len(names)
                names.append(f"{name} (before repair {len(names)})")
        return cls(rows, replace(rows, owners=owners, names=names), learned)

    def notes(self) -> list[str]:
        count = len(self.rows) - int(self.learned.sum())
        reason = "they are in a logged fault, an open alarm or a repair, or too few since one"
        return [f"{count:,} row(s) are not learned from: {reason}"] if count else []

    def set_aside(self, inputs: Inputs) -> pd.DataFrame:
        """The other rows, as the detector would get them."""
        return (
            pd.DataFrame() if self.learned.all() else inputs.batch(self.lives[~self.learned], {}).X
        )

    def ending_state(self, detector: Detector, aside: pd.DataFrame) -> State:
        """The detector's memory after the last row, so that a fault under way goes on alarming."""
        state, ending = detector.fitted_state(), np.zeros(len(self.rows), bool)
        for _, own in self.rows.by_asset() if len(aside) else ():
            ending[own] = ~np.logical_or.accumulate(self.learned[own][::-1])[::-1]
        if not ending.any():
            return state
        rows, X = self.rows[ending], aside[ending[~self.learned]]
        return detector.assess(X, assets=rows.assets, times=rows.stamps, state=state).state

    def logged_faults(
        self, log: Log, detector: Detector, aside: pd.DataFrame, threshold: float
    ) -> list[Precedent]:
        """Those that the detector can see."""
        rows = self.rows[~self.learned]
        if not (spans := [span for span in log.spans(rows, "fault") if span[2] < span[3]]):
            return []
        found = assessed(detector, self.lives[~self.learned], aside, np.ones(len(rows), bool))
        precedents = []
        for _, _, first, stop in spans:
            peak = first + int(found.scores[first:stop].argmax())
            if found.scores[peak] > threshold:
                shown = signature(found, first, peak)
                precedents.append(precedent(rows, (first, stop), shown, detector))
        return precedents


def learn_dismissals(
    log: Log, rows: Rows, lives: Rows, X: pd.DataFrame, detector: Detector
) -> dict[str, Dismissals]:
    """What was dismissed is then taken off X, so that the detector learns from what is left."""
    spans: dict[str, list[tuple[int, int]]] = {}
    for name, _, first, stop in log.spans(rows, "normal"):
        if first < stop:
            spans.setdefault(name, []).append((first, stop))
    if not spans:
        return {}
    residuals, units = detector.fit_residuals(X, assets=lives.assets, times=lives.stamps)
    sensors = [place for place, name in enumerate(X) if name not in (detector.conditions or ())]
    others, found = ~log.covers(rows, "normal"), {}
    for name, own in rows.by_asset():
        if name in spans and others.any():
            usual = (
                residuals[own][others[own]]
                if others[own].sum() > LEARNING_ROWS
                else residuals[others]
            )
            found[name] = Dismissals.fit(residuals, [slice(*span) for span in spans[name]], usual)
            explained = found[name].explained(residuals[own], np.zeros(dismissals.MOST))
            X.iloc[own, sensors] -= explained * units[own]
    return found
