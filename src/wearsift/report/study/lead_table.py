"""The table that papers lead with: methods by datasets, with the mean rank."""

from collections.abc import Iterator

import pandas as pd

from wearsift.report.study.boards import board_of, board_title, is_best
from wearsift.report.study.caveats import caveats, training
from wearsift.report.study.tables import NATURAL, Tables
from wearsift.report.study.typeset import PaperTable, mean_cells
from wearsift.report.words import MISSING, metric_title, number, p_value


def lead_tables(tables: Tables) -> Iterator[PaperTable]:
    """One for each setting of the forward experiment, and one for the main experiment."""
    return map(lead_table, tables.experiments)


def lead_table(tables: Tables) -> PaperTable:
    answers, methods = tables["answers"], _best_first(tables)
    metrics = list(map(metric_title, answers["metric"].unique()))
    caption = metrics[0] if len(metrics) == 1 else "Each dataset's headline metric"
    if tables.setting:
        caption += f" forward in time, at {training(tables)}"
    if tables.seeds > 1:
        caption += f": mean ± standard deviation over {tables.seeds} seeds"
    caption += f". The best of each column is bold.{_ranking(tables)}"
    caption += caveats(tables, *answers["dataset"].unique())
    if tables.informed:
        caption += f" Shown some fault labels: {', '.join(tables.informed)}."
    rows = [[name] for name in [*methods, "chance"]]
    table = PaperTable(experiment_stem("methods-by-datasets", tables), caption, ["Method"], rows)
    for answer in answers.itertuples():
        board = board_of(tables, answer).query("headline").set_index("method").reindex(methods)
        title = board_title(tables, answer)
        if len(metrics) > 1:
            title += f", {metric_title(answer.metric)}"
        cells = [*mean_cells(board, 1, 3, "sd_seeds"), number(board["chance"].median())]
        table.add_column(title, cells, is_best(board))
    if len(tables["ranks"]):
        ranks = tables["ranks"].set_index("method")["mean_rank"].reindex(methods)
        cells = [*(number(rank, 2) for rank in ranks), MISSING]
        table.add_column("Mean rank", cells, ranks == ranks.min())
    return table


def experiment_stem(name: str, tables: Tables) -> str:
    return f"{name}-forward-{setting_stem(tables)}" if tables.setting else name


def setting_stem(tables: Tables) -> str:
    """A file name's ending, with no dot to confuse LaTeX."""
    if tables.setting == NATURAL:
        return NATURAL
    return f"{100 * float(tables.setting):g}pct".replace(".", "_")


def _best_first(tables: Tables) -> list[str]:
    board = tables.where("leaderboard", headline=True).sort_values("value", ascending=False)
    return list(dict.fromkeys([*tables["ranks"].get("method", []), *board["method"]]))


def _ranking(tables: Tables) -> str:
    if tables["ranks"].empty:
        return ""
    first = tables["ranks"].iloc[0]
    text = " Rank 1 is best"
    if first["groups"] < len(tables["answers"].query("verdict != 'no result'")):
        text += ", and related columns are averaged to count once"
    if pd.notna(first["p_friedman"]):
        text += f"; Friedman {p_value(first['p_friedman'])}, "
        text += f"critical difference {number(first['critical_difference'], 2)}"
    if len(tables["ranks"]) < len(_best_first(tables)):
        text += ". A method that lacks a dataset has no rank"
    return f"{text}."
