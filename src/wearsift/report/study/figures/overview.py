"""Methods across all datasets: mean quality, runtime and ranks."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes

from wearsift.report.canvas import fitting, log_axis, name_at_right, panels
from wearsift.report.colours import INK, MUTED
from wearsift.report.study.caveats import caveats, over_seeds, rows_scored, training
from wearsift.report.study.figures.plot import MOST_METHODS, Plot, left_out
from wearsift.report.study.lead_table import experiment_stem
from wearsift.report.study.tables import Tables
from wearsift.report.words import (
    ALPHA,
    listing,
    metric_title,
    number,
    p_value,
    shorten,
    significant,
)

Means = dict[tuple[str, str], pd.DataFrame]  # by task and metric
_TRENDS = ("monotonicity", "monotonicity_smoothed", "spearman")


def mean_performance(tables: Tables) -> Iterator[Plot]:
    """The PHM benchmark's Figure 4."""
    shown = [("detection", "auprc"), *(("degradation", metric) for metric in _TRENDS)]
    means = _means(tables, shown + [pair for pair in _headlines(tables) if pair[0] != "holdout"])
    if not means or len(tables.methods) < 2:
        return
    figure, axes = panels(len(means), 2, 0.8 + 0.17 * max(map(len, means.values())))
    for ax, ((task, metric), rows) in zip(axes, means.items(), strict=True):
        _bars(ax, tables, rows["method"], rows["value"], list(map(number, rows["value"])))
        ax.axvline(rows["chance"].mean(), color=MUTED, linestyle=":", linewidth=1)
        ax.set_xlabel(f"{shorten(metric_title(metric))} (chance {number(rows['chance'].mean())})")
        _name_datasets(ax, tables, task=task)
        ax.margins(x=0.25)
    caption = "Mean score over datasets. Datasets of one group count once."
    yield Plot("figure4-mean-performance", "means", caption + _notes(tables, means), figure)


def runtimes(tables: Tables) -> Iterator[Plot]:
    """The PHM benchmark's Figure 9."""
    if len(tables["runtime"]) < 2:
        return
    rows = tables["runtime"].nsmallest(MOST_METHODS, "geomean_seconds")
    seconds, fewer = rows["geomean_seconds"], rows["groups"] < rows["groups"].max()
    figure, (ax,) = panels(1, 1, 0.45 + 0.18 * len(rows))
    texts = [
        f"{significant(s)} s{' †' if mark else ''}" for s, mark in zip(seconds, fewer, strict=True)
    ]
    _bars(ax, tables, rows["method"], seconds, texts)
    spare = (2 * seconds.max() / seconds.min()) ** (0.4 / fitting(3))  # for the longest bar's label
    log_axis(ax.xaxis, seconds.min() / 2, seconds.max() * spare, fitting(10))
    ax.set_xlabel("Seconds per model (log scale)")
    _name_datasets(ax, tables)
    caption = "Processor time to fit and score one model at the selected settings, without tuning."
    if len(tables.datasets) > 1:
        caption += " This is the geometric mean of the seconds in the leaderboards."
    if fewer.any():
        caption += " † Ran on fewer datasets than the others."
    if len(rows) < len(tables["runtime"]):
        caption += f" The fastest {len(rows)} are shown."
    yield Plot("figure9-runtime", "cost", caption, figure)


def quality_against_runtime(study: Tables) -> Iterator[Plot]:
    tables = study.forward[0] if study.forward and study["answers"].empty else study
    means = {key: rows for key, rows in _means(tables, _headlines(tables)).items() if len(rows) > 1}
    if not means:
        return
    lines = max(16, 1 + max(map(len, means.values())))
    columns = 2 if lines == 16 else 1  # many points need the whole width
    figure, axes = panels(len(means), columns, 0.5 + 0.14 * lines)
    across = min(len(axes), fitting(columns))
    for ax, ((task, metric), rows) in zip(axes, means.items(), strict=True):
        rows = rows.sort_values("geomean_seconds")
        points = rows[["geomean_seconds", "value"]].to_numpy()
        ax.axhline(rows["chance"].mean(), color=MUTED, linestyle=":", linewidth=1)
        for method, point in zip(rows["method"], points, strict=True):
            ax.plot(*point, linestyle="", markersize=5.5, **tables.line_style(method))
        log_axis(ax.xaxis, points[0, 0] / 1.5, points[-1, 0] * 1.5, fitting(10) // across)
        edge = np.append(points[:, 0], ax.get_xlim()[1])
        top, (floor, ceiling) = [*rows["value"].cummax(), rows["value"].max()], ax.get_ylim()
        ax.fill_between(edge, floor, top, step="post", color=MUTED, alpha=0.08, linewidth=0)
        ax.set_ylim(floor, ceiling)
        names = rows["method"].tolist()
        name_at_right(ax, names, points, list(map(tables.line_style, names)), lines)
        ax.set(xlabel="Seconds per model (log scale)", ylabel=f"Mean {metric_title(metric)}")
        _name_datasets(ax, tables, task=task)
    caption = (
        "Up and to the left is better. A method inside the shading is beaten by a faster one. "
        "The dotted line is chance."
    )
    yield Plot("quality-against-runtime", "cost", caption + _notes(tables, means), figure)


def ranks(tables: Tables) -> Iterator[Plot]:
    for experiment in tables.experiments:
        yield from _critical_difference(experiment)


def _critical_difference(tables: Tables) -> Iterator[Plot]:
    """A critical-difference diagram with a row per method, so that twenty names fit."""
    rows = tables["ranks"].head(MOST_METHODS)
    if rows.empty or rows["critical_difference"].isna().all():
        return
    first, mean = rows.iloc[0], rows["mean_rank"].to_numpy()
    difference, total = first["critical_difference"], len(tables["ranks"])
    figure, (ax,) = panels(1, 1, 0.9 + 0.18 * len(rows))
    for i, method in enumerate(rows["method"]):
        ax.plot(mean[i], i, linestyle="", markersize=5.5, zorder=3, **tables.line_style(method))
    reach = np.searchsorted(mean, mean + difference, side="right") - 1
    if first["p_friedman"] >= ALPHA:
        reach[:] = len(mean) - 1
    sets = [(i, last) for i, last in enumerate(reach) if last > max(i, *reach[:i], 0)]
    for place, (top, bottom) in enumerate(sets):
        x = total * (1.03 + 0.02 * place)
        ax.plot([x, x], [top - 0.2, bottom + 0.2], color=INK, linewidth=2)
    ax.axvspan(mean[0], min(mean[0] + difference, total), color=MUTED, alpha=0.12, linewidth=0)
    ax.set_yticks(range(len(rows)), map(shorten, rows["method"]))
    ax.set_xticks(range(1, total + 1, 1 + total // fitting(21)))
    ax.set(xlim=(0.7, total * (1.05 + 0.02 * len(sets))), ylim=(len(rows) - 0.4, -0.6))
    ax.grid(axis="y")
    ax.set_xlabel(f"Mean rank over {first['groups']} datasets (1 is best)")
    data = f"; data: {first['data']}" if first["data"] else ""
    test = f"Friedman {p_value(first['p_friedman'])}"
    ax.set_title(f"Critical difference {number(difference, 2)}; {test}{data}")
    metrics = listing(map(metric_title, tables["answers"]["metric"].unique()))
    forward = f", forward in time at {training(tables)}" if tables.setting else ""
    caption = (
        f"Ranks by {metrics}{over_seeds(tables, ', as a mean over ')}{forward}. "
        "A bar on the right joins methods that cannot be told apart (Friedman's test, then "
        "Nemenyi's, at 5%). The shading reaches one critical difference from the leader."
    )
    caption += left_out(tables) + caveats(tables, *tables["answers"]["dataset"].unique())
    yield Plot(experiment_stem("critical-difference", tables), "ranks", caption, figure)


def _headlines(tables: Tables) -> list[tuple[str, str]]:
    if tables["answers"].empty:
        return []
    answers = tables["answers"].merge(tables["datasets"][["dataset", "task"]])
    return list(zip(answers["task"], answers["metric"], strict=True))


def _means(tables: Tables, keys: list[tuple[str, str]]) -> Means:
    found = {key: tables.where("means", task=key[0], metric=key[1]) for key in keys}
    return {key: rows.nlargest(MOST_METHODS, "value") for key, rows in found.items() if len(rows)}


def _notes(tables: Tables, means: Means) -> str:
    scored = [set(tables.where("means", task=task, metric=m)["method"]) for task, m in means]
    lacking = [name for name in tables.methods if name not in set.intersection(*scored)]
    note = f" Left out for lack of a score: {listing(lacking)}." if lacking else ""
    about = _datasets(tables)
    behind = about["dataset"][about["task"].isin([task for task, _ in means])]
    return left_out(tables) + note + caveats(tables, *behind)


def _datasets(tables: Tables, **equal: str) -> pd.DataFrame:
    about = tables.where("datasets", **equal)
    return about[about["dataset"].isin(tables["answers"]["dataset"])] if tables.setting else about


def _name_datasets(ax: Axes, tables: Tables, **equal: str) -> None:
    """Title the axes with the datasets behind a mean, and what is partial or simulated in them."""
    about = _datasets(tables, **equal)
    names = list(map(tables.label, about["dataset"]))
    if len(about) > 4:
        marks = about["data"][about["data"] != ""].value_counts()
        names = [f"{len(about)} datasets", *(f"{n} {kind}" for kind, n in marks.items())]
    if equal:  # scores, not runtimes
        names.append(f"on {rows_scored(tables, about['dataset'])}")
    ax.set_title(", ".join(names), fontsize=7.5, color=MUTED)


def _bars(
    ax: Axes, tables: Tables, methods: pd.Series, values: pd.Series, texts: list[str]
) -> None:
    sns.barplot(x=values.to_numpy(), y=methods.to_numpy(), errorbar=None, orient="h", ax=ax)
    for bar, method in zip(ax.patches, methods, strict=True):
        bar.set_facecolor(tables.colours[method])
    ax.bar_label(ax.containers[0], texts, padding=3, fontsize=7.5)  # type: ignore[arg-type]
    ax.set_yticks(range(len(methods)), map(shorten, methods))
    ax.tick_params(axis="y", length=0)
