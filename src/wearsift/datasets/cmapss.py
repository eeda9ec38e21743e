"""C-MAPSS turbofan engines run to failure: the training files of NASA's FD001 to FD004."""

from functools import partial
from pathlib import Path

import numpy as np

from wearsift.datasets.base import Dataset, Source
from wearsift.datasets.download import fetch, unzip, verify
from wearsift.datasets.raw import reading, shortfall, spaced_numbers

ADDRESS = (
    "https://phm-datasets.s3.amazonaws.com/NASA/"
    "6.+Turbofan+Engine+Degradation+Simulation+Data+Set.zip"
)
CHECKSUM = "md5:79a22f36e80606c69d0e9e4da5bb2b7a"  # of the inner archive
ENGINES = {1: 100, 2: 260, 3: 100, 4: 249}  # the readme says 248, but the file holds 249
ROWS = {1: 20_631, 2: 53_759, 3: 24_720, 4: 61_249}
SIX_CONDITIONS = (2, 4)
SETTINGS = ["setting_1", "setting_2", "setting_3"]
SENSORS = [f"sensor_{number}" for number in range(1, 22)]


def download(folder: Path) -> None:
    inner = unzip(fetch(ADDRESS, folder / "cmapss.zip", None), folder, "CMAPSSData.zip")[0]
    unzip(verify(inner, CHECKSUM, ADDRESS), folder, "train_FD00?.txt")


def load(subset: int, folder: Path) -> Dataset:
    """A row per flight cycle, engine after engine."""
    path = folder / f"train_FD00{subset}.txt"
    with reading(path, ADDRESS):
        numbers = spaced_numbers(path, 26)
        if (numbers[:, :2] % 1).any():
            raise ValueError("the first two columns, engine and cycle, must be whole numbers")
    numbers = numbers[np.lexsort((numbers[:, 1], numbers[:, 0]))]
    engines, owner = np.unique(numbers[:, 0], return_inverse=True)
    # At a single operating point the settings are only noise: neither conditions nor sensors.
    conditions = list(SETTINGS) if subset in SIX_CONDITIONS else []
    columns = conditions + SENSORS
    return Dataset(
        X=numbers[:, -len(columns) :].copy(),
        columns=columns,
        assets=np.array([f"engine-{engine:03.0f}" for engine in engines])[owner],
        conditions=conditions,
        partial=shortfall(
            engines=(len(engines), ENGINES[subset]), rows=(len(numbers), ROWS[subset])
        ),
    )


SOURCES = {
    f"cmapss-{subset}": Source(
        load=partial(load, subset),
        task="degradation",
        folder="cmapss",
        download=download,
        group="cmapss",
        credit=f"Saxena and Goebel 2008, NASA's engine simulation: {ADDRESS}",
    )
    for subset in ENGINES
}
