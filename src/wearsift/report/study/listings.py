"""The page's other tables."""

import json
from collections.abc import Iterator
from typing import Any

import pandas as pd

from wearsift.report.html import Entry, Listing
from wearsift.report.study.boards import by_method, estimate_cell, method_cell
from wearsift.report.study.caveats import caveats, rows_scored, setting_name, training
from wearsift.report.study.lead_table import lead_table
from wearsift.report.study.tables import Tables
from wearsift.report.study.terms import METHODS
from wearsift.report.study.typeset import PaperTable
from wearsift.report.words import (
    ALPHA,
    DESCRIPTORS,
    MISSING,
    count,
    listing,
    metric_title,
    number,
    p_value,
    percent,
    significant,
)


def from_paper_table(table: PaperTable) -> Listing:
    def cell(row: int, column: int, text: str) -> Entry:
        figure = pd.to_numeric(text.partition(" ")[0].replace("−", "-").rstrip("%†"), "coerce")
        return Entry(text, figure, style="strong" if (row, column) in table.bold else "")

    rows = [[cell(i, j, text) for j, text in enumerate(row)] for i, row in enumerate(table.rows)]
    return Listing(table.header, rows, range(table.labels, len(table.header)), note=table.caption)


def overview(tables: Tables) -> Listing:
    """The paper's table of methods by datasets, so that the two cannot differ."""
    table = lead_table(tables)
    found = from_paper_table(table)
    found.rows, found.footer = found.rows[:-1], table.rows[-1]
    for row in found.rows:
        row[0] = method_cell(tables, row[0].text)
    found.title = f"On {rows_scored(tables, tables['answers']['dataset'])}"
    if tables.setting:
        found.title += f", at {training(tables)}"
    return found


def method_idea(tables: Tables, method: str) -> str:
    base = tables["methods"]["base"][tables.methods.index(method)]
    params = (tables.study["config"].get("variants") or {}).get(method, {}).get("params")
    if base == method:
        return METHODS.get(base, "A detector from outside wearsift, named by its import path.")
    change = f", with {_settings(params)}" if params else ""
    window = " A window is a row with those just before it." if "window" in (params or {}) else ""
    return f"A variant of {base}{change}. {METHODS.get(base, '')}".strip() + window


def methods(tables: Tables) -> Listing:
    rows = [
        [method_cell(tables, method), Entry(method_idea(tables, method), style="prose")]
        for method in tables.methods
    ]
    return Listing(["Method", "What it is"], rows)


def robustness(tables: Tables, dataset: str) -> Listing | None:
    found = tables.where("robustness", dataset=dataset)
    if found.empty or found["robustness"].isna().all():
        return None
    curves = tables.where("curves", dataset=dataset, metric="auprc", control="")
    ends = [curves[curves["keep"] == k] for k in (curves["keep"].max(), curves["keep"].min())]
    rows = []
    for row in found.sort_values("robustness", ascending=False).itertuples():
        points = [end.set_index("method").loc[row.method] for end in ends]
        never = MISSING if row.reason else f"not by {percent(row.highest_contamination)}"
        lost = row.quarter_lost_at
        rows.append(
            [
                method_cell(tables, row.method),
                *(estimate_cell(point["value"], point["low"], point["high"]) for point in points),
                Entry(number(row.robustness), row.robustness, row.reason),
                Entry(percent(lost), lost)
                if pd.notna(lost)
                else Entry(never, None if row.reason else 1),
            ]
        )
    header = ["Method", *(f"AUPRC at {percent(end['contamination'].median())}" for end in ends)]
    note = (
        "Robustness is a method's mean AUPRC over this range of contamination. A weak method has "
        "little to lose, so read the last column beside it."
    ) + caveats(tables, dataset, rows="new rows")
    footer = ["chance", *(number(end["chance"].median()) for end in ends), "", ""]
    header += ["Robustness", "A quarter lost at"]
    return Listing(
        header, rows, range(1, 5), f"Robustness on {tables.label(dataset)}", note, footer
    )


def correlations(tables: Tables) -> Iterator[Listing]:
    for _, tests in tables.by_dataset("correlations"):
        rows = []
        for (response, descriptor), pair in tests.groupby(["response", "descriptor"], sort=False):
            split = "by blocks and events" if response == "slope_blocks" else "standard"
            rows.append([Entry(DESCRIPTORS[descriptor]), Entry(split)])
            for test in pair.itertuples():
                cell = estimate_cell(test.r, test.low, test.high, 2)
                cell.small += f"; {p_value(test.p)}" if pd.notna(test.p) else ""
                cell.style = "strong" if test.p_adjusted < ALPHA else ""
                rows[-1].append(cell)
        clear = (tests["p_adjusted"] < ALPHA).any()
        verdict = f"{'Bold ones are' if clear else 'None is'} clear after correcting for "
        verdict += f"{count(tests['p'].count(), 'test')}."
        note = (
            f"Correlation with the slope of ae's AUPRC, over {count(tests['n'].max(), 'asset')}. "
            f"{verdict if tests['p'].count() else 'That is too few for a test.'}"
        )
        yield Listing(["Descriptor", "Split", "Pearson", "Spearman"], rows, [2, 3], note=note)


def descriptors(tables: Tables, most: int = 200) -> Listing | None:
    found = tables["clusteredness"]
    if found.empty:
        return None
    rows = [
        [
            Entry(tables.label(row.dataset)),
            Entry(row.asset or "all rows", small=row.reason),
            *(Entry(number(value, 2), value) for value in (row.nc, row.proximity, row.slope)),
        ]
        for row in found.groupby("dataset").head(most).itertuples()
    ]
    note = f"The first {most} assets of a dataset are shown." if len(rows) < len(found) else ""
    header = ["Dataset", "Asset", "NC", "Proximity", "Slope"]
    return Listing(header, rows, [2, 3, 4], "NC, proximity and slope of each asset", note)


def tuning_gains(tables: Tables) -> Listing | None:
    if tables["tuning_gain"].empty or tables["answers"].empty:
        return None
    gains = tables["tuning_gain"].merge(tables["answers"][["dataset", "metric"]])
    by_dataset = by_method(gains, "dataset")

    def cell(found: pd.DataFrame, method: str) -> Entry:
        if method not in found.index:
            return Entry(MISSING)
        row = found.loc[method]
        change = f"{number(row['default'])} → {number(row['tuned'])}"
        style = "strong" if row["p_adjusted"] < ALPHA else ""
        return Entry(number(row["gain"], 3, "+"), row["gain"], change, style)

    rows = [
        [method_cell(tables, method), *(cell(found, method) for found in by_dataset.values())]
        for method in gains["method"].unique()
    ]
    header = [
        f"{tables.label(n)}, {metric_title(r['metric'].iloc[0])}" for n, r in by_dataset.items()
    ]
    note = (
        "The gain on the folds whose labels the search did not see, and below it the score at the "
        "defaults and after tuning. Bold gains are clear after correcting for the number of "
        f"methods.{caveats(tables, *by_dataset)}"
    )
    footer = ["chance", *(number(found["chance"].median()) for found in by_dataset.values())]
    return Listing(["Method", *header], rows, range(1, len(header) + 1), note=note, footer=footer)


def selected_settings(tables: Tables) -> Listing | None:
    if tables["tuning_selected"].empty:
        return None
    keys = list(tables["tuning_selected"].columns.intersection(["seed", "fold"]))
    rows = [
        [
            Entry(tables.label(row.dataset)),
            method_cell(tables, row.method),
            *(Entry(str(getattr(row, key)), getattr(row, key)) for key in keys),
            Entry(_settings(json.loads(row.params)), small=row.note, style="prose"),
        ]
        for row in tables["tuning_selected"].itertuples()
    ]
    header = ["Dataset", "Method", *map(str.title, keys), "Setting"]
    return Listing(header, rows, range(2, len(header) - 1), "Selected settings per fold")


def data_sources(tables: Tables) -> Listing:
    rows = [
        [
            Entry(tables.label(row.dataset), small=row.partial, style="prose"),
            *(Entry(f"{n:,}" if n else MISSING, n) for n in (row.rows, row.columns, row.assets)),
            Entry(
                row.credit or MISSING,
                small=row.checksum and f"checksum {row.checksum}",
                style="prose",
            ),
        ]
        for row in tables["datasets"].itertuples()
    ]
    return Listing(["Dataset", "Rows", "Columns", "Assets", "Source"], rows, [1, 2, 3], "Data")


def problems(tables: Tables) -> Listing | None:
    if tables["problems"].empty:
        return None
    rows = []
    found = tables["problems"]
    kind = found["reason"].str.replace(r"\d+", "", regex=True)  # some differ only in a count
    for (dataset, status, _), cases in found.groupby(["dataset", "status", kind], sort=False):
        reason = cases["reason"].iloc[0] + (" (or alike)" if cases["reason"].nunique() > 1 else "")
        metrics = dict.fromkeys(" ".join(cases["metrics"].unique()).split())
        which = listing(map(metric_title, metrics)) if status == "undefined" else ""
        if (cases["protocol"] == "forward").all():
            shares = listing(map(setting_name, cases["setting"].unique()))
            which = "; ".join(filter(None, [which, f"forward in time, at {shares} contamination"]))
        assets = listing(filter(None, cases["asset"].unique()), 50)
        rows.append(
            [
                Entry(tables.label(dataset), small=assets, style="prose"),
                Entry(listing(cases["method"].unique()), style="prose"),
                Entry(f"{status}: {reason}", small=which, style="prose"),
                Entry(f"{len(cases):,}", len(cases)),
            ]
        )
    note = (
        "Each is left out of the means, never counted as 0. tables/problems.csv lists every case."
    )
    return Listing(
        ["Dataset", "Methods", "What happened", "Cases"], rows, [3], "Missing scores", note
    )


def _settings(params: dict[str, Any]) -> str:
    shown = {k: significant(v) if isinstance(v, float) else v for k, v in params.items()}
    return ", ".join(f"{name} = {value}" for name, value in shown.items()) or "the defaults"
