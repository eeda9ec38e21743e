"""Alarms forward in time: `python -m benchmarks.forward DATA_DIR [VIEW ...]`.

A monitor is fitted on each table's history, with no label and at its defaults, and then watches
the new rows. Each VIEW is left out of sift. The tables are simulated pumps, the halves of SMD if
`DATA_DIR/smd` exists, and any that `DATA_DIR/field/index.json` lists: docs/sift.md has the layout.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.pages import markdown
from wearsift import Monitor, Sift
from wearsift.datasets import smd
from wearsift.evaluation.alarms import Tally
from wearsift.evaluation.metrics import auprc
from wearsift.monitoring.simulation import pump_fleet

Case = tuple[str, pd.DataFrame, list[str], bool]  # name, table, conditions, a model for each asset


def cases(data: Path) -> Iterator[Case]:
    lives = {
        "steady": {},
        "shifts": {"shifts": True, "lag": 2},
        "drifting": {"wander": 1, "colour": 3},
    }
    for name, life in lives.items():
        rows = pump_fleet(6, 8000, 0.04, **life).rename(
            columns={"pump": "asset", "timestamp": "time"}
        )
        yield f"simulated pumps, {name}", _halved(rows), ["load"], False
    index = data / "field" / "index.json"
    if index.exists():
        for name, about in json.loads(index.read_text()).items():
            table = pd.read_parquet(index.with_name(f"{name}.parquet"))
            yield name, table, about["conditions"], about["per_asset"]
    elif (data / "smd").exists():
        found = smd.SOURCES["smd"].load(data / "smd")
        rows = pd.DataFrame(found.X, columns=found.columns).assign(
            asset=found.assets, fault=found.labels
        )
        yield "servers", _halved(rows.assign(time=rows.groupby("asset").cumcount())), [], True


def _halved(rows: pd.DataFrame) -> pd.DataFrame:
    early = rows.groupby("asset")["time"].rank(pct=True) <= 0.5
    return rows.assign(split=np.where(early, "history", "new"))


def watched(table: pd.DataFrame, conditions: list[str], without: list[str]) -> pd.DataFrame:
    history, new = (table[table["split"] == part] for part in ("history", "new"))
    monitor = Monitor(Sift(without=without), asset="asset", time="time", conditions=conditions)
    monitor.fit(history.drop(columns=["split", "fault"]))
    return monitor.score(new.drop(columns=["split", "fault"])).scores.assign(
        fault=new["fault"].to_numpy()
    )


def judged(scores: pd.DataFrame) -> dict[str, float]:
    total, precisions = Tally(), []
    for _, rows in scores.groupby("asset", observed=True):
        faulty = rows["fault"].to_numpy(bool)
        total += Tally.of(faulty, rows["alarm"].to_numpy(bool))
        if faulty.any():
            precisions.append(auprc(faulty, rows["score"].fillna(0).to_numpy()))
    return {
        "Event F1": total.event_f1() if total.faults else np.nan,
        "Faults": total.faults,
        "Caught": total.caught,
        "False alarms": total.false,
        "Healthy rows in alarm, %": 100 * total.healthy_in_alarm(),
        "AUPRC": np.mean(precisions) if total.faults else np.nan,
    }


def board(data: Path, without: list[str]) -> pd.DataFrame:
    figures = {}
    for name, table, conditions, apart in cases(data):
        parts = [part for _, part in table.groupby("asset")] if apart else [table]
        figures[name] = judged(pd.concat(watched(part, conditions, without) for part in parts))
    return pd.DataFrame(figures).T


if __name__ == "__main__":
    result = board(Path(sys.argv[1]), sys.argv[2:])
    rows = (
        [name, *(f"{value:.2f}".removesuffix(".00") for value in row)]
        for name, row in result.iterrows()
    )
    print(markdown(["Table", *result.columns], rows))
