import json
import re
from html import unescape

from wearsift.report.study.figures import draw_figures
from wearsift.report.study.page import write_report


def finish(made):
    """The text of the page."""
    draw_figures(made.aggregate().folder)
    write_report(made.folder)
    html = (made.folder / "report.html").read_text("utf-8")
    return " ".join(unescape(re.sub(r"<style>.*</style>|<[^>]*>", "", html, flags=re.S)).split())


def figure_names(folder):
    return [plot["name"] for plot in json.loads((folder / "figures/captions.json").read_text())]
