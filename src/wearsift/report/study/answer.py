"""The study's findings in plain words."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from wearsift.report.study.caveats import rows_scored, shaped
from wearsift.report.study.tables import Tables
from wearsift.report.words import (
    ALPHA,
    METRICS,
    count,
    listing,
    number,
    p_value,
    percent,
    significant,
)


@dataclass
class Finding:
    subject: str
    lead: str
    detail: str


def board_title(tables: Tables, answer: Any) -> str:
    if pd.isna(answer.contamination):
        return tables.label(answer.dataset)
    level = f"{percent(answer.contamination)} contaminated" if answer.contamination else "clean"
    return f"{tables.label(answer.dataset)}, {level}"


def board_of(tables: Tables, answer: Any) -> pd.DataFrame:
    """All metrics of the leaderboard that this row of `answers` sums up."""
    return tables.where("leaderboard", dataset=answer.dataset, contamination=answer.contamination)


def findings(tables: Tables) -> list[Finding]:
    return [_finding(tables, answer) for answer in tables["answers"].itertuples()]


def overall(tables: Tables) -> Finding | None:
    """What holds across the datasets, if there are several."""
    answers = tables["answers"]
    if len(answers) < 2 or len(tables.methods) < 2:
        return None
    safe = _never_behind(tables)
    winner = answers["best"][0] if answers["best"].nunique() == 1 else ""
    if (answers["verdict"] == "nothing beats chance").all():
        lead = "Nothing beats chance on any dataset."
    elif winner:
        lead = f"{winner} scores highest everywhere, though not always clearly."
        if (answers["verdict"] == "clear winner").all():
            lead = f"{winner} is clearly best everywhere."
        elif (answers["verdict"] == "too few units").all():
            lead = f"{winner} scores highest everywhere, on too little data to be sure."
    elif safe and len(safe) < len(tables.methods):
        lead = f"No method wins everywhere; {safe[0]} is the safest choice."
    else:
        lead = "No method wins everywhere."
    sentences = [_safety_sentence(tables, safe), _rank_sentence(tables)]
    detail = " ".join(filter(None, sentences)) + shaped(tables, tables.datasets)
    return Finding("Overall", lead, detail)


def _never_behind(tables: Tables) -> list[str] | None:
    """Best or tied wherever there was a test, by mean rank; None if there were not two tests."""
    answers = tables["answers"].query("verdict in ('clear winner', 'no clear winner')")
    if len(answers) < 2:
        return None
    board = tables.where("leaderboard", headline=True)
    places = board.groupby(["dataset", "contamination"], dropna=False)["value"].rank(
        ascending=False
    )
    by_place = places.groupby(board["method"]).mean().sort_values(kind="stable").index
    names = list(dict.fromkeys([*tables["ranks"].get("method", []), *by_place]))
    for answer in answers.itertuples():
        leaders = board_of(tables, answer).query("headline and standing in ('best', 'tied')")
        names = [name for name in names if name in set(leaders["method"])]
    return names


def _safety_sentence(tables: Tables, safe: list[str] | None) -> str:
    if not safe:
        return "" if safe is None else "Every method is clearly behind on some dataset."
    if len(safe) == 1:
        return f"Only {safe[0]} is never clearly behind."
    cheapest = tables["runtime"].set_index("method")["geomean_seconds"][safe].idxmin()
    return f"{listing(safe)} are never clearly behind, and {cheapest} is the cheapest of them."


def _rank_sentence(tables: Tables) -> str:
    ranks = tables["ranks"]
    if ranks.empty:
        return ""
    first = ranks.iloc[0]
    leaders = ranks["method"][ranks["mean_rank"] == first["mean_rank"]]
    grouped = "" if tables["datasets"]["group"].is_unique else " (a group counts once)"
    sentence = (
        f"Over {first['groups']} datasets{grouped}, {listing(leaders)} "
        f"{'has' if len(leaders) == 1 else 'share'} the best mean rank, "
        f"{number(first['mean_rank'], 1)} of {len(ranks)}"
    )
    if pd.isna(first["p_friedman"]):
        return f"{sentence}; that is too few datasets for a test."
    if first["p_friedman"] >= ALPHA:
        return f"{sentence}, but the ranks do not differ clearly ({p_value(first['p_friedman'])})."
    close = ranks["mean_rank"] - first["mean_rank"] <= first["critical_difference"]
    rivals = ranks["method"][close].iloc[len(leaders) :]
    if rivals.empty:
        return f"{sentence}, clearly ahead of the rest."
    return f"{sentence}, with {listing(rivals)} too close to tell apart."


def _finding(tables: Tables, answer: Any) -> Finding:
    subject = board_title(tables, answer)
    if answer.verdict == "no result":
        return Finding(subject, "No result.", "The reasons are listed at the end of this page.")
    board = board_of(tables, answer).query("headline").set_index("method")
    board = board.sort_values("value", ascending=False, kind="stable")
    context = f"chance {number(answer.chance, 2)}"
    if pd.notna(answer.low):
        context = f"95% interval {number(answer.low)} to {number(answer.high)}; {context}"
    score = f"{METRICS[answer.metric]} {number(answer.value)} ({context})"
    score += f" on {rows_scored(tables, [answer.dataset])}"
    units, alone = count(answer.units, answer.unit), board["value"].count() == 1
    highest = f"{answer.best} scores {'' if alone else 'highest, with '}{score}."
    needed = "five anomalies and five normal rows" if answer.unit == "row" else "five"
    lead, detail = {
        "clear winner": (f"{answer.best} is best.", f"It scores {score}, clearly above the rest."),
        "no clear winner": ("No clear winner.", f"{highest} {_ties(tables, answer, board, units)}"),
        "only method": (f"{answer.best} beats chance.", f"It scores {score}."),
        "nothing beats chance": ("Nothing clearly beats chance.", highest),
        "too few units": (
            f"Too few {answer.unit}s to be sure.",
            f"{highest} That rests on {units}; an interval needs {needed}.",
        ),
    }[answer.verdict]
    informed = tables.where("methods", informed=True)["method"].tolist()
    label_free = board.drop(index=informed, errors="ignore").dropna(subset="value")
    if answer.best in informed and pd.isna(answer.contamination):
        detail += f" {answer.best} was shown some fault labels"
        if len(label_free):
            name, value = label_free.index[0], label_free["value"].iloc[0]
            detail += f"; without any, {name} is highest ({number(value)})"
        detail += "."
    return Finding(subject, lead, detail + shaped(tables, [answer.dataset]))


def _ties(tables: Tables, answer: Any, board: pd.DataFrame, units: str) -> str:
    level = board[board["standing"] == "tied"]
    tied, erratic = level.index[level["p_chance"] < ALPHA], level.index[level["p_chance"] >= ALPHA]
    open_ended = board.index[board["standing"] == "untested"]
    sentences = []
    if len(tied):
        sentences.append(f"On {units}, it cannot be told apart from {listing(tied)}.")
    if len(tied) and answer.cheapest == answer.best:
        sentences.append(f"{answer.best} is also the cheapest of these.")
    elif len(tied) and answer.cheapest:
        seconds = tables.where("runtime_by_dataset", dataset=answer.dataset)
        ours, best = seconds.set_index("method")["seconds"][[answer.cheapest, answer.best]]
        sentences.append(
            f"The cheapest of these is {answer.cheapest}, which scores "
            f"{number(board['value'][answer.cheapest])} and takes {significant(ours, 2)} s a model "
            f"instead of {significant(best, 2)} s."
        )
        key = {"dataset": answer.dataset, "contamination": answer.contamination}
        gap = tables.where("differences", metric=answer.metric, method=answer.cheapest, **key)
        if (gap["p"][gap["against"] == "best"] < ALPHA).any():
            sentences.append("That loss is probably real: tested by itself, it would be clear.")
    if len(erratic):
        sentences.append(f"Too erratic to tell from the best or from chance: {listing(erratic)}.")
    if len(open_ended):
        sentences.append(f"Too few scores to judge: {listing(open_ended)}.")
    return " ".join(sentences)
