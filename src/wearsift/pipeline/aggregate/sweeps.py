"""The contamination sweep: curves, robustness, and what predicts an asset's sensitivity."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from wearsift.errors import Undefined
from wearsift.evaluation.comparisons import correlation, holm
from wearsift.evaluation.robustness import quarter_lost_at, robustness, slope
from wearsift.pipeline.aggregate.leaderboards import BASELINE
from wearsift.pipeline.aggregate.scoring import Scored
from wearsift.pipeline.aggregate.summaries import stack, summarise

_SLOPES = {"slope": "", "slope_blocks": "blocks"}  # column: control


def tables(scored: Scored, descriptors: pd.DataFrame) -> dict[str, pd.DataFrame]:
    values = scored.values.query("protocol == 'sweep'")
    parts = values.groupby(["dataset", "metric"], sort=False)
    curves = stack([_curves(scored, rows) for _, rows in parts])
    clusteredness = _with_slopes(descriptors, values)
    return {
        "curves": curves,
        "robustness": _robustness(curves) if len(curves) else pd.DataFrame(),
        "clusteredness": clusteredness,
        "correlations": stack(
            [_correlations(rows) for _, rows in clusteredness.groupby("dataset")]
        ),
    }


def _curves(scored: Scored, values: pd.DataFrame) -> pd.DataFrame:
    by = ["method", "control", "keep"]
    curves = summarise(scored, values, by).table
    ratios = values.dropna(subset="value").groupby(by)["contamination"].mean()
    curves.insert(4, "contamination", curves.join(ratios, on=by)["contamination"])
    start = curves[curves["keep"] == curves["keep"].max()].set_index(by[:2])["value"]
    return curves.assign(change=curves["value"] / curves[by].join(start, on=by[:2])["value"] - 1)


def _robustness(curves: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for (dataset, method), points in curves.query("metric == 'auprc'").groupby(
        ["dataset", "method"], sort=False
    ):
        main = points.query("control == ''").sort_values("contamination")
        ratios, auprc = main["contamination"].to_numpy(), main["value"].to_numpy()
        row: dict[str, Any] = {"dataset": dataset, "method": method, "robustness": np.nan}
        row |= {"relative_to": "perfect score"}
        row |= {"quarter_lost_at": np.nan, "highest_contamination": ratios.max(), "reason": ""}
        try:
            if np.isnan(auprc).any():
                raise Undefined("some steps of the sweep have no score")
            # Against any score of its own, a method would gain by doing badly there.
            row["robustness"] = robustness(ratios, auprc, reference=np.ones(len(auprc)))
            row["quarter_lost_at"] = quarter_lost_at(ratios, auprc)
        except Undefined as error:
            row["reason"] = str(error)
        rows.append(row)
    return pd.DataFrame(rows)


def _with_slopes(descriptors: pd.DataFrame, values: pd.DataFrame) -> pd.DataFrame:
    baseline = values[(values["method"] == BASELINE) & (values["metric"] == "auprc")]
    steps = baseline.dropna(subset="value").groupby(["control", "dataset", "asset", "keep"])
    slopes = {}
    for key, curve in steps[["contamination", "value"]].mean().groupby(level=[0, 1, 2]):
        with suppress(Undefined):
            slopes[key] = slope(*curve.to_numpy().T)
    table = descriptors.reset_index(drop=True)
    keys = list(zip(table["dataset"], table["asset"], strict=True))
    for column, control in _SLOPES.items():
        table[column] = [slopes.get((control, *key), np.nan) for key in keys]
    unexplained = table["slope"].isna() & (table["reason"] == "")
    table.loc[unexplained, "reason"] = f"a slope needs {BASELINE} at two contamination ratios"
    return table[["dataset", "asset", "nc", "slope", "slope_blocks", "proximity", "reason"]]


def _correlations(assets: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for response in _SLOPES:
        for descriptor in ("nc", "proximity"):
            x, y = assets[[descriptor, response]].dropna().to_numpy().T
            key = {"dataset": assets["dataset"].iloc[0], "descriptor": descriptor}
            for test in ("pearson", "spearman"):
                with suppress(Undefined):
                    found = correlation(x, y, test)
                    rows.append(key | {"response": response, "test": test, "n": len(x)} | found)
    table = pd.DataFrame(rows)
    return table.assign(p_adjusted=holm(table["p"].to_numpy())) if rows else table
