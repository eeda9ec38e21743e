"""The two papers' result tables, in their layouts."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from wearsift.report.study.caveats import caveats
from wearsift.report.study.tables import Tables
from wearsift.report.study.typeset import PaperTable
from wearsift.report.words import (
    METRICS,
    MISSING,
    file_stem,
    natural_order,
    number,
    percent,
    significant,
)

HOLDOUT_METRICS = ("auroc", "auprc")
_BENCHMARK_METRICS = {
    "detection": ("best_f1", "auprc", "recall_at_k"),
    "degradation": ("monotonicity", "monotonicity_smoothed", "spearman"),
}
_INCOMPLETE = "†"


def write_paper_tables(tables: Tables, folder: Path) -> None:
    folder.mkdir()
    for kind in (benchmark_tables, contamination_tables, holdout_tables, ablation_tables):
        for table in kind(tables):
            table.write(folder)


def benchmark_tables(tables: Tables) -> Iterator[PaperTable]:
    """The PHM benchmark's Tables 4 to 7: one per dataset, or per metric for a group of them."""
    about = tables["datasets"].query("task != 'holdout'")
    for (group, task), members in about.groupby(["group", "task"], sort=False):
        names, metrics = members["dataset"].tolist(), _BENCHMARK_METRICS[task]
        if len(names) == 1:
            yield _benchmark(tables, file_stem("benchmark", *names), names, metrics)
        else:
            for metric in metrics:
                yield _benchmark(tables, file_stem("benchmark", group, metric), names, (metric,))


def _benchmark(
    tables: Tables, name: str, datasets: list[str], metrics: tuple[str, ...]
) -> PaperTable:
    table = PaperTable(name, "", ["Method"], [[method] for method in [*tables.methods, "chance"]])
    for dataset in datasets:
        for metric in metrics:
            board = tables.where("leaderboard", dataset=dataset, metric=metric)
            board = board.set_index("method").reindex(tables.methods)
            cells = [*_mean_cells(board, 1, 3), number(board["chance"].median())]
            best = (board["standing"] == "best").tolist()
            title = METRICS[metric] if len(datasets) == 1 else tables.label(dataset)
            _add_column(table, title, cells, best)
    times = tables["runtime_by_dataset"]
    times = times[times["dataset"].isin(datasets)].groupby("method")[["seconds", "sd"]].mean()
    cells = [
        _plus_minus(significant(seconds), significant(sd, 2) if len(datasets) == 1 else MISSING)
        for seconds, sd in times.reindex(tables.methods).to_numpy()
    ]
    _add_column(table, "Runtime (s)", [*cells, MISSING])
    about = tables.where("datasets", dataset=datasets[0]).iloc[0]
    models = "one model per asset" if about["models"] == "per asset" else "one pooled model"
    across = f"assets ({models})" if about["assets"] else "folds"
    subject = tables.label(datasets[0]) if len(datasets) == 1 else METRICS[metrics[0]]
    table.caption = f"{subject}: mean ± standard deviation across {across}."
    table.caption += caveats(tables, *datasets)
    informed = tables.where("methods", informed=True)["method"]
    if len(informed):
        table.caption += f" Shown some fault labels: {', '.join(informed)}."
    return _explain_marks(table)


def contamination_tables(tables: Tables) -> Iterator[PaperTable]:
    """The PHM benchmark's Tables 8 and 9."""
    for dataset, curves in tables.by_dataset("curves", metric="auprc", control=""):
        steps = curves.groupby("keep")[["contamination", "chance"]].median().iloc[::-1]
        start = steps.iloc[0]
        caption = (
            f"{tables.label(dataset)}: AUPRC at {percent(start['contamination'])} training "
            f"contamination (chance {number(start['chance'])}), and its relative change at "
            "higher ratios."
        ) + caveats(tables, dataset, rows="new rows")
        rows = [[method] for method in tables.methods]
        table = PaperTable(file_stem("contamination", dataset), caption, ["Method"], rows)
        for keep, ratio in steps["contamination"].items():
            step = curves[curves["keep"] == keep].set_index("method").reindex(tables.methods)
            if keep == steps.index[0]:
                _add_column(table, f"AUPRC at {percent(ratio)}", list(map(number, step["value"])))
            else:
                cells = [
                    MISSING if pd.isna(c) else f"{number(100 * c, 1, '+')}%" for c in step["change"]
                ]
                _add_column(table, percent(ratio), cells)
        yield table


def holdout_tables(tables: Tables) -> Iterator[PaperTable]:
    """The Lipschitz study's Tables 7 and 8."""
    for metric in HOLDOUT_METRICS if len(tables["holdout_summary"]) else ():
        summary = tables.where("holdout_summary", metric=metric)
        if len(tables["grid"]):
            summary = summary[~summary["method"].isin(tables["grid"]["method"])]
        if summary.empty:
            continue
        summary = summary.fillna({"normal_class": -1}).set_index(["dataset", "normal_class"])
        keys = summary.index.unique()
        rows = [[tables.label(name), MISSING if c < 0 else str(int(c))] for name, c in keys]
        caption = (
            f"{METRICS[metric]} in %: mean ± standard deviation over replications, by the share "
            "of anomalies in the training rows. The highest mean at each share is bold."
        ) + caveats(tables, *keys.unique("dataset"))
        table = PaperTable(
            file_stem("holdout", metric), caption, ["Dataset", "Normal class"], rows, 2
        )
        for level, at_level in summary.groupby("contamination"):
            top = at_level.groupby(level=[0, 1])["value"].max().reindex(keys)
            for method, cells in at_level.groupby("method", sort=False):
                cells = cells.reindex(keys)
                title = f"{method}, {percent(level) if level else 'clean'}"
                _add_column(table, title, _mean_cells(cells, 100, 2), list(cells["value"] == top))
        chance = summary.groupby(level=[0, 1])["chance"].mean().reindex(keys)
        _add_column(table, "Chance", [number(100 * value, 2) for value in chance])
        yield _explain_marks(table)


def ablations(tables: Tables) -> Iterator[tuple[str, str, list[str], pd.DataFrame]]:
    """Each grid's results: a file name, a title, its parameters and a row for each cell.

    The parameter with the most settings comes last, and is laid out in columns.
    """
    if tables["grid"].empty:
        return
    for base, grid in tables["grid"].groupby("base", sort=False):
        settings = grid.pivot(index="method", columns="parameter", values="setting")
        names = sorted(grid["parameter"].unique(), key=lambda name: settings[name].nunique())
        for name in names:
            settings[name] = pd.Categorical(settings[name], natural_order(settings[name]))
        settings = settings.add_prefix("grid ")  # a parameter may share a result column's name
        board = tables["leaderboard"].merge(settings, on="method")
        board = board[board["headline"] | board["metric"].isin(HOLDOUT_METRICS)]
        keys = ["dataset", "contamination", "metric"]
        for (dataset, level, metric), cells in board.groupby(keys, sort=False, dropna=False):
            ratio = [] if pd.isna(level) else [f"{100 * level:g}pct" if level else "clean"]
            title = f"{METRICS[metric]} in % of {base} on {tables.label(dataset)}"
            if ratio:
                title += f", {percent(level)} contamination" if level else ", clean training"
            cells = cells.set_index([f"grid {name}" for name in names]).sort_index()
            yield file_stem("ablation", dataset, base, *ratio, metric), title, names, cells


def ablation_tables(tables: Tables) -> Iterator[PaperTable]:
    """The Lipschitz study's Tables 5 and 6."""
    for name, title, parameters, cells in ablations(tables):
        caption = (
            f"{title}: mean ± standard deviation. "
            f"Chance is {number(100 * cells['chance'].mean(), 1)}."
        ) + caveats(tables, cells["dataset"].iloc[0])
        *down, across = parameters
        columns = cells.groupby(level=-1, observed=True)
        first = next(iter(columns))[1]
        rows = [list(key[:-1]) for key in first.index] if down else [[]]
        table = PaperTable(name, caption, down.copy(), rows, len(down))
        for setting, column in columns:
            best = list(column["standing"] == "best")
            _add_column(table, f"{across} = {setting}", _mean_cells(column, 100, 1), best)
        yield _explain_marks(table)


def _mean_cells(rows: pd.DataFrame, scale: float, digits: int) -> list[str]:
    cells = []
    for value, sd, complete in zip(rows["value"], rows["sd"], rows["complete"], strict=True):
        text = _plus_minus(number(scale * value, digits), number(scale * sd, digits))
        cells.append(text if complete or text == MISSING else text + _INCOMPLETE)
    return cells


def _plus_minus(mean: str, sd: str) -> str:
    return mean if MISSING in (mean, sd) else f"{mean} ± {sd}"


def _add_column(
    table: PaperTable, title: str, cells: list[str], best: list[bool] | None = None
) -> None:
    table.bold |= {(row, len(table.header)) for row, is_best in enumerate(best or []) if is_best}
    table.header.append(title)
    for row, cell in zip(table.rows, cells, strict=True):
        row.append(cell)


def _explain_marks(table: PaperTable) -> PaperTable:
    if any(cell.endswith(_INCOMPLETE) for row in table.rows for cell in row[table.labels :]):
        table.caption += f" {_INCOMPLETE} Some runs or assets have no score, and are left out."
    return table
