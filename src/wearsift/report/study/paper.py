"""The two papers' result tables, in their layouts."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from wearsift.report.study.tables import Tables
from wearsift.report.study.typeset import Sheet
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
    for sheets in (benchmark_sheets, contamination_sheets, holdout_sheets, ablation_sheets):
        for sheet in sheets(tables):
            sheet.write(folder)


def benchmark_sheets(tables: Tables) -> Iterator[Sheet]:
    """Tables 4 to 7 of paper 1: one per dataset, and one per metric for a group of datasets."""
    about = tables["datasets"].query("task != 'holdout'")
    for (group, task), members in about.groupby(["group", "task"], sort=False):
        names, metrics = members["dataset"].tolist(), _BENCHMARK_METRICS[task]
        if len(names) == 1:
            yield _benchmark(tables, file_stem("benchmark", *names), names, metrics)
        else:
            for metric in metrics:
                yield _benchmark(tables, file_stem("benchmark", group, metric), names, (metric,))


def _benchmark(tables: Tables, name: str, datasets: list[str], metrics: tuple[str, ...]) -> Sheet:
    sheet = Sheet(name, "", ["Method"], [[method] for method in [*tables.methods, "chance"]])
    for dataset in datasets:
        for metric in metrics:
            board = tables.where("leaderboard", dataset=dataset, metric=metric)
            board = board.set_index("method").reindex(tables.methods)
            cells = [*_mean_cells(board, 1, 3), number(board["chance"].median())]
            best = (board["standing"] == "best").tolist()
            title = METRICS[metric] if len(datasets) == 1 else tables.label(dataset)
            _add_column(sheet, title, cells, best)
    times = tables["runtime_by_dataset"]
    times = times[times["dataset"].isin(datasets)].groupby("method")[["seconds", "sd"]].mean()
    cells = [
        significant(seconds) + f" ± {significant(sd, 2)}" * (pd.notna(sd) and len(datasets) == 1)
        for seconds, sd in times.reindex(tables.methods).to_numpy()
    ]
    _add_column(sheet, "Runtime (s)", [*cells, MISSING])
    about = tables.where("datasets", dataset=datasets[0]).iloc[0]
    models = "one model per asset" if about["models"] == "per asset" else "one pooled model"
    across = f"assets ({models})" if about["assets"] else "folds"
    subject = tables.label(datasets[0]) if len(datasets) == 1 else METRICS[metrics[0]]
    sheet.caption = f"{subject}: mean ± standard deviation across {across}."
    informed = tables.where("methods", informed=True)["method"]
    if len(informed):
        sheet.caption += f" Shown some fault labels: {', '.join(informed)}."
    return _explain_marks(sheet)


def contamination_sheets(tables: Tables) -> Iterator[Sheet]:
    """Tables 8 and 9 of paper 1."""
    for dataset in tables.datasets:
        curves = tables.where("curves", dataset=dataset, metric="auprc", control="")
        if curves.empty:
            continue
        steps = curves.groupby("keep")[["contamination", "chance"]].median().iloc[::-1]
        start = steps.iloc[0]
        caption = (
            f"{tables.label(dataset)}: AUPRC at {percent(start['contamination'])} training "
            f"contamination (chance {number(start['chance'])}), and its relative change at "
            "higher ratios."
        )
        rows = [[method] for method in tables.methods]
        sheet = Sheet(file_stem("contamination", dataset), caption, ["Method"], rows)
        for keep, ratio in steps["contamination"].items():
            step = curves[curves["keep"] == keep].set_index("method").reindex(tables.methods)
            if keep == steps.index[0]:
                _add_column(sheet, f"AUPRC at {percent(ratio)}", list(map(number, step["value"])))
            else:
                cells = [number(100 * c, 1, "+") + "%" * pd.notna(c) for c in step["change"]]
                _add_column(sheet, percent(ratio), cells)
        yield sheet


def holdout_sheets(tables: Tables) -> Iterator[Sheet]:
    """Tables 7 and 8 of paper 2."""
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
        )
        sheet = Sheet(file_stem("holdout", metric), caption, ["Dataset", "Normal class"], rows, 2)
        for level, at_level in summary.groupby("contamination"):
            top = at_level.groupby(level=[0, 1])["value"].max().reindex(keys)
            for method, cells in at_level.groupby("method", sort=False):
                cells = cells.reindex(keys)
                title = f"{method}, {percent(level) if level else 'clean'}"
                _add_column(sheet, title, _mean_cells(cells, 100, 2), list(cells["value"] == top))
        chance = summary.groupby(level=[0, 1])["chance"].mean().reindex(keys)
        _add_column(sheet, "Chance", [number(100 * value, 2) for value in chance])
        yield _explain_marks(sheet)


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


def ablation_sheets(tables: Tables) -> Iterator[Sheet]:
    """Tables 5 and 6 of paper 2."""
    for name, title, parameters, cells in ablations(tables):
        caption = (
            f"{title}: mean ± standard deviation. "
            f"Chance is {number(100 * cells['chance'].mean(), 1)}."
        )
        *down, across = parameters
        columns = cells.groupby(level=-1, observed=True)
        first = next(iter(columns))[1]
        rows = [list(key[:-1]) for key in first.index] if down else [[]]
        sheet = Sheet(name, caption, down.copy(), rows, len(down))
        for setting, column in columns:
            best = list(column["standing"] == "best")
            _add_column(sheet, f"{across} = {setting}", _mean_cells(column, 100, 1), best)
        yield _explain_marks(sheet)


def _mean_cells(rows: pd.DataFrame, scale: float, digits: int) -> list[str]:
    return [
        MISSING
        if pd.isna(value)
        else number(scale * value, digits)
        + f" ± {number(scale * sd, digits)}" * pd.notna(sd)
        + _INCOMPLETE * (not complete)
        for value, sd, complete in zip(rows["value"], rows["sd"], rows["complete"], strict=True)
    ]


def _add_column(sheet: Sheet, title: str, cells: list[str], best: list[bool] | None = None) -> None:
    sheet.bold |= {(row, len(sheet.header)) for row, is_best in enumerate(best or []) if is_best}
    sheet.header.append(title)
    for row, cell in zip(sheet.rows, cells, strict=True):
        row.append(cell)


def _explain_marks(sheet: Sheet) -> Sheet:
    if any(cell.endswith(_INCOMPLETE) for row in sheet.rows for cell in row[sheet.labels :]):
        sheet.caption += f" {_INCOMPLETE} Some runs or assets have no score, and are left out."
    return sheet
