"""The page's leaderboards."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from wearsift.report.html import Entry, Listing
from wearsift.report.study.answer import board_of, board_title
from wearsift.report.study.caveats import caveats
from wearsift.report.study.tables import Tables
from wearsift.report.words import ALPHA, METRICS, MISSING, count, listing, number, significant

_EVENT_DIGITS = {"vus_pr": 3, "event_recall": 3, "false_alarms": 1, "detection_delay": 1}


def leaderboards(tables: Tables) -> Iterator[tuple[Listing, Listing | None]]:
    """Each dataset's main table, and its table of events or of agreement between runs."""
    for answer in tables["answers"].itertuples():
        if answer.verdict == "no result":
            continue
        board = board_of(tables, answer)
        lead = board[board["headline"]].sort_values("value", ascending=False, kind="stable")
        by_metric = by_method(board, "metric")
        methods = lead["method"].tolist()
        extra = _events(tables, methods, by_metric) or _agreement(tables, methods, answer.dataset)
        if extra:
            extra.note += caveats(tables, answer.dataset)
        yield _main(tables, answer, lead, by_metric), extra


def method_cell(tables: Tables, method: str, mark: str = "") -> Entry:
    small = "uses labels" if tables["methods"]["informed"][tables.methods.index(method)] else ""
    style = "name prose" if len(method) > 24 else "name"
    return Entry(method + mark, small=small, colour=tables.colours[method], style=style)


def by_method(table: pd.DataFrame, column: str) -> dict[str, pd.DataFrame]:
    """The rows for each of a column's values, indexed by method."""
    groups = table.groupby(column, sort=False) if len(table) else ()
    return {value: rows.set_index("method") for value, rows in groups}


def estimate_cell(value: float, low: float, high: float, digits: int = 3, sign: str = "") -> Entry:
    ends = (number(end, min(digits, 2 if high - low > 0.015 else 3), sign) for end in (low, high))
    return Entry(number(value, digits, sign), value, " to ".join(ends) if pd.notna(low) else "")


def _main(
    tables: Tables, answer: Any, lead: pd.DataFrame, by_metric: dict[str, pd.DataFrame]
) -> Listing:
    others = [m for m in METRICS if m in by_metric and m not in (answer.metric, *_EVENT_DIGITS)]
    key = {"dataset": answer.dataset, "contamination": answer.contamination}
    gaps = by_method(tables.where("differences", metric=answer.metric, **key), "against")
    if answer.best == "ae":
        gaps.pop("ae", None)
    against = [name for name in ("best", "ae") if name in gaps]
    seconds = tables.where("runtime_by_dataset", dataset=answer.dataset).set_index("method")
    floor = min(0, lead["low"].min(), lead["value"].min())
    compared = answer.verdict in ("clear winner", "no clear winner")
    rows = []
    for row in lead.itertuples():
        score = estimate_cell(row.value, row.low, row.high)
        ends = pd.Series([row.low, row.value, row.high, row.chance]).fillna(row.value)
        bar = tuple((ends - floor) / (1 - floor)) if pd.notna(row.value) else ()
        time = seconds["seconds"].get(row.method, float("nan"))
        name = method_cell(tables, row.method, " †" if bar and not row.complete else "")
        rows.append(
            [
                name,
                _standing(row, compared, bar) if len(lead) > 1 else Entry("", bar=bar),
                score,
                *(_gap(gaps[reference], row.method) for reference in against),
                *(_score(by_metric[metric], row.method) for metric in others),
                Entry(significant(time), time),
            ]
        )
        rows[-1][1].colour = name.colour
    header = ["Method", "Standing", METRICS[answer.metric], *(f"vs {name}" for name in against)]
    header += [*(METRICS[metric] for metric in others), "Seconds"]
    footer = ["chance", "", number(answer.chance), *[""] * len(against)]
    footer += [*(number(by_metric[metric]["chance"].median()) for metric in others), ""]
    note = _note(tables, answer, lead)
    return Listing(header, rows, range(2, len(header)), board_title(tables, answer), note, footer)


def _standing(row: Any, compared: bool, bar: tuple[float, ...]) -> Entry:
    text = row.standing
    if bar and not compared:
        text = "highest" if row.standing == "best" else ""
    if row.p_chance >= ALPHA:
        text = f"{text}, could be chance" if compared and text else "could be chance"
    strong = compared and row.standing in ("best", "tied") and row.p_chance < ALPHA
    return Entry(text, row.value, style="standing strong" if strong else "standing", bar=bar)


def _score(board: pd.DataFrame, method: str, digits: int = 3) -> Entry:
    if method not in board.index:
        return Entry(MISSING)
    row = board.loc[method]
    return estimate_cell(row["value"], row["low"], row["high"], digits)


def _gap(gaps: pd.DataFrame, method: str) -> Entry:
    if method not in gaps.index:
        return Entry("", 0) if method == gaps["reference"].iloc[0] else Entry(MISSING)
    row = gaps.loc[method]
    cell = estimate_cell(row["difference"], row["low"], row["high"], sign="+")
    cell.style = "strong" if row["p_adjusted"] < ALPHA else ""
    return cell


def _note(tables: Tables, answer: Any, lead: pd.DataFrame) -> str:
    about = tables.where("datasets", dataset=answer.dataset).iloc[0]
    units = count(answer.units, answer.unit)
    models = "each with its own model" if about["models"] == "per asset" else "which share a model"
    sentences = [
        {
            "asset": f"Measured per asset, then averaged over {units}, {models}.",
            "row": f"Measured on each fold's pooled rows, then averaged; {units} in all.",
            "replication": f"Averaged over the normal classes, if any, then over {units}.",
        }[answer.unit]
    ]
    if pd.notna(answer.low):
        sentences.append(f"Intervals take {answer.unit}s as the independent unit.")
    if about["partial"]:
        sentences.append(f"Partial copy: {about['partial']}.")
    if not lead["complete"][lead["value"].notna()].all():
        sentences.append("† Lacks some scores, so is compared only where it has them.")
    for note, rows in lead[lead["note"] != ""].groupby("note"):
        sentences.append(f"For {listing(rows['method'])}: {note}.")
    return " ".join(sentences) + caveats(tables, answer.dataset)


def _events(tables: Tables, methods: list[str], boards: dict[str, pd.DataFrame]) -> Listing | None:
    digits = {metric: places for metric, places in _EVENT_DIGITS.items() if metric in boards}
    if not digits:
        return None
    rows = [
        [method_cell(tables, method), *(_score(boards[m], method, d) for m, d in digits.items())]
        for method in methods
    ]
    note = (
        "An asset's k highest rows are its alarms, k being its number of anomalous rows. A false "
        "alarm is a run of them that touches no event. Delay counts found events only. Random "
        "alarms find most long events, so read recall together with false alarms."
    )
    footer = ["chance", *(number(boards[m]["chance"].median(), d) for m, d in digits.items())]
    header = ["Method", *(METRICS[metric] for metric in digits)]
    return Listing(header, rows, range(1, len(header)), "Events and false alarms", note, footer)


def _agreement(tables: Tables, methods: list[str], dataset: str) -> Listing | None:
    values = tables.where("prognostics", dataset=dataset)
    if values.empty:
        return None
    metrics = ["trendability", "prognosability"]
    values = values.set_index(["method", "metric"])
    rows = []
    for method in filter(values.index.__contains__, methods):
        found = [values.loc[method, metric] for metric in metrics]
        cells = [
            Entry(number(f["value"]), f["value"], f["reason"] or f"chance {number(f['chance'], 2)}")
            for f in found
        ]
        rows.append([method_cell(tables, method), *cells])
    note = (
        "Trendability is the lowest correlation between any two runs' curves. Prognosability is "
        "near 1 when runs fail at the same score. Chance is for the same scores, shuffled."
    )
    header = ["Method", *(METRICS[metric] for metric in metrics)]
    return Listing(header, rows, [1, 2], "Agreement between runs", note)
