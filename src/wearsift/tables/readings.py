"""Any layout as one list of readings: an asset, a sensor, a time and a value each."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from wearsift.errors import InputError
from wearsift.tables import units
from wearsift.tables.batches import ASSET, Input, dialect_of, name_of
from wearsift.tables.bookkeeping import why_no_sensor
from wearsift.tables.keys import as_word, to_names
from wearsift.tables.layout import (
    QUALITY_NAMES,
    UNIT_NAMES,
    VALUE_NAMES,
    require_no_event_log,
    require_one_machine,
)
from wearsift.tables.numbers import Numbers, is_text, to_numbers, trimmed
from wearsift.tables.options import MAX_COLUMNS, column_key, first_few, option
from wearsift.tables.patterns import parts_of
from wearsift.tables.sensors import MAX_MODES
from wearsift.tables.sheet import Sheet, joined
from wearsift.tables.spool import TIME, Spool
from wearsift.tables.times import as_numbers

COLUMNS = {TIME: pl.Float64, "asset": pl.Int32, "sensor": pl.Int32, "value": pl.Float64}


class Names(list[str]):
    """Numbers names in the order that they are met."""

    def __init__(self, names: Iterable[str] = (), key: Callable[[str], str] = str) -> None:
        super().__init__(names)
        self._key, self._numbers = key, {key(name): number for number, name in enumerate(self)}

    def number(self, name: str) -> int:
        if (number := self._numbers.setdefault(self._key(name), len(self))) == len(self):
            self.append(name)
        return number

    def numbers(self, column: pd.Categorical) -> np.ndarray:
        """-1 where a name is missing."""
        return np.array([*map(self.number, column.categories), -1], np.int32)[column.codes]


@dataclass
class Readings:
    """The spool's columns are the time, `asset`, `sensor`, `value`, and perhaps `word`, `quality`
    and `file`. A value is NaN for a reading that says that it is missing.
    """

    source: Input
    spool: Spool
    sensors: Names
    words: Names
    extra: Sequence[str]  # the columns with a role, which may hold words
    scoring: bool
    assets: Names = field(default_factory=Names)
    flags: Names = field(default_factory=lambda: Names([""], as_word))
    files: Names = field(default_factory=Names)
    flag_counts: Counter[int] = field(default_factory=Counter)
    numeric: Counter[int] = field(default_factory=Counter)  # readings of each sensor
    worded: Counter[int] = field(default_factory=Counter)
    examples: dict[int, str] = field(default_factory=dict)
    analogue: set[int] = field(default_factory=set)  # sensors that read more than 0 and 1
    spans: dict[int, tuple[float, float]] = field(default_factory=dict)  # of each asset's times
    units: dict[str, str] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    dialect: dict[str, str] = field(default_factory=dict)

    @property
    def clock(self) -> str:
        return self.source.clock

    def read(self) -> None:
        unfit: set[str] = set()
        self._tags: dict[tuple[int, int], str] = {}
        for sheets in self.source.batches():
            if not self.clock:
                self.name = name_of(sheets)
                self.time_name = "time" if sheets[0].joined_time else self.source.options.time
                self._check_layout(sheets[0])
            self._add(sheets, unfit)
            if len(self.sensors) > MAX_COLUMNS:
                raise InputError(f"{self.name}: it has over {MAX_COLUMNS:,} sensors, the limit")
        if column_key(self.source.options.time) in map(column_key, self.sensors):
            raise InputError(f"{self.name}: a sensor has the time column's name: rename the column")
        pattern = option("tag_pattern", repr(self.source.options.tag_pattern))
        if not self.spool.rows:
            cause = (
                f"no tag fits {pattern}; one is {min(unfit)!r}" if unfit else "it has no reading"
            )
            raise InputError(f"{self.name}: {cause}")
        if unfit:
            self.notes.append(
                f"left out the tag(s) {first_few(sorted(unfit), 5)}, which {pattern} does not fit"
            )

    def between(self, start: float, stop: float) -> pl.DataFrame:
        pieces = [pl.DataFrame(piece) for _, piece in self.spool.between(start, stop)]
        frame = pl.concat([pl.DataFrame(schema=COLUMNS), *pieces], how="diagonal", rechunk=True)
        return frame if frame[TIME].is_sorted() else frame.sort(TIME, maintain_order=True)

    def _check_layout(self, sheet: Sheet) -> None:
        options = self.source.options
        if options.tag is None and sheet.sensor is None and not self.scoring:
            require_no_event_log(sheet, options)
        if not (options.has_assets or self.scoring):
            require_one_machine(sheet, options)
        flags = [name for key, name in sheet.names.items() if key in QUALITY_NAMES]
        if flags and not options.quality and (options.tag or sheet.sensor):
            self.notes.append(f"bad readings count as good: give {option('quality', flags[0])}")

    def _add(self, sheets: list[Sheet], unfit: set[str]) -> None:
        options = self.source.options
        self.notes += [note for sheet in sheets for note in sheet.notes]
        _, assets, tags, times, rows = self.source.keys(sheets, self.notes, scoring=self.scoring)
        assert times is not None
        self.notes += rows.describe()

        owners = self.assets.numbers(assets) if assets is not None else None
        sensors = None
        if tags is not None:
            sensors, owners = self._from_tags(tags, owners, unfit)
        if owners is None:
            owners = np.full(len(rows.reasons), self.assets.number(""), np.int32)
        shared = {TIME: as_numbers(times.values).astype(float), "asset": owners}
        if options.quality is not None:
            shared["quality"] = self.flags.numbers(to_names(joined(sheets, options.quality))).clip(
                0
            )
            self.flag_counts.update(dict(enumerate(np.bincount(shared["quality"]).tolist())))
        usable, start, frames = (rows.reasons == 0) & (owners >= 0), 0, []
        for sheet in sheets:
            own = slice(start, start := start + len(sheet))
            common = {name: column[own] for name, column in shared.items()}
            if len(self.source.files) > 1:
                common["file"] = np.full(len(sheet), self.files.number(sheet.name), np.int32)
            for present, columns in self._columns(sheet, None if sensors is None else sensors[own]):
                frame, kept = pl.DataFrame(common | columns), present & usable[own]
                frames.append(frame if kept.all() else frame.filter(kept))
        self.dialect |= dialect_of(sheets, times.date_order, options)
        if frames:
            self._keep(pl.concat(frames, how="diagonal", rechunk=True))

    def _keep(self, frame: pl.DataFrame) -> None:
        time = pl.col(TIME)
        for asset, first, last in (
            frame.group_by("asset").agg(first=time.min(), last=time.max()).rows()
        ):
            earlier = self.spans.get(asset, (first, last))
            self.spans[asset] = min(first, earlier[0]), max(last, earlier[1])
        self.spool.add(
            (frame if frame[TIME].is_sorted() else frame.sort(TIME, maintain_order=True)).to_arrow()
        )

    def _from_tags(
        self, tags: pd.Categorical, owners: np.ndarray | None, unfit: set[str]
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Each row's sensor, and its asset. Both are -1 for a tag that cannot be used."""
        options, pairs = self.source.options, []
        for tag in tags.categories:
            parts = {} if options.tag_pattern is None else parts_of(tag, options.tag_pattern)
            if parts is None:
                unfit.add(tag)
                pairs.append((-1, -1))
            else:
                asset = 0 if owners is not None else self.assets.number(parts.get("asset", ""))
                pairs.append((self.sensors.number(parts.get("sensor", tag)), asset))
                other = self._tags.setdefault(pairs[-1], tag)
                if column_key(other) != column_key(tag):
                    raise InputError(
                        f"{self.name}: the tags {other!r} and {tag!r} would be one sensor: let "
                        f"{option('tag_pattern')} keep what tells them apart"
                    )
        sensors, named = (
            np.array(column, np.int32)[tags.codes] for column in zip(*pairs, (-1, -1), strict=True)
        )
        return sensors, named if owners is None else np.where(named < 0, -1, owners)

    def _columns(
        self, sheet: Sheet, tags: np.ndarray | None
    ) -> Iterator[tuple[np.ndarray, dict[str, np.ndarray]]]:
        """For each column of values: which rows have a reading, and the readings."""
        options = self.source.options
        roles = {column_key(name) for name in (*options.keys, ASSET)} - {column_key(options.label)}
        names = {key: name for key, name in sheet.names.items() if key not in roles}
        extra = {key: names.pop(key) for key in map(column_key, self.extra) if key in names}
        lone = [name for key, name in names.items() if key in VALUE_NAMES] or list(names.values())
        if tags is None and sheet.sensor is None:
            columns = {name: name for name in names.values()}
        elif (value := options.value or (lone[0] if len(lone) == 1 else None)) is None:
            columns = {name: f"{sheet.sensor}.{name}" for name in names.values()}
        else:
            columns = {}
            if tags is None:
                tags = np.full(len(sheet), self.sensors.number(sheet.sensor or ""), np.int32)
            yield from self._values(sheet, value, tags)
            self._units_beside(sheet, names, tags)
        for column, sensor in (columns | {name: name for name in extra.values()}).items():
            if column_key(column) in extra or self._is_sensor(sheet, column, sensor):
                yield from self._values(
                    sheet, column, np.full(len(sheet), self.sensors.number(sensor), np.int32)
                )

    def _is_sensor(self, sheet: Sheet, column: str, sensor: str) -> bool:
        """An id or a clock no longer looks like one once it is averaged, so it is judged here."""
        key, options = column_key(sensor), self.source.options
        if self.scoring or key in map(column_key, [*self.sensors, *options.include]):
            return True
        if sensor not in self.left_out:
            numbers = None if is_text(sheet[column]) else to_numbers(sheet[column], None)
            if column_key(column) in sheet.index:
                self.left_out[sensor] = "it is the index that pandas saved"
            elif numbers is not None and numbers.missing < len(sheet):
                reason = why_no_sensor(column, numbers.values, np.arange(len(sheet)))
                self.left_out |= {sensor: reason} if reason else {}
        return sensor not in self.left_out

    def _values(
        self, sheet: Sheet, name: str, sensors: np.ndarray
    ) -> Iterator[tuple[np.ndarray, dict[str, np.ndarray]]]:
        column, owners = sheet[name], sensors.clip(0)
        if (numbers := sheet.numbers_of(name, self.source.options, owners)) is None:
            return
        found = {self.sensors[owner]: unit for owner, unit in numbers.units.items()}
        units.merge(self.units, found, sheet.name)
        columns = {"sensor": sensors, "value": numbers.values}
        present = ~np.isnan(numbers.values)
        self._count(self.numeric, owners, present)
        other = present & (numbers.values != 0) & (numbers.values != 1)
        self.analogue.update(np.flatnonzero(np.bincount(owners, other)).tolist())
        if numbers.words is not None:
            columns["word"] = self._words(column, numbers, owners)
            present |= numbers.words
        if is_text(column) and self.source.options.tag is not None:  # such as "I/O Timeout"
            present |= pc.not_equal(trimmed(column), "").fill_null(False).to_numpy()
        yield present, columns

    def _words(self, column: pa.ChunkedArray, numbers: Numbers, owners: np.ndarray) -> np.ndarray:
        """Only those of the columns with a role are kept; -1 for any other cell."""
        assert numbers.words is not None
        self._count(self.worded, owners, numbers.words)
        rows = np.flatnonzero(numbers.words)
        for owner, first in zip(*np.unique(owners[rows], return_index=True), strict=True):
            self.examples.setdefault(int(owner), column[int(rows[first])].as_py())
        extra = set(map(column_key, self.extra))
        kept = (
            numbers.words & np.array([column_key(name) in extra for name in self.sensors])[owners]
        )
        codes = np.full(len(owners), -1, np.int32)
        if kept.any():
            codes[kept] = self.words.numbers(to_names(column.filter(kept)))
        if len(self.words) > 20 * MAX_MODES * max(len(extra), 1):
            raise InputError(
                f"{self.name}: {first_few(self.extra, 3)} hold too many different words"
            )
        return codes

    def _units_beside(self, sheet: Sheet, names: dict[str, str], tags: np.ndarray) -> None:
        """From a column that gives each reading's unit."""
        for key in (key for key in names if key in UNIT_NAMES and is_text(sheet[key])):
            column = to_names(sheet[key])
            pairs = pl.DataFrame({"tag": tags, "unit": column.codes}).unique(maintain_order=True)
            for tag, unit in pairs.rows():
                if min(tag, unit) >= 0:
                    units.merge(
                        self.units, {self.sensors[tag]: column.categories[unit]}, sheet.name
                    )

    @staticmethod
    def _count(counter: Counter[int], owners: np.ndarray, chosen: np.ndarray) -> None:
        counter.update(dict(enumerate(np.bincount(owners, chosen).astype(int).tolist())))
