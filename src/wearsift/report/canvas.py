"""The look of every figure, and the few layouts that they share."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import ceil
from typing import Any

import matplotlib as mpl
import numpy as np
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator
from scipy.optimize import isotonic_regression

from wearsift.report.colours import INK, MUTED, RULE
from wearsift.report.words import shorten, significant

WIDTH = 7  # inches: the text width of a two-column paper
# Chinese, Japanese and Korean letters come from those of these fonts that the system has.
_CJK_FONTS = (
    *("Microsoft YaHei", "Microsoft JhengHei", "Yu Gothic", "Malgun Gothic"),  # Windows
    *("Hiragino Sans GB", "Hiragino Sans", "Apple SD Gothic Neo", "Arial Unicode MS"),  # macOS
    *("Noto Sans CJK SC", "Noto Sans CJK JP", "WenQuanYi Micro Hei", "WenQuanYi Zen Hei"),
    "Droid Sans Fallback",
)
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a name such as $x^$ is text
    "text.usetex": False,
    "text.color": INK,
    "font.size": 8,
    "axes.titlesize": 8.5,
    "axes.titlelocation": "left",
    "axes.titley": 1,  # a fixed place spares measuring every tick label for each title
    "axes.titlepad": 5,
    "axes.labelsize": 8,
    "axes.labelcolor": INK,
    "axes.edgecolor": MUTED,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "figure.titlesize": 9.5,
    "figure.labelsize": 8,
    "grid.color": RULE,
    "grid.linewidth": 0.5,
    "legend.frameon": False,
    "legend.fontsize": 7.5,
    "lines.linewidth": 1.3,
    "lines.markersize": 4,
    "figure.dpi": 200,
    "savefig.dpi": 200,
    "text.hinting": "no_hinting",  # text is as wide in the PDF as in the PNG
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    **{f"{axis}tick.color": MUTED for axis in "xy"},
    **{f"{axis}tick.labelcolor": INK for axis in "xy"},
    **{f"{axis}tick.labelsize": 7.5 for axis in "xy"},
    **{f"{axis}tick.major.{key}": v for axis in "xy" for key, v in (("size", 2.5), ("width", 0.6))},
}


@contextmanager
def styled() -> Iterator[None]:
    installed = get_font_names()
    fonts = ["DejaVu Sans", *(font for font in _CJK_FONTS if font in installed)]
    style: dict[Any, Any] = _STYLE | {"font.family": fonts}
    with sns.axes_style("ticks"), mpl.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # drawn as a box; tables are whole
        yield


def panels(
    count: int, columns: int, height: float, *, share: bool = False, title: str = ""
) -> tuple[Figure, list[Axes]]:
    """A grid of full rows where possible; `height` is that of a row, in inches."""
    rows = ceil(count / columns)
    columns = ceil(count / rows)
    figure = Figure(
        figsize=(WIDTH, rows * height + 0.35 + (0.25 if title else 0)), layout="constrained"
    )
    grid = figure.add_gridspec(rows, columns)
    axes = [figure.add_subplot(grid[i]) for i in range(count)]
    for i, ax in enumerate(axes):
        ax.locator_params(nbins=4 if columns > 2 else 6)
        if share:  # the caller sets equal limits, which is much faster than linking the axes
            ax.tick_params(labelleft=i % columns == 0, labelbottom=i + columns >= count)
    if title:
        figure.suptitle(title, x=0.01, ha="left", weight="bold")
    return figure, axes


def log_axis(axis: Axis, low: float, high: float, ticks: int) -> None:
    """Plain numbers at 1, 10, 100, and between them where that keeps within `ticks`."""
    axis.axes.set(**{f"{axis.axis_name}scale": "log", f"{axis.axis_name}lim": (low, high)})  # type: ignore[attr-defined]
    per_decade = int(np.clip(ticks / np.log10(high / low), 1, 3))
    axis.set_major_locator(LogLocator(subs=[(1,), (1, 3), (1, 2, 5)][per_decade - 1], numticks=12))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda value, _: significant(value)))


def decades_axis(axis: Axis) -> None:
    """Label an axis whose values are already log10."""
    axis.set_major_locator(MaxNLocator(4, integer=True, min_n_ticks=2))
    axis.set_major_formatter(FuncFormatter(lambda value, _: significant(10**value, 2)))


def name_at_right(
    ax: Axes, names: Sequence[str], points: np.ndarray, colours: Sequence[str], lines: int
) -> None:
    """Names beside the axes, moved apart and joined to their points. `lines` of text fit there."""
    low, high = ax.get_ylim()
    wanted = (points[:, 1] - low) / (high - low)
    for i, height in zip(np.argsort(wanted), _spread(np.sort(wanted), 1 / lines), strict=True):
        ax.annotate(
            shorten(names[i]),
            points[i],
            (1.04, height),
            textcoords="axes fraction",
            va="center",
            arrowprops={"arrowstyle": "-", "color": colours[i], "lw": 0.5, "alpha": 0.6}
            | {"relpos": (0, 0.5), "shrinkA": 1, "shrinkB": 4, "patchA": None},
        )


def _spread(positions: np.ndarray, gap: float) -> np.ndarray:
    """The nearest positions from 0 to 1 that are at least `gap` apart."""
    steps = gap * np.arange(len(positions))
    return np.clip(isotonic_regression(positions - steps).x, 0, max(1 - steps[-1], 0)) + steps
