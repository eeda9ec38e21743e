"""A historian's long export to a time grid, against pandas; and a very long one's memory."""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import polars as pl

from benchmarks.harness import Comparison, timed
from benchmarks.processes import peak_gigabytes, python_seconds
from benchmarks.simulated import sensors
from wearsift.tables import read_table

MACHINES, SENSORS = 5, 20
OPTIONS = {"time": "time", "tag": "tag", "value": "value", "tag_pattern": "{asset}.{sensor}"}
MOST_GIGABYTES = 2


def write_long(path: Path, rows: int) -> None:
    """Each tag is logged every minute, a few seconds apart from the others."""
    tags = pl.Series([f"P{m}.s{s}" for m in range(MACHINES) for s in range(SENSORS)])
    block = sensors(10_000 * MACHINES, SENSORS).astype(float).ravel()
    rng, start = np.random.default_rng(0), np.datetime64("2026-01-01", "ms")
    with path.open("wb") as file:
        for first in range(0, rows, len(block)):
            number = first + np.arange(len(block))
            seconds = number // len(tags) * 60 + number % len(tags) // 2
            columns = {
                "tag": tags.gather(number % len(tags)),
                "time": start + seconds * 1000,
                "value": (block + rng.normal(0, 0.1, len(block))).round(3),
            }
            pl.DataFrame(columns).write_csv(file, include_header=not first, datetime_format="%F %T")


def with_pandas(path: Path, every: str) -> pd.DataFrame:
    rows = pd.read_csv(path, parse_dates=["time"])
    return rows.pivot_table("value", "time", "tag").resample(every).mean()


def compare() -> Iterator[Comparison]:
    with TemporaryDirectory() as folder:
        write_long(path := Path(folder, "long.csv"), 10_000_000)
        for every in ("1min", "10min"):
            theirs, wide = timed(partial(with_pandas, path, every), repeats=1)
            ours, table = timed(partial(read_table, path, **OPTIONS, every=every), repeats=2)
            gap = np.abs(table.sensors["s3"][table.assets == "P1"] - wide["P1.s3"].to_numpy()).max()
            work = f"Long CSV of 10,000,000 rows to a grid of {every}"
            yield Comparison(work, "pandas", theirs, ours, 3, f"cells differ by {gap:.0e}")


if __name__ == "__main__":  # needs 7 GB of disk
    with TemporaryDirectory() as scratch:
        write_long(Path(scratch, "long.csv"), 100_000_000)
        options = [part for name, value in OPTIONS.items() for part in (f"--{name}", value)]
        for command in (
            ["fit", "long.csv", *(part.replace("_", "-") for part in options), "-o", "model"],
            ["score", "model", "long.csv", "-o", "scores.parquet"],
        ):
            seconds = python_seconds(["-m", "wearsift.cli", *command], scratch)
            print(f"{command[0]}: {seconds:.0f} s; peak so far {peak_gigabytes():.2f} GB")
    sys.exit(peak_gigabytes() > MOST_GIGABYTES)
