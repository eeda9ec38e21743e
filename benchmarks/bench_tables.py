"""The table reader against pandas, which only parses: it checks no dialect, date or duplicate."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.harness import Comparison, timed
from benchmarks.simulated import sensors
from wearsift.tables import read_table

FORMATS = {
    "csv": (partial(pd.DataFrame.to_csv, index=False), partial(pd.read_csv, parse_dates=["time"])),
    "parquet": (pd.DataFrame.to_parquet, pd.read_parquet),
    "xlsx": (
        partial(pd.DataFrame.to_excel, index=False),
        partial(pd.read_excel, engine="calamine"),
    ),
}
CASES = [
    ("csv", 500, 40),
    ("csv", 20_000, 40),
    ("csv", 200_000, 40),
    ("csv", 200_000, 3),
    ("csv", 1_000, 2_000),
    ("parquet", 200_000, 40),
    ("xlsx", 5_000, 40),
]


def compare() -> Iterator[Comparison]:
    with TemporaryDirectory() as folder:
        for suffix, rows, width in CASES:
            frame = pd.DataFrame(sensors(rows, width).astype(float).round(3)).add_prefix("s")
            times = pd.date_range("2026-01-01", periods=rows, freq="min")
            path, (write, read) = Path(folder, f"a.{suffix}"), FORMATS[suffix]
            write(frame.assign(time=times, pump="P-1"), path)
            theirs, _ = timed(partial(read, path))
            ours, _ = timed(partial(read_table, path, asset="pump", time="time"))
            must = 1 if (suffix, rows, width) == ("csv", 200_000, 40) else None
            yield Comparison(f"Read {suffix}, {rows:,} x {width:,}", "pandas", theirs, ours, must)
