"""Which method to use on each dataset, and how sure that is, in plain words."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from wearsift.report.study.boards import board_of, board_title
from wearsift.report.study.caveats import is_one_series, over_seeds, rows_scored, shaped, training
from wearsift.report.study.tables import Tables
from wearsift.report.words import (
    ALPHA,
    count,
    in_sentence,
    interval,
    listing,
    number,
    scores_and_alarms,
    sentence,
    significant,
)


@dataclass
class Finding:
    subject: str
    lead: str
    detail: str
    doubt: str = ""  # where another experiment disagrees
    caveat: str = ""


def deciding(tables: Tables) -> list[tuple[Tables, Any]]:
    """Each dataset's answers, with their experiment.

    The forward experiment decides wherever it has a result, since that is how detectors are used.
    """
    chosen = []
    for dataset in tables.datasets:
        found = [(view, view.where("answers", dataset=dataset)) for view in tables.experiments]
        found = [(view, answers) for view, answers in found if len(answers)]
        found.sort(key=lambda pair: (pair[1]["verdict"] == "no result").all())
        for view, answers in found[:1]:
            chosen += [(view, answer) for answer in answers.itertuples()]
    return chosen


def findings(tables: Tables) -> list[Finding]:
    return [_finding(tables, view, answer) for view, answer in deciding(tables)]


def _finding(study: Tables, tables: Tables, answer: Any) -> Finding:
    subject, best = board_title(tables, answer), answer.best
    if answer.verdict == "no result":
        return Finding(subject, "No result.", "The reasons are listed at the end of this page.")
    board = board_of(tables, answer).query("headline").set_index("method")
    board = board.sort_values("value", ascending=False, kind="stable")
    units = count(answer.units, answer.unit) + over_seeds(tables)
    lead, detail = _lead(answer, board), _score(tables, answer, board)
    if is_one_series(tables, answer.dataset):
        lead = f"Try {best}, but one series is too little to be sure."
        detail += " An interval needs five assets."
    elif answer.verdict == "clear winner":
        detail += f" On {units}, no other method comes close enough to tie."
    elif answer.verdict == "no clear winner":
        detail += f" {_ties(tables, answer, board, units)}"
    elif answer.verdict == "too few units":
        needed = "five anomalies and five normal rows" if answer.unit == "row" else "five"
        detail += f" That rests on {count(answer.units, answer.unit)}; an interval needs {needed}."
    label_free = board.drop(index=tables.informed, errors="ignore").dropna(subset="value")
    if best in tables.informed and pd.isna(answer.contamination):
        detail += f" {best} was shown some fault labels"
        if len(label_free):
            name, value = label_free.index[0], label_free["value"].iloc[0]
            detail += f"; without any, {name} is highest ({number(value)})"
        detail += "."
    doubt = ""
    if tables.setting and board["value"].count() > 1 and answer.verdict != "nothing beats chance":
        support, doubt = _elsewhere(study, tables, answer)
        detail += support
    flattered = "sift" in lead or len(tables.datasets) == 1  # else the overall finding says it
    caveat = shaped(tables, [answer.dataset]).strip() if flattered else ""
    return Finding(subject, lead, detail, doubt, caveat)


def _lead(answer: Any, board: pd.DataFrame) -> str:
    best = answer.best
    if answer.verdict != "no clear winner":
        return {
            "clear winner": f"Use {best}: it is clearly best.",
            "only method": f"{best} beats chance.",
            "nothing beats chance": "Rely on no method here: nothing clearly beats chance.",
            "too few units": f"Try {best}, but there are too few {answer.unit}s to be sure.",
        }[answer.verdict]
    rivals = board.index[board["standing"].isin(["tied", "untested"])]
    if len(rivals) > 1 and not (board["standing"] == "behind").any():
        return f"Try {best}, but this much data cannot rule out any other method."
    others = rivals[0] if len(rivals) == 1 else f"{len(rivals)} others"
    verb = "Try" if board["p_chance"][best] >= ALPHA else "Use"
    return f"{verb} {best}, though {others} may be as good."


def _score(tables: Tables, answer: Any, board: pd.DataFrame) -> str:
    context = [f"95% interval {interval(answer.low, answer.high)}"] if pd.notna(answer.low) else []
    context += [f"chance {number(answer.chance)}"] if pd.notna(answer.chance) else []
    where = f"on {rows_scored(tables, [answer.dataset])}"
    if tables.setting:
        where += f", after training at {training(tables, answer.reached)}"
    highest = board["value"].count() > 1 and board["value"].max() == board["value"][answer.best]
    score = f"{'the highest ' if highest else ''}{in_sentence(answer.metric)}"
    score += f"{',' if highest else ''} {number(answer.value)}"
    if context:
        score += f" ({'; '.join(context)})"
    return sentence(f"{where}, {answer.best} has {score}")


def _ties(tables: Tables, answer: Any, board: pd.DataFrame, units: str) -> str:
    level = board[board["standing"] == "tied"]
    erratic = level["p_chance"] >= ALPHA
    tied, open_ended = level.index[~erratic], board.index[board["standing"] == "untested"]
    sentences = []
    if len(tied):
        sentences.append(f"On {units}, it cannot be told apart from {listing(tied)}.")
    if len(tied) and answer.cheapest == answer.best:
        sentences.append(f"{answer.best} is also the fastest of these.")
    elif len(tied) and answer.cheapest:
        seconds = tables.where("runtime_by_dataset", dataset=answer.dataset)
        ours, best = seconds.set_index("method")["seconds"][[answer.cheapest, answer.best]]
        sentences.append(
            f"The fastest of these is {answer.cheapest}, which scores "
            f"{number(board['value'][answer.cheapest])} and takes {significant(ours)}\xa0s a model "
            f"instead of {significant(best)}\xa0s."
        )
        key = {"dataset": answer.dataset, "contamination": answer.contamination}
        gap = tables.where("differences", metric=answer.metric, method=answer.cheapest, **key)
        if (gap["p"][gap["against"] == "best"] < ALPHA).any():
            sentences.append("That loss is probably real: tested by itself, it would be clear.")
    if erratic.any():
        names = listing(level.index[erratic])
        sentences.append(f"Too erratic to tell from the best or from chance: {names}.")
    if len(open_ended):
        sentences.append(f"Too few scores to judge: {listing(open_ended)}.")
    return " ".join(sentences)


def _elsewhere(study: Tables, tables: Tables, answer: Any) -> tuple[str, str]:
    """What the dataset's other leaderboards say for the chosen method, and against it."""
    leads, ties, against = [], [], []
    for where, board in _other_boards(study, tables, answer):
        standing = board["standing"].get(answer.best, "no result")
        leader = board.index[board["standing"] == "best"][0]
        if standing == "best":
            leads.append(where)
        elif standing == "tied":
            ties.append(f"with {leader} {where}")
        elif standing == "behind":
            against.append(f"{where}, {leader} is best and {answer.best} is clearly behind")
        elif standing == "no result":
            against.append(f"{where}, {answer.best} has no result")
        elif board["value"][leader] > board["value"][answer.best]:
            against.append(f"{where}, {leader} scores higher, on too little data to be sure")
    leads.sort(key=lambda where: where.startswith("by "))  # or it seems to apply to all that follow
    support = [f"also leads {listing(leads, 200)}"] if leads else []
    support += [f"ties {listing(ties, 200)}"] if ties else []
    return (
        f"\n{answer.best} {'; it '.join(support)}." if support else "",
        f"The results disagree: {'; '.join(against)}." if against else "",
    )


def _other_boards(study: Tables, tables: Tables, answer: Any) -> Iterator[tuple[str, pd.DataFrame]]:
    second = scores_and_alarms(answer.metric)[1]
    for view in study.experiments:
        which = {"metric": second} if view is tables else {"headline": True}
        board = view.where("leaderboard", dataset=answer.dataset, **which)
        if board.empty or board["value"].nunique() < 2:  # where no alarm rang, no method leads
            continue
        where = (
            f"at {training(view, board['reached'].mean())}" if view.setting else "on fitted rows"
        )
        yield f"by {in_sentence(second)}" if view is tables else where, board.set_index("method")
