"""Runs the real workflow on small studies, for the tests."""

import os
import re
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

ROOT = Path(__file__).parent.parent
QUICK = {"epochs": 2, "min_updates": 20}


def pumps(seed=0):
    """Six pumps of 120 rows, each with one fault event."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(720, 2)) @ rng.normal(size=(2, 6))).add_prefix("s")
    frame["pump"], frame["hour"] = np.repeat(list("abcdef"), 120), np.tile(np.arange(120), 6)
    frame["fault"] = frame["hour"].between(70, 85).astype(int)
    frame.iloc[:, :6] += rng.normal(size=(720, 6)) * (0.2 + frame[["fault"]].to_numpy())
    return frame


@dataclass
class Study:
    folder: Path
    config: dict
    environment: dict = field(default_factory=dict)

    @classmethod
    def of_pumps(cls, folder, **config):
        folder.mkdir(exist_ok=True)
        pumps().to_csv(folder / "pumps.csv", index=False)
        table = {"path": "pumps.csv", "label": "fault", "asset": "pump", "time": "hour"}
        defaults = {
            "results": "out",
            "datasets": ["pumps"],
            "tables": {"pumps": table},
            "methods": ["ae", "srr"],
            "params": {"ae": QUICK, "srr": QUICK},
            "folds": 2,
            "trials": 3,
            "keep": [0.5],
            "controls": [],
        }
        return cls(folder, defaults | config)

    def start(self, *arguments, cores=2, **changes):
        text = yaml.safe_dump(self.config | changes, sort_keys=False)
        (self.folder / "study.yaml").write_text(text)
        options = ["-s", ROOT / "Snakefile", "--cores", str(cores), "--configfile", "study.yaml"]
        paths = (given.get("PYTHONPATH") for given in (self.environment, os.environ))
        python_path = {"PYTHONPATH": os.pathsep.join(filter(None, paths))}
        return subprocess.Popen(
            [sys.executable, "-m", "snakemake", *arguments, *options],
            cwd=self.folder,
            env=os.environ | self.environment | python_path,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def run(self, *arguments, succeeds=True, **changes):
        process = self.start(*arguments, **changes)
        output = process.communicate()[0]
        assert (process.returncode == 0) == succeeds, output
        return output

    def score_all(self, *arguments, **changes):
        """Every job but the tables, figures and page."""
        return self.run("all", *arguments, "--until", "score", **changes)

    def planned(self, *arguments, **changes):
        return outputs(self.run(*arguments, "--dry-run", **changes))

    def scores(self, results="out"):
        root = self.folder / results / "scores"
        files = sorted(root.rglob("*.parquet"))
        assert files
        return pd.concat({str(f.relative_to(root)): pd.read_parquet(f) for f in files})


def outputs(log):
    """The first file of each job in a Snakemake log, relative to the results folder."""
    return set(re.findall(r"^    output: [^/]+/([^,\n]*)", log, re.MULTILINE))
