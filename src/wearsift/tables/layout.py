"""Guess from a file's first rows how it is laid out, to name the options that it needs."""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa

from wearsift.errors import InputError
from wearsift.tables.keys import to_names
from wearsift.tables.numbers import is_mostly_text, is_text, to_numbers
from wearsift.tables.options import TableOptions, column_key, first_few, option
from wearsift.tables.patterns import parts_of
from wearsift.tables.sheet import Sheet
from wearsift.tables.times import to_times

VALUE_NAMES = {"value", "values", "val", "_value", "varvalue", "tagvalue", "tag value", "reading"}
VALUE_NAMES |= {"wert", "messwert", "valeur", "valor", "measure_value"}
QUALITY_NAMES = {"quality", "validity", "opcquality", "quality code", "qualitycode", "qualität"}
UNIT_NAMES = {"unit", "units", "uom", "eu", "einheit"}
_TAG = re.compile(
    r"_?(tag|var|variable|series|signal|sensor|point|metric|channel|parameter|field|item|node|measure)"
    r"[ _]?(name|id|path)?|name"
)
_ASSET = re.compile(
    r"(asset|machine|equipment|unit|device|pump|turbine|engine|motor|compressor|well|vehicle)"
    r"[ _]?(name|id|no|nr|num|number)?"
)
_CLOCK = re.compile(r"time|date|stamp|zeit|datum|epoch|^(t|ts|cycle|step|hour)$")
_OF_EVENTS = re.compile(
    r"code|event|alarm|status|state|severity|priority|duration|categ|\bid\b|num"
)
_ABOUT_READINGS = re.compile(r"qualit|valid|status|time|stamp|table|unnamed|index|id$|^unit$")
_SAMPLE = 20_000  # rows
_WIDEST_LONG = 20  # columns


class NeedsOptions(InputError):
    """`options` would read the input. The command line shows them as a command."""

    def __init__(self, cause: str, options: dict[str, str]) -> None:
        self.cause, self.options = cause, options
        needed = ", ".join(option(name, repr(value)) for name, value in options.items())
        super().__init__(f"{cause}: give {needed}")


class Sample:
    """Some rows from all over a sheet, with each column's kind."""

    def __init__(self, sheet: Sheet, options: TableOptions) -> None:
        self.sheet, self.options = sheet, options
        named = (
            *options.keys,
            options.value,
            *options.conditions,
            *options.ignore,
            *options.include,
        )
        taken = {*map(column_key, named), "(asset)"}
        self.free = {
            key: name
            for key, name in sheet.names.items()
            if key not in taken and not _is_opaque(sheet.columns[key])
        }
        self._rows = np.arange(0, len(sheet), 1 + len(sheet) // _SAMPLE)

    def names(self, column: str) -> pd.Categorical:
        return to_names(self.sheet[column].take(self._rows))

    def is_numeric(self, column: str) -> bool:
        cells = self.sheet[column].take(self._rows[:: 1 + len(self._rows) // 200])
        try:
            numbers = to_numbers(cells, ".", owners=np.zeros(len(cells), int))
        except InputError:  # its units differ
            return True
        if numbers is None:
            return False
        present = len(numbers.values) - numbers.missing
        return present > 0 and not is_mostly_text(numbers.unreadable, present)

    def dates(self, column: str) -> pd.Series | None:
        """Its first cells, if most of them are dates."""
        options = TableOptions(time=column)
        with suppress(InputError, pa.ArrowException):
            cells = self.sheet[column][:100]
            times = to_times(cells, np.empty(0), options, None, {"date_order": "dmy"}, False).values
            if times.dtype.kind == "M" and times.notna().mean() > 0.5:
                return times
        return None

    def time(self) -> str | None:
        if self.options.time is not None:
            return self.options.time
        dated = [
            n
            for key, n in self.free.items()
            if (_CLOCK.search(key) or not self.is_numeric(n)) and self.dates(n) is not None
        ]
        if not dated:
            return next(
                (n for key, n in self.free.items() if _CLOCK.search(key) and self.is_numeric(n)),
                None,
            )
        days = self.dates(dated[0])
        assert days is not None
        if (days == days.dt.normalize())[days.notna()].all():
            for name in self.free.values():
                hours = pd.Series(self.names(name).categories[:100], dtype="str")
                if len(hours) and hours.str.fullmatch(r"(?i)\d\d?:\d\d(:[\d.,]+)?( ?[ap]m)?").all():
                    return f"{dated[0]},{name}"
        return dated[0]

    def asset(self) -> str | None:
        likely = (name for key, name in self.free.items() if _ASSET.fullmatch(key))
        return next(
            (name for name in likely if self._repeats(name) and not self._holds_units(name)), None
        )

    def splits_moments(self) -> str | None:
        """A column of names that tells apart rows which share their time, and their tag."""
        keys = [name for name in (self.options.time, self.options.tag) if name]
        rows = pd.DataFrame({name: to_names(self.sheet[name]).codes for name in keys})
        if 3 * (repeats := rows.duplicated().sum()) < len(rows):
            return None
        for key, name in self.free.items():
            if name != self.options.value and (key.endswith("id") or not self.is_numeric(name)):
                codes = to_names(self.sheet[name]).codes
                if (
                    self._repeats(name)
                    and 3 * rows.assign(**{"": codes}).duplicated().sum() < repeats
                ):
                    return name
        return None

    def long(self) -> dict[str, str]:
        """The options for a row per tag and time, if that is the layout."""
        if len(self.free) > _WIDEST_LONG or (time := self.time()) is None:
            return {}
        others = {key: name for key, name in self.free.items() if name not in time.split(",")}
        numeric = [
            n for key, n in others.items() if not _ABOUT_READINGS.search(key) and self.is_numeric(n)
        ]
        values = [name for key, name in others.items() if key in VALUE_NAMES] or numeric
        if len(values) != 1 or set(numeric) - set(values):
            return {}
        # Where the names do not tell, the numbers must: each tag has a level of its own.
        tags = [
            n
            for key, n in others.items()
            if _TAG.fullmatch(key) and column_key(values[0]) in VALUE_NAMES
        ]
        tags = tags or [
            name
            for key, name in others.items()
            if name not in values
            and not _ASSET.fullmatch(key)
            and not _ABOUT_READINGS.search(key)
            and self._runs_side_by_side(name, time)
            and self._sets_the_level(name, values[0])
        ]
        if not (tags and self._repeats(tags[0], least=1 if self.sheet.is_piece else 2)):
            return {}
        if self.options.asset and self._goes_with(tags[0], self.options.asset):
            return {}
        found = {"tag": tags[0], "value": values[0]}
        if flags := [name for key, name in self.free.items() if key in QUALITY_NAMES]:
            found["quality"] = flags[0]
        if not self.options.has_assets and (asset := self.asset()):
            found["asset"] = asset
        elif not self.options.has_assets and (
            pattern := tag_pattern(list(self.names(tags[0]).categories))
        ):
            found["tag_pattern"] = pattern
        return found

    def _runs_side_by_side(self, column: str, time: str) -> bool:
        """Tags take turns, or each starts at the same time again. A machine's states do neither."""
        codes = to_names(self.sheet[column]).codes
        changes = np.flatnonzero(np.diff(codes)) + 1
        if 2 * len(changes) > len(codes) or not len(changes) or not self.sheet.has(time):
            return 2 * len(changes) > len(codes)
        cells = self.sheet[time].take(np.r_[changes[0] - 1, changes[0], 0])
        with suppress(InputError):
            last, following, first = to_times(
                cells, np.empty(0), TableOptions(time=time), None, {"date_order": "dmy"}, False
            ).values
            if pd.notna([last, following, first]).all():
                return bool(abs(following - first) < abs(following - last) / 2)
        return False

    def _sets_the_level(self, column: str, value: str) -> bool:
        with suppress(InputError):
            cells = self.sheet[value].take(self._rows)
            if numbers := to_numbers(
                cells, self.sheet.mark or ".", owners=np.zeros(len(cells), int)
            ):
                ranks = pd.Series(numbers.values).rank()
                return bool(
                    ranks.groupby(self.names(column).codes).transform("mean").var()
                    > ranks.var() / 2
                )
        return False

    def _goes_with(self, column: str, asset: str) -> bool:
        """As a machine's full name does."""
        tags = pd.Series(self.names(column).codes).groupby(self.names(asset).codes)
        return bool(tags.nunique().max() == 1)

    def _repeats(self, column: str, least: int = 2) -> bool:
        return least <= len(self.names(column).categories) <= len(self._rows) / 2

    def _holds_units(self, column: str) -> bool:
        return column_key(column) == "unit" and bool(VALUE_NAMES & self.free.keys())


def _is_opaque(column: pa.ChunkedArray) -> bool:
    """Such as lists or bytes, in a Parquet file."""
    return not (
        is_text(column) or pa.types.is_primitive(column.type) or pa.types.is_decimal(column.type)
    )


def require_wide(sheet: Sheet, options: TableOptions) -> None:
    """Refuse, with its real cause, what would else be misread as one column for each sensor."""
    sample = Sample(sheet, options)
    if needed := sample.long():
        time = {} if options.time or not (found := sample.time()) else {"time": found}
        raise NeedsOptions(f"{sheet.name} has a row for each tag and time", time | needed)
    require_no_event_log(sheet, options)


def require_one_machine(sheet: Sheet, options: TableOptions) -> None:
    """On a grid, the readings of several machines would be averaged with no sign of it."""
    sample = Sample(sheet, options)
    if (column := sample.asset() or sample.splits_moments()) is not None:
        cause = f"{sheet.name} seems to hold several machines (if not, --ignore {column!r})"
        raise NeedsOptions(cause, {"asset": column})


def require_no_event_log(sheet: Sheet, options: TableOptions) -> None:
    """Each of its rows has a start and an end, and a code in place of readings."""
    sample = Sample(sheet, options)
    clocks = [
        name
        for key, name in sheet.names.items()
        if _CLOCK.search(key) or re.search("start|end", key)
    ]
    if len(clocks) < 2 or options.include or options.conditions:
        return
    others = {key: name for key, name in sample.free.items() if name not in clocks}
    if any(not _OF_EVENTS.search(key) and sample.is_numeric(name) for key, name in others.items()):
        return
    dates = {name: found for name in clocks if (found := sample.dates(name)) is not None}
    if len(dates) >= 2:
        (start, first), (end, last) = list(dates.items())[:2]
        if first.dtype == last.dtype and (last - first).nunique() > 1:
            raise InputError(
                f"{sheet.name} is a log of events, not of sensors: each row lasts from {start!r} "
                f"to {end!r}, and no column holds readings ({first_few(list(others.values()), 5)})"
            )


def tag_pattern(tags: Sequence[str]) -> str | None:
    """One under which several assets share most of their sensors."""
    for sign in (".", "/", "\\", ":", "_", "-", " "):
        depth = min(tag.count(sign) for tag in tags)
        for skipped in range(min(depth, 3)):
            pattern = f"*{sign}" * skipped + f"{{asset}}{sign}{{sensor}}"
            parts = [parts_of(tag, pattern) or {} for tag in tags]
            assets, sensors = ({part.get(role) for part in parts} for role in ("asset", "sensor"))
            if (
                all(parts)
                and min(len(assets), len(sensors)) > 1
                and 3 * len(tags) > 2 * len(assets) * len(sensors)
            ):
                return pattern
    return None
