"""The tables folder of a study: all that figures and pages know."""

import json
from collections.abc import Iterator
from copy import copy
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from wearsift.errors import InputError
from wearsift.report.colours import markers, palette
from wearsift.storage.spreadsheet import from_text, safe_frame

# Read as text whatever they hold: an asset may be called 007, and a dataset NA.
_TEXT = (
    "dataset group method base asset metric control reference best cheapest parameter setting "
    "reason note data partial credit checksum"
)

# The forward experiment has these too, as forward_leaderboard and so on, with rows per setting.
_SUMMARIES = ("leaderboard", "differences", "answers", "means", "ranks")
NATURAL = "natural"


def write_table(table: pd.DataFrame, path: Path) -> None:
    safe_frame(table).to_csv(path, index=False)


class Tables:
    """`tables["leaderboard"]` is that table, or an empty frame if the study has none."""

    setting = ""  # of the forward experiment, in one of the views in `forward`

    def __init__(self, folder: Path) -> None:
        if not (folder / "study.json").is_file():
            raise InputError(f"{folder} holds no finished study's tables")
        self.folder = folder
        self._read: dict[str, pd.DataFrame] = {}

    def __getitem__(self, name: str) -> pd.DataFrame:
        if self.setting and name in _SUMMARIES:
            rows = self.where(f"forward_{name}", setting=self.setting).reset_index(drop=True)
            if "contamination" not in rows:
                return rows
            # Elsewhere that column tells a dataset's leaderboards apart, and here there is one.
            return rows.assign(reached=rows["contamination"], contamination=float("nan"))
        if name not in self._read:
            csv, parquet = self.folder / f"{name}.csv", self.folder / f"{name}.parquet"
            if csv.exists():
                self._read[name] = _read_csv(csv)
            else:
                self._read[name] = pd.read_parquet(parquet) if parquet.exists() else pd.DataFrame()
        return self._read[name]

    @cached_property
    def forward(self) -> list["Tables"]:
        """A view per setting, whose leaderboards and ranks are the forward experiment's.

        `natural` comes first, and then the shares from the lowest.
        """
        settings = set(self["forward_answers"].get("setting", []))
        views = []
        for setting in sorted(settings, key=lambda text: -1 if text == NATURAL else float(text)):
            views.append(copy(self))
            views[-1].setting = setting
        return views

    @property
    def experiments(self) -> list["Tables"]:
        """The forward experiment's views, and then the main experiment if it ran."""
        return [view for view in (*self.forward, self) if len(view["answers"])]

    def where(self, name: str, **equal: Any) -> pd.DataFrame:
        """The rows whose columns have these values; NaN matches an empty cell."""
        table = self[name]
        for column, value in equal.items() if len(table) else ():
            table = table[table[column].isna() if pd.isna(value) else table[column] == value]
        return table

    def by_dataset(self, name: str, **equal: Any) -> Iterator[tuple[str, pd.DataFrame]]:
        """Each dataset that has such rows, with them."""
        for dataset in self.datasets:
            if len(rows := self.where(name, dataset=dataset, **equal)):
                yield dataset, rows

    @cached_property
    def study(self) -> dict[str, Any]:
        return json.loads((self.folder / "study.json").read_bytes())

    @cached_property
    def seeds(self) -> int:
        return len(self.study["config"].get("seeds") or [0])

    @cached_property
    def datasets(self) -> list[str]:
        return self["datasets"]["dataset"].tolist()

    @cached_property
    def methods(self) -> list[str]:
        return self["methods"]["method"].tolist()

    @cached_property
    def informed(self) -> list[str]:
        return self.where("methods", informed=True)["method"].tolist()

    @cached_property
    def colours(self) -> dict[str, str]:
        return palette(self.methods)

    def line_style(self, method: str) -> dict[str, Any]:
        return {"color": self.colours[method], "marker": markers(self.methods)[method]}

    def label(self, dataset: str) -> str:
        """A dataset's name as it is shown: always marked if it is partial or simulated."""
        mark = self["datasets"]["data"][self.datasets.index(dataset)]
        return f"{dataset} ({mark})" if mark else dataset


def _read_csv(path: Path) -> pd.DataFrame:
    text = dict.fromkeys(_TEXT.split(), str)
    table = pd.read_csv(path, dtype=text, keep_default_na=False, na_values=[""])
    for name in table.columns.intersection(list(text)):
        table[name] = table[name].fillna("").map(from_text)
    return table
