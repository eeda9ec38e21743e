"""A job of the forward experiment: a `Monitor` learns from earlier rows, and watches later ones."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from wearsift.detectors.base import Detector
from wearsift.errors import Declined, InputError
from wearsift.evaluation.forward import FaultSupply, Series, contaminated, middle
from wearsift.evaluation.protocol import generator
from wearsift.evaluation.splits import Partition, shown_count
from wearsift.monitoring.monitor import Monitor
from wearsift.pipeline.fitting import NO_WINDOW, Problem, seed_worker
from wearsift.pipeline.records import ModelRecord
from wearsift.preprocessing.columns import positions

_ASSET, _TIME, _LABEL = "(asset)", "(time)", "(known fault)"


class ForwardProblem(Problem):
    def __post_init__(self) -> None:
        super().__post_init__()
        self._histories: dict[str, Series] = {}

    @property
    def can_tune(self) -> bool:
        return bool(self.series)  # otherwise the folds are by row, and hold scored rows

    def splits(self) -> list[Partition]:
        return self._splits([name for name in self._parts if self._is_in_fold(name)])

    def tuning_splits(self) -> list[Partition]:
        return self._splits([name for name in self._parts if not self._is_in_fold(name)])

    def blank_record(self, split: Partition) -> ModelRecord:
        labels = [self._history(name).labels for name in self._assets_of(split.train)]
        rows, faults = sum(map(len, labels)), sum(int(part.sum()) for part in labels)
        return ModelRecord(
            asset=split.asset, train_rows=rows, contamination=faults / rows if rows else None
        )

    def summary(self, model: Monitor) -> dict[str, Any]:
        return model.detector.summary() | {"threshold": model.threshold()}

    def fit(self, method: Detector, split: Partition) -> Monitor:
        """An informed method is shown the earliest of each history's faults; no other sees any."""
        if not self._has_order and self.data.test is None:
            raise Declined("the dataset has no assets, times or cut of its own: no row is later")
        if method.window > 1 and not self._has_order:
            raise Declined(NO_WINDOW)
        histories = {name: self._history(name) for name in self._assets_of(split.train)}
        if not histories:
            raise Declined("there are no rows to train on")
        frame, columns = self._frame(histories), self.data.columns
        roles = {"asset": _ASSET, "time": _TIME} if self._has_order else {}
        if method.informed:
            faults = [history.labels for history in histories.values()]
            shown = [part * (part.cumsum() <= shown_count(part.sum())) for part in faults]
            frame[_LABEL], roles["label"] = np.concatenate(shown), _LABEL
        conditions = positions(method.conditions or (), columns, len(columns))
        method.set_params(conditions=[columns[number] for number in conditions] or None)
        read = frame[columns].count().loc[lambda cells: cells > 0].index.tolist()
        seed_worker(self.seed)
        try:
            return Monitor(method, **roles, include=read, duplicates="all").fit(frame)  # type: ignore[arg-type]
        except Declined:
            raise
        except InputError as reason:  # such as too short a history
            raise Declined(str(reason)) from None

    def columns(self) -> dict[str, np.ndarray]:
        return super().columns() | {"alarm": np.empty(0, bool)}

    def score(self, model: Monitor, split: Partition) -> dict[str, np.ndarray]:
        later = {name: self._series(self._parts[name][1]) for name in self._assets_of(split.test)}
        found = model.score(self._frame(later)).scores
        return {"score": found["score"].to_numpy(float), "alarm": found["alarm"].to_numpy(bool)}

    @cached_property
    def _has_order(self) -> bool:
        return bool(self.series) or self.data.time is not None

    @cached_property
    def _has_dates(self) -> bool:
        return self.data.time is not None and self.data.time.dtype.kind == "M"

    @cached_property
    def _parts(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """Each asset's earlier rows, and its later ones."""
        data, parts = self.data, {}
        assert data.labels is not None
        for name, rows in (self.series or {"": np.argsort(self.times, kind="stable")}).items():
            if data.test is None:
                test = np.arange(len(rows)) >= middle(data.labels[rows])
            else:
                test = data.test[rows]
            if self._has_order and (test[:-1] & ~test[1:]).any():
                raise InputError(
                    f"{self.job['dataset']}: {name!r} has a training row after a test row"
                )
            parts[name] = rows[~test], rows[test]
        return parts

    def _is_in_fold(self, name: str) -> bool:
        fold = self.protocol.fold[self.series[name][0]] if self.series else 0
        return fold == self.job["fold"]

    def _splits(self, names: list[str]) -> list[Partition]:
        """A shared model also learns from every asset that has only training rows."""
        scored = [name for name in names if len(self._parts[name][1])]
        if self.job["per_asset"]:
            return [Partition(*self._parts[name], asset=name) for name in scored]
        if not scored:
            return []
        train = [
            early for name, (early, late) in self._parts.items() if name in scored or not len(late)
        ]
        return [
            Partition(np.concatenate(train), np.concatenate([self._parts[n][1] for n in scored]))
        ]

    def _assets_of(self, rows: np.ndarray) -> list[str]:
        if self.data.assets is None:
            return [""] if len(rows) else []
        return list(map(str, pd.unique(self.data.assets[rows])))

    def _series(self, rows: np.ndarray) -> Series:
        assert self.data.labels is not None
        return Series(self.data.X[rows].astype(float), self.data.labels[rows], self.times[rows])

    @cached_property
    def _supply(self) -> FaultSupply:
        others = [
            (self._series(early), self._series(late))
            for name, (early, late) in self._parts.items()
            if not self._is_in_fold(name) and (self.job["per_asset"] or len(late))
        ]
        return FaultSupply(self.data.fault_runs, others)

    def _history(self, name: str) -> Series:
        if name not in self._histories:
            history, setting = (
                self._series(self._parts[name][0]),
                self.job.get("setting", "natural"),
            )
            if setting != "natural":
                supply = self._supply.pieces(name, history, self.job["seed"])
                rng = generator(self.job["seed"], "forward", name)
                history = contaminated(history, float(setting), supply, rng)
            self._histories[name] = history
        return self._histories[name]

    def _frame(self, parts: dict[str, Series]) -> pd.DataFrame:
        frame = pd.DataFrame(
            np.concatenate([s.X for s in parts.values()]), columns=self.data.columns
        )
        if self._has_order:
            times = np.concatenate([series.times for series in parts.values()])
            frame[_TIME] = times.astype("datetime64[us]") if self._has_dates else times
            sizes = [len(series.X) for series in parts.values()]
            frame[_ASSET] = np.repeat([name or "all" for name in parts], sizes)
        return frame
