"""The aggregate step: score files and tuning histories in, the tables folder out."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wearsift.evaluation.catalogue import EVENT_METRICS
from wearsift.pipeline.aggregate import across, leaderboards, shapes, study, sweeps
from wearsift.pipeline.aggregate.scoring import Scored, score_runs
from wearsift.pipeline.aggregate.summaries import stack
from wearsift.report.study.paper import write_paper_tables
from wearsift.report.study.tables import Tables, write_table
from wearsift.storage import archive
from wearsift.storage.ownership import refilling

Config = dict[str, Any]
# Other tables are left out where they would be empty.
_ALWAYS = ("transductive", "sweep", "runtime", "runtime_by_dataset", "clusteredness", "holdout")
_DESCRIPTIONS = ("datasets", "methods", "grid")
_WITHIN = 0.2  # of the share asked for, the share reached counts as it


def aggregate(
    results: Path,
    config: Config,
    datasets: dict[str, dict[str, Any]],
    score_files: Iterable[Path],
    tuning_files: Iterable[Path],
) -> None:
    """Fill `results/tables`. All that the figures and the page show is written there."""
    scored = score_runs(score_files, config, datasets)
    about, descriptors, maps = _describe_datasets(config, datasets)
    groups = dict(zip(about["dataset"], about["group"], strict=True))

    tables = _measurements(scored) | study.costs(scored, groups) | study.tuning(tuning_files)
    runtimes, none = tables["runtime_by_dataset"], pd.DataFrame()
    objectives = {name: entry.get("objective") for name, entry in datasets.items()}
    tables |= leaderboards.tables(scored, runtimes, objectives)
    tables |= across.tables(tables.get("leaderboard", none), about, runtimes)
    tables |= across.forward_tables(tables.get("forward_leaderboard", none), about, runtimes)
    tables |= sweeps.tables(scored, descriptors)
    tables |= {
        "datasets": about,
        "methods": study.methods(scored, config),
        "grid": study.grid(scored),
        "problems": study.problems(scored),
    }
    plots = scored.plots | {"anomaly_maps": maps}

    with refilling(results / "tables") as folder:
        for name, table in tables.items():
            if len(table) or name in _ALWAYS:
                write_table(
                    _mark_data(_mark_seeds(name, table, config), about), folder / f"{name}.csv"
                )
        for name, table in plots.items():
            if len(table):
                table.to_parquet(folder / f"{name}.parquet", index=False)
        (folder / "study.json").write_text(json.dumps(study.provenance(config), default=str))
        write_paper_tables(Tables(folder), folder / "paper")


def _measurements(scored: Scored) -> dict[str, pd.DataFrame]:
    """One row per run, asset and metric."""
    key = ["dataset", "method", "seed", "fold", "asset", "metric", "value"]
    swept = [*key, "keep", "contamination"]
    rest = ["chance", "rows", "anomalies", "reason", "note"]
    holdout = scored.select("holdout").assign(
        replication=lambda rows: rows["fold"], contamination=lambda rows: rows["level"]
    )
    holdout_key = ["dataset", "normal_class", "method", "seed", "contamination", "replication"]
    transductive = scored.select("transductive")
    by_event = transductive["metric"].isin(list(EVENT_METRICS))
    controls = scored.values.query("protocol == 'sweep' and control != ''")
    return {
        "transductive": transductive[~by_event][key + rest],
        "events": transductive[by_event][key + rest],
        "untuned": scored.select("transductive", "untuned")[key + rest],
        "sweep": scored.select("sweep")[swept + rest],
        "controls": controls[["control", *swept, *rest]],
        "holdout": holdout[[*holdout_key, "metric", "value", *rest]],
        "forward": _forward(scored.select("forward"), rest),
        "prognostics": scored.prognostics,
    }


def _forward(values: pd.DataFrame, rest: list[str]) -> pd.DataFrame:
    if values.empty:
        return pd.DataFrame()
    asked = pd.to_numeric(values["setting"], errors="coerce")
    missed = (values["contamination"] - asked).abs() > _WITHIN * asked + 1e-12
    notes = (values["note"] + "; this share of anomalies was not reached").str.removeprefix("; ")
    key = ["dataset", "method", "seed", "asset", "setting", "contamination", "metric", "value"]
    return values.assign(note=values["note"].mask(missed, notes))[[*key, *rest, "fold"]]


def _describe_datasets(
    config: Config, datasets: dict[str, dict[str, Any]]
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Each dataset is loaded once, for its provenance, its descriptors and its anomaly maps."""
    about, descriptors, maps = [], [], []
    for name, entry in datasets.items():
        dataset = archive.load(entry["path"])
        about.append(study.describe_dataset(name, entry, dataset))
        if entry["task"] == "detection" and (entry["swept"] or dataset.assets is not None):
            rng = np.random.default_rng(config["seed"])
            found, points = shapes.describe_anomalies(dataset, rng)
            descriptors.append(found.assign(dataset=name))
            maps.append(points.assign(dataset=name))
    return (
        pd.DataFrame(about),
        stack(descriptors) if descriptors else pd.DataFrame(columns=shapes.COLUMNS),
        stack(maps),
    )


def _mark_seeds(name: str, table: pd.DataFrame, config: Config) -> pd.DataFrame:
    """With several seeds, each result says whose it is. A summary is of them `all`."""
    if len(config.get("seeds", ())) < 2:
        return table if name == "forward" else table.drop(columns="seed", errors="ignore")
    return table if "seed" in table or name in _DESCRIPTIONS else table.assign(seed="all")


def _mark_data(table: pd.DataFrame, about: pd.DataFrame) -> pd.DataFrame:
    """A last column says where a figure rests on partial or simulated data."""
    marks = about.set_index("dataset")["data"]
    if "dataset" in table:
        return table.assign(data=table["dataset"].map(marks))
    kinds = " and ".join(sorted(set(marks) - {""}))
    if not {"geomean_seconds", "value", "mean_rank"} & set(table.columns):
        return table
    return table.assign(data=f"includes {kinds}" if marks.nunique() > 1 else kinds)
