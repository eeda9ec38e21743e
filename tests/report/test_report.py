"""Figures, typeset tables and the study's page, the latter in a real browser."""

import json
import re
import warnings
from itertools import product

import numpy as np
import pandas as pd
import pytest
from fontTools.ttLib import TTFont
from matplotlib.font_manager import findfont, fontManager

from tests.made_results import ODD_NAMES, MadeResults
from tests.report.pages import figure_names, finish
from wearsift.names import METHODS
from wearsift.pipeline.records import ModelRecord
from wearsift.report.canvas import panels, styled
from wearsift.report.colours import markers, palette
from wearsift.report.fleet.curves import BUCKETS, curves
from wearsift.report.fleet.plot import plot_fleet
from wearsift.report.study import terms
from wearsift.report.study.typeset import PaperTable


def test_the_demo_page_works_offline_on_a_phone_and_sorts(demo_results, visit):
    page = visit(demo_results / "report.html")
    table = page.locator("#leaderboards table").first
    heading, cells = table.locator("th button").last, table.locator("tbody td:last-child")
    seconds = [float(text) for text in cells.all_inner_texts()]
    for descending in (True, False):
        heading.click()
        assert list(map(float, cells.all_inner_texts())) == sorted(seconds, reverse=descending)
    table.locator("th button").first.click()
    names = table.locator("tbody td:first-child").all_inner_texts()
    assert names == sorted(names)
    assert page.locator("#answer dt").all_inner_texts() == [
        f"sim-{kind} (simulated)" for kind in ("table", "machines", "wear")
    ]


def test_the_demo_explains_each_term_where_it_first_appears(demo_results):
    html = (demo_results / "report.html").read_text("utf-8")
    sections = [re.sub(r"<(?!dfn)[^>]*>", " ", part) for part in html.split("<section")[1:]]
    for term in ("AUPRC", "AUROC", "Event F1", "Spearman", "NC", "VUS-PR", "Later rows"):
        word = re.compile(rf"\b{term}\b", re.IGNORECASE)
        assert f"<dfn>{term} " in next(filter(word.search, sections)), term


def test_the_demo_has_the_papers_figures(demo_results):
    names = figure_names(demo_results)
    assert {name[:7] for name in names} >= {*(f"figure{n}" for n in range(4, 10)), "health-"}
    for name in names:
        assert (demo_results / f"figures/{name}.pdf").read_bytes().startswith(b"%PDF")


def test_one_method_gets_an_answer_and_no_empty_section(tmp_path):
    made = MadeResults(tmp_path, {"srr": 3})
    made.benchmark("pumps", partial="400 of 900 rows")
    text = finish(made)
    assert "pumps (partial)srr beats chance." in text
    assert "400 of 900 rows" in text
    assert figure_names(tmp_path) == []
    headings = re.findall("<h2>(.*?)</h2>", (tmp_path / "report.html").read_text("utf-8"))
    assert headings == ["Leaderboards", "The methods", "Provenance"]


@pytest.mark.parametrize("task", ["detection", "degradation", "holdout"])
def test_a_study_with_no_score_at_all_says_why(tmp_path, task):
    made = MadeResults(tmp_path, {"ae": 0, "srr": 0}, keep=[1, 0.5])
    made.dataset("d", np.arange(9) % 2, task=task)
    protocols = [{}, *({"protocol": "sweep", "keep": keep} for keep in (1, 0.5))]
    for record in [{"protocol": "holdout", "contamination": 0}] if task == "holdout" else protocols:
        for method in made.skills:
            models = [ModelRecord(status="declined", reason="too wide")]
            made.run("d", method, [], models=models, **record)
    text = finish(made)
    assert "No result." in text
    assert "declined: too wide" in text


def test_five_datasets_get_a_critical_difference_and_a_winner(tmp_path):
    made = MadeResults(tmp_path, {"ae": 1, "srr": 4, "knn": 0})
    for name in "abcde":
        made.benchmark(name)
    assert "srr is clearly best on every dataset." in finish(made)
    assert "critical-difference" in figure_names(tmp_path)
    lead = made.table("paper/methods-by-datasets").set_index("Method")
    assert list(lead.columns) == [*"abcde", "Mean rank"]
    assert lead["Mean rank"][:3].to_dict() == {"srr": "1.00", "ae": "2.00", "knn": "3.00"}
    runs = made.table("transductive").query("dataset == 'c' and metric == 'auprc'")
    assert lead["c"]["ae"] == pytest.approx(runs["value"][runs["method"] == "ae"].mean(), abs=5e-4)


def test_the_safest_choice_is_the_best_placed_of_those_never_behind(tmp_path):
    made = MadeResults(tmp_path, dict.fromkeys(["third", "first", "second", "noise"], 0))
    labels = np.arange(200) % 2
    made.dataset("d", labels, task="holdout")
    for level, skills in {0: [2, 2.1, 2.2, 0], 0.05: [2.1, 2.2, 2, 0]}.items():
        for (method, skill), replication in product(
            zip(made.skills, skills, strict=True), range(6)
        ):
            # Each of the three is lucky in turn, so they stay tied.
            lucky = list(made.skills)[replication % 3] == method
            scores = np.random.default_rng(replication).normal(size=200) + (skill + lucky) * labels
            record = {"protocol": "holdout", "fold": replication, "contamination": level}
            made.run("d", method, scores, labels, **record)
    text = finish(made)
    assert "first is the safest choice" in text
    assert "first trails most on d, " in text
    assert re.search(r"first, \w+ and \w+ are never clearly behind", text)


def test_a_grid_gets_heat_maps_and_tables_in_numeric_order(tmp_path):
    grids = {f"lcae~p-{p}~k-{k}": {"p": p, "k": k} for p in (5, 10) for k in (0.3, 0.7, 0.9)}
    made = MadeResults(tmp_path, {name: grid["k"] * 3 for name, grid in grids.items()})
    made.holdout("kdd", 2, grids=grids)
    finish(made)
    sheet = made.table("paper/ablation-kdd-lcae-clean-auroc").set_index("p")
    assert sheet.index.tolist() == [5, 10]
    runs = made.table("holdout").query("contamination == 0 and metric == 'auroc'")
    mean = runs["value"][runs["method"] == "lcae~p-10~k-0.3"].mean()
    assert sheet["k = 0.3"][10].startswith(f"{100 * mean:.1f} ± ")
    assert "ablation-kdd-lcae-clean-auroc" in figure_names(tmp_path)


def test_an_outside_metric_joins_the_tables_in_its_own_unit(tmp_path):
    grids, gap = {f"knn~k-{k}": {"k": k} for k in (1, 2)}, "tests.made_results.gap"
    made = MadeResults(tmp_path, dict.fromkeys(grids, 2), metrics=[gap])
    made.benchmark("d", list("ab"))
    made.holdout("kdd", 2, grids=grids)
    made.datasets["kdd"]["objective"] = gap
    made.aggregate()
    runs = made.table("transductive").query("metric == @gap and method == 'knn~k-1'")
    assert made.table("paper/benchmark-d")[gap][0].startswith(f"{runs['value'].mean():.3f} ± ")
    runs = made.table("holdout").query("metric == @gap and contamination == 0")
    (sheet,) = tmp_path.glob("tables/paper/ablation-kdd-knn-clean-tests*.csv")
    assert pd.read_csv(sheet)["k = 1"][0].startswith(f"{runs['value'][:2].mean():.3f} ± ")


def test_odd_names_stay_text_on_the_page_and_in_figures(tmp_path, visit):
    made = MadeResults(tmp_path, {"ae": 2, "$x^$": 1, "<b>": 1}, keep=[1, 0.2])
    made.benchmark("../<img src=x> $x^$", ODD_NAMES, per_asset=False)
    finish(made)
    page = visit(tmp_path / "report.html")
    assert all(name in page.inner_text("main") for name in [*ODD_NAMES, "<b>"])
    assert page.locator("img").count() == len(figure_names(tmp_path)) > 5
    assert len(list(tmp_path.glob("figures/*.png"))) == len(figure_names(tmp_path))


def test_every_score_says_its_rows_and_whether_the_data_shaped_sift(tmp_path):
    made = MadeResults(tmp_path, {"ae": 1, "sift": 3}, keep=[1, 0.2])
    made.benchmark("scania", list("abc"))
    text = finish(made)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "was shaped on scania" in page.partition("<nav>")[0]
    for plot in json.loads((tmp_path / "figures/captions.json").read_text()):
        if plot["name"] != "figure9-runtime":
            swept = plot["section"] in ("contamination", "clusteredness")
            assert ("new rows" if swept else "fitted rows") in plot["caption"]
            assert ("was shaped" in plot["caption"]) != (plot["section"] == "clusteredness")
    assert "on fitted rows" in (tmp_path / "tables/paper/benchmark-scania.md").read_text("utf-8")
    assert "over 3 assets. That is too few for a test." in text
    assert made.table("correlations")["p"].isna().all()


def test_chinese_names_are_drawn_in_a_font_that_has_them(tmp_path, monkeypatch):
    font = TTFont(findfont("DejaVu Sans"))  # made into a stand-in that has one such letter
    for record in font["name"].names:
        record.string = "Noto Sans CJK SC" if record.nameID in (1, 4, 16) else record.string
    for table in font["cmap"].tables:
        table.cmap |= {ord("泵"): "A"} if table.isUnicode() else {}
    font.save(tmp_path / "cjk.ttf")
    monkeypatch.setattr(fontManager, "ttflist", list(fontManager.ttflist))
    fontManager.addfont(tmp_path / "cjk.ttf")
    with styled():
        warnings.simplefilter("error")  # a missing letter warns
        panels(1, 1, 1, title="泵 1")[0].savefig(tmp_path / "pump.png")


def test_names_are_escaped_in_latex_and_markdown():
    sheet = PaperTable("t", "5% off", ["a_b & 5%", "|"], [["$x^$", "<img>"], ["[1] \\x", "−1 ± 2"]])
    sheet.bold = {(1, 1)}
    assert r"a\_b \& 5\% & \textbar{} \\" in sheet.latex()
    assert r"\$x\textasciicircum{}\$ & \textless{}img\textgreater{} \\" in sheet.latex()
    assert r"{[}1{]} \textbackslash{}x & \textbf{$-$1 $\pm$ 2} \\" in sheet.latex()
    assert r"| a\_b \& 5% | \| |" in sheet.markdown()
    assert r"| \$x^\$ | \<img\> |" in sheet.markdown()


def test_twenty_methods_differ_in_colour_and_known_ones_keep_theirs():
    methods = ["srr", *(f"m{i}" for i in range(12)), "ae", "rda", "usdr", "sift", "ocsvm"]
    methods += ["iforest", "wiracad"]
    assert len(set(palette(methods).values())) == 20
    assert palette(methods)["srr"] == palette(["ae", "srr"])["srr"]
    assert markers(methods)["srr"] == markers(["ae", "srr"])["srr"]


def test_every_built_in_method_has_its_own_colour_and_a_plain_description():
    colours = {palette([name])[name] for name in METHODS}  # one at a time, spare colours repeat
    assert len(colours - {palette(["other"])["other"]}) == len(METHODS)
    assert set(METHODS) <= set(terms.METHODS)


def test_a_term_is_explained_once_and_only_where_it_is_a_word():
    glossary = terms.Glossary(["my.gap"])
    assert not glossary.new_in('<p class="fold">Since bench-nc, p. 3 unfolds</p>')
    assert set(glossary.new_in("<th>NC</th> two folds, my.gap, p &lt; 0.001")) == {
        *("NC", "Fold", "my.gap", "p")
    }
    assert not glossary.new_in("NC")


def fleet_frames(names, rows, times=None):
    """The first asset is in alarm for its last three rows; the last one has no row today."""
    times = (
        pd.date_range("2026-01-01", periods=rows, freq="h", tz="UTC") if times is None else times
    )
    scores = pd.DataFrame({"asset": pd.Categorical(np.repeat(names[:-1], rows)), "note": ""})
    scores["time"] = pd.concat([pd.Series(times)] * len(names[:-1]), ignore_index=True)
    scores["score"] = np.random.default_rng(0).random(len(scores))
    scores.loc[rows - 3 : rows - 1, "score"] = [1e6, 5, 5]
    event = {"asset": names[0], "start": times[-3], "end": times[-1], "rows": 3, "peak": 1e6}
    events = pd.DataFrame([event | {"sensors": "$x^$, <b>", "ongoing": 1}])
    fleet = pd.DataFrame({"asset": names, "status": "ok", "health": 100, "score": 0.5, "events": 0})
    fleet = fleet.assign(sensors="", since=pd.Series(times[-3:-2]), last_time=times[-1])
    fleet.loc[0, ["status", "health", "sensors", "events"]] = ["alarm", 3, "$x^$, <b>", 1]
    return scores.sample(frac=1, random_state=0), events, fleet


@pytest.mark.parametrize("ending", ["png", "svg", "pdf"])
def test_the_fleet_plot_takes_odd_names_and_no_events(tmp_path, ending):
    scores, events, fleet = fleet_frames(ODD_NAMES[1:4], 5, np.arange(5))
    plot_fleet(tmp_path / f"fleet.{ending}", scores, events[:0], fleet, 2.0)
    assert ending.encode() in (tmp_path / f"fleet.{ending}").read_bytes()[:400].lower()


def test_a_thinned_curve_keeps_its_peak_and_its_event():
    curve = next(curves(*fleet_frames(["a", "b"], 20_000), 2.0))
    assert len(curve.points) <= 2 * BUCKETS + 4
    assert (np.diff(curve.points[:, 0]) > 0).all()
    assert curve.points[:, 1].max() == pytest.approx(1)
    assert (curve.points[curve.points[:, 0] < 0.99, 1] < curve.threshold).all()
    assert curve.events == [(1 - 1 / BUCKETS, 1)]
