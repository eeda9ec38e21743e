"""What a dataset is, and what the workflow knows of it before reading it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np

from wearsift.errors import InputError
from wearsift.storage import Stored

Task = Literal["detection", "degradation", "holdout"]


@dataclass(kw_only=True)
class Dataset(Stored):
    """Rows in the order that `row` counts in the results."""

    X: np.ndarray  # rows x columns, NaN where missing; or images: n x C x H x W bytes
    columns: list[str] = field(default_factory=list)
    labels: np.ndarray | None = None  # 1 for an anomaly
    assets: np.ndarray | None = None  # each row's asset name
    time: np.ndarray | None = None  # sorts an asset's rows; None where they are in time order
    classes: np.ndarray | None = None  # for images whose classes take turns as the normal one
    conditions: list[str] = field(default_factory=list)  # columns that give the operating point
    partial: str = ""  # what this copy lacks of the published set


@dataclass(frozen=True, kw_only=True)
class Source:
    """A dataset's entry in the name table. The Snakefile reads it, so its module imports light."""

    load: Callable[..., Dataset]  # takes the folder (if it has one), then `dataset_options`
    task: Task
    folder: str | None = None  # under `data_dir`
    download: Callable[[Path], None] | None = None  # fills an empty folder
    swept: bool = False
    per_asset: bool = False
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
