"""A finished table of text cells, as CSV, Markdown and LaTeX."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from wearsift.report.study.tables import write_table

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
    }
)


@dataclass
class Sheet:
    name: str  # the file name, less its ending
    caption: str
    header: list[str]
    rows: list[list[str]]
    labels: int = 1  # leading columns that name the row
    bold: set[tuple[int, int]] = field(default_factory=set)  # row and column of the best cells

    def write(self, folder: Path) -> None:
        cells = pd.DataFrame(self.rows, columns=self.header)
        write_table(cells, folder / f"{self.name}.csv")
        (folder / f"{self.name}.md").write_text(self.markdown(), encoding="utf-8")
        (folder / f"{self.name}.tex").write_text(self.latex(), encoding="utf-8")

    def markdown(self) -> str:
        rule = ["---"] * self.labels + ["--:"] * (len(self.header) - self.labels)
        rows = [
            [
                f"**{_markdown(c)}**" if (i, j) in self.bold else _markdown(c)
                for j, c in enumerate(r)
            ]
            for i, r in enumerate(self.rows)
        ]
        lines = [
            f"| {' | '.join(row)} |" for row in [list(map(_markdown, self.header)), rule, *rows]
        ]
        return "\n".join([_markdown(self.caption), "", *lines, ""])

    def latex(self) -> str:
        """A float that needs `booktabs` and `graphicx`. It shrinks to fit the text width."""
        rows = [
            [
                rf"\textbf{{{latex(c)}}}" if (i, j) in self.bold else latex(c)
                for j, c in enumerate(r)
            ]
            for i, r in enumerate(self.rows)
        ]
        header, *body = (" & ".join(row) + r" \\" for row in [list(map(latex, self.header)), *rows])
        alignment = "l" * self.labels + "r" * (len(self.header) - self.labels)
        lines = [
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{latex(self.caption)}}}",
            rf"\label{{tab:{self.name}}}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{alignment}}}",
            *(r"\toprule", header, r"\midrule", *body, r"\bottomrule"),
            r"\end{tabular}}",
            r"\end{table}",
        ]
        return "\n".join([*lines, ""])


def latex(text: str) -> str:
    return " ".join(text.split()).translate(_LATEX)


def _markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|$~&])", r"\\\1", " ".join(text.split()))
