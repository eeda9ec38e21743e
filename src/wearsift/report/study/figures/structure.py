"""Whether the way an asset's anomalies lie predicts its sensitivity to contamination."""

from collections.abc import Iterator

import pandas as pd
import seaborn as sns
from matplotlib.ticker import PercentFormatter

from wearsift.report.canvas import panels
from wearsift.report.colours import ANOMALOUS, INK, MUTED, NORMAL
from wearsift.report.study.figures.plot import Plot
from wearsift.report.study.tables import Tables
from wearsift.report.words import DESCRIPTORS, file_stem, number, p_value, shorten


def clusteredness(tables: Tables) -> Iterator[Plot]:
    """The PHM benchmark's Figure 7, and the same for proximity."""
    for dataset, tests in tables.by_dataset("correlations", response="slope", test="pearson"):
        assets = tables.where("clusteredness", dataset=dataset)
        figure, axes = panels(len(tests), 2, 2.5, title=tables.label(dataset))
        for ax, test in zip(axes, tests.itertuples(), strict=True):
            sns.regplot(
                assets,
                x=test.descriptor,
                y="slope",
                ci=None,
                color=INK,
                scatter_kws={"s": 16, "linewidths": 0},
                line_kws={"color": MUTED, "linewidth": 1},
                ax=ax,
            )
            verdict = p_value(test.p) if pd.notna(test.p) else "too few for a test"
            ax.set_title(f"r = {number(test.r, 2)}, n = {test.n}, {verdict}")
            ax.set(xlabel=DESCRIPTORS[test.descriptor], ylabel="")
        axes[0].set_ylabel("Slope of ae's AUPRC")
        caption = (
            f"{tables.label(dataset)}: a point per asset, with Pearson's correlation. "
            "The lower the point, the more the plain autoencoder loses on new rows."
        )
        yield Plot(file_stem("figure7-clusteredness", dataset), "clusteredness", caption, figure)


def two_assets(tables: Tables) -> Iterator[Plot]:
    """The PHM benchmark's Figure 8, for the assets with the lowest and the highest NC."""
    for dataset, points in tables.by_dataset("anomaly_maps"):
        sweep = tables.where("sweep", dataset=dataset, method="ae", metric="auprc")
        if sweep["keep"].nunique() < 2:
            continue
        nc = tables.where("clusteredness", dataset=dataset).set_index("asset")["nc"]
        figure, axes = panels(3, 3, 2.1, title=tables.label(dataset))
        for ax, asset, style in zip(axes, points["asset"].unique(), ("o-", "s--"), strict=False):
            for label, rows in points[points["asset"] == asset].groupby("label"):
                name, colour, size = (("normal", NORMAL, 5), ("anomalous", ANOMALOUS, 3))[label]
                ax.plot(rows["x"], rows["y"], ".", c=colour, ms=size, mew=0, alpha=0.7, label=name)
            ax.set(title=f"{shorten(asset, 18)}, NC {number(nc[asset], 2)}", xticks=[], yticks=[])
            ax.set(xlabel="First component", ylabel="Second component")
            steps = sweep[sweep["asset"] == asset].groupby("keep")  # the mean over seeds
            curve = steps[["contamination", "value"]].mean().iloc[::-1]
            change = curve["value"] - curve["value"].head(1).sum(min_count=1)
            axes[2].plot(curve["contamination"], change, style, color=INK, markersize=3)
        axes[0].legend(markerscale=2, handletextpad=0)
        axes[2].legend(axes[2].lines, [shorten(name, 18) for name in points["asset"].unique()])
        axes[2].set(xlabel="Contamination", ylabel="Change in ae's AUPRC")
        axes[2].xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        caption = (
            f"{tables.label(dataset)}: the assets with the most scattered and the most clustered "
            "anomalies, on their principal components (far rows are drawn closer), and what "
            "contamination does to the plain autoencoder on each one's new rows."
        )
        yield Plot(file_stem("figure8-two-assets", dataset), "clusteredness", caption, figure)
