"""How good the default alarms are: `python -m benchmarks.alarms DATA_DIR [cmapss smd simulated]`.

DATA_DIR holds `cmapss/` and `smd/` as their publishers lay them out. No label reaches a fit.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from wearsift import Monitor
from wearsift.monitoring.simulation import pump_fleet

SETTINGS = ["setting_1", "setting_2", "setting_3"]


def cmapss(data: Path) -> Iterator[str]:
    """Fit on 70% of FD002's engines, whole; the others are scored as new assets."""
    names = ["unit", "cycle", *SETTINGS, *(f"sensor_{i}" for i in range(1, 22))]
    table = pd.read_csv(data / "cmapss" / "train_FD002.txt", sep=r"\s+", names=names)
    for seed in range(3):
        units = np.random.default_rng(seed).permutation(table["unit"].unique())
        fitted = table["unit"].isin(units[: round(0.7 * len(units))])
        monitor = Monitor(asset="unit", time="cycle", conditions=SETTINGS).fit(table[fitted])
        rows = monitor.score(table[~fitted]).scores
        life = rows.groupby("unit")["cycle"].max()
        first = rows[rows["alarm"] == 1].groupby("unit")["cycle"].min().reindex(life.index)
        early = rows["cycle"] <= rows.groupby("unit")["cycle"].transform("max") / 3
        yield (
            f"split {seed}: {(first < life).mean():.1%} of {len(life)} engines alarm before "
            f"failure; {rows['alarm'][early].mean():.2%} of early rows alarm; rank correlation of "
            f"first alarm with life {first.corr(life, method='spearman'):.3f}; "
            f"median warning {(life - first).fillna(0).median():.0f} cycles"
        )


def simulated(_: Path) -> Iterator[str]:
    """Fit on 2,000 hours of 8 pumps, and score their next 2,000, of which 10% are faulty."""
    for conditions in (["load"], []):
        for faulty in (0, 0.2):
            results = []
            for seed in range(10):
                history = pump_fleet(faulty=faulty, seed=seed).drop(columns="fault")
                new = pump_fleet(faulty=0.1, start=2000, seed=seed)
                monitor = Monitor(asset="pump", time="timestamp", conditions=conditions)
                monitor.fit(history)
                alarm = monitor.score(new).scores["alarm"].groupby(new["fault"]).mean()
                healthy = pump_fleet(faulty=0, start=2000, seed=seed)
                quiet = monitor.score(healthy).scores["alarm"].mean()
                results.append([alarm[0], quiet, alarm[1], monitor.history_.faulty_share])
            false, quiet, found, share = np.mean(results, axis=0)
            yield (
                f"{faulty:.0%} faulty history, conditions {conditions}: {false:.3%} of healthy "
                f"rows alarm ({quiet:.3%} with no fault near); "
                f"{found:.1%} of fault rows alarm; {share:.1%} of the history is suspect"
            )


def smd(data: Path) -> Iterator[str]:
    """One model per machine, fitted on its series and then run over it."""
    folder = data / "smd" / "ServerMachineDataset"
    events, false = [], []
    for path in sorted((folder / "test").glob("*.txt")):
        table = pd.read_csv(path, names=[str(i) for i in range(1, 39)]).rename_axis("minute")
        rows = Monitor(time="minute").fit(table).score(table).scores
        labels = np.loadtxt(folder / "test_label" / path.name)
        false.append(rows["alarm"][labels == 0].mean())
        for line in (folder / "interpretation_label" / path.name).read_text().split():
            span, sensors = line.split(":")
            start, stop = map(int, span.split("-"))
            events.append(_judge(rows.iloc[start:stop], set(sensors.split(","))))
    alarmed, first, any_of_three, chance = np.nanmean(events, axis=0)
    yield (
        f"{len(false)} machines, {len(events)} events: {alarmed:.1%} alarm; at their peak the "
        f"first sensor is labelled in {first:.1%} (chance {chance:.1%}), one of the top three in "
        f"{any_of_three:.1%}; {np.mean(false):.1%} of the rows labelled normal alarm"
    )


def _judge(rows: pd.DataFrame, culprits: set[str]) -> list[float]:
    alarms = rows[rows["alarm"] == 1]
    if alarms.empty:
        return [0, np.nan, np.nan, np.nan]
    named = alarms.loc[alarms["score"].idxmax(), ["sensor_1", "sensor_2", "sensor_3"]].tolist()
    return [1, named[0] in culprits, bool(culprits & set(named)), len(culprits) / 38]


if __name__ == "__main__":
    checks = {check.__name__: check for check in (cmapss, simulated, smd)}
    for name in sys.argv[2:] or checks:
        for result in checks[name](Path(sys.argv[1])):
            print(f"{name}: {result}", flush=True)
