"""From a table's columns to the rows that a detector gets, and from its answers back."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from wearsift.monitoring.intake.channels import Channels
from wearsift.monitoring.intake.liveness import FROZEN, Liveness
from wearsift.monitoring.intake.stops import Running
from wearsift.monitoring.rows import Rows
from wearsift.preprocessing.fleet import Fleet, State
from wearsift.storage import Stored

RUNNING = "(running)"  # the condition that a rule for stops adds


@dataclass
class Batch:
    X: pd.DataFrame
    spans: np.ndarray  # see `Channels.apply`
    codes: np.ndarray  # how many error codes each column held
    unusual: np.ndarray  # and how many readings of a condition lay well outside the history's
    stopped: np.ndarray
    silence: np.ndarray  # for each cell, 0 or one of the conditions of `liveness`
    fleet: Fleet | None  # None where each row stands alone


@dataclass
class Inputs(Stored):
    columns: list[str]
    conditions: list[str]
    channels: Channels | None
    running: Running | None
    liveness: Liveness | None  # None where each row stands alone
    interval: float | None  # the usual time between an asset's rows
    has_stops: bool = False  # in the history

    @classmethod
    def fit(
        cls, rows: Rows, columns: list[str], conditions: list[str], running: str | None
    ) -> tuple["Inputs", Batch]:
        """The inputs, and these rows' batch. `running` is the user's rule, if there is one."""
        X, fleet = rows.readings(columns), Fleet.of(rows.assets, len(rows), times=rows.stamps)
        channels = Channels.fit(X, fleet, np.isin(columns, conditions))
        rule = None if running is None else Running.parse(running)
        rule = rule and rule.among(columns)
        inputs = cls(columns, conditions, channels, rule, None, None)
        if fleet is not None:
            channels.blank_codes(X)
            if running is None and fleet.is_series:
                plain = ~channels.counters & (channels.turns == 0)
                inputs.running = rule = Running.find(X, columns, conditions, plain)
            stopped = np.zeros(len(X), bool) if rule is None else rule.apply(X, columns) == 0
            inputs.liveness = Liveness.fit(X, fleet, stopped)
            inputs.interval, inputs.has_stops = fleet.usual_interval(), bool(stopped.any())
        return inputs, inputs._batch(X, fleet)

    @property
    def sensors(self) -> np.ndarray:
        """The numbers of the columns that are judged."""
        return np.flatnonzero(~np.isin(self.columns, self.conditions))

    def batch(self, rows: Rows, state: State) -> Batch:
        fleet = Fleet.of(rows.assets, len(rows), state, rows.stamps)
        return self._batch(rows.readings(self.columns), fleet)

    def _batch(self, X: np.ndarray, fleet: Fleet | None) -> Batch:
        """X is overwritten."""
        matrix, names, stopped = X, self.columns, np.zeros(len(X), bool)
        codes, spans = np.zeros(len(self.columns), int), np.empty((len(X), 0))
        unusual = np.zeros_like(codes)
        if self.channels is not None:
            codes = self.channels.blank_codes(X)
            for j in map(self.columns.index, self.conditions):
                unusual[j] = self.channels.outside(X[:, j], j).sum()
        if self.running is not None:
            matrix, names = np.c_[X, self.running.apply(X, self.columns)], [*names, RUNNING]
            X, stopped = matrix[:, :-1], matrix[:, -1] == 0
        silence = np.zeros(X.shape, np.int8)
        if fleet:
            fleet.interval = self.interval
        if fleet and self.liveness is not None:
            silence = self.liveness.apply(X, fleet, stopped)
            matrix[silence.min(axis=1) == FROZEN] = np.nan
        if self.channels is not None:
            spans = self.channels.apply(X, fleet)
        if self.running is not None and self.running.given:
            # Conditions at rest explain a cold start, if the history has shown one.
            X[np.ix_(stopped, self.sensors if self.has_stops else np.arange(X.shape[1]))] = np.nan
        frame = pd.DataFrame(matrix, columns=names, copy=False)
        return Batch(frame, spans, codes, unusual, stopped, silence, fleet)

    def check_loaded(self) -> None:
        if self.channels is not None and len(self.channels.codes) != len(self.columns):
            raise ValueError("the channels are for other columns")

    def in_own_units(
        self, rows: Rows, batch: Batch, sensors: np.ndarray, excess: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """One sensor's reading in each row, and that less the `excess` that the detector saw."""
        columns, readings = self.sensors[sensors], np.empty(len(rows))
        for column in np.flatnonzero(np.bincount(columns)):
            chosen = np.flatnonzero(columns == column)
            readings[chosen] = rows.table.sensors[self.columns[column]].to_numpy()[
                rows.order[chosen]
            ]
        if self.channels is None:
            return readings, readings - excess
        return readings, self.channels.restored(readings, excess, columns, batch.spans)

    def all_in_own_units(
        self, rows: Rows, spans: np.ndarray, excess: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The same for every sensor. A cell that the detector did not get has no expected value."""
        readings = rows.readings([self.columns[column] for column in self.sensors])
        if self.channels is None:
            return readings, readings - excess
        readings[np.isnan(excess)] = np.nan  # such as an error code
        columns = np.broadcast_to(self.sensors, readings.shape)
        return readings, self.channels.restored(readings, excess, columns, spans[:, None])
