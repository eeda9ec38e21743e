"""The look of every figure, and the few layouts that they share."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import ceil
from textwrap import fill
from typing import Any

import matplotlib as mpl
import numpy as np
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.patches import ConnectionPatch
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator
from matplotlib.transforms import offset_copy
from scipy.optimize import isotonic_regression

from wearsift.report.colours import INK, MUTED, RULE
from wearsift.report.words import shorten, significant

Style = dict[str, Any]  # of a line: its colour and marker
WIDTH = 7  # inches: the text width of a two-column paper
PHONE_WIDTH = 3.6  # at which a phone shows the figures' text in its true size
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
def styled(width: float = WIDTH) -> Iterator[None]:
    installed = get_font_names()
    fonts = ["DejaVu Sans", *(font for font in _CJK_FONTS if font in installed)]
    style: dict[Any, Any] = _STYLE | {"font.family": fonts, "figure.figsize": (width, width)}
    with sns.axes_style("ticks"), mpl.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # drawn as a box; tables are whole
        yield


def fitting(many: int) -> int:
    """How many columns, ticks or letters fit across this figure, if `many` do at full width."""
    return max(1, int(many * mpl.rcParams["figure.figsize"][0] / WIDTH))


def panels(
    count: int, columns: int, height: float, *, share: bool = False, title: str = ""
) -> tuple[Figure, list[Axes]]:
    """A grid of full rows where possible; `height` is that of a row, in inches."""
    rows = ceil(count / fitting(columns))
    columns = ceil(count / rows)
    figure = Figure(layout="constrained")
    figure.set_figheight(rows * height + 0.35 + (0.25 if title else 0))
    grid = figure.add_gridspec(rows, columns)
    axes = [figure.add_subplot(grid[i]) for i in range(count)]
    for i, ax in enumerate(axes):
        ax.locator_params(nbins=4 if columns > fitting(2) else 6)
        if share:  # the caller sets equal limits, which is much faster than linking the axes
            ax.tick_params(labelleft=i % columns == 0, labelbottom=i + columns >= count)
    if title:
        figure.suptitle(fill(title, fitting(80)), x=0.01, ha="left", weight="bold")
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
    ax: Axes, names: Sequence[str], points: np.ndarray, styles: Sequence[Style], lines: int
) -> None:
    """Names with their markers beside the axes, moved apart and joined to their points.

    `lines` of text fit there.
    """
    low, high = ax.get_ylim()
    wanted = (points[:, 1] - low) / (high - low)
    figure = ax.get_figure(root=True)
    marker_at, name_at = (offset_copy(ax.transAxes, figure, x, units="points") for x in (11, 16))
    for i, height in zip(np.argsort(wanted), _spread(np.sort(wanted), 1 / lines), strict=True):
        ax.text(1, height, shorten(names[i], 20), va="center", transform=name_at)
        ax.add_artist(Line2D([1], [height], transform=marker_at, clip_on=False, **styles[i]))
        join = ConnectionPatch(points[i], (1, height), ax.transData, marker_at, shrinkA=4)
        join.set(color=styles[i]["color"], linewidth=0.5, alpha=0.5, in_layout=False)
        ax.add_artist(join)


def lay_out(figure: Figure) -> None:
    """Once, however many files follow. A title or label that would be cut off is wrapped."""
    figure.set_layout_engine(None)
    ConstrainedLayoutEngine().execute(figure)
    wrapped, edge = False, figure.bbox.x1
    for ax in figure.axes:
        box = ax.bbox
        beside = [other.bbox.x0 for other in figure.axes if other.bbox.x0 > box.x1]
        centre = (box.x0 + box.x1) / 2
        rooms = dict.fromkeys(_titles(ax), min([edge, *beside]) - box.x0)
        rooms[ax.xaxis.label] = 2 * min(centre, edge - centre)
        for text, room in rooms.items():
            share = 0.97 * room / (text.get_window_extent().width or 1)
            if share < 1:
                letters = max(int(0.9 * share * len(text.get_text())), 1)
                text.set_text(fill(text.get_text(), letters, break_on_hyphens=False))
                wrapped = True
    if wrapped:
        ConstrainedLayoutEngine().execute(figure)


def _titles(ax: Axes) -> list[Text]:
    title = ax.get_title("left")
    return [t for t in ax.get_children() if isinstance(t, Text) and t.get_text() == title]


def _spread(positions: np.ndarray, gap: float) -> np.ndarray:
    """The nearest positions from 0 to 1 that are at least `gap` apart."""
    steps = gap * np.arange(len(positions))
    return (
        np.clip(isotonic_regression(positions - steps).x, 0, max(1 - gap / 2 - steps[-1], 0))
        + steps
    )
