"""Which columns are sensors, and their values."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa

from wearsift.errors import InputError
from wearsift.tables import units
from wearsift.tables.bookkeeping import why_no_sensor
from wearsift.tables.keys import to_names
from wearsift.tables.numbers import Numbers, is_mostly_text, to_numbers
from wearsift.tables.options import TableOptions, column_key, first_few, option
from wearsift.tables.sheet import Sheet, joined

MAX_MODES = 50  # of a condition in words


class Unaligned(InputError):
    """Some files lack a sensor that others have."""


@dataclass
class Sensors:
    columns: dict[str, np.ndarray] = field(default_factory=dict)
    conditions: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    read: dict[str, Numbers] = field(default_factory=dict)
    absent: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def choose_sensors(sheets: Sequence[Sheet], options: TableOptions, order: np.ndarray) -> Sensors:
    """Every column that has no other role and holds measurements."""
    names = {key: name for sheet in sheets for key, name in sheet.names.items()}
    for name in (*options.conditions, *options.ignore, *options.include):
        if column_key(name) not in names:
            sheets[0][name]  # raises, with the nearest name
    conditions, ignored, included, keys = (
        set(map(column_key, group))
        for group in (options.conditions, options.ignore, options.include, options.keys)
    )
    found = Sensors()
    for key, name in names.items():
        if key in ignored:
            found.left_out[name] = "ignored, as asked"
        if key in ignored or key in keys:
            continue
        holders = [sheet for sheet in sheets if key in sheet.columns]
        if key not in conditions | included and all(key in sheet.index for sheet in holders):
            found.left_out[name] = "it is the index that pandas saved"
            continue
        numbers = _numbers(holders, name, options)
        reason = _why_unusable(numbers)
        if key in conditions and numbers is not None and reason and numbers.unreadable:
            modes = _modes(sheets, name)
            found.columns |= modes
            found.conditions += modes
            continue
        if reason and key in conditions | included:
            raise InputError(f"{holders[0].name}: column {name!r} cannot be used: {reason}")
        if numbers is not None and not reason:
            if key not in conditions | included:
                rows = order if len(holders) == len(sheets) else np.arange(len(numbers.values))
                reason = why_no_sensor(name, numbers.values, rows)
            if not reason:
                if lacking := [sheet.name for sheet in sheets if key not in sheet.columns]:
                    raise Unaligned(
                        f"{lacking[0]}: column {name!r} is missing; to join files with different "
                        f"columns, give {option('time')}"
                    )
                found.read[name], found.columns[name] = numbers, numbers.values
                if key in conditions:
                    found.conditions.append(name)
        if reason and not (name.startswith("unnamed ") and reason == "it is empty"):
            found.left_out[name] = reason
        _release(holders, key)
    if len(found.columns) == len(found.conditions):
        reasons = "".join(f"; {name!r}: {why}" for name, why in list(found.left_out.items())[:5])
        raise InputError(f"{sheets[0].name}: no column holds sensor readings{reasons}")
    return found


def known_sensors(
    sheets: Sequence[Sheet],
    options: TableOptions,
    names: Sequence[str],
    left_out: Collection[str],
    order: np.ndarray,
) -> Sensors:
    """Exactly these columns, under these names. What a file lacks is missing."""
    conditions = {column_key(name): name for name in options.conditions}
    sources = {name: _source(name, conditions) for name in names}
    sensors = [name for name in names if column_key(sources[name]) not in conditions]
    for sheet in sheets:
        if sensors and not any(column_key(name) in sheet.columns for name in sensors):
            raise InputError(
                f"{sheet.name}: it has none of the model's sensors, {first_few(sensors, 5)}; its "
                f"columns are {first_few(list(sheet.names.values()), 12)}"
            )
    found = Sensors(conditions=[name for name in names if column_key(sources[name]) in conditions])
    known = (*sources.values(), *options.keys, *options.conditions, *options.ignore, *left_out)
    new = _new_columns(sheets, set(map(column_key, known)), order)
    found.absent = _add_absent(sheets, list(dict.fromkeys(sources.values())), found.notes)
    if new:
        found.notes.append(
            f"{len(new):,} column(s) are not in the model, and are not watched until the "
            f"next fit: {first_few(new, 10)}"
        )
    columns: dict[str, np.ndarray] = {}
    for name, source in sources.items():
        if source == name:
            numbers = _known_numbers(sheets, name, options)
            columns[name] = numbers.values
            if name not in found.absent:
                found.read[name] = numbers
        elif name not in columns:
            modes = [mode for mode in names if sources[mode] == source]
            columns |= _known_modes(sheets, source, modes, found.notes)
    found.columns = {name: columns[name] for name in names}
    return found


def _source(name: str, conditions: dict[str, str]) -> str:
    """The file's column for a model's: "mode" for "mode=high"."""
    key = column_key(name)
    return next((conditions[word] for word in conditions if key.startswith(f"{word}=")), name)


def _add_absent(sheets: Sequence[Sheet], names: list[str], notes: list[str]) -> list[str]:
    """Give each file an empty column for each that it lacks. Return those that all of them lack."""
    lacks = [[name for name in names if column_key(name) not in sheet.columns] for sheet in sheets]
    for sheet, lacking in zip(sheets, lacks, strict=True):
        if lacking:
            sheet.columns |= dict.fromkeys(map(column_key, lacking), sheet.empty_column())
            notes.append(
                f"{sheet.name} lacks {len(lacking):,} of the model's columns, which are read as "
                f"missing: {first_few(lacking, 10)}"
            )
    return [name for name in lacks[0] if all(name in lacking for lacking in lacks[1:])]


def _new_columns(sheets: Sequence[Sheet], known: set[str], order: np.ndarray) -> list[str]:
    """Those that a new fit would take for sensors."""
    new = {}
    for sheet in sheets:
        rows = order if len(sheets) == 1 else np.arange(len(sheet))
        for key, name in sheet.names.items():
            if key not in known and key not in sheet.index and key not in new:
                numbers = to_numbers(sheet[name], ".")  # either mark shows that they are numbers
                if numbers and not (
                    _why_unusable(numbers) or why_no_sensor(name, numbers.values, rows)
                ):
                    new[key] = name
    return list(new.values())


def _known_numbers(sheets: Sequence[Sheet], name: str, options: TableOptions) -> Numbers:
    if (numbers := _numbers(sheets, name, options)) is None:
        raise InputError(f"{sheets[0].name}: column {name!r} does not hold numbers")
    # Words such as "Error 503" are a sensor that is down; "20.5 to 21" is a changed export.
    if _why_unusable(numbers) and re.match(r"\W*[0-9]", numbers.example):
        raise InputError(f"{sheets[0].name}: column {name!r}: {_why_unusable(numbers)}")
    _release(sheets, column_key(name))
    return numbers


def _known_modes(
    sheets: Sequence[Sheet], condition: str, names: list[str], notes: list[str]
) -> dict[str, np.ndarray]:
    column, start = _words(sheets, condition), len(column_key(condition)) + 1
    modes = [column_key(name)[start:].strip() for name in names]
    keys = [column_key(word) for word in column.categories]
    if unknown := [word for word in column.categories if column_key(word) not in modes]:
        notes.append(
            f"{condition}: {column.isin(unknown).sum():,} row(s) say "
            f"{first_few([repr(word[:30]) for word in unknown], 5)}, which the history lacks (it "
            f"has {first_few(modes, 5)}); they are read as missing"
        )
    columns = {}
    for name, mode in zip(names, modes, strict=True):
        matches = [key == mode if key in modes else np.nan for key in keys]
        columns[name] = np.array([*matches, np.nan])[column.codes]
    return columns


def _numbers(sheets: Sequence[Sheet], name: str, options: TableOptions) -> Numbers | None:
    parts, unit = [], dict[str, str]()
    for sheet in sheets:
        if (part := sheet.numbers_of(name, options)) is None:
            return None
        if part.units:
            units.merge(unit, {name: part.units[0]}, sheet.name)
        parts.append(part)
    if len(parts) == 1:
        return parts[0]
    return Numbers(
        np.concatenate([part.values for part in parts]),
        sum(part.unreadable for part in parts),
        next((part.example for part in parts if part.unreadable), ""),
        sum(part.missing for part in parts),
        units=dict(enumerate(unit.values())),
    )


def _release(sheets: Sequence[Sheet], key: str) -> None:
    """Free the file's copy of a column, so that a table is never held twice."""
    for sheet in sheets:
        del sheet.columns[key]


def _why_unusable(numbers: Numbers | None) -> str | None:
    if numbers is None:
        return "it holds dates or other values that are not numbers"
    present = len(numbers.values) - numbers.missing
    if is_mostly_text(numbers.unreadable, present):
        return f"it holds text, such as {numbers.example[:30]!r}"
    return None if present else "it is empty"


def _words(sheets: Sequence[Sheet], name: str) -> pd.Categorical:
    try:
        return to_names(joined(sheets, name))
    except pa.ArrowException as error:
        raise InputError(f"{sheets[0].name}: column {name!r} holds no words: {error}") from None


def _modes(sheets: Sequence[Sheet], name: str) -> dict[str, np.ndarray]:
    column = _words(sheets, name)
    keys = [column_key(mode) for mode in column.categories]
    if len(set(keys)) > MAX_MODES:
        raise InputError(
            f"{sheets[0].name}: condition {name!r} has {len(set(keys)):,} different words, past "
            f"the limit of {MAX_MODES}: take it out of {option('conditions')}"
        )
    return {
        f"{name}={mode}": np.array([*(key == mode for key in keys), np.nan])[column.codes]
        for mode in sorted(set(keys))
    }


def missing_cells(
    read: dict[str, Numbers], assets: pd.Categorical | None, unused: np.ndarray
) -> list[str]:
    """Notes on the columns with the most, and whose they are. `unused` lists rows to pass over."""
    counts = {
        name: numbers.missing - int(np.isnan(numbers.values[unused]).sum())
        for name, numbers in read.items()
        if numbers.missing
    }
    worst = sorted(filter(counts.__getitem__, counts), key=counts.__getitem__, reverse=True)
    items = [f"{name} {counts[name]:,}" + _whose(read[name], assets, unused) for name in worst[:6]]
    notes = [f"{sum(counts.values()):,} missing cell(s): {first_few(items, 5)}"] if worst else []
    return notes + [
        f"{name}: {min(read[name].unreadable, counts[name]):,} of them hold text, such as "
        f"{read[name].example[:30]!r}"
        for name in worst[:5]
        if read[name].unreadable
    ]


def _whose(numbers: Numbers, assets: pd.Categorical | None, unused: np.ndarray) -> str:
    if assets is None:
        return ""
    missing = np.isnan(numbers.values)
    missing[unused] = False
    counts = np.bincount(assets.codes[missing])
    most = [code for code in np.argsort(-counts, kind="stable")[:4] if counts[code]]
    return f" ({first_few([f'{assets.categories[code]}: {counts[code]:,}' for code in most], 3)})"
