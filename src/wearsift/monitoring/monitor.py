"""From a fleet's history to alarms on its new rows. Frames or files go in, frames come out."""

import hashlib
import os
from collections.abc import Collection, Mapping
from dataclasses import replace
from math import ceil
from types import MappingProxyType
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone

from wearsift import names
from wearsift.detectors.base import Detector
from wearsift.errors import InputError
from wearsift.monitoring import notes
from wearsift.monitoring.calibration import Calibration
from wearsift.monitoring.defaults import BUDGET, FALSE_ALARMS, PERSISTENCE
from wearsift.monitoring.findings import Findings
from wearsift.monitoring.history import (
    History,
    out_of_sample,
    review,
    tolerances,
    unlike_the_fleet,
)
from wearsift.monitoring.intake.inputs import RUNNING, Inputs
from wearsift.monitoring.intake.stops import Running
from wearsift.monitoring.lessons import Lessons, with_state
from wearsift.monitoring.maintenance import Log
from wearsift.monitoring.precedents import MOST
from wearsift.monitoring.repairs import LEARNING_ROWS
from wearsift.monitoring.rows import Rows
from wearsift.monitoring.rule import AlarmRule, Persistence, in_rows, parsed, require_settings
from wearsift.monitoring.state import FleetState, HistoryEnd
from wearsift.monitoring.thresholds import FEWEST_ROWS, Thresholds, calibrated
from wearsift.monitoring.traces import Tracer
from wearsift.monitoring.watching import Watch
from wearsift.storage import Stored, archive
from wearsift.tables import Reader, Source, TableOptions
from wearsift.tables.grid import Carry, Grid
from wearsift.tables.logbook import LogSource
from wearsift.tables.options import column_key, option

_PAUSE = 10  # rows


class Monitor(Stored):
    """A detector, the columns that it reads, and the scores to expect of healthy rows.

    `method` is a name or a detector; by default sift, or sift-informed if there is a `label`.
    `false_alarms` is the most that a machine may have in a month. In its place, `budget` is the
    share of healthy rows that may be above the threshold. `persistence` is for how many rows, or
    how long, a score must stay above it. `running` says when a machine is, such as "current > 5".
    `contamination` is the faulty share of the history, if known. `maintenance` is the log for
    calls that name none; it is not saved. The rest are `TableOptions`.
    """

    calibration_: Calibration
    grid_: Grid | None = None  # if the history was put on one
    carry_: Carry | None = None
    units_: Mapping[str, str] = MappingProxyType({})
    _maintenance: LogSource | None = None
    learning_rows_ = LEARNING_ROWS  # that give an asset a new baseline after a repair

    def __init__(
        self,
        method: str | Detector | None = None,
        *,
        false_alarms: float | None = None,
        budget: float | None = None,
        persistence: Persistence = PERSISTENCE,
        running: str | None = None,
        contamination: float | None = None,
        maintenance: LogSource | None = None,
        **table_options: Any,
    ) -> None:
        self.options = TableOptions.of(table_options)
        if method is None:
            method = default_method(self.options.label)
        self.detector = names.detector(method) if isinstance(method, str) else clone(method)
        if own := self.detector.conditions:
            if not all(isinstance(name, str) for name in own):
                raise InputError("a monitor needs its detector's conditions by name, not by number")
            named = {column_key(name): name for name in (*own, *self.options.conditions)}
            self.options = replace(self.options, conditions=list(named.values()))
        require_settings(false_alarms, budget, persistence)
        if running is not None:
            Running.parse(running)
        if contamination is not None and not 0 <= contamination < 1:
            raise InputError(f"contamination {contamination} must be a share from 0 to below 1")
        self.false_alarms, self.budget, self.running = false_alarms, budget, running
        lasting = parsed(persistence)
        self.persistence = lasting if isinstance(lasting, int) else str(lasting)
        self.contamination, self._maintenance = contamination, maintenance

    def fit(
        self,
        history: Source,
        *,
        maintenance: LogSource | Log | None = None,
        state: FleetState | None = None,
    ) -> Self:
        """Learn from rows that may hold unlabelled faults. `history_` then tells what was found.

        The `maintenance` log's faults are not learned, and nor are the alarms open in `state`.
        """
        table = Reader(self.options).table(history, limited=True)
        whole = Rows.of(table)
        log = Log.read(
            self.log_or(maintenance), self.options, table.dialect, whole.clock, whole.names
        )
        if not isinstance(maintenance, Log):
            log.require_machines(whole.names, whole.times.max())
            table.notes += log.notes(whole.names)
        lessons = Lessons(whole, with_state(log, state and state.on_clock(whole.clock)))
        learned = slice(None) if lessons.learned.all() else lessons.learned
        rows = whole[learned]
        labels = None if table.labels is None else table.labels[rows.order]
        unmarked = np.ones(len(rows), bool) if labels is None else labels == 0
        if unmarked.sum() < FEWEST_ROWS:
            raise InputError(
                f"a history needs at least {FEWEST_ROWS} rows not labelled as faults, and this "
                f"one has {unmarked.sum()}"
            )
        # Sorted, so that neither the order of the columns nor that of the rows changes the model.
        columns, conditions = (
            sorted(each, key=column_key) for each in (table.sensors, table.conditions)
        )
        self.inputs_, batch = Inputs.fit(rows, columns, conditions, self.running)
        if len(rows) < len(whole):
            batch = self.inputs_.batch(whole, {})
        self.clock_, self.assets_, self.dialect_ = rows.clock, rows.names, table.dialect
        table.sensors = table.sensors[:0].copy()  # the batch is enough, and the memory is needed
        conditions = conditions + ([RUNNING] if self.inputs_.running else [])
        self.detector.set_params(conditions=conditions or None)
        lessons.correct(batch, self.detector)
        X = batch.X[learned]
        found = self._learn(rows, X, labels, unmarked)

        self.grid_, self.carry_, self.units_ = table.grid, table.carry, table.units
        self.left_out_ = [*table.left_out, *self.options.ignore, *self.options.keys]
        self.odd_ = unlike_the_fleet(self.detector)
        table.notes += lessons.notes() + notes.on_odd_assets(self.odd_)
        self.fitted_until_ = {
            name: rows.times[own.stop - 1].item()
            for name, own in rows.by_asset()
            if own.stop - own.start >= FEWEST_ROWS
        }
        self.renewals_, self.dismissed_ = lessons.renewals, lessons.dismissed
        self.learning_rows_ = lessons.learning_rows
        self.ended_ = HistoryEnd.of(whole, lessons.last_memory(self.detector, batch.X))
        self._history, suspects = review(
            rows, X, found.scores, found.periods, self.detector, batch.stopped[learned]
        )
        self.tolerances_ = tolerances(self.detector, rows, X, ~self._history.suspect[rows.order])
        logged = lessons.logged_faults(self.detector, batch.X, self.rule().threshold)
        self.precedents_ = [
            each.as_logged(log, self.inputs_.interval) for each in [*suspects[-MOST:], *logged]
        ]
        return self

    def _learn(
        self, rows: Rows, X: pd.DataFrame, labels: np.ndarray | None, unmarked: np.ndarray
    ) -> Thresholds:
        """Fit the detector, and find what its healthy scores are like."""
        self.detector.fit(X, labels, assets=rows.assets, times=rows.stamps)
        scores = self.detector.train_scores_
        if not self.detector.holds_out:
            scores = out_of_sample(self.detector, rows, X, labels)
        if scores.min() == scores.max():
            raise InputError("every row of the history scores alike: the sensors must vary in it")
        lasting, _, pause = self._persistence(self.persistence)
        found = calibrated(
            rows,
            X,
            self.detector,
            scores,
            unmarked,
            contamination=self.contamination,
            interval=self.inputs_.interval,
            persistence=lasting,
            pause=pause,
        )
        self.calibration_, self.peaks_ = found.calibration, found.peaks
        self.fingerprint_ = hashlib.sha256(scores.tobytes()).hexdigest()[:16]
        return found

    @property
    def history_(self) -> History:
        """The history as it was understood, and its suspect periods. It is not saved."""
        if not hasattr(self, "_history"):
            raise AttributeError("history_ is there after fit, and not in a loaded model")
        return self._history

    def threshold(self, budget: float | None = None, *, false_alarms: float | None = None) -> float:
        return self.rule(false_alarms, budget).threshold

    def rule(
        self,
        false_alarms: float | None = None,
        budget: float | None = None,
        persistence: Persistence | None = None,
    ) -> AlarmRule:
        """When scores alarm, with any of the model's settings replaced."""
        self._require_fitted()
        if false_alarms is None and budget is None:
            false_alarms, budget = self.false_alarms, self.budget
        persistence = self.persistence if persistence is None else persistence
        require_settings(false_alarms, budget, persistence)
        lasting, timed, pause = self._persistence(persistence)
        if self.peaks_ is not None and budget is None:
            count = false_alarms or FALSE_ALARMS
            threshold, release = self.peaks_.levels(count, lasting)
            period = "month" if "dates" in self.clock_ else "length of its history"
            promise = f"at most {count:g} false alarms for each machine and {period}"
        elif false_alarms is None:
            threshold, release = self.calibration_.threshold(budget or BUDGET), np.inf
            promise = f"a false-alarm budget of {100 * (budget or BUDGET):.3g}% of healthy rows"
        else:
            raise InputError(
                f"{option('false_alarms')} needs a model that this version fitted on series, with "
                f"an asset or a time column: fit one, or give {option('budget')}"
            )
        watch = min(threshold, (threshold + release) / 2)
        return AlarmRule(
            self.calibration_.centre, threshold, release, watch, lasting, timed, pause, promise
        )

    def _persistence(self, persistence: Persistence) -> tuple[float, bool, int]:
        """In rows; whether those are intervals of the clock; and the pause that ends an event."""
        lasting, timed = in_rows(persistence, self.clock_, self.inputs_.interval)
        if not self.options.has_assets and self.options.time is None:
            return 1, False, 0
        return lasting, timed, ceil(lasting) + _PAUSE

    def score(
        self,
        new: Source,
        *,
        state: FleetState | None = None,
        maintenance: LogSource | None = None,
        false_alarms: float | None = None,
        budget: float | None = None,
        persistence: Persistence | None = None,
        curves: bool = False,
        **table_options: Any,
    ) -> Findings:
        """Score rows. Given the last run's `state`, pieces of a series score as the whole does.

        With `curves`, the findings also hold what a page draws of each sensor.
        """
        rule = self.rule(false_alarms, budget, persistence)
        earlier = dict(state.traces) if state and state.clock != "none" else {}
        tracer = Tracer(len(self.assets_), earlier) if curves else None
        return Watch(self, rule, self.log_or(maintenance), table_options, tracer).over(new, state)

    def log_or(self, given: LogSource | Log | None) -> LogSource | Log | None:
        return self._maintenance if given is None else given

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
        if len(self.inputs_.sensors) != len(self.detector.sensors_):
            raise ValueError("its columns are not its detector's")
        self.rule()

    def _require_fitted(self) -> None:
        if not hasattr(self, "calibration_"):
            raise InputError("the monitor is not fitted yet: call fit first")


def default_method(label: str | None) -> str:
    return "sift" if label is None else "sift-informed"
