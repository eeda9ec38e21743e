"""FEMTO (PRONOSTIA) bearings run to failure, from raw vibration bursts to 24 features."""

import re
from functools import partial
from pathlib import Path

import numpy as np

from wearsift.datasets.base import Dataset, Source
from wearsift.datasets.download import fetch, unzip
from wearsift.datasets.femto_features import FEATURES, burst_features
from wearsift.datasets.raw import comma_numbers, reading, shortfall

ADDRESS = "https://phm-datasets.s3.amazonaws.com/NASA/10.+FEMTO+Bearing.zip"
CHECKSUM = "sha256:e21bb22bd8d54fd18ebe98b4b4e094c0c40469bda19811a2a642d5cc84ebd81f"
# The archive's `Test_set` holds the runs of `Full_Test_Set` cut short, so it is never read.
PARTS = {"Training_set.zip": "Learning_set", "Validation_Set.zip": "Full_Test_Set"}
BURSTS = {  # per operating condition, of each run
    1: (2803, 871, 2375, 1428, 2463, 2448, 2259),
    2: (911, 797, 1955, 751, 2311, 701, 230),
    3: (515, 1637, 434),
}
SAMPLES = 2560
_BURSTS_AT_ONCE = 32  # few enough to stay in the processor's cache


def download(folder: Path) -> None:
    outer = fetch(ADDRESS, folder / "femto.zip", CHECKSUM)
    unzip(unzip(outer, folder, "FEMTOBearingDataSet.zip")[0], folder, *PARTS)
    for archive, part in PARTS.items():
        unzip(folder / archive, folder, f"{part}/Bearing*/acc_*.csv")


def load(condition: int, folder: Path) -> Dataset:
    """A row per burst, bearing after bearing."""
    published = BURSTS[condition]
    names = [f"Bearing{condition}_{number + 1}" for number in range(len(published))]
    runs = {name: files for name in names if (files := _burst_files(folder, name))}
    with reading(folder, ADDRESS):
        if not runs:
            raise ValueError(
                f"it holds no run of condition {condition}, such as "
                f"Learning_set/{names[0]}/acc_00001.csv"
            )
    files = [file for run in runs.values() for file in run]
    features = [
        burst_features(np.array([_read(file) for file in files[start : start + _BURSTS_AT_ONCE]]))
        for start in range(0, len(files), _BURSTS_AT_ONCE)
    ]
    return Dataset(
        X=np.concatenate(features).reshape(len(files), -1),
        columns=[f"{axis}_{feature}" for axis in "hv" for feature in FEATURES],
        assets=np.repeat(list(runs), [len(run) for run in runs.values()]),
        partial=shortfall(runs=(len(runs), len(names)), bursts=(len(files), sum(published))),
    )


def _burst_files(folder: Path, bearing: str) -> list[Path]:
    """In the order of their numbers, since the clock inside some files is wrong."""
    for part in PARTS.values():
        numbered = [
            (int(match[1]), file)
            for file in (folder / part / bearing).glob("acc_*.csv")
            if (match := re.fullmatch(r"acc_(\d+)", file.stem))
        ]
        if numbered:
            return [file for _, file in sorted(numbered)]
    return []


def _read(file: Path) -> np.ndarray:
    """The horizontal and the vertical acceleration, which follow four columns of clock."""
    with reading(file, ADDRESS):
        numbers = comma_numbers(file.read_bytes().replace(b";", b","), 6)
        if len(numbers) != SAMPLES:
            raise ValueError(f"a burst has {SAMPLES} samples, and this has {len(numbers)}")
    return numbers[:, 4:].T


SOURCES = {
    f"femto-{condition}": Source(
        load=partial(load, condition),
        task="degradation",
        folder="femto",
        download=download,
        group="femto",
        credit=f"Nectoux et al. 2012, FEMTO-ST, no licence stated: {ADDRESS}",
    )
    for condition in BURSTS
}
