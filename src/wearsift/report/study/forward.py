"""The page's section on the forward experiment."""

from collections.abc import Iterator
from math import inf
from typing import Any

import pandas as pd

from wearsift.report.study.answer import Finding
from wearsift.report.study.boards import leaderboards
from wearsift.report.study.caveats import training
from wearsift.report.study.tables import NATURAL, Tables
from wearsift.report.words import (
    ALPHA,
    count,
    in_sentence,
    listing,
    percent,
    scores_and_alarms,
    sentence,
)


def datasets(tables: Tables) -> Iterator[dict[str, Any]]:
    for dataset, rows in tables.by_dataset("forward_answers"):
        if (rows["verdict"] == "no result").all():
            continue
        answers = [
            (view, answer)
            for view in tables.forward
            for answer in view.where("answers", dataset=dataset).itertuples()
        ]
        yield {
            "name": dataset,
            "title": tables.label(dataset),
            "findings": [found for pair in answers if (found := _against_ae(*pair))],
            "shortfalls": [text for pair in answers if (text := _shortfall(*pair))],
            "boards": [pair for view, _ in answers for pair in leaderboards(view, dataset=dataset)],
        }


def beats_ae(tables: Tables, dataset: str, metric: str) -> pd.Series:
    """By method: 1 if clearly above `ae`, -1 if clearly below, 0 if neither, NaN with no test."""
    gaps = tables.where("differences", dataset=dataset, metric=metric, against="ae")
    if gaps.empty:
        return pd.Series(dtype=float)
    gaps = gaps.set_index("method").sort_values("difference", ascending=False, kind="stable")
    signs = (2.0 * (gaps["difference"] > 0) - 1).where(gaps["p_adjusted"] < ALPHA, 0)
    return signs.where(gaps["p_adjusted"].notna())


def _against_ae(tables: Tables, answer: Any) -> Finding | None:
    verdicts = {
        in_sentence(metric): signs
        for metric in scores_and_alarms(answer.metric)
        if (signs := beats_ae(tables, answer.dataset, metric)).count()
    }
    if not verdicts:
        return None
    sentences = []
    for title, signs in verdicts.items():
        above, below, level = (signs.index[signs == sign] for sign in (1, -1, 0))
        untested = signs.index[signs.isna()]
        parts = [f"{_are(above, 'beats', 'beat')} ae" if len(above) else "nothing clearly beats ae"]
        parts += [f"{_are(below, 'is', 'are')} clearly worse"] if len(below) else []
        parts += [f"there is too little data to judge {listing(untested)}"] if len(untested) else []
        if len(level) and len(level) < len(signs):
            parts.append(
                f"{level[0] if len(level) == 1 else 'the rest'} cannot be told apart from it"
            )
        if len(level) == len(signs):
            parts = ["no method is clearly better or worse than ae"]
        sentences.append(sentence(f"by {title}, {'; '.join(parts)}"))
    return Finding(f"At {training(tables, answer.reached)}", "", "\n".join(sentences))


def _are(names: pd.Index, one: str, several: str) -> str:
    return f"{listing(names, inf)} {one if len(names) == 1 else several}"


def _shortfall(tables: Tables, answer: Any) -> str:
    if tables.setting == NATURAL:
        return ""
    runs = tables.where("forward", dataset=answer.dataset, setting=tables.setting)
    missed = runs[runs["note"].str.contains("not reached")].groupby("asset")["contamination"].mean()
    if missed.empty:
        return ""
    shares = " to ".join(dict.fromkeys(map(percent, (missed.min(), missed.max()))))
    where = f" on {len(missed):,} of {count(runs['asset'].nunique(), 'asset')}"
    where = f"{where} ({listing(missed.index, 60)})" if missed.index.any() else ""
    held = f"the training rows held {shares}"
    return sentence(f"{training(tables)} could not be reached{where}: {held}")
