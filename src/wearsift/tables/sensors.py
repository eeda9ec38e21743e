"""Which columns are sensors, and their values."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from wearsift.errors import InputError
from wearsift.tables.bookkeeping import why_no_sensor
from wearsift.tables.keys import to_names
from wearsift.tables.numbers import Numbers, is_text, to_numbers
from wearsift.tables.options import TableOptions, column_key, first_few, option
from wearsift.tables.sheet import Sheet, joined

MAX_MODES = 50  # of a condition in words


@dataclass
class Sensors:
    columns: dict[str, np.ndarray] = field(default_factory=dict)
    conditions: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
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
    found, read = Sensors(), {}
    for key, name in names.items():
        if key in ignored:
            found.left_out[name] = "ignored, as asked"
        if key in ignored or key in keys:
            continue
        holders = [sheet for sheet in sheets if key in sheet.columns]
        numbers = _numbers(holders, name)
        reason = _why_unusable(numbers)
        if key in conditions and numbers is not None and reason and numbers.unreadable:
            modes = _modes(sheets, name)
            found.columns |= modes
            found.conditions += modes
            continue
        if reason and key in conditions | included:
            raise InputError(f"{holders[0].name}: column {name!r} cannot be used: {reason}")
        if numbers is not None and not reason:
            joined(sheets, name)  # a sensor must be in every file
            if key not in conditions | included:
                reason = why_no_sensor(name, numbers.values, order)
            if not reason:
                read[name], found.columns[name] = numbers, numbers.values
                if key in conditions:
                    found.conditions.append(name)
        if reason and not (name.startswith("unnamed ") and reason == "it is empty"):
            found.left_out[name] = reason
        _release(holders, key)
    if len(found.columns) == len(found.conditions):
        reasons = "".join(f"; {name!r}: {why}" for name, why in list(found.left_out.items())[:5])
        raise InputError(f"{sheets[0].name}: no column holds sensor readings{reasons}")
    found.notes = _missing_cells(read)
    return found


def known_sensors(sheets: Sequence[Sheet], options: TableOptions, names: Sequence[str]) -> Sensors:
    """Exactly these columns, under these names."""
    found, read, modes = Sensors(), {}, {}
    for name in names:
        worded = [c for c in options.conditions if column_key(name).startswith(column_key(c) + "=")]
        if worded:
            if worded[0] not in modes:
                modes[worded[0]] = to_names(joined(sheets, worded[0]))
            column = modes[worded[0]]
            wanted = column_key(name).removeprefix(column_key(worded[0]) + "=").strip()
            matches = [column_key(mode) == wanted for mode in column.categories]
            found.columns[name] = np.array([*matches, np.nan])[column.codes]
        elif (numbers := _numbers(sheets, name)) is None:
            raise InputError(f"{sheets[0].name}: column {name!r} does not hold numbers")
        elif _why_unusable(numbers) and re.search("[0-9]", numbers.example):
            # A word such as "Comm Fail" is a sensor that is down; "20.5 °C" is a changed export.
            raise InputError(f"{sheets[0].name}: column {name!r}: {_why_unusable(numbers)}")
        else:
            read[name], found.columns[name] = numbers, numbers.values
            _release(sheets, column_key(name))
        if worded or column_key(name) in map(column_key, options.conditions):
            found.conditions.append(name)
    found.notes = _missing_cells(read)
    return found


def _numbers(sheets: Sequence[Sheet], name: str) -> Numbers | None:
    parts = []
    for sheet in sheets:
        column = sheet[name]
        try:
            part = to_numbers(column, sheet.mark if is_text(column) else None)
        except InputError as error:
            raise InputError(f"{sheet.name}: column {name!r}: {error}") from None
        if part is None:
            return None
        parts.append(part)
    if len(parts) == 1:
        return parts[0]
    return Numbers(
        np.concatenate([part.values for part in parts]),
        sum(part.unreadable for part in parts),
        next((part.example for part in parts if part.unreadable), ""),
        sum(part.missing for part in parts),
    )


def _release(sheets: Sequence[Sheet], key: str) -> None:
    """Free the file's copy of a column, so that a table is never held twice."""
    for sheet in sheets:
        del sheet.columns[key]


def _why_unusable(numbers: Numbers | None) -> str | None:
    if numbers is None:
        return "it holds dates or other values that are not numbers"
    present = len(numbers.values) - numbers.missing
    # A sensor that was down for most of the history still has far more readings than a column of
    # names has names that happen to be numbers.
    if numbers.unreadable > 9 * present:
        return f"it holds text, such as {numbers.example[:30]!r}"
    return None if present else "it is empty"


def _modes(sheets: Sequence[Sheet], name: str) -> dict[str, np.ndarray]:
    column = to_names(joined(sheets, name))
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


def _missing_cells(read: dict[str, Numbers]) -> list[str]:
    counts = {name: numbers.missing for name, numbers in read.items()}
    worst = sorted(filter(counts.__getitem__, counts), key=counts.__getitem__, reverse=True)
    listed = first_few([f"{name} {counts[name]:,}" for name in worst], 5)
    notes = [f"{sum(counts.values()):,} missing cell(s): {listed}"] if worst else []
    return notes + [
        f"{name}: {read[name].unreadable:,} of them hold text, such as {read[name].example[:30]!r}"
        for name in worst[:5]
        if read[name].unreadable
    ]
