"""Means and ranks across datasets. Datasets of one group count as one."""

import pandas as pd

from wearsift.evaluation.comparisons import mean_ranks
from wearsift.pipeline.aggregate.summaries import geomean, stack


def tables(
    leaderboard: pd.DataFrame, datasets: pd.DataFrame, runtimes: pd.DataFrame
) -> dict[str, pd.DataFrame]:
    if leaderboard.empty:
        return {}
    board = leaderboard.merge(datasets[["dataset", "task", "group"]], on="dataset")
    board = board.merge(runtimes[["dataset", "method", "seconds"]], how="left")
    means = [
        _means(rows).assign(task=task, metric=metric)
        for (task, metric), rows in board.groupby(["task", "metric"], sort=False)
    ]
    return {"means": stack(means), "ranks": _ranks(board[board["headline"]])}


def forward_tables(
    leaderboard: pd.DataFrame, datasets: pd.DataFrame, runtimes: pd.DataFrame
) -> dict[str, pd.DataFrame]:
    """The same for each setting of the forward experiment."""
    settings = leaderboard.groupby("setting", sort=False) if len(leaderboard) else []
    found = {setting: tables(board, datasets, runtimes) for setting, board in settings}
    return {
        f"forward_{name}": stack([each[name].assign(setting=key) for key, each in found.items()])
        for name in ("means", "ranks")
    }


def _by_group(board: pd.DataFrame, column: str) -> pd.DataFrame:
    """Groups x methods, for the methods that have a score wherever any method has one."""
    scored = board.dropna(subset="value")
    wide = scored.set_index(["group", "dataset", "contamination", "method"])[column].unstack()
    wide = wide.reindex(columns=board["method"].unique()).dropna(axis="columns")
    return wide.groupby("group").mean()


def _means(board: pd.DataFrame) -> pd.DataFrame:
    values = _by_group(board, "value")
    means = pd.DataFrame({"value": values.mean(), "chance": _by_group(board, "chance").mean()})
    means = means.assign(geomean_seconds=geomean(_by_group(board, "seconds")), groups=len(values))
    return means.dropna(subset="value").rename_axis("method").reset_index()


def _ranks(board: pd.DataFrame) -> pd.DataFrame:
    scores = _by_group(board, "value")
    if min(scores.shape) < 2:
        return pd.DataFrame()
    ranks = mean_ranks(scores.to_numpy())
    return pd.DataFrame(
        {
            "method": scores.columns,
            "mean_rank": ranks.mean,
            "groups": len(scores),
            "p_friedman": ranks.p_value,
            "critical_difference": ranks.critical_difference,
        }
    ).sort_values("mean_rank", kind="stable")
