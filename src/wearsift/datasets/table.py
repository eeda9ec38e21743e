"""A user's own table, from the config's `tables`."""

from pathlib import Path
from typing import Any

import numpy as np

from wearsift.datasets.base import Dataset
from wearsift.errors import InputError


def load(*paths: Path, **options: Any) -> Dataset:
    from wearsift.tables import read_table

    table = read_table(paths, **options)
    for note in [*table.notes, *(f"left out {c!r}: {why}" for c, why in table.left_out.items())]:
        print(note)  # to the job's log
    assets = time = None
    if table.assets is not None or table.time is not None:
        one_asset = np.full(len(table.sensors), "all")
        assets = one_asset if table.assets is None else np.asarray(table.assets, dtype=str)
    if table.time is not None:
        time = table.time.to_numpy("datetime64[us]" if table.time.dtype.kind == "M" else float)
    elif assets is not None and table.test is not None:
        # The order of the files must not put test.csv before train.csv.
        time = np.empty(len(table), np.int64)
        time[np.lexsort((table.test, assets))] = np.arange(len(table))
    if table.time is not None and table.test is not None and assets is not None:
        test, owners = table.test[table.order], assets[table.order]
        if (back := test[:-1] & ~test[1:] & (owners[:-1] == owners[1:])).any():
            raise InputError(
                f"{paths[0]}: column {options['split']!r} puts a train row of "
                f"{str(owners[back.argmax()])!r} after a test row: training must come first in time"
            )
    return Dataset(
        X=np.ascontiguousarray(table.sensors),
        columns=list(table.sensors.columns),
        labels=table.labels,
        assets=assets,
        time=time,
        test=table.test,
        conditions=list(table.conditions),
    )
