"""What a dataset is, and what the workflow knows of it before reading it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np

from wearsift.errors import InputError, require_known
from wearsift.storage import Stored

Task = Literal["detection", "degradation", "holdout"]
_PER_ROW = {"labels": np.int8, "assets": str, "time": None, "test": bool, "classes": None}


@dataclass(kw_only=True)
class Dataset(Stored):
    """Rows in the order that `row` counts in the results."""

    X: np.ndarray  # rows x columns, NaN where missing; or images: n x C x H x W bytes
    columns: list[str] = field(default_factory=list)
    labels: np.ndarray | None = None  # 1 for an anomaly
    assets: np.ndarray | None = None  # each row's asset name
    time: np.ndarray | None = None  # dates or numbers; None where the rows are in time order
    test: np.ndarray | None = None  # True for the later rows, if the dataset has its own cut
    fault_runs: dict[str, np.ndarray] = field(default_factory=dict)  # faulty rows to train on
    classes: np.ndarray | None = None  # for images whose classes take turns as the normal one
    conditions: list[str] = field(default_factory=list)  # columns that give the operating point
    partial: str = ""  # what this copy lacks of the published set

    def __post_init__(self) -> None:
        """Take frames and lists too, and refuse what would fail in a later job."""
        names = self.columns if len(self.columns) else getattr(self.X, "columns", ())
        self.columns = list(map(str, names))
        self.X = np.asarray(self.X)
        if self.X.ndim not in (2, 4) or self.X.dtype.kind not in "fiub" or not self.X.size:
            raise InputError(f"X must be rows of numbers, not {self.X.dtype} of {self.X.shape}")
        if self.X.ndim == 2:
            self.columns = self.columns or [f"x{number}" for number in range(self.X.shape[1])]
            if len(self.columns) != self.X.shape[1]:
                raise InputError(f"X has {self.X.shape[1]} columns, and {len(self.columns)} names")
        for name in self.conditions:
            require_known("condition column", name, self.columns)
        for name, kind in _PER_ROW.items():
            if (given := getattr(self, name)) is not None:
                if np.shape(given) != (len(self.X),):
                    raise InputError(f"{name} needs one value for each of {len(self.X):,} rows")
                if name in ("labels", "test") and not np.isin(given, (0, 1)).all():
                    raise InputError(f"{name} must be 0 or 1 in every row")
                setattr(self, name, np.asarray(given, kind))


@dataclass(frozen=True, kw_only=True)
class Source:
    """A dataset's entry in the name table. The Snakefile reads it, so its module imports light."""

    load: Callable[..., Dataset]  # takes the folder (if it has one), then `dataset_options`
    task: Task
    folder: str | None = None  # under `data_dir`
    download: Callable[[Path], None] | None = None  # fills an empty folder
    swept: bool = False
    per_asset: bool = False
    forward: bool = True  # False where no row is earlier than another
    group: str | None = None  # datasets of one group count as one in means
    simulated: bool = False
    credit: str = ""  # the publisher, and where to get it
    shares: tuple[float, float] = (0.6, 0.2)  # hold-out: training and validation; the rest is test
    classes: tuple[int, ...] = ()  # hold-out: the classes that can take a turn as normal

    def __post_init__(self) -> None:
        if self.task == "holdout" and (self.per_asset or self.swept):
            raise InputError(
                "a hold-out Source has one model and no sweep: for `per_asset` or `swept`, "
                'use task="detection"'
            )
