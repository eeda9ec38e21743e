"""AUROC at the defaults, for docs/methods.md: `python -m benchmarks.adbench DATA_DIR`."""

import sys
from pathlib import Path

import numpy as np

import wearsift
from benchmarks.pages import fill, markdown
from wearsift.datasets import adbench
from wearsift.evaluation.metrics import auroc

METHODS = ["ae", "reweighting", "ncae", "itsr", "ad-ddpm", "dte"]
SEEDS = range(2)


def main(folder: Path) -> None:
    found = {}
    for name in adbench.SHA256:
        data = adbench.load(adbench.FILES[name], folder / "adbench")
        found[name] = [
            [
                auroc(
                    data.labels,
                    wearsift.detector(method, random_state=seed).fit(data.X).train_scores_,
                )
                for method in METHODS
            ]
            for seed in SEEDS
        ]
    by_seed = np.mean(list(found.values()), axis=0)
    rows = {name: np.mean(values, axis=0) for name, values in found.items()}
    rows["**Mean**"] = by_seed.mean(axis=0)
    rows |= {f"Mean, seed {seed}": by_seed[seed] for seed in SEEDS}
    cells = ([name, *(f"{value:.3f}" for value in row)] for name, row in rows.items())
    table = markdown(["Table", *METHODS], cells)
    print(table)
    fill("methods.md", "adbench", table)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
