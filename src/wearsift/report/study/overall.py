"""What holds across the datasets, in plain words."""

from math import nan
from typing import Any

import pandas as pd

from wearsift.report.study.answer import Finding, deciding
from wearsift.report.study.boards import board_of, board_title
from wearsift.report.study.caveats import rows_scored, shaped
from wearsift.report.study.tables import Tables
from wearsift.report.words import ALPHA, listing, number, p_value, sentence


def overall(tables: Tables) -> Finding | None:
    """Sums up the answers for the datasets, if there are several."""
    answers = deciding(tables)
    if len(answers) < 2 or len(tables.methods) < 2:
        return None
    safe = _never_behind(answers)
    price = ""
    verdicts = {answer.verdict for _, answer in answers}
    winner, *rivals = {answer.best for _, answer in answers}
    if verdicts == {"nothing beats chance"}:
        lead = "Nothing beats chance on any dataset."
    elif winner and not rivals:
        lead = f"{winner} scores highest on every dataset, though not always clearly."
        if verdicts == {"clear winner"}:
            lead = f"{winner} is clearly best on every dataset."
        elif verdicts == {"too few units"}:
            lead = f"{winner} scores highest on every dataset, on too little data to be sure."
    elif safe and len(safe) < len(tables.methods):
        lead = f"No method wins everywhere; {safe[0]} is the safest choice."
        price = _largest_gap(answers, safe[0])
    else:
        lead = "No method wins everywhere."
    ranked = [view for view in (*tables.forward[:1], tables) if len(view["ranks"])]
    sentences = [_safety_sentence(tables, safe), price, *map(_rank_sentence, ranked)]
    caveat = shaped(tables, tables.datasets).strip()
    return Finding("Overall", lead, " ".join(filter(None, sentences)), caveat=caveat)


def _never_behind(answers: list[tuple[Tables, Any]]) -> list[str] | None:
    """Best or tied wherever there was a test, by mean place; None if there were not two tests."""
    boards = [
        board_of(view, answer).query("headline").set_index("method")
        for view, answer in answers
        if answer.verdict in ("clear winner", "no clear winner")
    ]
    if len(boards) < 2:
        return None
    places = pd.concat([board["value"].rank(ascending=False) for board in boards], axis="columns")
    leaders = [set(board.index[board["standing"].isin(["best", "tied"])]) for board in boards]
    by_place = places.mean(axis="columns").sort_values(kind="stable").index
    return [name for name in by_place if name in set.intersection(*leaders)]


def _safety_sentence(tables: Tables, safe: list[str] | None) -> str:
    if not safe:
        return "" if safe is None else "Every method is clearly behind on some dataset."
    if len(safe) == 1:
        return f"In the answers below, only {safe[0]} is never clearly behind."
    fastest = tables["runtime"].set_index("method")["geomean_seconds"][safe].idxmin()
    return (
        f"In the answers below, {listing(safe)} are never clearly behind, "
        f"and {fastest} is the fastest of them."
    )


def _largest_gap(answers: list[tuple[Tables, Any]], method: str) -> str:
    """On little data, a method can trail widely and still not be clearly behind."""
    gaps = []
    for view, answer in answers:
        board = board_of(view, answer).query("headline").set_index("method")
        if (value := board["value"].get(method, nan)) < getattr(answer, "value", nan):
            gaps.append((answer.value - value, value, answer.value, board_title(view, answer)))
    if not gaps:
        return ""
    _, value, best, title = max(gaps)
    return f"{method} trails most on {title}, with {number(value)} against {number(best)}."


def _rank_sentence(tables: Tables) -> str:
    ranks = tables["ranks"]
    first = ranks.iloc[0]
    leaders = ranks["method"][ranks["mean_rank"] == first["mean_rank"]]
    grouped = "" if tables["datasets"]["group"].is_unique else " (a group counts once)"
    text = (
        f"over {first['groups']} datasets{grouped}, on "
        f"{rows_scored(tables, tables['answers']['dataset'])}, {listing(leaders)} "
        f"{'has' if len(leaders) == 1 else 'share'} the best mean rank, "
        f"{number(first['mean_rank'], 2)} of {len(ranks)}"
    )
    if pd.isna(first["p_friedman"]):
        return sentence(f"{text}; that is too few datasets for a test")
    if first["p_friedman"] >= ALPHA:
        p = p_value(first["p_friedman"])
        return sentence(f"{text}, but the ranks do not differ clearly ({p})")
    close = ranks["mean_rank"] - first["mean_rank"] <= first["critical_difference"]
    rivals = ranks["method"][close].iloc[len(leaders) :]
    if rivals.empty:
        return sentence(f"{text}, clearly ahead of the rest")
    return sentence(f"{text}, with {listing(rivals)} too close to tell apart")
