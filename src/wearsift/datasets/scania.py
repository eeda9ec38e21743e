"""APS Failure at Scania Trucks: a row per truck, 170 anonymised counters with missing cells."""

from pathlib import Path

import numpy as np

from wearsift.datasets.base import Dataset, Source
from wearsift.datasets.download import fetch, unzip
from wearsift.datasets.raw import reading, shortfall

ADDRESS = "https://archive.ics.uci.edu/static/public/421/aps+failure+at+scania+trucks.zip"
CHECKSUM = "sha256:5504d0402f54faaf97ac0ca085a621645763f5cfea2eb29c592b057d43d4db89"
FILES = ("aps_failure_training_set.csv", "aps_failure_test_set.csv")
ROWS = 76_000
WIDTH = 170


def download(folder: Path) -> None:
    unzip(fetch(ADDRESS, folder / "scania.zip", CHECKSUM), folder, *FILES)


def load(folder: Path) -> Dataset:
    """The training file's rows, then the test file's."""
    with reading(folder / FILES[0], ADDRESS):
        training = _read(folder / FILES[0])
    with reading(folder / FILES[1], ADDRESS):
        test = _read(folder / FILES[1])
        if test.columns != training.columns:
            raise ValueError(f"its columns differ from those of {FILES[0]}")
    X = np.concatenate([training.X, test.X])
    return Dataset(
        X=X,
        columns=training.columns,
        labels=np.r_[training.labels, test.labels],
        partial=shortfall(rows=(len(X), ROWS)),
    )


def _read(path: Path) -> Dataset:
    from pyarrow import csv

    with path.open("rb") as file:
        # The publisher puts a licence above the header; some copies have dropped it.
        above = (n for n, line in enumerate(file) if line.startswith((b"class,", b'"class",')))
        licence_lines = next(above, None)
    if licence_lines is None:
        raise ValueError("no header line starts with 'class,'")
    table = csv.read_csv(
        path,
        csv.ReadOptions(skip_rows=licence_lines, use_threads=False),
        convert_options=csv.ConvertOptions(null_values=["na", ""]),
    )
    classes, *counters = table.columns
    if len(counters) != WIDTH or not len(table):
        raise ValueError(f"expected rows of {WIDTH} features, found {len(table)} x {len(counters)}")
    if odd := set(classes.unique().to_pylist()) - {"neg", "pos"}:
        raise ValueError(f"a class is {odd.pop()!r}, not 'neg' or 'pos'")
    X = np.column_stack([counter.to_numpy().astype(float) for counter in counters])
    if np.isinf(X).any():
        raise ValueError("it holds an infinite value")
    labels = (classes.to_numpy() == "pos").astype(np.int8)
    return Dataset(X=X, columns=table.column_names[1:], labels=labels)


SOURCES = {
    "scania": Source(
        load=load,
        task="detection",
        folder="scania",
        download=download,
        swept=True,
        forward=False,
        credit=f"Scania CV AB 2016, GPL-3.0-or-later: {ADDRESS}",
    )
}
