"""The two papers' result tables in their layouts, and the forward experiment's."""

from collections.abc import Iterator
from itertools import product
from math import inf
from pathlib import Path

import pandas as pd

from wearsift.report.study.boards import is_best
from wearsift.report.study.caveats import caveats, is_one_series, over_seeds, setting_name, training
from wearsift.report.study.lead_table import lead_tables, setting_stem
from wearsift.report.study.tables import Tables
from wearsift.report.study.typeset import PaperTable, mean_cells, plus_minus
from wearsift.report.words import (
    ALARM_METRICS,
    DIGITS,
    METRICS,
    MISSING,
    file_stem,
    listing,
    metric_title,
    metric_value,
    natural_order,
    number,
    percent,
    scores_and_alarms,
    significant,
)

HOLDOUT_METRICS = ("auroc", "auprc")
_BENCHMARK_METRICS = {
    "detection": ("best_f1", "auprc", "recall_at_k"),
    "degradation": ("monotonicity", "monotonicity_smoothed", "spearman"),
}


def write_paper_tables(tables: Tables, folder: Path) -> None:
    folder.mkdir()
    kinds = (benchmark_tables, contamination_tables, holdout_tables, ablation_tables)
    for kind in (*kinds, lead_tables, forward_tables):
        for table in kind(tables):
            table.write(folder)


def benchmark_tables(tables: Tables) -> Iterator[PaperTable]:
    """The PHM benchmark's Tables 4 to 7: one per dataset, or per metric for a group of them."""
    about = tables["datasets"].query("task != 'holdout'")
    about = about[about["dataset"].isin(tables["leaderboard"].get("dataset", []))]
    for (group, task), members in about.groupby(["group", "task"], sort=False):
        names = members["dataset"].tolist()
        board = tables.where("leaderboard", dataset=names[0])
        added = board["metric"][board["headline"] | ~board["metric"].isin(list(METRICS))]
        metrics = list(dict.fromkeys([*_BENCHMARK_METRICS[task], *added]))
        if len(names) == 1:
            yield _benchmark(tables, file_stem("benchmark", *names), names, metrics)
        else:
            for metric in metrics:
                yield _benchmark(tables, file_stem("benchmark", group, metric), names, [metric])


def forward_tables(tables: Tables) -> Iterator[PaperTable]:
    """The forward experiment per dataset: all settings side by side, and each in full."""
    for dataset, answers in tables.by_dataset("forward_answers"):
        name, label = file_stem("forward", dataset), tables.label(dataset)
        views = [view for view in tables.forward if view.setting in set(answers["setting"])]
        reached = answers.set_index("setting")["contamination"]
        settings = {view: training(view, reached[view.setting]) for view in views}
        subject = f"{label}, forward in time, at {listing(settings.values(), inf)}"
        table = _by_method(views[0], name, subject, [dataset])
        for metric in scores_and_alarms(answers["metric"].iloc[0]):
            for view in views:
                share = setting_name(view.setting)
                _add_metric(table, f"{metric_title(metric)}, {share}", view, dataset, metric)
        yield table
        for view, setting in settings.items():
            subject = f"{label}, forward in time, at {setting}"
            stem = f"{name}-{setting_stem(view)}"
            scores = _by_method(view, stem, subject, [dataset])
            alarms = _by_method(view, f"{stem}-alarms", subject, [dataset])
            alarms.caption += " Each method sets its own threshold, without labels."
            for metric in view.where("leaderboard", dataset=dataset)["metric"].unique():
                table = alarms if metric in ALARM_METRICS else scores
                _add_metric(table, metric_title(metric), view, dataset, metric)
            _add_seeds(scores, view, dataset)
            yield from (scores, alarms)


def _benchmark(tables: Tables, name: str, datasets: list[str], metrics: list[str]) -> PaperTable:
    alone = len(datasets) == 1
    subject = tables.label(datasets[0]) if alone else metric_title(metrics[0])
    table = _by_method(tables, name, subject, datasets)
    for dataset, metric in product(datasets, metrics):
        title = metric_title(metric) if alone else tables.label(dataset)
        _add_metric(table, title, tables, dataset, metric)
    if alone:
        _add_seeds(table, tables, datasets[0])
    times = tables["runtime_by_dataset"]
    times = times[times["dataset"].isin(datasets)].groupby("method")[["seconds", "sd"]].mean()
    cells = [
        plus_minus(significant(seconds), significant(sd, 2) if alone else MISSING)
        for seconds, sd in times.reindex(tables.methods).to_numpy()
    ]
    table.add_column("Runtime (s)", [*cells, MISSING])
    return table


def _by_method(tables: Tables, name: str, subject: str, datasets: list[str]) -> PaperTable:
    """A row per method and one for chance, to which columns are then added."""
    about = tables.where("datasets", dataset=datasets[0]).iloc[0]
    models = "one model per asset" if about["models"] == "per asset" else "one pooled model"
    across = f"assets ({models})" if about["assets"] else "folds"
    caption = f"{subject}: mean ± standard deviation across {across}"
    if is_one_series(tables, datasets[0]):
        caption = f"{subject}: one series"
    caption += f"{over_seeds(tables, ', after averaging over ')}.{caveats(tables, *datasets)}"
    if tables.informed:
        caption += f" Shown some fault labels: {', '.join(tables.informed)}."
    return PaperTable(name, caption, ["Method"], [[name] for name in [*tables.methods, "chance"]])


def _add_metric(table: PaperTable, title: str, tables: Tables, dataset: str, metric: str) -> None:
    board = tables.where("leaderboard", dataset=dataset, metric=metric)
    board = board.set_index("method").reindex(tables.methods)
    chance = metric_value(metric, board["chance"].median())
    cells = [*mean_cells(board, 1, DIGITS.get(metric, 3)), chance]
    table.add_column(title, cells, is_best(board))


def _add_seeds(table: PaperTable, tables: Tables, dataset: str) -> None:
    board = tables.where("leaderboard", dataset=dataset, headline=True)
    if "sd_seeds" in board:
        spread = board.set_index("method")["sd_seeds"].reindex(tables.methods)
        title = f"SD of {metric_title(board['metric'].iloc[0])} over seeds"
        table.add_column(title, [*map(number, spread), MISSING])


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
                table.add_column(f"AUPRC at {percent(ratio)}", list(map(number, step["value"])))
            else:
                cells = [
                    MISSING if pd.isna(c) else f"{number(100 * c, 1, '+')}%" for c in step["change"]
                ]
                table.add_column(percent(ratio), cells)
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
            f"{metric_title(metric)} in %: mean ± standard deviation over replications, by the "
            "share of anomalies in the training rows. The highest mean at each share is bold."
        ) + caveats(tables, *keys.unique("dataset"))
        table = PaperTable(
            file_stem("holdout", metric), caption, ["Dataset", "Normal class"], rows, 2
        )
        for level, at_level in summary.groupby("contamination"):
            top = at_level.groupby(level=[0, 1])["value"].max().reindex(keys)
            for method, cells in at_level.groupby("method", sort=False):
                cells = cells.reindex(keys)
                title = f"{method}, {percent(level) if level else 'clean'}"
                table.add_column(title, mean_cells(cells, 100, 2), list(cells["value"] == top))
        chance = summary.groupby(level=[0, 1])["chance"].mean().reindex(keys)
        table.add_column("Chance", [number(100 * value, 2) for value in chance])
        yield table


def ablations(tables: Tables) -> Iterator[tuple[str, str, list[str], pd.DataFrame, int]]:
    """Each grid's results: a file name, a title, its parameters, its cells and their digits.

    The parameter with the most settings comes last, and is laid out in columns.
    """
    if tables["grid"].empty or tables["leaderboard"].empty:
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
            unit, digits = "", 3
            if metric in METRICS:  # an outside metric need not be a share
                unit, digits = " in %", 1
                cells[["value", "sd", "chance"]] *= 100
            title = f"{metric_title(metric)}{unit} of {base} on {tables.label(dataset)}"
            if ratio:
                title += f", {percent(level)} contamination" if level else ", clean training"
            cells = cells.set_index([f"grid {name}" for name in names]).sort_index()
            yield file_stem("ablation", dataset, base, *ratio, metric), title, names, cells, digits


def ablation_tables(tables: Tables) -> Iterator[PaperTable]:
    """The Lipschitz study's Tables 5 and 6."""
    for name, title, parameters, cells, digits in ablations(tables):
        caption = (
            f"{title}: mean ± standard deviation. "
            f"Chance is {number(cells['chance'].mean(), digits)}."
        ) + caveats(tables, cells["dataset"].iloc[0])
        *down, across = parameters
        columns = cells.groupby(level=-1, observed=True)
        first = next(iter(columns))[1]
        rows = [list(key[:-1]) for key in first.index] if down else [[]]
        table = PaperTable(name, caption, down.copy(), rows, len(down))
        for setting, column in columns:
            best = list(column["standing"] == "best")
            table.add_column(f"{across} = {setting}", mean_cells(column, 1, digits), best)
        yield table
