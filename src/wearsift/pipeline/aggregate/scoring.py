"""One pass over the score files, which turns each into metrics and small data for plots."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from wearsift.errors import Undefined
from wearsift.evaluation.catalogue import (
    ALARM_METRICS,
    DETECTION_METRICS,
    EVENT_METRICS,
    TREND_METRICS,
)
from wearsift.evaluation.chance import detection_chance
from wearsift.evaluation.intervals import RowResampler
from wearsift.evaluation.measures import Measures
from wearsift.pipeline.aggregate import shapes
from wearsift.pipeline.aggregate.health import HealthCurves
from wearsift.pipeline.records import RunRecord, read_scores

RUN_COLUMNS = ["dataset", "method", "seed", "protocol", "control", "fold", "keep", "normal_class"]
RANDOM_SCORINGS = 5  # behind a chance level that has no formula


class Value(NamedTuple):
    run: int
    asset: str
    metric: str
    value: float = np.nan
    chance: float = np.nan
    rows: int | None = None
    anomalies: int | None = None
    contamination: float | None = None
    status: str = "ok"
    reason: str = ""


@dataclass
class Scored:
    records: list[RunRecord]  # `run` counts these
    runs: pd.DataFrame  # a row per score file, in the config's order
    values: pd.DataFrame  # a row per run, asset and metric, with the run's columns
    draws: dict[int, dict[str, np.ndarray]]  # by run and metric, where rows are the unit
    prognostics: pd.DataFrame
    plots: dict[str, pd.DataFrame]

    @property
    def run_columns(self) -> list[str]:
        """What tells the runs apart, but for a hold-out study's `level`."""
        return [name for name in (*RUN_COLUMNS, "setting") if name in self.runs]

    def select(self, protocol: str, control: str = "") -> pd.DataFrame:
        values = self.values
        return values[(values["protocol"] == protocol) & (values["control"] == control)]


def score_runs(
    paths: Iterable[Path], config: dict[str, Any], datasets: dict[str, dict[str, Any]]
) -> Scored:
    scorer = _Scorer(config, datasets)
    for path in paths:
        scorer.add(*read_scores(path))
    runs = _runs(scorer.records, list(datasets), config["methods"], config.get("forward", []))
    values = pd.DataFrame(scorer.values, columns=Value._fields).astype(
        {"value": float, "contamination": float, "rows": "Int64", "anomalies": "Int64"}
    )
    return Scored(
        scorer.records,
        runs,
        runs.merge(values, on="run"),
        scorer.draws,
        scorer.curves.agreement(),
        {
            "health": scorer.curves.health(scorer.seeds[0]),
            "distributions": pd.DataFrame(scorer.histograms),
        },
    )


def _runs(
    records: list[RunRecord], datasets: list[str], methods: list[str], forward: list[str]
) -> pd.DataFrame:
    places = defaultdict(lambda: len(methods), {name: i for i, name in enumerate(methods)})

    def order(run: int) -> tuple[Any, ...]:
        r = records[run]
        method = places[r.method.partition("~")[0] if r.grid else r.method]
        share = ["", *forward].index(r.setting)
        setting = (
            share,
            r.normal_class or 0,
            r.contamination or 0,
            -(r.keep or 0),
            r.training_seed,
            r.fold,
        )
        return datasets.index(r.dataset), method, str(r.grid), r.control or "", *setting

    columns = [*RUN_COLUMNS, "setting"] if forward else RUN_COLUMNS
    rows = [
        {name: getattr(records[run], name) for name in columns if name != "seed"}
        | {"seed": records[run].training_seed}
        | {"run": run, "level": records[run].contamination, "note": records[run].note}
        for run in sorted(range(len(records)), key=order)
    ]
    runs = pd.DataFrame(rows, columns=["run", *columns, "level", "note"])
    runs = runs.fillna({"control": ""})
    return runs.astype({"keep": float, "level": float, "normal_class": "Int64"})


class _Scorer:
    def __init__(self, config: dict[str, Any], datasets: dict[str, dict[str, Any]]) -> None:
        self.config, self.datasets = config, datasets
        self.records: list[RunRecord] = []
        self.values: list[Value] = []
        self.draws: dict[int, dict[str, np.ndarray]] = {}
        self.histograms: list[dict[str, Any]] = []
        self.curves = HealthCurves(config["smoothing_window"], config["seed"])
        self.outside: list[str] = config.get("metrics", [])
        self.seeds: list[int] = config.get("seeds") or [config["seed"]]
        self._chances: dict[tuple[str, int, bytes], float] = {}

    @cached_property
    def resampler(self) -> RowResampler:
        return RowResampler(self.config["seed"])

    def add(self, table: pa.Table, record: RunRecord) -> None:
        run = len(self.records)
        self.records.append(record)
        if record.training_seed is None:
            record.training_seed = self.seeds[0]
        to_failure = self.datasets[record.dataset]["task"] == "degradation"
        names = self._metrics(record, to_failure)
        for model in record.models:
            if model.status != "ok":
                self.values += [
                    Value(run, model.asset or "", name, status=model.status, reason=model.reason)
                    for name in names
                    if name not in EVENT_METRICS or record.protocol == "forward"
                ]
        ratios = {model.asset: model.contamination for model in record.models}
        all_labels, all_scores = table["label"].fill_null(-1).to_numpy(), table["score"].to_numpy()
        alarms = table["alarm"].to_numpy() if record.protocol == "forward" else None
        parts = list(_assets(table))
        for asset, rows in parts:
            labels, scores = None if to_failure else all_labels[rows], all_scores[rows]
            alarm = None if alarms is None else alarms[rows]
            measures = Measures(labels, scores, alarm, self.config["smoothing_window"])
            blank = Value(
                run, asset, "", rows=len(scores), contamination=ratios.get(asset, ratios.get(None))
            )
            if labels is None:
                self.values += [
                    _measure(blank._replace(chance=0), name, measures) for name in names
                ]
                if record.protocol == "transductive" and not record.control:
                    self.curves.add(record, asset, scores)
                continue
            anomalies = int(labels.sum())
            mixed = 0 < anomalies < len(labels)
            for name in names:
                if name not in EVENT_METRICS or (asset and (mixed or alarm is not None)):
                    chance = self._chance(name, labels) if mixed else np.nan
                    known = blank._replace(anomalies=anomalies, chance=chance)
                    self.values.append(_measure(known, name, measures))
            if mixed and not asset and record.protocol in ("transductive", "sweep"):
                self.draws[run] = self._draws(record, table["row"].to_numpy(), labels, scores)
        if parts and self._shows_distribution(record):
            asset, rows = parts[0] if record.models[0].asset else ("", slice(None))
            key = {"dataset": record.dataset, "method": record.method, "keep": record.keep}
            key |= {"asset": asset, "contamination": ratios.get(asset or None)}
            self.histograms += [
                key | bar for bar in shapes.histogram(all_labels[rows], all_scores[rows])
            ]

    def _shows_distribution(self, record: RunRecord) -> bool:
        if record.protocol != "sweep" or record.control or record.fold:
            return False
        ends = min(self.config["keep"]), max(self.config["keep"])
        return record.keep in ends and record.training_seed == self.seeds[0]

    def _metrics(self, record: RunRecord, to_failure: bool) -> list[str]:
        if to_failure:
            return list(TREND_METRICS)
        names = [*DETECTION_METRICS, *self.outside]
        if record.protocol == "forward":
            names += ["vus_pr", *ALARM_METRICS]
        elif record.protocol == "transductive" and not record.control:
            names += EVENT_METRICS
        objective = self.datasets[record.dataset].get("objective")
        if objective in EVENT_METRICS and record.protocol != "sweep" and objective not in names:
            names.append(objective)
        return names

    def _chance(self, name: str, labels: np.ndarray) -> float:
        if name in DETECTION_METRICS:
            return detection_chance(labels.mean())[name]
        key = name, len(labels), np.flatnonzero(labels).tobytes()
        if key not in self._chances:
            rng, blank, found = np.random.default_rng(self.config["seed"]), Value(0, "", ""), []
            for scores in rng.random((RANDOM_SCORINGS, len(labels))):
                # Random alarms: as many rows as there are anomalies.
                alarm = scores < labels.mean()
                found.append(_measure(blank, name, Measures(labels, scores, alarm)).value)
            self._chances[key] = pd.Series(found).mean()
        return self._chances[key]

    def _draws(
        self, record: RunRecord, rows: np.ndarray, labels: np.ndarray, scores: np.ndarray
    ) -> dict[str, np.ndarray]:
        draws = self.resampler.metrics(rows, labels, scores)
        for name in self.outside if record.protocol == "transductive" else ():
            draws[name] = self.resampler.of_function(partial(_of, name), rows, labels, scores)
        return draws


def _of(name: str, labels: np.ndarray, scores: np.ndarray) -> float:
    return Measures(labels, scores)(name)


def _measure(blank: Value, metric: str, measures: Measures) -> Value:
    try:
        return blank._replace(metric=metric, value=measures(metric))
    except Undefined as error:
        return blank._replace(metric=metric, status="undefined", reason=str(error))


def _assets(table: pa.Table) -> Iterator[tuple[str, slice]]:
    """Each asset's rows; one nameless part where there are no assets."""
    if len(table):
        runs = pc.run_end_encode(table["asset"].combine_chunks())
        stops = runs.run_ends.to_pylist()
        for asset, start, stop in zip(runs.values.to_pylist(), [0, *stops], stops, strict=False):
            yield asset or "", slice(start, stop)
