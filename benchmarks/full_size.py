"""One trial of each of the PHM benchmark's methods, on simulated data of the published size.

python -m benchmarks.full_size     fills its table in docs/performance.md
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.pages import fill, markdown
from benchmarks.processes import logged_seconds, peak_gigabytes, workflow_seconds
from benchmarks.published import METHODS
from benchmarks.simulated import sensors

TABLES = {
    "trucks": {"path": "trucks.parquet", "label": "fault"},
    "servers": {
        "path": "servers.parquet",
        "label": "fault",
        "asset": "machine",
        "models": "per-asset",
    },
}


def table(rows: int, width: int, missing: float = 0) -> pd.DataFrame:
    frame = pd.DataFrame(sensors(rows, width)).add_prefix("s")
    frame = frame.mask(np.random.default_rng(0).random(frame.shape) < missing)
    return frame.assign(fault=np.arange(rows) < rows // 25).sample(frac=1, random_state=0)


def main(folder: str) -> str:
    table(76_000, 170, missing=0.08).to_parquet(Path(folder, "trucks.parquet"))
    machines = (table(25_300, 38).assign(machine=f"m{number}") for number in range(28))
    pd.concat(machines, ignore_index=True).to_parquet(Path(folder, "servers.parquet"))
    config = {"results": "out", "datasets": [*TABLES], "tables": TABLES, "methods": METHODS}
    config |= {"trials": 1, "keep": [1], "controls": []}
    runs = [f"{dataset}/{method}/fold0" for method in METHODS for dataset in TABLES]
    targets = [f"out/scores/{run}/{s}.parquet" for run in runs for s in ("transductive", "keep1")]
    workflow_seconds(folder, config, *targets)
    seconds = [logged_seconds(Path(folder, f"out/logs/tuning/{run}.log")) for run in runs]
    seconds = [round(each, 2) for each in seconds]
    rows = [["76,000 x 170", *seconds[::2]], ["28 machines of 25,300 x 38", *seconds[1::2]]]
    peak = f"The largest process of tuning, fitting and scoring took {peak_gigabytes():.2f} GB."
    return f"{markdown(['Seconds for one trial', *METHODS], rows)}\n\n{peak}"


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        fill("performance.md", "full size", main(scratch))
