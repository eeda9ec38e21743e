"""Fill docs/reproduction.md from the result tables of phm.yaml and srr-contamination.yaml.

python -m benchmarks.reproduction results/phm results/srr-contamination
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.stats import gmean, spearmanr

from benchmarks.pages import fill, markdown
from benchmarks.published import CHANGE, DETECTION, METHODS, MONOTONICITY, SECONDS
from wearsift.report.study.tables import Tables

REFINEMENTS = ["wiracad", "srr", "usdr", "rda"]


def values(tables: Tables, dataset: str, metric: str) -> np.ndarray:
    board = tables.where("leaderboard", dataset=dataset, metric=metric)
    return board.set_index("method")["value"][METHODS].to_numpy()


def beside(ours: np.ndarray, papers: list[float]) -> list[str]:
    """Ours, with the paper's in brackets; bold where ours is more than 0.05 lower."""
    return [
        f"**{a:.2f}** ({b:.2f})" if a < b - 0.05 else f"{a:.2f} ({b:.2f})"
        for a, b in zip(ours, papers, strict=True)
    ]


def by_method(columns: dict[str, list[str]]) -> str:
    return markdown(["Method", *columns], zip(METHODS, *columns.values(), strict=True))


def detection(tables: Tables, dataset: str) -> str:
    columns = {
        metric: beside(values(tables, dataset, metric), papers)
        for metric, papers in DETECTION[dataset].items()
    }
    gain = tables.where("tuning_gain", dataset=dataset, metric="auprc").set_index("method")
    columns["auprc, untuned"] = [f"{value:.2f}" for value in gain["default"][METHODS]]
    return f"{by_method(columns)}\n\nChance AUPRC is {gain['chance']['ae']:.3f}."


def wear(tables: Tables) -> str:
    columns = {
        f"{dataset}, smoothed": beside(values(tables, dataset, "monotonicity_smoothed"), papers)
        for dataset, papers in MONOTONICITY.items()
    }
    for metric in ("monotonicity_smoothed", "monotonicity", "spearman"):
        means = np.mean([values(tables, dataset, metric) for dataset in MONOTONICITY], axis=0)
        columns[f"mean {metric}"] = [f"{mean:.2f}" for mean in means]
    return by_method(columns)


def changes(tables: Tables, dataset: str) -> str:
    """At the paper's ratios, read off our curves by linear interpolation."""
    curves = tables.where("curves", dataset=dataset, metric="auprc", control="")
    curves = curves.sort_values("contamination").groupby("method")
    columns = {}
    for ratio, papers in CHANGE[dataset].items():
        points = (curves.get_group(method) for method in METHODS)
        ours = (np.interp(ratio / 100, each["contamination"], each["change"]) for each in points)
        columns[f"{ratio}%"] = [
            f"{100 * a:+.0f} ({b:+.0f})" for a, b in zip(ours, papers, strict=True)
        ]
    ratios = ", ".join(f"{ratio:.1%}" for ratio in curves.get_group("ae")["contamination"])
    return f"{by_method(columns)}\n\nOur steps are at {ratios}."


def refinement(tables: Tables) -> str:
    def cell(dataset: str, method: str) -> str:
        metric = "auprc" if dataset in DETECTION else "monotonicity_smoothed"
        key = {"dataset": dataset, "method": method, "metric": metric, "against": "ae"}
        row = tables.where("differences", **key).iloc[0]
        interval = "" if np.isnan(row["low"]) else f" ({row['low']:+.2f} to {row['high']:+.2f})"
        return f"{row['difference']:+.2f}{interval}{' *' * bool(row['p_adjusted'] < 0.05)}"

    rows = ([name, *(cell(name, method) for method in REFINEMENTS)] for name in tables.datasets)
    return markdown(["Gain over AE", *REFINEMENTS], rows)


def srr_variants(tables: Tables) -> str:
    curves = tables.where("curves", metric="auprc").replace({"control": {"": "contaminated"}})
    ratios = curves.query("control == 'contaminated'").groupby("keep")["contamination"].mean()
    table = curves.pivot_table("value", "method", ["control", "keep"])
    columns = [
        ("contaminated", ratios.idxmin()),
        *((c, ratios.idxmax()) for c in table.columns.levels[0][::-1]),
    ]
    header = [f"AUPRC at {ratios[keep]:.1%}" + ", cleaned" * (c == "clean") for c, keep in columns]
    rows = ([f"`{name}`", *(f"{row[c]:.2f}" for c in columns)] for name, row in table.iterrows())
    return markdown(["Method", *header], rows)


def clusteredness(tables: Tables) -> str:
    splits = {"slope": "by row", "slope_blocks": "by blocks"}
    rows = (
        [
            splits[r.response],
            r.test,
            r.n,
            f"{r.r:.2f} ({r.low:.2f} to {r.high:.2f})",
            f"{r.p:.4f}",
            f"{r.p_adjusted:.4f}",
        ]
        for r in tables.where("correlations", dataset="smd", descriptor="nc").itertuples()
    )
    scania = tables.where("clusteredness", dataset="scania")["nc"].iloc[0]
    table = markdown(["SMD split", "Test", "Machines", "r", "p", "p, corrected"], rows)
    return f"{table}\n\nScania's NC is {scania:.2f} (paper: 0.12)."


def runtimes(tables: Tables) -> str:
    papers = gmean(list(SECONDS.values()))
    seconds = tables["runtime"].set_index("method")["geomean_seconds"][METHODS]
    work = tables["runtime_by_dataset"].groupby("method")[["networks", "updates"]].agg(gmean)
    work = work.loc[METHODS]
    columns = {"Paper, s": [f"{s:.1f}" for s in papers], "Ours, s": [f"{s:.3f}" for s in seconds]}
    for name in work:
        columns[name.title()] = ["" if np.isnan(n) else f"{n:,.0f}" for n in work[name]]
    agreement = spearmanr(papers, work["updates"], nan_policy="omit").statistic
    verdict = f"Rank correlation of the paper's seconds with our updates: {agreement:.2f}."
    return f"{by_method(columns)}\n\n{verdict}"


def sections(tables: Tables, variants: Tables) -> Iterator[tuple[str, str]]:
    copies = (
        [
            d.dataset,
            f"{d.rows:,}",
            d.assets or "",
            f"partial: {d.partial}" if d.partial else "whole",
        ]
        for d in tables["datasets"].itertuples()
    )
    yield "data", markdown(["Dataset", "Rows", "Assets", "Copy"], copies)
    yield from ((dataset, detection(tables, dataset)) for dataset in DETECTION)
    yield "femto", wear(tables)
    yield from ((f"{dataset} sweep", changes(tables, dataset)) for dataset in CHANGE)
    yield "refinement", refinement(tables)
    yield "srr", srr_variants(variants)
    yield "clusteredness", clusteredness(tables)
    yield "runtimes", runtimes(tables)


if __name__ == "__main__":
    for name, text in sections(*(Tables(Path(folder, "tables")) for folder in sys.argv[1:3])):
        fill("reproduction.md", name, text)
