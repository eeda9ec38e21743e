"""What each drawing yields."""

from dataclasses import dataclass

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
    """The dataset's leading methods and the plain autoencoder, in the study's order."""
    board = tables.where("leaderboard", dataset=dataset, headline=True)
    merit = board["value"].mask(board["method"] == "ae", 2)
    chosen = set(board["method"][merit.nlargest(most).index])
    return [method for method in tables.methods if method in chosen]


def left_out(tables: Tables, most: int = MOST_METHODS) -> str:
    total = len(tables.methods)
    return f" The leading {most} of {total} methods are shown." if total > most else ""
