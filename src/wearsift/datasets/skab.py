"""The Skoltech Anomaly Benchmark: 34 runs of a water pump rig, each with one fault."""

from pathlib import Path

import numpy as np

from wearsift.datasets.base import Dataset, Source
from wearsift.datasets.download import fetch
from wearsift.datasets.raw import reading, shortfall

HOME = "https://github.com/waico/SKAB"
ADDRESS = "https://raw.githubusercontent.com/waico/SKAB/b2c0d46c2971dcbfe71e26087b6d231998bb91c2"
ROWS = 37_401
TRAINING_ROWS = 400  # of each run, in the publisher's protocol
SENSORS = ["Accelerometer1RMS", "Accelerometer2RMS", "Current", "Pressure", "Temperature"]
SENSORS += ["Thermocouple", "Voltage", "Volume Flow RateRMS"]

# Each run, with the git blob id of its file.
_BLOBS = """
valve1/0 2ce187800cfc29a3fc533250b62149f68f55c0ee
valve1/1 d4ce8f6ed422f22efb2c2679f735fc3dd5ea60c5
valve1/2 70e2f50cbe6463c4dfcc95c6f6d40d67be94e7e5
valve1/3 2792f18d7832e79117725da7046a17a5f40f2dee
valve1/4 2cfb48e20657e00562e49ba5658a1ef304750404
valve1/5 65418bfb531d7e4ef894a0d6b00eac3a27b0dabd
valve1/6 3a3fd32f0f232fcfb31e9268629837a0c8228a58
valve1/7 3fb99f907437f4e0419e7737dd2619abe4b14a03
valve1/8 290ba1a262657e06ff04cee5a022655d0068e463
valve1/9 4e57a96cb5739ceba6c2ca9318c1d5f43e3b80ff
valve1/10 a441bf8e7038af7cb52cd0e7005e9cbeccceb37e
valve1/11 026521ed3d29a0ca86845f3514260973c59d8571
valve1/12 51b0d94b3e53375a2eab9ef5ac85789e6e08afbc
valve1/13 fe426d4fc5d495d7c4abcab6d9ddc4fa100ea2a5
valve1/14 d1cab0dce9c90c1a47ff844cb6a16e66e2c2ef42
valve1/15 dc0813ec1163e1e43ae6947ce99556c90971cedd
valve2/0 85ec83c9a4c3c2af065387466dc5d5b45758c8d9
valve2/1 d2426c2390c2a5b14f973ff418a8becb8938c970
valve2/2 a4c1abe69c1caedf0ccc9bd86d62bf421acc2b75
valve2/3 12475370ef2d4817ce7158dcb42b4664442c8a41
other/1 1d5cb568fbd330367d3af3f57d2ffe37bc3d68b6
other/2 dd66fd4413c28890447d062a69759b42c06fbbb1
other/3 42c6ba2e36ff3b7e25e4a90dfa6c25a93dc7ac82
other/4 c453c17da21df13c6609d76df0dbfab2d4a62426
other/5 f302805c7afb73e215cb9b8af874232720871678
other/6 8fbda89f0245c38fee59bac9e7349394bb660d5d
other/7 326c7b4f2f0beb430674e7328fcbc8daf22d4c9a
other/8 2676697f46974ae32de8c1a9775a89431dc9e0ab
other/9 5f7ec3c03b535dbafa1ed3d18e0f4679e0c4a69a
other/10 ef35c57b869390be8ca1ddf9a6de518f86cd744c
other/11 9887341c06a845f372f64ddc26cb3b71e2dd94c5
other/12 5f1e94f1ff74992c92c632fee358299dd8a8bc85
other/13 3a6a89a7c5e63d1a5beb6358748ba1aafed9456c
other/14 c3934e4d80b842fb114711dbf586798d25f5c82e
"""
RUNS = dict(map(str.split, _BLOBS.strip().splitlines()))


def download(folder: Path) -> None:
    for run, blob_id in RUNS.items():
        fetch(f"{ADDRESS}/{_file(run)}", folder / _file(run), f"git:{blob_id}")


def load(folder: Path) -> Dataset:
    """The runs that are present, one after another."""
    present = [run for run in RUNS if (folder / _file(run)).exists()]
    with reading(folder, HOME):
        if not present:
            raise ValueError("it holds no data/valve1/N.csv")
    readings, labels, times = zip(*(_read(folder / _file(run)) for run in present), strict=True)
    sizes = list(map(len, readings))
    return Dataset(
        X=np.concatenate(readings),
        columns=list(SENSORS),
        labels=np.concatenate(labels),
        assets=np.repeat([run.replace("/", "-") for run in present], sizes),
        time=np.concatenate(times),
        test=np.concatenate([np.arange(size) >= TRAINING_ROWS for size in sizes]),
        partial=shortfall(runs=(len(present), len(RUNS)), rows=(sum(sizes), ROWS)),
    )


def _file(run: str) -> str:
    return f"data/{run}.csv"


def _read(path: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    import pandas as pd

    with reading(path, HOME):
        rows = pd.read_csv(path, sep=";", usecols=["datetime", *SENSORS, "anomaly"])
        times = pd.to_datetime(rows["datetime"], format="ISO8601")
        if rows.empty or times.isna().any() or not rows["anomaly"].isin((0, 1)).all():
            raise ValueError("every row needs a time, and 0 or 1 for `anomaly`")
        return rows[SENSORS].to_numpy(float), rows["anomaly"].to_numpy(np.int8), times.to_numpy()


SOURCES = {
    "skab": Source(
        load=load,
        task="detection",
        folder="skab",
        download=download,
        swept=True,
        per_asset=True,
        credit=f"Katser and Kozitsin 2020, GPL-3.0: {HOME}",
    )
}
