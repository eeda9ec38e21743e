"""From a fleet's history to alarms on its new rows. Frames or files go in, frames come out."""

import hashlib
import os
from collections.abc import Collection
from dataclasses import asdict
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from wearsift import names
from wearsift.detectors.base import Detector
from wearsift.detectors.sift.detector import Sift
from wearsift.errors import InputError, require_known
from wearsift.monitoring import findings
from wearsift.monitoring.calibration import Calibration, require_budget
from wearsift.monitoring.defaults import BUDGET, PERSISTENCE
from wearsift.monitoring.findings import Findings
from wearsift.monitoring.history import History, before_wear, out_of_sample, review
from wearsift.monitoring.rows import Rows
from wearsift.monitoring.scoring import AlarmRule, score_rows
from wearsift.monitoring.state import FleetState
from wearsift.storage import Stored, archive
from wearsift.tables import Source, TableOptions, read_table
from wearsift.tables.options import column_key, option

FEWEST_ROWS = 20
_PAUSE = 10  # rows
# What a table means carries over from the history; how one file was saved does not.
_CARRIED = ["asset", "time", "conditions", "timezone", "decimal", "duplicates", "drop_incomplete"]


class Monitor(Stored):
    """A detector, the columns that it reads, and the scores to expect of healthy rows.

    `method` is a name or a detector; by default sift, or sift-informed if there is a `label`.
    `budget` is the share of healthy rows that may alarm, and `persistence` the rows in a row that
    must be above the threshold. `contamination` is the faulty share of the history, if known.
    The other keywords are `TableOptions`.
    """

    def __init__(
        self,
        method: str | Detector | None = None,
        *,
        budget: float = BUDGET,
        persistence: int = PERSISTENCE,
        contamination: float | None = None,
        **table_options: Any,
    ) -> None:
        for name in table_options:
            require_known("option", name, TableOptions.names())
        self.options = TableOptions(**table_options)
        if method is None:
            method = default_method(self.options.label)
        self.detector = names.detector(method) if isinstance(method, str) else clone(method)
        self.budget, self.persistence, self.contamination = budget, persistence, contamination
        _require_rule(budget, persistence)
        if contamination is not None and not 0 <= contamination < 1:
            raise InputError(f"contamination {contamination} must be a share from 0 to below 1")

    def fit(self, history: Source) -> Self:
        """Learn from rows that may hold unlabelled faults. `history_` then tells what was found."""
        table = read_table(history, **asdict(self.options))
        rows = Rows.of(table)
        labels = None if table.labels is None else table.labels[rows.order]
        unmarked = np.ones(len(rows), bool) if labels is None else labels == 0
        if unmarked.sum() < FEWEST_ROWS:
            raise InputError(
                f"a history needs at least {FEWEST_ROWS} rows not labelled as faults, and this "
                f"one has {unmarked.sum()}"
            )
        # Sorted, so that neither the order of the columns nor that of the rows changes the model.
        X = rows.readings(sorted(table.sensors, key=column_key))
        table.sensors = table.sensors[:0].copy()  # X is enough, and the memory is needed
        self.detector.set_params(conditions=sorted(table.conditions, key=column_key) or None)
        self.detector.fit(X, labels, assets=rows.assets)
        scores = self.detector.train_scores_
        if not isinstance(self.detector, Sift):  # whose own scores are out of sample already
            scores = out_of_sample(self.detector, rows, X, labels)
        if scores.min() == scores.max():
            raise InputError("every row of the history scores alike: the sensors must vary in it")
        young = before_wear(rows, scores) & unmarked
        if FEWEST_ROWS <= young.sum() < unmarked.sum():
            table.notes.append(
                "most assets get worse with age, so the threshold rests on the first third of each"
            )
            self.calibration_ = Calibration.fit(scores[young])
        else:
            self.calibration_ = Calibration.fit(scores[unmarked], self.contamination)
        self.assets_, self.date_order_ = rows.names, table.date_order or self.options.date_order
        self.fingerprint_ = hashlib.sha256(scores.tobytes()).hexdigest()[:16]
        rule = self._rule(rows, self.budget, self.persistence)
        self._history = review(
            rows, X, scores, self.calibration_, self.detector, rule.persistence, rule.pause
        )
        return self

    @property
    def history_(self) -> History:
        """The history as it was understood, and its suspect periods. It is not saved."""
        if not hasattr(self, "_history"):
            raise AttributeError("history_ is there after fit, and not in a loaded model")
        return self._history

    def threshold(self, budget: float | None = None) -> float:
        self._require_fitted()
        return self.calibration_.threshold(self.budget if budget is None else budget)

    def score(
        self,
        new: Source,
        *,
        state: FleetState | None = None,
        budget: float | None = None,
        persistence: int | None = None,
        **table_options: Any,
    ) -> Findings:
        """Score rows. Given the last run's `state`, pieces of a series score as the whole does."""
        self._require_fitted()
        budget = self.budget if budget is None else budget
        persistence = self.persistence if persistence is None else persistence
        _require_rule(budget, persistence)
        options = {name: getattr(self.options, name) for name in _CARRIED}
        options |= {"date_order": self.date_order_, **table_options}
        table = read_table(new, sensors=self.detector.feature_names_in_.tolist(), **options)
        rows, sensors = Rows.of(table), self.detector.sensors_
        rule = self._rule(rows, budget, persistence)
        run = score_rows(rows, self.detector, rule, self._checked(state, rows))

        health = self.calibration_.health(run.scores, rule.threshold)
        scores = findings.row_frame(run, sensors, self.assets_, health)
        for name, column in ((options["time"], table.time), (options["asset"], table.assets)):
            if column is not None:
                scores.insert(0, name + "_" * (name in scores), column)
        notes = list(table.notes)
        if seen := len(rows) - len(run.rows):
            notes.append(f"{seen:,} row(s) are no later than the state's, and are not scored again")
        if state is not None and rows.clock == "none":
            notes.append("with no time column, rows seen before cannot be told from new ones")
        if unknown := sorted(set(rows.names) - set(self.assets_)):
            listed = ", ".join(unknown[:5]) + ", ..." * (len(unknown) > 5)
            notes.append(f"{len(unknown):,} asset(s) were not in the history: {listed}")
        events = findings.event_frame(run, sensors)
        fleet = findings.fleet_frame(run, sensors, self.calibration_, rule.threshold)
        roles = [role for role in ("asset", "time") if options[role] is not None]
        return Findings(scores, events, fleet, rule.threshold, run.state, notes, roles)

    def save(self, path: str | os.PathLike[str]) -> None:
        self._require_fitted()
        archive.save(self, path)

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, trusted: Collection[str] = ()) -> "Monitor":
        """Read a model file. `trusted` names outside packages whose classes it may import."""
        content = archive.load(path, trusted=trusted)
        if isinstance(content, cls):
            return content
        kind = "no model"
        if isinstance(content, Detector) or (isinstance(content, dict) and "models" in content):
            kind = "a detector with no alarm threshold, for `wearsift.load` in Python"
        raise InputError(f"{path}: it holds {kind}; make a model with `wearsift fit`")

    def stored_state(self) -> dict[str, Any]:
        return super().stored_state() | {"detector": self.detector.for_scoring()}

    def check_loaded(self) -> None:
        parts = (self.detector, self.calibration_, self.options, self.assets_, self.fingerprint_)
        if not all(map(isinstance, parts, (Detector, Calibration, TableOptions, list, str))):
            raise ValueError("a part of the model is of the wrong kind")
        _require_rule(self.budget, self.persistence)

    def _require_fitted(self) -> None:
        if not hasattr(self, "calibration_"):
            raise InputError("the monitor is not fitted yet: call fit first")

    def _rule(self, rows: Rows, budget: float, persistence: int) -> AlarmRule:
        threshold = self.calibration_.threshold(budget)
        if not rows.is_series:
            return AlarmRule(threshold, persistence=1, pause=0)
        return AlarmRule(threshold, persistence, pause=persistence + _PAUSE)

    def _checked(self, state: FleetState | None, rows: Rows) -> FleetState:
        if state is None:
            return FleetState(self.fingerprint_, rows.clock)
        if state.model != self.fingerprint_:
            raise InputError("the state is from another model: after a new fit, start a new state")
        if state.clock != rows.clock:
            zones = "dates" in state.clock and "dates" in rows.clock
            raise InputError(
                f"the state's times are {state.clock}, and the new rows' are {rows.clock}"
                + f": use {option('timezone')} in every run" * zones
            )
        return state


def default_method(label: str | None) -> str:
    return "sift" if label is None else "sift-informed"


def _require_rule(budget: float, persistence: int) -> None:
    require_budget(budget)
    if not isinstance(persistence, int | np.integer) or not 1 <= persistence <= 10**6:
        raise InputError(f"persistence {persistence} must be a number of rows, from 1 to 1,000,000")
