"""The forward experiment, seeds and outside metrics, on the page and in the paper's tables."""

import shutil
import subprocess
from itertools import combinations

import numpy as np
import pytest
from matplotlib.text import Text

from tests.made_results import MadeResults
from tests.report.pages import figure_names, finish
from wearsift.pipeline.records import ModelRecord
from wearsift.report.canvas import PHONE_WIDTH, WIDTH
from wearsift.report.study import answer, forward
from wearsift.report.study.figures import plots
from wearsift.report.study.tables import Tables
from wearsift.report.study.terms import METHODS

ASSETS, GAP = list("abcdef"), "tests.made_results.gap"


def tables_of(made):
    return Tables(made.aggregate().folder / "tables")


def test_the_forward_experiment_decides_and_says_what_disagrees(tmp_path):
    made = MadeResults(tmp_path, {"ae": 5, "srr": 1}, forward=["0.1", "natural"])
    made.benchmark("pumps", ASSETS)
    made.forward("pumps", ASSETS, skills={"ae": 2.5, "srr": 6}, silent=["srr"])
    made.benchmark("trucks")
    pumps, trucks = answer.findings(tables_of(made))
    assert pumps.lead == "Use srr: it is clearly best."
    assert "On later rows, after training at natural contamination (5%)" in pumps.detail
    assert pumps.detail.endswith("srr also leads at 10% contamination.")
    assert pumps.doubt == (
        "The results disagree: by event F1, ae is best and srr is clearly behind; "
        "on fitted rows, ae is best and srr is clearly behind."
    )
    assert (trucks.lead, trucks.doubt) == ("Use ae: it is clearly best.", "")
    assert trucks.detail.startswith("On fitted rows")


def test_the_section_says_who_beats_ae_and_which_share_was_not_reached(tmp_path):
    made = MadeResults(tmp_path, {"ae": 2.5, "srr": 6, "rda": 2.5, "knn": 0}, forward=["0", "0.3"])
    made.forward("pumps", ASSETS, most=0.1)
    (section,) = forward.datasets(tables_of(made))
    clean, dirty = section["findings"]
    assert clean.detail.splitlines()[0] == (
        "By AUPRC, srr beats ae; knn is clearly worse; rda cannot be told apart from it."
    )
    assert dirty.subject == "At 30% contamination (10% reached)"
    assert section["shortfalls"] == [
        "30% contamination could not be reached on 6 of 6 assets (a, b, c, d, e and f): "
        "the training rows held 10%."
    ]


def test_one_series_is_too_little_to_be_sure(tmp_path):
    made = MadeResults(tmp_path, {"ae": 1, "srr": 5}, forward=["natural"])
    made.forward("pump", None)
    text = finish(made)
    assert "Try srr, but one series is too little to be sure." in text
    assert "too little data to test any method against ae" in text


@pytest.mark.parametrize("fitted", [False, True])
def test_a_declined_forward_experiment_leaves_the_answer_to_the_other(tmp_path, fitted):
    made = MadeResults(tmp_path, {"ae": 5}, forward=["natural", "0.1"])
    made.benchmark("d") if fitted else made.dataset("d", np.arange(9) % 2)
    for setting in made.config["forward"]:
        models = [ModelRecord(status="declined", reason="too short")]
        made.run("d", "ae", [], alarm=[], protocol="forward", setting=setting, models=models)
    text = finish(made)
    assert ("ae beats chance. On fitted rows" if fitted else "No result.") in text
    assert "declined: too shortforward in time, at natural and 10% contamination" in text
    assert "Forward in time" not in text


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    """Only the forward experiment: five datasets, two seeds, and an outside objective."""
    config = {"forward": ["natural", "0.125"], "seeds": [0, 1], "metrics": [GAP]}
    made = MadeResults(tmp_path_factory.mktemp("alone"), {"ae": 2, "a_b & 5%": 5}, **config)
    for name in ("v", "w", "x", "y", "z_1"):
        made.forward(name, ASSETS[:5] if name == "v" else ASSETS[:1], objective=GAP)
    finish(made)
    return made


def test_the_page_the_figure_and_the_papers_tables_agree_with_the_runs(alone, visit):
    runs = alone.table("forward").query(f"dataset == 'v' and metric == '{GAP}'")
    by_seed = runs.query("method == 'a_b & 5%' and setting == 'natural'").groupby("seed")["value"]
    mean, spread = f"{by_seed.mean().mean():.3f}", f"{by_seed.mean().std():.3f}"
    lead = alone.table("paper/methods-by-datasets-forward-natural").set_index("Method")
    assert lead.loc["a_b & 5%", ["v", "Mean rank"]].tolist() == [f"{mean} ± {spread}", "1.00"]
    assert alone.table("paper/forward-v")[f"{GAP}, natural"][1].startswith(f"{mean} ± ")
    every = alone.table("paper/forward-v-natural")
    assert every[f"SD of {GAP} over seeds"][1] == spread
    assert {GAP, "AUPRC", "VUS-PR"} <= set(every.columns)
    assert "False alarms per 1,000 rows" in alone.table("paper/forward-v-natural-alarms")

    page = visit(alone.folder / "report.html")
    assert f"has the highest {GAP}, {mean} " in page.locator("#answer dd").first.inner_text()
    assert mean in page.locator("#forward tbody tr").first.inner_text()
    assert "includes the spread between seeds" in page.inner_text("#forward")
    assert page.locator("#leaderboards").count() == 0
    assert {"critical-difference-forward-natural", "critical-difference-forward-12_5pct"} <= set(
        figure_names(alone.folder)
    )
    drawn = next(p for p in plots(Tables(alone.folder / "tables"), WIDTH) if p.name == "forward-v")
    assert drawn.figure.axes[0].texts[0].get_text() == f"{mean} ▲"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="no pdflatex on PATH")
def test_the_papers_tables_and_figures_compile(alone, tmp_path):
    parts = [rf"\input{{{path}}}\clearpage" for path in alone.folder.glob("tables/paper/*.tex")]
    parts += [rf"\includegraphics{{{path}}}" for path in alone.folder.glob("figures/crit*.pdf")]
    assert len(parts) == 2 + 5 * 5 + 2
    start = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    (tmp_path / "paper.tex").write_text("\n".join([start, *parts, r"\end{document}"]))
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout


def test_twenty_methods_are_named_whole_and_apart_in_every_figure(tmp_path):
    names = [*list(METHODS)[:19], "pyod.models.ecod.ECOD"]
    made = MadeResults(tmp_path, {n: 1 + i / 50 for i, n in enumerate(names)}, forward=["0", "0.1"])
    made.benchmark("a-plant-with-a-very-long-name-indeed", ASSETS[:2], partial="a part")
    made.forward("a-plant-with-a-very-long-name-indeed", ASSETS[:2])
    tables = tables_of(made)
    drawn = [plot for width in (WIDTH, PHONE_WIDTH) for plot in plots(tables, width)]
    assert len(drawn) == 8
    for plot in drawn:
        plot.figure.draw_without_rendering()
        x_ticks = {label for ax in plot.figure.axes for label in ax.get_xticklabels()}
        texts = [t for t in plot.figure.findobj(Text) if t.get_visible() and t not in x_ticks]
        # A tick that is a bare number may lie beyond its axis, where it is not drawn.
        worded = [text for text in texts if any(map(str.isalpha, text.get_text()))]
        assert set(names[:19]) <= {text.get_text() for text in worded}
        boxes = [(text.get_text(), text.get_window_extent().padded(-1)) for text in worded]
        page = plot.figure.bbox
        assert not [text for text, box in boxes if not page.containsx(box.x1) or box.x0 < 0]
        assert not [(a, b) for (a, one), (b, two) in combinations(boxes, 2) if one.overlaps(two)]
