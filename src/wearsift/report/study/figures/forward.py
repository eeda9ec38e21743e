"""The forward experiment: every method's scores and alarms against the contamination."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from wearsift.report.canvas import panels
from wearsift.report.colours import INK
from wearsift.report.study.boards import is_best
from wearsift.report.study.caveats import caveats, is_as_asked, over_seeds, setting_name
from wearsift.report.study.figures.plot import Plot, leading, left_out
from wearsift.report.study.forward import beats_ae
from wearsift.report.study.tables import NATURAL, Tables
from wearsift.report.words import (
    file_stem,
    metric_title,
    number,
    percent,
    scores_and_alarms,
    shorten,
)

_MARKS = {1: " ▲", -1: " ▼"}


def by_contamination(tables: Tables) -> Iterator[Plot]:
    """Heat maps with a row per method, since twenty curves would hide each other."""
    for dataset, answers in tables.by_dataset("forward_answers"):
        board = tables.where("forward_leaderboard", dataset=dataset, headline=True)
        if board["value"].isna().all():
            continue
        reached = answers.set_index("setting")["contamination"].sort_values(kind="stable")
        views = {view.setting: view for view in tables.forward}
        means = board.groupby("method")["value"].mean()[leading(tables, board)]
        methods = means.sort_values(ascending=False, kind="stable").index.tolist()
        metrics = scores_and_alarms(answers["metric"].iloc[0])
        columns = 2 if len(reached) <= 4 else 1
        title = f"{tables.label(dataset)}, forward in time"
        figure, axes = panels(len(metrics), columns, 0.75 + 0.19 * len(methods), title=title)
        for ax, metric in zip(axes, metrics, strict=True):
            _heat_map(ax, [views[setting] for setting in reached.index], dataset, metric, methods)
            ax.set_xticks(np.arange(len(reached)) + 0.5, [_tick(*s) for s in reached.items()])
            ax.set_xlabel("Contamination")
        caption = f"{tables.label(dataset)}: darker is better, and the best of each column is bold."
        if board["unit"].iloc[0] == "asset":
            caption += f" Each score is a mean over assets{over_seeds(tables)}."
        if "ae" in methods and len(methods) > 1 and board["low"].notna().any():
            caption += " ▲ clearly better than ae, the plain autoencoder; ▼ clearly worse."
        if board["value"].isna().any():
            caption += " A dash marks a missing result."
        caption += left_out(tables) + caveats(tables.forward[0], dataset)
        yield Plot(file_stem("forward", dataset), "forward", caption, figure, dataset)


def _heat_map(ax: Axes, views: list[Tables], dataset: str, metric: str, methods: list[str]) -> None:
    boards = [
        view.where("leaderboard", dataset=dataset, metric=metric)
        .set_index("method")
        .reindex(methods)
        for view in views
    ]
    values = pd.concat([board["value"] for board in boards], axis="columns")
    low, high = values.min().min(), values.max().max()
    shades = (values.to_numpy(float) - low) / ((high - low) or 1)
    ax.pcolormesh(shades, cmap="Blues", vmin=0, vmax=1.9, edgecolors="white", linewidth=0.8)
    for column, (view, board) in enumerate(zip(views, boards, strict=True)):
        signs = beats_ae(view, dataset, metric)
        for place, row in enumerate(board.assign(best=is_best(board)).itertuples()):
            ax.text(
                column + 0.5,
                place + 0.53,
                number(row.value) + _MARKS.get(signs.get(row.Index), ""),
                ha="center",
                va="center",
                color=INK,
                fontsize=7.5 if len(views) <= 4 else 6.5,
                weight="bold" if row.best else "normal",
                in_layout=False,
            )
    ax.set_yticks(np.arange(len(methods)) + 0.5, [shorten(name, 20) for name in methods])
    ax.set(ylim=(len(methods), 0), title=shorten(metric_title(metric), 36))
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)


def _tick(setting: str, reached: float) -> str:
    """The share reached, over the setting if that says something else."""
    asked = setting_name(setting)
    if is_as_asked(setting, reached):
        return asked
    return f"{percent(reached)}\n({asked}{'' if asked == NATURAL else ' asked'})"
