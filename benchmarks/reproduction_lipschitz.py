"""Fill docs/reproduction.md from the score files of lipschitz.yaml and lipschitz-ablation.yaml.

python -m benchmarks.reproduction_lipschitz results/lipschitz results/lipschitz-ablation

The studies may have been run in part, or into more folders. What has no score file is "not run".
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import spearmanr

from benchmarks.pages import fill, markdown
from benchmarks.published_lipschitz import ABLATION, BOUNDS, CLASSES, IMAGES, RUNS
from wearsift.evaluation.metrics import auprc, auroc
from wearsift.pipeline.records import read_scores

METRICS = {"auroc": auroc, "auprc": auprc}
TITLES = {"lcae": "LCAE", "deep-svdd": "Deep SVDD", "alad": "ALAD"}


def measured(folders: list[str]) -> Iterator[dict[str, object]]:
    for path in (
        file for folder in folders for file in Path(folder).glob("scores/*/*/*/*.parquet")
    ):
        scores, run = read_scores(path)
        if len(scores):
            columns = scores["label"].to_numpy(), scores["score"].to_numpy()
            about = {name: getattr(run, name) for name in ("dataset", "method", "normal_class")}
            figures = {name: 100 * metric(*columns) for name, metric in METRICS.items()}
            yield (
                about | {"share": run.contamination, "in_grid": bool(run.grid)} | run.grid | figures
            )


def beside(values: pd.Series, papers: float) -> str:
    return f"{values.mean():.1f} ({papers:.1f})" if len(values) else f"not run ({papers:.1f})"


def replications(runs: pd.DataFrame, keys: list[str]) -> str:
    counts = sorted(set(runs.groupby(keys).size()))
    return f"Replications for each figure: {' or '.join(map(str, counts))}."


def ablation(runs: pd.DataFrame, metric: str) -> str:
    """With no penalty the bound plays no part, so one run stands for its whole row."""
    rows, pairs = [], []
    for (mmd, weight), papers in ABLATION[metric].items():
        own = runs[(runs["mmd_weight"] == mmd) & (runs["lipschitz_weight"] == weight)]
        bounds = BOUNDS if weight else [own["lipschitz_bound"].max()] * len(BOUNDS)
        cells = [own[metric][own["lipschitz_bound"] == bound] for bound in bounds]
        rows.append([mmd, weight, *map(beside, cells, papers)])
        found = [(c.mean(), p) for c, p in zip(cells, papers, strict=True) if len(c)]
        pairs += found if weight else found[:1]
    ours, theirs = np.transpose(pairs)
    agreement = (
        f"Over {len(pairs)} distinct cells, our mean is {ours.mean():.1f} and the paper's "
        f"{theirs.mean():.1f}, with a rank correlation of {spearmanr(ours, theirs).statistic:.2f}."
    )
    table = markdown(["λ", "φ", *(f"K = {bound}" for bound in BOUNDS)], rows)
    counted = replications(runs, ["mmd_weight", "lipschitz_weight", "lipschitz_bound"])
    return f"{table}\n\n{counted} {agreement}"


def images(runs: pd.DataFrame, method: str) -> str:
    runs = runs[runs["method"] == method]
    columns = [(metric, share) for metric in METRICS for share in (0, 0.05)]
    classes = [(data, *named) for data, names in CLASSES.items() for named in enumerate(names)]
    rows, pairs = [], []
    for line, (dataset, number, name) in enumerate(classes):
        own = runs[(runs["dataset"] == dataset) & (runs["normal_class"] == number)]
        cells = [own[metric][own["share"] == share] for metric, share in columns]
        papers = [IMAGES[metric][line][RUNS.index((method, share))] for metric, share in columns]
        rows.append([name, *map(beside, cells, papers)])
        if all(map(len, cells)):
            pairs.append([[cell.mean() for cell in cells], papers])
    if pairs:
        means = zip(*np.mean(pairs, axis=0), strict=True)
        rows.append([f"Mean of {len(pairs)}", *(f"{a:.1f} ({b:.1f})" for a, b in means)])
    header = [f"{f'{share:.0%}' if share else 'Clean'} {name.upper()}" for name, share in columns]
    counted = replications(runs, ["dataset", "normal_class", "share"])
    return f"{markdown([f'{TITLES[method]}, normal class', *header], rows)}\n\n{counted}"


def kdd(runs: pd.DataFrame) -> str:
    rows = []
    for method, own in runs.groupby("method"):
        parts = [own[own["share"] == share] for share in (0, 0.05)]
        cells = (part[metric] for part in parts for metric in METRICS)
        figures = (f"{each.mean():.1f} ± {each.std():.1f}".removesuffix(" ± nan") for each in cells)
        rows.append([TITLES[method], len(parts[0]), *figures])
    header = ["Method", "Replications", "Clean AUROC", "Clean AUPRC", "5% AUROC", "5% AUPRC"]
    return markdown(header, rows)


def sections(runs: pd.DataFrame) -> Iterator[tuple[str, str]]:
    is_kdd = runs["dataset"] == "kdd99"
    if len(plain := runs[is_kdd & ~runs["in_grid"]]):
        yield "kdd99", kdd(plain)
    for metric in METRICS if runs["in_grid"].any() else ():
        yield f"ablation {metric}", ablation(runs[runs["in_grid"]], metric)
    if len(pictured := runs[runs["dataset"].isin(list(CLASSES))]):
        yield "images", "\n\n".join(images(pictured, name) for name in pictured["method"].unique())


if __name__ == "__main__":
    for name, text in sections(pd.DataFrame(measured(sys.argv[1:]))):
        fill("reproduction.md", name, text)
