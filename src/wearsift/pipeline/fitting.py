"""What the tune, fit and score steps share: a job's data, its splits and its detector."""

import random
import sys
import time
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
import pandas as pd

from wearsift.datasets.base import Dataset
from wearsift.detectors.base import Detector
from wearsift.errors import Declined
from wearsift.evaluation.catalogue import ALARM_METRICS
from wearsift.evaluation.protocol import Protocol, generator
from wearsift.evaluation.splits import Partition, holdout
from wearsift.names import detector
from wearsift.pipeline.records import ModelRecord
from wearsift.preprocessing.fleet import LATE, median_step
from wearsift.storage.archive import load

NO_WINDOW = "a window needs rows in time order: give the table a time or an asset"


def clock() -> float:
    """Processor seconds. Windows counts those in steps of 15.6 ms, so there, elapsed seconds."""
    return time.perf_counter() if sys.platform == "win32" else time.process_time()


def build(base: str, params: dict[str, Any], conditions: list[str], seed: int) -> Detector:
    """`conditions: true` stands for the dataset's own, which some methods take unasked."""
    wanted = params.get("conditions")
    given = {name: value for name, value in params.items() if name != "conditions"}
    method = detector(base, **{"random_state": seed} | given)
    if wanted is True or (wanted is None and method.uses_conditions):
        wanted = conditions
    return method.set_params(conditions=wanted or None)


def seed_worker(seed: int) -> None:
    """For outside methods with no `random_state`. No user's program shares a worker's process."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed)


@lru_cache(maxsize=8)
def _read(path: str, version: int) -> tuple[Dataset, dict[str, np.ndarray]]:
    """The dataset, and each asset's rows in time order. Jobs of one worker share them."""
    data = load(path)
    if data.assets is None:
        return data, {}
    order = np.arange(len(data.X)) if data.time is None else np.argsort(data.time, kind="stable")
    positions = pd.Series(order).groupby(data.assets[order]).indices
    return data, {str(asset): order[positions[asset]] for asset in sorted(positions)}


@dataclass
class Problem:
    """The papers' experiments. `forward.ForwardProblem` is the other."""

    job: dict[str, Any]

    def __post_init__(self) -> None:
        path = self.job["inputs"]["data"]
        self.data, self.series = _read(path, Path(path).stat().st_ctime_ns)
        self.reseed(0)

    def reseed(self, number: int) -> None:
        """Train with another of the fold's seeds. Every result has the first."""
        stream = generator(self.job["training_seed"], "model", self.job["fold"])
        self.seed = int(stream.integers(2**31, size=number + 1)[number])

    @cached_property
    def labels(self) -> np.ndarray | None:
        if self.job.get("normal_class") is None:
            return self.data.labels
        return (self.data.classes != self.job["normal_class"]).astype(np.int8)

    @cached_property
    def times(self) -> np.ndarray:
        """Each row's time as a number: microseconds for a date, and else its place in its asset."""
        time = self.data.time
        if time is not None and time.dtype.kind in "Miuf":
            return (time.astype("datetime64[us]") if time.dtype.kind == "M" else time).astype(float)
        places = np.arange(len(self.data.X), dtype=float)
        for rows in self.series.values():
            places[rows] = np.arange(len(rows))
        return places

    @property
    def can_tune(self) -> bool:
        """Whether a search on the rows outside the fold has seen none of this job's test rows."""
        return True

    @cached_property
    def protocol(self) -> Protocol:
        job = self.job
        return Protocol(self.labels, self.series, job["per_asset"], job["folds"], job["seed"])

    def detector(self, selected: dict[str, Any]) -> Detector:
        params = selected | self.job["params"]
        return build(self.job["base"], params, self.data.conditions, self.seed)

    def splits(self) -> list[Partition]:
        """One split for each model of a fit or score job."""
        job, informed = self.job, self.detector({}).informed
        if job["protocol"] == "transductive":
            return self.protocol.transductive(job["fold"], informed)
        if job["protocol"] == "sweep":
            return self.protocol.sweep(job["fold"], job["keep"], job["control"], informed)
        assert self.labels is not None
        rng = generator(job["seed"], "holdout", job["fold"])
        return [holdout(self.labels, job["shares"], job["contamination"], rng, informed)]

    def tuning_splits(self) -> list[Partition]:
        return self.protocol.tuning(self.job["fold"], self.detector({}).informed)

    def blank_record(self, split: Partition) -> ModelRecord:
        record = ModelRecord(asset=split.asset, train_rows=len(split.train))
        if self.labels is not None and len(split.train):
            record.contamination = float(self.labels[split.train].mean())
        return record

    def summary(self, model: Any) -> dict[str, Any]:
        return model.summary()

    def fit(self, method: Detector, split: Partition) -> Any:
        """The only labels that reach a method are those of `split.shown`."""
        if not len(split.train):
            raise Declined("there are no rows to train on")
        if method.window > 1 and not self.series:
            raise Declined(NO_WINDOW)
        X, order = self._rows(method, split.train)
        y = np.isin(split.train, split.shown).astype(np.int8) if method.informed else None
        validation = self._rows(method, split.validation)[0] if len(split.validation) else None
        seed_worker(self.seed)
        return method.fit(X, y, **order, validation=validation)

    def columns(self) -> dict[str, np.ndarray]:
        """Those of `score`, with no rows."""
        return {"score": np.empty(0)}

    def score(self, model: Any, split: Partition) -> dict[str, np.ndarray]:
        """An asset's series is scored whole, so that methods with a memory see no gaps."""
        if self.job.get("protocol", "transductive") == "transductive":
            return {"score": self._pick(model.train_scores_, split.train, split.test)}
        rows = split.test if split.asset is None else self.series[split.asset]
        X, order = self._rows(model, rows)
        return {"score": self._pick(model.anomaly_score(X, **order), rows, split.test)}

    def _rows(self, method: Detector, rows: np.ndarray) -> tuple[Any, dict[str, np.ndarray]]:
        X = self.data.X.take(rows, axis=0)
        order = {} if self.data.assets is None else {"assets": self.data.assets[rows]}
        if method.window > 1:
            order["breaks"] = self._predecessors[rows] != np.append(-2, rows[:-1])
        return pd.DataFrame(X, columns=self.data.columns) if method.conditions else X, order

    @cached_property
    def _predecessors(self) -> np.ndarray:
        """For each row, the one just before it; -1 at an asset's start, and after a gap."""
        before = np.full(len(self.data.X), -1)
        pairs = np.concatenate([np.c_[rows[:-1], rows[1:]] for rows in self.series.values()])
        steps = np.diff(self.times[pairs])[:, 0]
        earlier, later = pairs[steps <= LATE * (median_step(steps) or 1)].T
        before[later] = earlier
        return before

    def _pick(self, scores: np.ndarray, scored: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        by_row = np.empty(len(self.data.X))
        by_row[scored] = scores
        return by_row[wanted]


def problem_of(job: dict[str, Any]) -> Problem:
    if job.get("protocol") == "forward" or job.get("objective") in ALARM_METRICS:
        # By name, so that an edit to the alarm code reruns no other job.
        return resolve_name("wearsift.pipeline.forward:ForwardProblem")(job)
    return Problem(job)
