"""Tables about the study itself: costs, tuning, data, problems and provenance."""

import json
import os
import platform
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from llvmlite.binding import get_host_cpu_name

from wearsift.datasets.base import Dataset
from wearsift.pipeline.aggregate.scoring import Scored
from wearsift.pipeline.aggregate.summaries import geomean
from wearsift.pipeline.records import read_tuning

PACKAGES = ("wearsift", "numpy", "scipy", "pandas", "numba", "scikit-learn", "torch", "optuna")


def costs(scored: Scored, groups: dict[str, str]) -> dict[str, pd.DataFrame]:
    """Seconds per model: the mean over folds, then the geometric mean over groups of datasets."""
    rows = [
        {name: value for name, value in model.summary.items() if np.isscalar(value)}
        | {name: value for name, value in vars(model).items() if name != "summary"}
        | {"run": run}
        for run, record in enumerate(scored.records)
        for model in record.models
    ]
    first = ["run", "asset", "status", "train_rows", "contamination", "seconds"]
    work = ["networks", "updates"]
    columns = dict.fromkeys([*first, *work, *(name for row in rows for name in row)])
    runs = scored.runs[["run", *scored.run_columns]]
    models = pd.DataFrame(rows, columns=list(columns)).astype(dict.fromkeys(work, float))
    models = runs.merge(models, on="run", suffixes=("", "_of_model")).drop(columns="run")

    timed = models.query("control == '' and status == 'ok'")
    # Each dataset is timed in the first of these experiments that it has.
    place = timed["protocol"].map({"transductive": 0, "holdout": 0, "forward": 1, "sweep": 2})
    timed = timed[place == place.groupby(timed["dataset"]).transform("min")]
    folds = timed.groupby(["dataset", "method", "fold"], sort=False)[["seconds", *work]].mean()
    by_dataset = folds.groupby(level=[0, 1], sort=False)
    means = by_dataset.mean().assign(sd=by_dataset["seconds"].std()).reset_index()
    by_group = means.groupby(["method", means["dataset"].map(groups)], sort=False)["seconds"].mean()
    wide = by_group.unstack("method").reindex(columns=means["method"].unique())
    runtime = pd.DataFrame({"geomean_seconds": geomean(wide), "groups": wide.count()})
    return {"models": models, "runtime_by_dataset": means, "runtime": runtime.reset_index()}


def tuning(paths: Iterable[Path]) -> dict[str, pd.DataFrame]:
    selected, history = [], []
    for record in map(read_tuning, sorted(paths)):
        key: dict[str, Any] = {"dataset": record.dataset, "method": record.method}
        key |= {"seed": record.training_seed, "fold": record.fold}
        best = np.nan
        for number, trial in enumerate(record.trials, 1):
            value = np.nan if trial["value"] is None else trial["value"]
            best = np.fmax(best, value)
            history.append(
                key
                | {"trial": number, "objective": record.objective, "value": value}
                | {"best_so_far": best, "params": json.dumps(trial["params"])}
            )
        selected.append(
            key
            | {"objective": record.objective, "value": best, "trials": len(record.trials)}
            | {"params": json.dumps(record.params), "note": record.note}
        )
    return {"tuning_selected": pd.DataFrame(selected), "tuning_history": pd.DataFrame(history)}


def methods(scored: Scored, config: dict[str, Any]) -> pd.DataFrame:
    table = pd.DataFrame({"method": scored.runs["method"].unique()})
    bases = {name: variant["method"] for name, variant in (config.get("variants") or {}).items()}
    listed = [name.partition("~")[0] for name in table["method"]]
    table["base"] = [bases.get(name, name) for name in listed]
    return table.assign(informed=[base.endswith("-informed") for base in table["base"]])


def grid(scored: Scored) -> pd.DataFrame:
    cells = {record.method: record.grid for record in scored.records}
    return pd.DataFrame(
        {"method": method, "base": method.partition("~")[0]}
        | {"parameter": name, "setting": str(value)}
        for method in scored.runs["method"].unique()
        for name, value in cells[method].items()
    )


def problems(scored: Scored) -> pd.DataFrame:
    """Every run or asset that lacks a figure, and why."""
    key = [*scored.run_columns, "level", "asset", "status", "reason"]
    failed = scored.values.query("status != 'ok'").groupby(key, sort=False, dropna=False)
    table = failed["metric"].agg(" ".join).reset_index(name="metrics")
    return table.rename(columns={"level": "contamination"})


def describe_dataset(name: str, entry: dict[str, Any], dataset: Dataset) -> dict[str, Any]:
    return {
        "dataset": name,
        "task": entry["task"],
        "group": entry["group"] or name,
        "models": "per asset" if entry["per_asset"] else "pooled",
        "rows": len(dataset.X),
        "columns": int(np.prod(dataset.X.shape[1:])),
        "assets": 0 if dataset.assets is None else len(pd.unique(dataset.assets)),
        "anomaly_share": np.nan if dataset.labels is None else dataset.labels.mean(),
        "partial": dataset.partial,
        "credit": entry["credit"],
        "checksum": entry["checksum"],
        "data": "simulated" if entry["simulated"] else "partial" if dataset.partial else "",
    }


def provenance(config: dict[str, Any]) -> dict[str, Any]:
    versions = {name: version(name) for name in (*PACKAGES, "snakemake")}
    return {
        "config": config,
        "versions": {"python": platform.python_version(), **versions},
        "hardware": f"{get_host_cpu_name()} ({platform.machine()}), {os.cpu_count()} cores, "
        f"{platform.system()}",
    }
