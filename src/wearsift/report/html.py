"""What the study's page and the fleet's page share: sortable tables, and rendering."""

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


@dataclass
class Listing:
    header: list[str]
    rows: list[list[Entry]]
    numeric: range | list[int] = range(0)  # the columns that are right-aligned
    title: str = ""
    note: str = ""
    footer: list[str] = field(default_factory=list)  # stays last when the rows are sorted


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
