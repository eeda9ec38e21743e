"""One pass over the score files, which turns each into metrics and small data for plots."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from wearsift.errors import Undefined
from wearsift.evaluation import events, metrics
from wearsift.evaluation.chance import detection_chance
from wearsift.evaluation.intervals import DETECTION_METRICS, RowResampler
from wearsift.pipeline.aggregate import shapes
from wearsift.pipeline.aggregate.health import HealthCurves
from wearsift.pipeline.records import RunRecord, read_scores

RUN_COLUMNS = ["dataset", "method", "protocol", "control", "fold", "keep", "normal_class"]
TREND_METRICS = ("monotonicity", "monotonicity_smoothed", "spearman")
EVENT_METRICS = {
    "vus_pr": events.vus_pr,
    "event_recall": events.event_recall,
    "false_alarms": events.false_alarms,
    "detection_delay": events.detection_delay,
}
LOWER_IS_BETTER = ("false_alarms", "detection_delay")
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

    def select(self, protocol: str, control: str = "") -> pd.DataFrame:
        values = self.values
        return values[(values["protocol"] == protocol) & (values["control"] == control)]


def score_runs(
    paths: Iterable[Path], config: dict[str, Any], datasets: dict[str, dict[str, Any]]
) -> Scored:
    scorer = _Scorer(config, datasets)
    for path in paths:
        scorer.add(*read_scores(path))
    runs = _runs(scorer.records, list(datasets), config["methods"])
    values = pd.DataFrame(scorer.values, columns=Value._fields).astype(
        {"value": float, "contamination": float, "rows": "Int64", "anomalies": "Int64"}
    )
    return Scored(
        scorer.records,
        runs,
        runs.merge(values, on="run"),
        scorer.draws,
        scorer.curves.agreement(),
        {"health": scorer.curves.health(), "distributions": pd.DataFrame(scorer.histograms)},
    )


def _runs(records: list[RunRecord], datasets: list[str], methods: list[str]) -> pd.DataFrame:
    places = defaultdict(lambda: len(methods), {name: i for i, name in enumerate(methods)})

    def order(run: int) -> tuple[Any, ...]:
        r = records[run]
        method = places[r.method.partition("~")[0] if r.grid else r.method]
        setting = (r.normal_class or 0, r.contamination or 0, -(r.keep or 0), r.fold)
        return datasets.index(r.dataset), method, str(r.grid), r.control or "", *setting

    rows = [
        {name: getattr(records[run], name) for name in RUN_COLUMNS}
        | {"run": run, "level": records[run].contamination, "note": records[run].note}
        for run in sorted(range(len(records)), key=order)
    ]
    runs = pd.DataFrame(rows, columns=["run", *RUN_COLUMNS, "level", "note"])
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
        self._event_chances: dict[tuple[int, bytes], dict[str, float]] = {}

    @cached_property
    def resampler(self) -> RowResampler:
        return RowResampler(self.config["seed"])

    def add(self, table: pa.Table, record: RunRecord) -> None:
        run = len(self.records)
        self.records.append(record)
        to_failure = self.datasets[record.dataset]["task"] == "degradation"
        main = record.protocol == "transductive" and not record.control
        for model in record.models:
            if model.status != "ok":
                self.values += [
                    Value(run, model.asset or "", metric, status=model.status, reason=model.reason)
                    for metric in (TREND_METRICS if to_failure else DETECTION_METRICS)
                ]
        ratios = {model.asset: model.contamination for model in record.models}
        all_labels, all_scores = table["label"].fill_null(-1).to_numpy(), table["score"].to_numpy()
        parts = list(_assets(table))
        for asset, rows in parts:
            labels, scores = all_labels[rows], all_scores[rows]
            ratio = ratios.get(asset, ratios.get(None))
            blank = Value(run, asset, "", rows=len(scores), contamination=ratio)
            if to_failure:
                self._trends(blank, scores)
                if main:
                    self.curves.add(record, asset, scores)
                continue
            blank = blank._replace(anomalies=int(labels.sum()))
            if not self._detection(blank, labels, scores):
                continue
            if not asset and record.protocol != "holdout":
                self.draws[run] = self.resampler.metrics(table["row"].to_numpy(), labels, scores)
            if asset and main:
                self._events(blank, labels, scores)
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
        return record.keep in (min(self.config["keep"]), max(self.config["keep"]))

    def _detection(self, blank: Value, labels: np.ndarray, scores: np.ndarray) -> bool:
        try:
            ranking = metrics.rank(labels, scores)
        except Undefined as error:
            blank = blank._replace(status="undefined", reason=str(error))
            self.values += [blank._replace(metric=metric) for metric in DETECTION_METRICS]
            return False
        self.values += [
            blank._replace(metric=metric, value=float(getattr(ranking, metric)()), chance=chance)
            for metric, chance in detection_chance(labels.mean()).items()
        ]
        return True

    def _trends(self, blank: Value, scores: np.ndarray) -> None:
        blank = blank._replace(chance=0)
        window = self.config["smoothing_window"]
        self.values += [
            _measure(blank, "monotonicity", metrics.monotonicity, scores),
            _measure(blank, "monotonicity_smoothed", metrics.monotonicity_smoothed, scores, window),
            _measure(blank, "spearman", metrics.spearman, scores),
        ]

    def _events(self, blank: Value, labels: np.ndarray, scores: np.ndarray) -> None:
        key = len(labels), np.flatnonzero(labels).tobytes()
        if key not in self._event_chances:
            noise = np.random.default_rng(self.config["seed"]).random(
                (RANDOM_SCORINGS, len(labels))
            )
            self._event_chances[key] = {
                name: pd.Series([_measure(blank, name, f, labels, s).value for s in noise]).mean()
                for name, f in EVENT_METRICS.items()
            }
        self.values += [
            _measure(blank._replace(chance=self._event_chances[key][name]), name, f, labels, scores)
            for name, f in EVENT_METRICS.items()
        ]


def _measure(blank: Value, metric: str, function: Callable[..., float], *arguments: Any) -> Value:
    try:
        return blank._replace(metric=metric, value=function(*arguments))
    except Undefined as error:
        return blank._replace(metric=metric, status="undefined", reason=str(error))


def _assets(table: pa.Table) -> Iterator[tuple[str, slice]]:
    """Each asset's rows; one nameless part where there are no assets."""
    if len(table):
        runs = pc.run_end_encode(table["asset"].combine_chunks())
        stops = runs.run_ends.to_pylist()
        for asset, start, stop in zip(runs.values.to_pylist(), [0, *stops], stops, strict=False):
            yield asset or "", slice(start, stop)
