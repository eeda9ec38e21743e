"""What the study's page and the fleet's page share: sortable tables, and rendering."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from wearsift.storage.atomic import write_text


@dataclass
class Entry:
    text: str
    order: float | None = None  # sorts the column; a cell with none sorts by its text
    small: str = ""  # a second, quieter line
    style: str = ""  # a CSS class
    colour: str = ""  # of a dot before the text
    link: str = ""  # an id on this page
    bar: tuple[float, ...] = ()  # low, value, high and chance, each from 0 to 1

    def __post_init__(self) -> None:
        self.order = None if pd.isna(self.order) else self.order

    @property
    def is_wide(self) -> bool:
        """Whether it takes a line of its own where its row wraps."""
        return len(self.text) > (14 if "name" in self.style else 24) or len(self.small) > 30

    @property
    def width(self) -> int:
        """The least that it needs, in pixels. Prose and bars can wrap or shrink."""
        if "prose" in self.style or self.bar:
            return 150 if "prose" in self.style else 100
        return round(max(8.3 * len(self.text), 6.4 * len(self.small))) + (17 if self.colour else 0)


@dataclass
class Listing:
    header: list[str]
    rows: list[list[Entry]]
    numeric: range | list[int] = range(0)  # the columns that are right-aligned
    title: str = ""
    note: str = ""
    footer: list[str] = field(default_factory=list)  # stays last when the rows are sorted

    def add_column(self, title: str, figures: list[Entry]) -> None:
        self.numeric = [*self.numeric, len(self.header)]
        self.header.append(title)
        for row, cell in zip(self.rows, figures, strict=True):
            row.append(cell)
        self.footer += [""] if self.footer else []

    @property
    def headings(self) -> list[list[str]]:
        """Each in the parts between which a line may break, as an import path must."""
        return [re.split(r"(?<=[a-z]\.)", name) for name in self.header]

    @property
    def widths(self) -> list[int]:
        """About how many pixels each column needs, in a wide font."""
        headings = (9 * max(map(len, " ".join(parts).split(" "))) for parts in self.headings)
        cells = ([cell.width for cell in row] for row in self.rows[:100])
        return [max(column) + 12 for column in zip(headings, *cells, strict=True)]

    @property
    def cell_width(self) -> int:
        """The same for any cell of a row that wraps, on a phone."""
        cells = [cell.width for row in self.rows[:100] for cell in row[1:]]
        return min(max([78, *cells]), 104)


def render(template: str, path: Path, **content: Any) -> None:
    """Every value is escaped, and the page's own policy forbids it any request."""
    templates = Environment(
        loader=PackageLoader("wearsift.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    write_text(path, templates.get_template(template).render(content))
