"""Keep users' names from running as formulas when a CSV file is opened in a spreadsheet."""

import re

import pandas as pd

# Leading quotes are matched too, so that marking can be undone exactly.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@])")
_NUMBER = re.compile(r"[+-](?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?%?")


def as_text(value: str) -> str:
    """Put a quote before text that a spreadsheet would run. All other text stays as it is."""
    return f"'{value}" if _FORMULA.match(value) and not _NUMBER.fullmatch(value) else value


def from_text(value: str) -> str:
    """Undo `as_text`."""
    return value[1:] if value.startswith("'") and as_text(value[1:]) == value else value


def safe_frame(frame: pd.DataFrame) -> pd.DataFrame:
    """Apply `as_text` to the headers and to every text cell."""
    safe = frame.copy(deep=False)
    for position, (_, column) in enumerate(frame.items()):
        if column.dtype.kind == "O":
            names = (name for name in column.unique() if isinstance(name, str))
            marked = {name: as_text(name) for name in names if as_text(name) != name}
            if marked:
                cells = column.astype(object)
                safe.isetitem(position, cells.mask(cells.isin(marked), cells.map(marked)))
    return safe.rename(columns=lambda name: as_text(name) if isinstance(name, str) else name)
