"""The files that jobs leave for the aggregate step: held-out scores and tuning histories."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

import pyarrow as pa
import pyarrow.parquet as pq

from wearsift.errors import Declined, Diverged
from wearsift.storage.atomic import atomic, write_text

FORMAT_VERSION = 1
SCORE_COLUMNS = pa.schema(
    [("row", pa.int64()), ("asset", pa.string()), ("label", pa.int8()), ("score", pa.float64())]
)


@dataclass(kw_only=True)
class ModelRecord:
    """One fitted model, or the reason why there is none."""

    asset: str | None = None  # set where each asset has its own model
    status: Literal["ok", "declined", "diverged"] = "ok"
    reason: str = ""
    train_rows: int = 0
    contamination: float | None = None  # the share of anomalies among the training rows
    seconds: float = 0  # fit plus score
    summary: dict[str, Any] = field(default_factory=dict)  # the detector's `summary()`

    def decline(self, reason: Declined) -> None:
        self.status = "diverged" if isinstance(reason, Diverged) else "declined"
        self.reason = str(reason)
        print(f"{self.status}: {reason}")  # to the job's log


@dataclass(kw_only=True)
class RunRecord:
    """What a score file says about itself."""

    dataset: str
    method: str
    protocol: Literal["transductive", "sweep", "holdout", "forward"]
    fold: int  # or the replication, in a hold-out study
    training_seed: int | None = None  # None: the study's `seed`
    setting: str = ""  # of the forward experiment: `natural`, or the share asked for
    keep: float | None = None
    control: Literal["untuned", "clean", "constant", "blocks"] | None = None
    normal_class: int | None = None
    contamination: float | None = None  # what a hold-out study asked for
    grid: dict[str, Any] = field(default_factory=dict)  # the cell of `grid` that this method is
    params: dict[str, Any] = field(default_factory=dict)
    note: str = ""  # to show beside the run's figures
    models: list[ModelRecord] = field(default_factory=list)  # empty for a fold with no asset


@dataclass(kw_only=True)
class TuningRecord:
    dataset: str
    method: str
    fold: int
    training_seed: int | None = None
    objective: str
    params: dict[str, Any]  # the selected setting
    trials: list[dict[str, Any]]  # in order, each with `params` and `value` (None if it failed)
    challenges: list[dict[str, Any]] = field(default_factory=list)  # see `selection.select`
    note: str = ""  # why the defaults were used, if they were
    distributions: dict[str, str] = field(default_factory=dict)  # as Optuna writes them in JSON


def write_scores(path: Path, scores: pa.Table, record: RunRecord, key: str) -> None:
    """Rows are grouped by asset and in time order within it. Nulls mark no asset or no label."""
    with (
        atomic(path) as scratch,
        pq.ParquetWriter(scratch, scores.schema, store_schema=False) as out,
    ):
        out.write_table(scores)
        out.add_key_value_metadata({"wearsift": _encode(record, key)})


def read_scores(path: Path) -> tuple[pa.Table, RunRecord]:
    with pq.ParquetFile(path) as file:
        about = _decode(file.metadata.metadata[b"wearsift"])
        about["models"] = [ModelRecord(**model) for model in about["models"]]
        return file.read(use_threads=False), RunRecord(**about)


def write_tuning(path: Path, record: TuningRecord, key: str) -> None:
    write_text(path, _encode(record, key))


def read_tuning(path: Path) -> TuningRecord:
    return TuningRecord(**_decode(path.read_bytes()))


def _encode(record: RunRecord | TuningRecord, key: str) -> str:
    return json.dumps({"format": FORMAT_VERSION, **asdict(record), "key": key})


def _decode(text: bytes) -> dict[str, Any]:
    return {
        name: value for name, value in json.loads(text).items() if name not in ("format", "key")
    }
