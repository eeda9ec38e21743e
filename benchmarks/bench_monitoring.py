"""From CSV to alarms, as whole processes: the command line against two pandas and PyOD scripts."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from benchmarks.harness import Comparison

ASSETS, HOURS, SENSORS = 100, 10_000, 40
HELP_SECONDS, MEMORY_GB = 0.3, 2

PEER_FIT = """
import joblib, pandas as pd
from pyod.models.iforest import IForest
X = pd.read_csv("fleet.csv").drop(columns=["pump", "timestamp"])
joblib.dump(IForest(random_state=0).fit(X.to_numpy()), "peer.model")
"""
PEER_SCORE = """
import joblib, pandas as pd
model, table = joblib.load("peer.model"), pd.read_csv("fleet.csv")
out = table[["pump", "timestamp"]].copy()
out["score"] = model.decision_function(table.drop(columns=["pump", "timestamp"]).to_numpy())
out["alarm"] = (out["score"] > model.threshold_).astype(int)
out.to_csv("peer.csv", index=False)
"""
FIT = "fit fleet.csv --asset pump --time timestamp -o model"
SCORE = "score model fleet.csv -o scores.csv"


def write_fleet(path: Path, assets: int, hours: int) -> np.ndarray:
    """Rows in time order, with a fault of one sensor in 5% of each asset's. Returns the labels."""
    rng = np.random.default_rng(0)
    drivers = rng.normal(size=(hours, assets, 3))
    onsets = rng.integers(hours // 10, hours * 9 // 10, assets)
    since = np.arange(hours)[:, None] - onsets
    faulty, culprits = (since >= 0) & (since < hours // 20), rng.integers(SENSORS, size=assets)
    times = np.datetime64("2025-01-01", "s") + np.arange(hours) * 3600
    columns = {
        "timestamp": times.repeat(assets),
        "pump": np.tile([f"P-{number:03}" for number in range(assets)], hours),
    }
    for sensor in range(SENSORS):
        readings = drivers @ rng.normal(size=3) + rng.normal(size=(hours, assets))
        readings += 50 + 8 * (faulty & (culprits == sensor))
        columns[f"sensor_{sensor}"] = readings.ravel().round(3)
    pyarrow.csv.write_csv(pa.table(columns), path)
    return faulty.ravel()


# A child's peak memory starts at its parent's, so a small process in between does the measuring.
_MEASURE = """
import resource, subprocess, sys
subprocess.run([sys.executable, *sys.argv[1:]], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
unit = 1 if sys.platform == "darwin" else 1024
print(used.ru_utime + used.ru_stime, used.ru_maxrss * unit / 1e9)
"""


def _run(folder: Path, *commands: list[str]) -> tuple[float, float]:
    """Processor seconds in all, and the largest peak memory in GB."""
    launch = [sys.executable, "-c", _MEASURE]
    printed = [subprocess.check_output([*launch, *each], cwd=folder) for each in commands]
    used = np.array([line.split() for line in printed], float)
    return float(used[:, 0].sum()), float(used[:, 1].max())


def _wearsift(command: str) -> list[str]:
    return ["-m", "wearsift.cli", *command.split()]


def _quality(path: Path, faulty: np.ndarray) -> str:
    alarm = pd.read_csv(path, usecols=["alarm"])["alarm"].to_numpy()
    return f"{alarm[faulty].mean():.0%} of fault rows, {alarm[~faulty].mean():.2%} of healthy rows"


def compare() -> Iterator[Comparison]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        seconds = min(_run(folder, _wearsift("--help"))[0] for _ in range(3))
        yield Comparison("`wearsift --help`", "the limit", HELP_SECONDS, seconds, must=1)

        write_fleet(folder / "fleet.csv", 5, 200)
        _run(folder, _wearsift(FIT), _wearsift(SCORE))  # compiles, on a first run
        faulty = write_fleet(folder / "fleet.csv", ASSETS, HOURS)
        peer_seconds, peer_memory = _run(folder, ["-c", PEER_FIT], ["-c", PEER_SCORE])
        seconds, memory = _run(folder, _wearsift(FIT), _wearsift(SCORE))
        work = f"`fit` and `score`, {len(faulty):,} x {SENSORS} simulated rows from CSV"
        ours, theirs = (_quality(folder / name, faulty) for name in ("scores.csv", "peer.csv"))
        quality = f"alarms on {ours}; the peer on {theirs}"
        yield Comparison(work, "pandas + PyOD IForest", peer_seconds, seconds, 2, quality)
        quality = f"these two figures are GB; the peer's peak is {peer_memory:.2f} GB"
        yield Comparison("The same, peak memory", "the limit", MEMORY_GB, memory, 1, quality)

        for assets, hours in ((1, 1_000), (10, 10_000), (5_000, 20)):
            write_fleet(folder / "fleet.csv", assets, hours)
            peer_seconds, _ = _run(folder, ["-c", PEER_FIT], ["-c", PEER_SCORE])
            seconds, _ = _run(folder, _wearsift(FIT), _wearsift(SCORE))
            work = f"`fit` and `score`, {assets:,} asset(s) of {hours:,} rows"
            yield Comparison(work, "pandas + PyOD IForest", peer_seconds, seconds)
        pd.read_csv(folder / "fleet.csv", nrows=1).to_csv(folder / "fleet.csv", index=False)
        peer_seconds, seconds = (_run(folder, c)[0] for c in (["-c", PEER_SCORE], _wearsift(SCORE)))
        yield Comparison("`score`, one row", "pandas + PyOD IForest", peer_seconds, seconds)
