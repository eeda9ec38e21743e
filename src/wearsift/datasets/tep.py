"""The Tennessee Eastman process: a simulated chemical plant, healthy and under 21 faults."""

from pathlib import Path

import numpy as np

from wearsift.datasets.base import Dataset, Source
from wearsift.datasets.download import fetch
from wearsift.datasets.raw import reading, shortfall, spaced_numbers

HOME = "https://github.com/camaramm/tennessee-eastman-profBraatz"
ADDRESS = (
    "https://raw.githubusercontent.com/camaramm/tennessee-eastman-profBraatz/"
    "0643318858ce7c87292bd59820b459e12a13d009"
)
COLUMNS = [*(f"XMEAS({n})" for n in range(1, 42)), *(f"XMV({n})" for n in range(1, 12))]
HEALTHY, HISTORY_ROWS = "d00", 500
ONSET = 160  # healthy rows at the start of a test run
_PAUSE = 480  # rows between the history and a test run, which is another simulation

# Each run, with the git blob ids of its training file and of its test file.
_BLOBS = """
d00 ffcb9a1b4f34412bc3ef9a91ff19862e720f3c42 a64b904657520e922bc5480031b52824e020d7c5
d01 eb6f6cf8c6bd8f62023467a60d4d3142f193c0d0 fc149090376bc4f1a33dd8c324b9a031a9972458
d02 6a91454d06bc04be83a718603124c3f12bc9618f 8a7f512f58e2b8725bd243e02e82bc3846581c06
d03 9fbb9cbd471ec95f6581f577f04d1ab0a3587d2b a5d4840963aa6d7e17c8f80538037c465ed99e3a
d04 3befeec0e52e9e70b08e17aa97725562ceb39471 9377b4bd9203cb8a01a88e3d37456d1a755f3d62
d05 6703eb13a05e061e68b24fc42376ca500cb44962 cec0c7e111c3ce814d50549c823cf01c196bfde0
d06 76f5df72942f87ba2476b74ba48440e555a92ce1 4e7b643c645c9e755f9e99e32eb780184cb83784
d07 02765e3d7af27359511b82acc69cbc59010468a1 824eb314abebf130366544327b6a9d1cdcfc13d5
d08 3b230e083a3c45e7b2e00ab32bc20ea0e35a65c1 5864f2308599739af364f88a1bc843726dc3dd5e
d09 a4328b22b747ca208790389d3a593c60ca132869 52b53a445bd1574665a86d073b6c3ab0a23904b7
d10 badd5c03afd1c1bb052f316e9641bca954ca65f8 caaf15909f80c8813ac67e4160a16b655a5b5666
d11 a4d3a7c49b56975c67fed1b6e4ee3688535526d6 ae5877927f34df7bd6fa34cca7119c321a005af9
d12 3d282874754aeceafb5d999db98858ad307eccdb 2222bab50396502dce3ece3175d69af446d4a8cf
d13 c962d790a77892cfc4fee4e30495ac5e5c06eed5 970f2dd89aec346976c056e2ddbd3cf109a23325
d14 e35a562574a6fe57da63ca39cc3d669483add529 470cd21e376de39ac42990adf28a7ed004027f00
d15 2cc5003599fc63dba06ab3d29ba194fccb9f671e 0d367eedf947435be4e5f6d15c7442537b121ffb
d16 f763283a38837fb76ffeb8661d99b695cc7482d3 3c3be1d13803732575b9279520a287bea2dcaea7
d17 0db7fad9b43a7bdb2a84bed857047e0f4bebd5dc 25a84aded0b4cfda2a6d29bc8cabbf257094436d
d18 5f686f7614fd8820cb56b8749c22a917d79307b2 10f72d62b91432892e39aa3684b19790c9a1fee1
d19 e990b2d160097a0705153890a07cbad62d957ec2 2e40a8d97417ad0fc6d43daba5a256ce038450a0
d20 78c8e241772b1b4cce39ac5c4e2b705e1eba9c43 a6241cef038916b3494fa7f48f04b6798aa0a925
d21 be5d56b4c8bbc23e143019d696fb23737195635d fd1079cd0e7e0956f9407afbcc445fbd9e3356bf
"""
RUNS = {run: ids for run, *ids in map(str.split, _BLOBS.strip().splitlines())}


def download(folder: Path) -> None:
    for run, blob_ids in RUNS.items():
        for name, blob_id in zip((f"{run}.dat", f"{run}_te.dat"), blob_ids, strict=True):
            fetch(f"{ADDRESS}/{name}", folder / name, f"git:{blob_id}")


def load(folder: Path) -> Dataset:
    """An asset for each test run that is present: the one healthy training run, then its own."""
    history = _read(folder / f"{HEALTHY}.dat", HISTORY_ROWS).T  # this file alone is transposed
    tests = {run: _read(path) for run in RUNS if (path := folder / f"{run}_te.dat").exists()}
    with reading(folder, HOME):
        if history.shape[1] != len(COLUMNS) or not tests:
            raise ValueError(f"it needs {len(COLUMNS)} lines in d00.dat, and some dNN_te.dat")
    steps = np.concatenate([np.arange(-HISTORY_ROWS, len(rows)) for rows in tests.values()])
    assets = np.repeat(list(tests), [HISTORY_ROWS + len(rows) for rows in tests.values()])
    faulty = (folder / f"{run}.dat" for run in RUNS if run != HEALTHY)
    return Dataset(
        X=np.concatenate([part for rows in tests.values() for part in (history, rows)]),
        columns=list(COLUMNS),
        labels=(steps >= ONSET) & (assets != HEALTHY),
        assets=assets,
        time=HISTORY_ROWS + steps + _PAUSE * (steps >= 0),
        test=steps >= 0,
        fault_runs={path.stem: _read(path) for path in faulty if path.exists()},
        partial=shortfall(runs=(len(tests), len(RUNS))),
    )


def _read(path: Path, width: int = len(COLUMNS)) -> np.ndarray:
    with reading(path, HOME):
        return spaced_numbers(path, width)


SOURCES = {
    "tep": Source(
        load=load,
        task="detection",
        folder="tep",
        download=download,
        swept=True,
        per_asset=True,
        simulated=True,
        credit=f"Downs and Vogel 1993; Russell, Chiang and Braatz 2000: {HOME}",
    )
}
