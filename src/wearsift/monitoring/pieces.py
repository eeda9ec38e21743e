"""The runs over the pieces of a large input, as one run over all of it."""

from dataclasses import fields, replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from wearsift.monitoring.rows import Rows
from wearsift.monitoring.scoring import Run
from wearsift.tables import Table

Part = tuple[Run, Run, np.ndarray]  # of the new rows, of the late ones, and each row's kind
_PER_ROW = [
    each.name for each in fields(Run) if each.type is np.ndarray and each.name != "oddities"
]
_SHOWN_NOTES = 10  # of the pieces after the first


def joined(parts: list[Part]) -> Part:
    if len(parts) == 1:
        return parts[0]
    runs, lates, kinds = zip(*parts, strict=True)
    tables = [run.rows.table for run in runs]
    ends = np.cumsum(list(map(len, tables)))
    places = [
        np.arange(end - len(table), end) if table.positions is None else table.positions
        for table, end in zip(tables, ends, strict=True)
    ]
    table = _table(tables, places)
    return _run(runs, table, places), _run(lates, table, places), np.concatenate(kinds)


def _table(tables: list[Table], places: list[np.ndarray]) -> Table:
    """In the input's order, without its readings."""
    back, first = np.argsort(np.concatenate(places)), tables[0]
    later = [note for table in tables[1:] for note in table.notes if note not in first.notes]
    whole = replace(
        tables[-1],
        order=np.concatenate([own[table.order] for table, own in zip(tables, places, strict=True)]),
        reasons=union_categoricals([table.reasons for table in tables])[back],
        notes=[
            *first.notes,
            *list(dict.fromkeys(later))[:_SHOWN_NOTES],
            f"it was scored in {len(tables):,} pieces, and a note on cells counts those of one",
        ],
        positions=None,
    )
    if first.assets is not None:
        whole.assets = union_categoricals([t.assets for t in tables], sort_categories=True)[back]
    if first.time is not None:
        times = pd.concat([table.time for table in tables], ignore_index=True)
        whole.time = times.iloc[back].reset_index(drop=True)
    return whole


def _run(runs: tuple[Run, ...], table: Table, places: list[np.ndarray]) -> Run:
    order = np.concatenate([own[run.rows.order] for run, own in zip(runs, places, strict=True)])
    rows = Rows.of(replace(table, order=order))
    columns: dict[str, Any] = {
        name: np.concatenate([getattr(run, name) for run in runs]) for name in _PER_ROW
    }
    # An event that goes on is listed again in each piece, with its first start.
    events = {(name, event.start): event for run in runs for name, event in run.events}
    return replace(
        runs[-1],
        rows=rows,
        oddities=np.sum([run.oddities for run in runs], axis=0),
        silence={name: found for run in runs for name, found in run.silence.items()},
        events=[(name, events[name, start]) for name, start in sorted(events)],
        before=runs[0].before,
        **columns,
    )
