"""Rows that a state has seen are not scored again, so their results come from the last outputs."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from wearsift.errors import InputError
from wearsift.monitoring.stories import as_ended
from wearsift.storage.ownership import table_kind
from wearsift.storage.spreadsheet import from_text

if TYPE_CHECKING:
    from wearsift.monitoring.findings import Findings


def with_earlier_results(found: "Findings", scores: Path | None, events: Path | None) -> "Findings":
    """Fill in what the files that are about to be replaced say of the rows with no score."""
    if "time" not in found.roles or found.scores["score"].notna().all():
        return found
    filled = found
    if (earlier := _read(scores, "scores", found.scores)) is not None:
        filled = replace(filled, scores=_filled_scores(found, earlier))
    if (earlier := _read(events, "events", found.events)) is not None:
        filled = replace(filled, events=_joined_events(found, earlier))
    return filled


def _filled_scores(found: "Findings", earlier: pd.DataFrame) -> pd.DataFrame:
    def keys(rows: pd.DataFrame) -> pd.MultiIndex:
        names = list(found.scores.columns[: len(found.roles)])
        repeat = rows.groupby(names, dropna=False).cumcount()
        return pd.MultiIndex.from_arrays([*(rows[name] for name in names), repeat])

    scores = found.scores
    there = keys(earlier).get_indexer(keys(scores))
    taken = (there >= 0) & scores["score"].isna().to_numpy()
    picks = np.where(taken, len(scores) + there, np.arange(len(scores)))
    return pd.concat([scores, earlier]).iloc[picks].reset_index(drop=True)


def _joined_events(found: "Findings", earlier: pd.DataFrame) -> pd.DataFrame:
    """This run's events, and the earlier ones that reach into its rows."""
    first = found.curves().astype({"asset": str}).groupby("asset")["time"].min()
    reaching = earlier["end"].to_numpy() >= first.reindex(earlier["asset"]).to_numpy()
    earlier = earlier[reaching].assign(ongoing=0, new=0)
    since = pd.MultiIndex.from_frame(found.fleet[["asset", "since"]])
    earlier.loc[pd.MultiIndex.from_frame(earlier[["asset", "start"]]).isin(since), "ongoing"] = 1
    ended = earlier["ongoing"] == 0
    earlier["story"] = earlier["story"].fillna("").astype(str)
    earlier.loc[ended, "story"] = earlier["story"][ended].map(as_ended)
    events = pd.concat([earlier, found.events]).drop_duplicates(["asset", "start"], keep="last")
    return events.sort_values(["asset", "start"], ignore_index=True)


def _read(path: Path | None, kind: str, like: pd.DataFrame) -> pd.DataFrame | None:
    """The table of this kind at `path`, if there is one, with the columns of `like`."""
    if path is None or not path.exists() or table_kind(path) != kind:
        return None
    if path.suffix.lower() == ".parquet":
        return pd.read_parquet(path).reindex(columns=like.columns)
    texts = [name for name, column in like.items() if column.dtype.kind == "O"]
    types = {field.name: field.type for field in pa.Schema.from_pandas(like, preserve_index=False)}
    options = csv.ConvertOptions(column_types=types | dict.fromkeys(texts, pa.string()))
    try:
        table = csv.read_csv(path, convert_options=options).to_pandas().rename(columns=from_text)
    except pa.ArrowInvalid as error:
        raise InputError(f"cannot keep the results in {path} ({error}): move the file") from None
    for name in table.columns.intersection(texts):
        table[name] = table[name].astype("category").map(from_text).astype(str)
    return table.reindex(columns=like.columns)
