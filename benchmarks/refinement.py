"""Fill the tables of docs/forward.md: `python -m benchmarks.refinement results/forward`."""

import sys

import pandas as pd

import wearsift
from benchmarks.pages import fill, markdown
from wearsift.evaluation.intervals import ALPHA

NAMES = {"skab": "SKAB", "tep": "TEP", "smd": "SMD"}


def table(study: object, metric: str) -> str:
    """Each method's mean by dataset and share. An arrow marks a clear difference from `ae`."""
    key = ["method", "dataset", "setting"]
    board = study.forward_leaderboard.query("metric == @metric").set_index(key)
    gaps = study.forward_differences.query("metric == @metric and against == 'ae'").set_index(key)
    clear = gaps["difference"].where(gaps["p_adjusted"] < ALPHA).reindex(board.index)
    marks = clear.map(lambda gap: "" if pd.isna(gap) else " ▲" if gap > 0 else " ▼")
    cells = (board["value"].map("{:.2f}".format) + marks).unstack([1, 2], sort=False)
    header = [f"{NAMES.get(name, name)} {float(share):.0%}" for name, share in cells.columns]
    return markdown(["Method", *header], ([f"`{name}`", *row] for name, row in cells.iterrows()))


if __name__ == "__main__":
    for name in ("auprc", "event_f1"):
        fill("forward.md", name, table(wearsift.results(sys.argv[1]), name))
