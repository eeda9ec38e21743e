"""Score files of known quality, so that tables and pages are tested without fitting anything."""

from itertools import product

import numpy as np
import pandas as pd
import pyarrow as pa

from wearsift.datasets.base import Dataset
from wearsift.pipeline.aggregate import aggregate
from wearsift.pipeline.records import SCORE_COLUMNS, ModelRecord, RunRecord, write_scores
from wearsift.storage import archive

ODD_NAMES = ["<img src=x onerror=alert(1)>", "a_b & 5%", "$x^$", "=cmd()", "007", "NA"]


def gap(labels, scores):
    """An outside metric, which is not between 0 and 1."""
    return 10 * (scores[labels == 1].mean() - scores[labels == 0].mean())


class MadeResults:
    """`skills` maps each method to its anomalies' mean score, in deviations of the normal rows."""

    def __init__(self, folder, skills, keep=(), **config):
        self.folder, self.skills = folder, skills
        self.config = {"results": "made", "seed": 0, "methods": list(skills), "keep": list(keep)}
        self.config |= {"smoothing_window": 5} | config
        self.datasets, self.files, self.tunings = {}, [], []
        self.rng = np.random.default_rng(0)

    def dataset(self, name, labels, assets=None, task="detection", partial="", **entry):
        rows = len(assets if labels is None else labels)
        X = self.rng.normal(size=(rows, 3)) + 2 * np.reshape(
            0 if labels is None else labels, (-1, 1)
        )
        path = self.folder / f"{len(self.datasets)}.dataset"
        archive.save(Dataset(X=X, labels=labels, assets=assets, partial=partial), path)
        defaults = {"swept": bool(self.config["keep"]), "per_asset": False, "group": None}
        defaults |= {"simulated": False, "credit": "", "checksum": None}
        self.datasets[name] = defaults | {"path": path, "task": task} | entry

    def run(
        self, dataset, method, scores, labels=None, assets=None, rows=None, alarm=None, **record
    ):
        record = {
            "protocol": "transductive",
            "fold": 0,
            "models": [ModelRecord(seconds=1)],
        } | record
        rows = np.arange(len(scores)) if rows is None else rows
        columns = [[None] * len(scores) if c is None else c for c in (rows, assets, labels, scores)]
        self.files.append(self.folder / "scores" / f"{len(self.files)}.parquet")
        about = RunRecord(dataset=dataset, method=method, **record)
        table = pa.table(columns, schema=SCORE_COLUMNS)
        table = (
            table if alarm is None else table.append_column("alarm", pa.array(alarm, pa.bool_()))
        )
        write_scores(self.files[-1], table, about, "key")

    def benchmark(self, name, assets=None, rows=200, task="detection", seconds=None, **entry):
        """Every method on two folds; with `keep`, also a sweep in which skill fades."""
        step = np.tile(np.arange(rows), len(assets or "ab"))
        labels = None if task == "degradation" else (step % 50 >= 45).astype(np.int8)
        names = None if assets is None else np.repeat(assets, rows)
        signal, folds = step / rows if labels is None else labels, np.arange(len(step)) // rows % 2
        self.dataset(name, labels, names, task, **entry)
        for place, (method, skill) in enumerate(self.skills.items()):
            time = (seconds or {}).get(method, 1 + place)
            for keep in [None, *self.config["keep"] * (labels is not None)]:
                ratio = 0.1 / (0.1 + 0.9 * (keep or 1))
                scores = self.rng.normal(size=len(step)) + skill * signal * (1.1 - ratio)
                for fold in np.unique(folds):
                    own = np.flatnonzero(folds == fold)
                    columns = (None if c is None else c[own] for c in (scores, labels, names))
                    record = {"fold": int(fold), "protocol": "sweep" if keep else "transductive"}
                    models = [ModelRecord(seconds=time, contamination=ratio)]
                    self.run(name, method, *columns, own, keep=keep, models=models, **record)

    def forward(self, name, assets, skills=None, most=1.0, silent=(), **entry):
        """The config's settings and seeds. `natural` is 5%, and no share above `most` is reached.

        A method alarms three deviations above the normal rows, or never if it is `silent`.
        """
        labels = np.tile(np.arange(200) % 50 >= 45, len(assets or "a")).astype(np.int8)
        names = None if assets is None else np.repeat(assets, 200)
        if name not in self.datasets:
            self.dataset(name, labels, names, **entry)
        seeds, methods = self.config.get("seeds") or [0], enumerate(self.skills)
        for (place, method), setting, seed in product(methods, self.config["forward"], seeds):
            share = 0.05 if setting == "natural" else min(float(setting), most)
            skill = (self.skills | (skills or {}))[method] * (1 - share)
            scores = self.rng.normal(size=len(labels)) + skill * labels
            record = {"protocol": "forward", "setting": setting, "training_seed": seed}
            record["models"] = [ModelRecord(seconds=1 + place, contamination=share)]
            alarm = (scores > 3) & (method not in silent)
            self.run(name, method, scores, labels, names, alarm=alarm, **record)

    def holdout(self, name, replications, classes=(None,), grids=None):
        labels = (np.arange(200) % 5 == 0).astype(np.int8)
        self.dataset(name, labels, task="holdout")
        for method, skill in self.skills.items():
            for normal_class, level, replication in np.ndindex(len(classes), 2, replications):
                scores = self.rng.normal(size=200) + skill * labels * (1 - level / 4)
                record = {"protocol": "holdout", "fold": replication, "contamination": level / 20}
                record |= {
                    "normal_class": classes[normal_class],
                    "grid": (grids or {}).get(method, {}),
                }
                self.run(name, method, scores, labels, **record)

    def aggregate(self):
        aggregate(self.folder, self.config, self.datasets, self.files, self.tunings)
        return self

    def table(self, name):
        return pd.read_csv(self.folder / "tables" / f"{name}.csv")
