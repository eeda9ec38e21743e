"""What each drawing yields."""

from dataclasses import dataclass
from math import inf

import pandas as pd
from matplotlib.figure import Figure

from wearsift.report.study.tables import Tables

MOST_METHODS = 24  # in one figure; the tables hold them all


@dataclass
class Plot:
    name: str  # the file name, less its ending
    section: str  # of the page
    caption: str
    figure: Figure
    dataset: str = ""  # where the page sorts a section by dataset


def shown_methods(tables: Tables, dataset: str, most: int = MOST_METHODS) -> list[str]:
    """The methods that lead the dataset's leaderboard."""
    return leading(tables, tables.where("leaderboard", dataset=dataset, headline=True), most)


def leading(tables: Tables, rows: pd.DataFrame, most: int = MOST_METHODS) -> list[str]:
    """The methods with the highest mean `value` and the plain autoencoder, in the study's order."""
    merit = rows.groupby("method")["value"].mean()
    chosen = merit.mask(merit.index == "ae", inf).nlargest(most).index
    return [method for method in tables.methods if method in chosen]


def left_out(tables: Tables, most: int = MOST_METHODS) -> str:
    total = len(tables.methods)
    return f" The leading {most} of {total} methods are shown." if total > most else ""
