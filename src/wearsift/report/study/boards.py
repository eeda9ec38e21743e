"""The page's leaderboards."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from wearsift.report.html import Entry, Listing
from wearsift.report.study.caveats import caveats, is_one_series, over_seeds, training
from wearsift.report.study.tables import Tables
from wearsift.report.words import (
    ALARM_METRICS,
    ALPHA,
    DIGITS,
    METRICS,
    MISSING,
    count,
    interval,
    listing,
    metric_title,
    metric_value,
    number,
    percent,
    significant,
)

_EVENT_METRICS = ("vus_pr", "event_recall", "false_alarms", "detection_delay")


def leaderboards(tables: Tables, **equal: str) -> Iterator[tuple[Listing, Listing | None]]:
    """Each dataset's main table, and its table of further metrics."""
    for answer in tables.where("answers", **equal).itertuples():
        if answer.verdict == "no result":
            continue
        board = board_of(tables, answer)
        lead = board[board["headline"]].sort_values("value", ascending=False, kind="stable")
        others = by_method(board[~board["headline"]], "metric")
        # The rest fold away, so that the table fits the page. A study's own metrics come first.
        order = ALARM_METRICS if tables.setting else sorted(others, key=METRICS.__contains__)
        names = [name for name in order if name in others and name not in _EVENT_METRICS]
        shown = {name: others.pop(name) for name in names[: 4 if tables.setting else 3]}
        methods = lead["method"].tolist()
        extra = _further(tables, methods, others) or _agreement(tables, methods, answer.dataset)
        main = _main(tables, answer, lead, shown)
        _add_seconds(extra if tables.setting and extra else main, tables, answer.dataset, methods)
        if extra:
            extra.note = (extra.note + caveats(tables, answer.dataset)).strip()
        if "sd_seeds" in lead:
            cells = [Entry(number(sd), sd) for sd in lead["sd_seeds"]]
            (extra or main).add_column(f"SD of {metric_title(answer.metric)} over seeds", cells)
        yield main, extra


def is_best(board: pd.DataFrame) -> pd.Series:
    """The best method of one metric's leaderboard, and any with the very same score."""
    return board["value"].isin(board["value"][board["standing"] == "best"])


def board_title(tables: Tables, answer: Any) -> str:
    if pd.isna(answer.contamination):
        return tables.label(answer.dataset)
    level = f"{percent(answer.contamination)} contaminated" if answer.contamination else "clean"
    return f"{tables.label(answer.dataset)}, {level}"


def board_of(tables: Tables, answer: Any) -> pd.DataFrame:
    """All metrics of the leaderboard that this row of `answers` sums up."""
    return tables.where("leaderboard", dataset=answer.dataset, contamination=answer.contamination)


def method_cell(tables: Tables, method: str, mark: str = "") -> Entry:
    small = "uses labels" if method in tables.informed else ""
    style = "name prose" if len(method) > 24 else "name"
    return Entry(method + mark, small=small, colour=tables.colours[method], style=style)


def by_method(table: pd.DataFrame, column: str) -> dict[str, pd.DataFrame]:
    """The rows for each of a column's values, indexed by method."""
    groups = table.groupby(column, sort=False) if len(table) else ()
    return {value: rows.set_index("method") for value, rows in groups}


def estimate_cell(value: float, low: float, high: float, digits: int = 3, sign: str = "") -> Entry:
    return Entry(number(value, digits, sign), value, interval(low, high, digits, sign))


def _main(
    tables: Tables, answer: Any, lead: pd.DataFrame, others: dict[str, pd.DataFrame]
) -> Listing:
    key = {"dataset": answer.dataset, "contamination": answer.contamination}
    gaps = by_method(tables.where("differences", metric=answer.metric, **key), "against")
    if answer.best == "ae":
        gaps.pop("ae", None)
    against = [name for name in ("best", "ae") if name in gaps]
    drawn = lead[["low", "value", "high", "chance"]]
    floor = min(0, drawn.min().min())
    span = (1 if answer.metric in METRICS else drawn.max().max()) - floor
    compared = answer.verdict in ("clear winner", "no clear winner")
    rows = []
    for row in lead.itertuples():
        ends = [*pd.Series([row.low, row.value, row.high]).fillna(row.value), row.chance]
        bar = tuple((end - floor) / (span or 1) for end in ends) if pd.notna(row.value) else ()
        name = method_cell(tables, row.method, " †" if bar and not row.complete else "")
        rows.append(
            [
                name,
                _standing(row, compared, bar) if len(lead) > 1 else Entry("", bar=bar),
                estimate_cell(row.value, row.low, row.high),
                *(_gap(gaps[reference], row.method) for reference in against),
                *(_score(metric, board, row.method) for metric, board in others.items()),
            ]
        )
        rows[-1][1].colour = name.colour
    header = ["Method", "Standing", metric_title(answer.metric)]
    header += [*(f"vs {name}" for name in against), *map(metric_title, others)]
    footer = ["chance", "", number(answer.chance), *[""] * len(against), *_chances(others)]
    title = board_title(tables, answer)
    if tables.setting:
        title += f", at {training(tables, answer.reached)}"
    return Listing(header, rows, range(2, len(header)), title, _note(tables, answer, lead), footer)


def _add_seconds(table: Listing, tables: Tables, dataset: str, methods: list[str]) -> None:
    times = tables.where("runtime_by_dataset", dataset=dataset).set_index("method")["seconds"]
    table.add_column("Seconds", [Entry(significant(time), time) for time in times.reindex(methods)])
    if tables.setting and len(tables.where("transductive", dataset=dataset)):
        table.note += " Seconds were measured on fitted rows."


def _chances(boards: dict[str, pd.DataFrame]) -> list[str]:
    return [metric_value(metric, board["chance"].median()) for metric, board in boards.items()]


def _standing(row: Any, compared: bool, bar: tuple[float, ...]) -> Entry:
    text = row.standing
    if bar and not compared:
        text = "highest" if row.standing == "best" else ""
    if row.p_chance >= ALPHA:
        text = f"{text}, could be chance" if compared and text else "could be chance"
    strong = compared and row.standing in ("best", "tied") and row.p_chance < ALPHA
    return Entry(text, row.value, style="standing strong" if strong else "standing", bar=bar)


def _score(metric: str, board: pd.DataFrame, method: str) -> Entry:
    if method not in board.index:
        return Entry(MISSING)
    row = board.loc[method]
    return estimate_cell(row["value"], row["low"], row["high"], DIGITS.get(metric, 3))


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
    if is_one_series(tables, answer.dataset):
        sentences = [f"Measured on one series of {units}."]
    if tables.seeds > 1:
        sentences.append(f"Each score is a mean{over_seeds(tables, ' over ')}.")
    if pd.notna(answer.low):
        sentences.append(f"Intervals take {answer.unit}s as the independent unit.")
    if tables.setting:
        sentences.append("Chance alarms fall on random rows, about as many as are faulty.")
    if about["partial"]:
        sentences.append(f"Partial copy: {about['partial']}.")
    if not lead["complete"][lead["value"].notna()].all():
        sentences.append("† Lacks some scores, so is compared only where it has them.")
    for note, rows in lead[lead["note"] != ""].groupby("note"):
        sentences.append(f"For {listing(rows['method'])}: {note}.")
    return " ".join(sentences) + caveats(tables, answer.dataset)


def _further(tables: Tables, methods: list[str], boards: dict[str, pd.DataFrame]) -> Listing | None:
    if not boards:
        return None
    rows = [
        [method_cell(tables, method), *(_score(*pair, method) for pair in boards.items())]
        for method in methods
    ]
    title, note = "Other metrics", ""
    if "event_recall" in boards:
        title = "Events, false alarms and other metrics"
        note = (
            "An asset's k highest rows are its alarms, k being its number of anomalous rows. A "
            "false alarm is a run of them that touches no event. Delay counts found events only. "
            "Random alarms find most long events, so read recall together with false alarms."
        )
    header = ["Method", *map(metric_title, boards)]
    return Listing(header, rows, range(1, len(header)), title, note, ["chance", *_chances(boards)])


def _agreement(tables: Tables, methods: list[str], dataset: str) -> Listing | None:
    values = tables.where("prognostics", dataset=dataset)
    if values.empty:
        return None
    metrics = ["trendability", "prognosability"]
    every = pd.MultiIndex.from_product([methods, metrics])
    values = values.set_index(["method", "metric"]).reindex(every).fillna({"reason": "no result"})
    rows = []
    for method in methods:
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
