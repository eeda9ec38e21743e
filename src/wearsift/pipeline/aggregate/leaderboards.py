"""Per dataset: each method's score, who ties with the best, and what tuning bought."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from wearsift.evaluation.catalogue import LOWER_IS_BETTER
from wearsift.evaluation.comparisons import above_zero, all_pairs, behind_the_best, holm
from wearsift.evaluation.intervals import ALPHA
from wearsift.pipeline.aggregate.scoring import Scored
from wearsift.pipeline.aggregate.summaries import Summary, stack, summarise

BASELINE = "ae"


def headline(values: pd.DataFrame, objective: str | None) -> str:
    """The metric that decides. For wear it is Spearman: one final spike can buy monotonicity."""
    if objective is not None and (values["metric"] == objective).any():
        return objective
    if values["level"].notna().any():
        return "auroc"
    return "spearman" if (values["metric"] == "spearman").any() else "auprc"


def tables(
    scored: Scored, runtimes: pd.DataFrame, objectives: dict[str, str | None]
) -> dict[str, pd.DataFrame]:
    found: dict[str, list[pd.DataFrame]] = defaultdict(list)
    main = scored.values.query("protocol != 'sweep' and control == ''")
    by = ["dataset", "level", *(["setting"] if "setting" in main else [])]
    for (dataset, level, *setting), values in main.groupby(by, sort=False, dropna=False):
        seconds = runtimes[runtimes["dataset"] == dataset].set_index("method")["seconds"]
        prefix, about = "", {"contamination": level}
        if any(setting):
            prefix = "forward_"
            about = {"setting": setting[0], "contamination": values["contamination"].mean()}
        for name, table in _boards(scored, values, seconds, objectives[dataset], about):
            found[prefix + name].append(table)
    return {name: stack(parts) for name, parts in found.items()} | {
        "holdout_summary": _holdout_summary(scored),
        "tuning_gain": _tuning_gain(scored),
    }


def _boards(
    scored: Scored,
    values: pd.DataFrame,
    seconds: pd.Series,
    objective: str | None,
    about: dict[str, Any],
) -> Iterator[tuple[str, pd.DataFrame]]:
    """One comparison's part of each table."""
    notes, leading = values.groupby("method")["note"].max(), headline(values, objective)
    for metric, rows in values.groupby("metric", sort=False):
        summary = summarise(scored, rows, ["method"])
        board, pairs = _compare(summary, -1 if metric in LOWER_IS_BETTER else 1)
        board["headline"] = metric == leading
        if metric == leading:
            board["p_chance"] = above_zero((summary.sample - summary.chance).estimate())
            yield "answers", pd.DataFrame([_answer(board, seconds) | about])
        yield "leaderboard", board.assign(**about, note=board["method"].map(notes))
        yield "differences", pairs.assign(**about)


def _compare(summary: Summary, sign: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each method's standing, and its paired differences from the best method and the baseline."""
    board = summary.table.copy()
    scored = board["value"].notna()
    if not scored.any():
        return board.assign(standing="no result"), pd.DataFrame()
    # A mean over fewer assets or folds than the rest cannot win.
    eligible = board["complete"] if board["complete"].any() else scored
    best = (sign * board["value"])[eligible].idxmax()
    pairs = all_pairs(summary.sample)
    p_behind = behind_the_best(replace(pairs, value=sign * pairs.value), best)
    board["standing"] = np.select(
        [board.index == best, ~scored, np.isnan(p_behind), p_behind < ALPHA],
        ["best", "no result", "untested", "behind"],
        "tied",
    )
    (low, high), p_values = pairs.interval(), pairs.p_value()
    references = {"best": (best, p_behind)}
    for baseline in board.index[board["method"] == BASELINE]:
        p_adjusted = holm(np.where(board.index == baseline, np.nan, p_values[:, baseline]))
        p_adjusted[best] = p_behind[baseline]  # one pair, one verdict
        references[BASELINE] = baseline, p_behind if baseline == best else p_adjusted
    differences = [
        board[["dataset", "method", "metric"]]
        .assign(
            against=against,
            reference=board["method"][j],
            difference=pairs.value[:, j],
            low=low[:, j],
            high=high[:, j],
            p=p_values[:, j],
            p_adjusted=p_adjusted,
            unit=board["unit"],
        )
        .drop(index=j)
        .dropna(subset="difference")
        for against, (j, p_adjusted) in references.items()
    ]
    return board, stack(differences)


def _answer(board: pd.DataFrame, seconds: pd.Series) -> dict[str, Any]:
    standings = set(board["standing"])
    answer = {"dataset": board["dataset"][0], "metric": board["metric"][0]}
    if "best" not in standings:
        return answer | {"verdict": "no result", "best": "", "cheapest": ""}
    best = board[board["standing"] == "best"].iloc[0]
    if np.isnan(best["low"]):
        verdict = "too few units"
    elif not (board["p_chance"] < ALPHA).any():
        verdict = "nothing beats chance"
    elif board["value"].count() == 1:
        verdict = "only method"
    elif standings <= {"best", "behind", "no result"}:
        verdict = "clear winner"
    else:
        verdict = "no clear winner"
    # The cheapest pick must have been scored throughout, and must itself beat chance.
    sound = board["complete"] & (board["p_chance"] < ALPHA)
    leaders = board["method"][board["standing"].isin(["best", "tied"]) & sound]
    return answer | {
        "verdict": verdict,
        "best": best["method"],
        "cheapest": seconds[leaders].idxmin() if len(leaders) else "",
        **best[["value", "low", "high", "chance", "unit", "units"]],
    }


def _holdout_summary(scored: Scored) -> pd.DataFrame:
    parts = scored.select("holdout").groupby(["dataset", "metric"], sort=False)
    by = ["normal_class", "method", "level"]
    table = stack([summarise(scored, values, by).table for _, values in parts])
    return table.rename(columns={"level": "contamination"})


def _tuning_gain(scored: Scored) -> pd.DataFrame:
    gains = []
    runs = scored.values.query("protocol == 'transductive'")
    for (_, metric), values in runs.groupby(["dataset", "metric"], sort=False):
        if not (values["control"] == "untuned").any():
            continue
        summary = summarise(scored, values, ["method", "control"])
        table = summary.table.reset_index()
        pairs = table.query("control == ''").merge(
            table.query("control == 'untuned'"), on="method", suffixes=("", "_untuned")
        )
        tuned, untuned = (summary.sample[pairs[side]] for side in ("index", "index_untuned"))
        gain = (tuned - untuned).estimate()
        low, high = gain.interval()
        gains.append(
            pairs[["dataset", "method"]].assign(
                metric=metric,
                default=pairs["value_untuned"],
                tuned=pairs["value"],
                gain=gain.value,
                low=low,
                high=high,
                p_adjusted=holm(gain.p_value()),
                chance=pairs["chance"],
                unit=pairs["unit"],
            )
        )
    return stack(gains)
