"""Searches over settings: heat maps of a grid, and the course of tuning."""

from collections.abc import Iterator

import numpy as np
import seaborn as sns

from wearsift.report.canvas import name_at_right, panels
from wearsift.report.study.caveats import caveats, over_seeds
from wearsift.report.study.figures.plot import MOST_METHODS, Plot, leading, left_out
from wearsift.report.study.paper import ablations
from wearsift.report.study.tables import Tables
from wearsift.report.words import ALARM_METRICS, metric_title, number, shorten


def heat_maps(tables: Tables) -> Iterator[Plot]:
    """The Lipschitz study's Tables 5 and 6. Two parameters span a map; the others make panels."""
    for name, title, parameters, cells, digits in ablations(tables):
        values = cells["value"]
        if values.isna().all():
            continue
        outer = list(range(len(parameters) - 2))
        parts = list(values.groupby(level=outer, observed=True)) if outer else [((), values)]
        maps = [
            part.unstack().set_axis(part.index.unique(-2))
            if len(parameters) > 1
            else part.to_frame("").T
            for _, part in parts
        ]
        rows, columns = maps[0].shape
        figure, axes = panels(len(maps), 1 if columns > 5 else 2, 0.6 + 0.27 * rows, title=title)
        for ax, (key, _), cell_map in zip(axes, parts, maps, strict=True):
            scale = {"vmin": values.min(), "vmax": values.max(), "cmap": "Blues", "cbar": False}
            sns.heatmap(cell_map, annot=True, fmt=f".{digits}f", linewidths=1, ax=ax, **scale)
            settings = key if isinstance(key, tuple) else (key,)
            ax.set_title(
                ", ".join(f"{p} = {v}" for p, v in zip(parameters, settings, strict=False))
            )
            ax.set(xlabel=parameters[-1], ylabel=parameters[-2] if len(parameters) > 1 else "")
            ax.tick_params(length=0, labelrotation=0)
        figure.colorbar(axes[0].collections[0], ax=axes, fraction=0.03, pad=0.02)
        caption = (
            f"{title}. Darker is better; chance is {number(cells['chance'].mean(), digits)}."
        ) + caveats(tables, cells["dataset"].iloc[0])
        yield Plot(name, "grid", caption, figure)


def histories(tables: Tables) -> Iterator[Plot]:
    history = tables["tuning_history"]
    if history.empty or history["trial"].max() < 2:
        return
    datasets = dict(tables.by_dataset("tuning_history"))
    lines = max(12, 1 + min(history["method"].nunique(), MOST_METHODS))
    figure, axes = panels(len(datasets), 2, 0.65 + 0.13 * lines)
    searches = ["method", *history.columns.intersection(["seed", "fold"])]
    for ax, (dataset, own) in zip(axes, datasets.items(), strict=True):
        best = own.pivot(index="trial", columns=searches, values="best_so_far").ffill()
        means = best.T.groupby("method").mean().T.dropna(axis="columns", how="all")
        methods = leading(tables, means.tail(1).melt())
        for method in methods:
            style = tables.line_style(method)
            ax.step(means.index, means[method], where="post", markevery=[-1], lw=1, **style)
        ax.set(title=tables.label(dataset), xlabel="Trial")
        ax.set_ylabel(shorten(metric_title(own["objective"].iloc[0])))
        ax.locator_params(axis="x", integer=True)
        if methods:
            ends = np.array([(means.index[-1], means[method].iloc[-1]) for method in methods])
            name_at_right(ax, methods, ends, list(map(tables.line_style, methods)), lines)
    by_alarms = history["objective"].isin(ALARM_METRICS).all()
    caption = (
        f"The best value found so far, as a mean over folds{over_seeds(tables)}. These are the "
        f"rows that the search saw, so they flatter it.{left_out(tables)}"
    ) + caveats(tables, *datasets, rows="later rows" if by_alarms else "")
    yield Plot("tuning-history", "tuning", caption, figure)
