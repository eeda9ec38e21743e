"""Searches over settings: heat maps of a grid, and the course of tuning."""

from collections.abc import Iterator
from textwrap import fill

import seaborn as sns
from matplotlib.lines import Line2D

from wearsift.report.canvas import panels
from wearsift.report.study.caveats import caveats
from wearsift.report.study.figures.plot import MOST_METHODS, Plot
from wearsift.report.study.paper import ablations
from wearsift.report.study.tables import Tables
from wearsift.report.words import METRICS, number, shorten


def heat_maps(tables: Tables) -> Iterator[Plot]:
    """The Lipschitz study's Tables 5 and 6. Two parameters span a map; the others make panels."""
    for name, title, parameters, cells in ablations(tables):
        values = 100 * cells["value"]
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
            scale = {"vmin": values.min(), "vmax": values.max(), "cmap": "mako"}
            sns.heatmap(cell_map, annot=True, fmt=".1f", cbar=False, linewidths=1, ax=ax, **scale)
            settings = key if isinstance(key, tuple) else (key,)
            ax.set_title(
                ", ".join(f"{p} = {v}" for p, v in zip(parameters, settings, strict=False))
            )
            ax.set(xlabel=parameters[-1], ylabel=parameters[-2] if len(parameters) > 1 else "")
            ax.tick_params(length=0, labelrotation=0)
        figure.colorbar(axes[0].collections[0], ax=axes, fraction=0.03, pad=0.02)
        caption = (
            f"{title}. Lighter is better; chance is {number(100 * cells['chance'].mean(), 1)}."
        ) + caveats(tables, cells["dataset"].iloc[0])
        yield Plot(name, "grid", caption, figure)


def histories(tables: Tables) -> Iterator[Plot]:
    history = tables["tuning_history"]
    if history.empty or history["trial"].max() < 2:
        return
    datasets = dict(tables.by_dataset("tuning_history"))
    methods = [name for name in tables.methods if (history["method"] == name).any()][:MOST_METHODS]
    figure, axes = panels(len(datasets), 3, 2.3 if len(datasets) <= 3 else 1.9)
    for ax, (dataset, own) in zip(axes, datasets.items(), strict=True):
        best = own.pivot(index="trial", columns=["method", "fold"], values="best_so_far").ffill()
        for method in filter(best.__contains__, methods):
            mean = best[method].mean(axis="columns")
            ax.step(mean.index, mean, where="post", markevery=[-1], **tables.line_style(method))
        objective = own["objective"].iloc[0]
        ax.set(title=fill(tables.label(dataset), 26), xlabel="Trial")
        ax.set_ylabel(METRICS.get(objective, objective))
        ax.locator_params(axis="x", integer=True)
    keys = [Line2D([], [], lw=1, **tables.line_style(name)) for name in methods]
    figure.legend(keys, list(map(shorten, methods)), loc="outside lower center", ncols=5)
    caption = (
        "The best value found so far, as a mean over folds. These are the rows that the search "
        "saw, so they flatter it; the table gives the gain on the other folds."
    ) + caveats(tables, *datasets)
    yield Plot("tuning-history", "tuning", caption, figure)
