"""A finished table of text cells, as CSV, Markdown and LaTeX."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from textwrap import wrap

import pandas as pd

from wearsift.report.study.tables import write_table
from wearsift.report.words import MISSING, number

INCOMPLETE = "†"
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # or a row break would read them
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
        "−": "$-$",
        "–": "--",
        "†": r"\dag{}",
    }
)


@dataclass
class PaperTable:
    name: str  # the file name, less its ending
    caption: str
    header: list[str]
    rows: list[list[str]]
    labels: int = 1  # leading columns that name the row
    bold: set[tuple[int, int]] = field(default_factory=set)  # row and column of the best cells

    def add_column(self, title: str, cells: list[str], best: Iterable[bool] = ()) -> None:
        self.bold |= {(row, len(self.header)) for row, is_best in enumerate(best) if is_best}
        self.header.append(title)
        for row, cell in zip(self.rows, cells, strict=True):
            row.append(cell)
        if any(cell.endswith(INCOMPLETE) for cell in cells) and INCOMPLETE not in self.caption:
            self.caption += f" {INCOMPLETE} Some runs or assets have no score, and are left out."

    def write(self, folder: Path) -> None:
        cells = pd.DataFrame(self.rows, columns=self.header)
        write_table(cells, folder / f"{self.name}.csv")
        (folder / f"{self.name}.md").write_text(self.markdown(), encoding="utf-8")
        (folder / f"{self.name}.tex").write_text(self.latex(), encoding="utf-8")

    def markdown(self) -> str:
        rule = ["---"] * self.labels + ["--:"] * (len(self.header) - self.labels)
        header, *body = self._escaped(_markdown, "**{}**")
        lines = [f"| {' | '.join(row)} |" for row in [header, rule, *body]]
        return "\n".join([_markdown(self.caption), "", *lines, ""])

    def latex(self) -> str:
        """A float that needs `booktabs` and `graphicx`. It shrinks to fit the text width."""
        rows = self._escaped(latex, r"\textbf{{{}}}")
        rows[0] = list(map(_latex_heading, self.header))
        header, *body = (" & ".join(row) + r" \\" for row in rows)
        alignment = "l" * self.labels + "r" * (len(self.header) - self.labels)
        lines = [
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{latex(self.caption)}}}",
            rf"\label{{tab:{self.name}}}\smallskip",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{alignment}}}",
            *(r"\toprule", header, r"\midrule", *body, r"\bottomrule"),
            r"\end{tabular}}",
            r"\end{table}",
        ]
        return "\n".join([*lines, ""])

    def _escaped(self, escape: Callable[[str], str], bold: str) -> list[list[str]]:
        """The header and the rows, with the best cells put into the template `bold`."""
        header, *rows = (list(map(escape, row)) for row in [self.header, *self.rows])
        for i, j in self.bold:
            rows[i][j] = bold.format(rows[i][j])
        return [header, *rows]


def mean_cells(rows: pd.DataFrame, scale: float, digits: int, spread: str = "sd") -> list[str]:
    """A leaderboard's values, each with the column `spread` if there is one."""
    cells = []
    for value, sd, complete in rows.reindex(columns=["value", spread, "complete"]).to_numpy():
        text = plus_minus(number(scale * value, digits), number(scale * sd, digits))
        cells.append(text if complete or text == MISSING else text + INCOMPLETE)
    return cells


def plus_minus(mean: str, sd: str) -> str:
    return mean if MISSING in (mean, sd) else f"{mean} ± {sd}"


def latex(text: str) -> str:
    return " ".join(text.split()).translate(_LATEX)


def _latex_heading(text: str) -> str:
    """A long one takes several lines, or the whole table would shrink for it."""
    lines = list(map(latex, wrap(text, 15, break_long_words=False, break_on_hyphens=False)))
    return r"\shortstack[r]{" + r"\\".join(lines) + "}" if len(lines) > 1 else latex(text)


def _markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|$~&])", r"\\\1", " ".join(text.split()))
