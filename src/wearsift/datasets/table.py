"""A user's own table, from the config's `tables`."""

from pathlib import Path
from typing import Any

import numpy as np

from wearsift.datasets.base import Dataset


def load(path: Path, **options: Any) -> Dataset:
    from wearsift.tables import read_table

    table = read_table(path, **options)
    for note in [*table.notes, *(f"left out {c!r}: {why}" for c, why in table.left_out.items())]:
        print(note)  # to the job's log
    assets = time = None
    if table.assets is not None or table.time is not None:
        one_asset = np.full(len(table.sensors), "all")
        assets = one_asset if table.assets is None else np.asarray(table.assets, dtype=str)
        time = np.argsort(table.order)
    return Dataset(
        X=np.ascontiguousarray(table.sensors),
        columns=list(table.sensors.columns),
        labels=table.labels,
        assets=assets,
        time=time,
        conditions=list(table.conditions),
    )
