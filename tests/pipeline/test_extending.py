"""The study of docs/extending.md, with two seeds: its tables, its reruns, and `results`."""

import re
import shutil

import numpy as np
import optuna
import pandas as pd
import pytest
import yaml

import wearsift
from tests.studies import QUICK, ROOT, Study
from wearsift.errors import InputError

pytestmark = pytest.mark.xdist_group("extending")
OWN, DATA, METRIC = "trimming.Trimming", "rig.valves", "judging.top_ten"
SUMMARIES = {"tables.json", "figures.json", "report.html"}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder, page = tmp_path_factory.mktemp("extending"), (ROOT / "docs/extending.md").read_text()
    for name, text in re.findall(r"(?ms)^```\w+\n# (\S+)\n(.*?)^```", page):
        (folder / name).write_text(text)
    config = yaml.safe_load((folder / "mine.yaml").read_text())
    config |= {"results": "out", "seeds": [0, 7], "folds": 2, "params": {"ae": QUICK, OWN: QUICK}}
    study = Study(folder, config)
    study.run("all")
    return study


@pytest.fixture
def study(finished, tmp_path):
    shutil.copytree(finished.folder, tmp_path / "study")
    return Study(tmp_path / "study", finished.config)


@pytest.fixture
def results(finished):
    return wearsift.results(finished.folder / "out")


def test_outside_code_reaches_every_table_and_the_page(results):
    for table in (results.transductive, results.forward):
        rows = table[(table["metric"] == METRIC) & (table["method"] == OWN)]
        assert set(rows["seed"]) == {0, 7}
        assert rows["value"].count() == len(rows)
    scores = results.scores(DATA, OWN).query("asset == 'A'")
    row = results.transductive.query("method == @OWN and metric == @METRIC and asset == 'A'").iloc[
        0
    ]
    assert row["value"] == scores.nlargest(10, "score")["label"].mean()
    assert set(results.answers["metric"]) == set(results.forward_answers["metric"]) == {METRIC}
    assert set(results.tuning_selected["objective"]) == {METRIC}
    page = (results.folder / "report.html").read_text()
    assert all(name in page for name in (OWN, DATA, METRIC))
    assert any(
        "top\\_ten" in file.read_text() for file in results.folder.glob("tables/paper/*.tex")
    )


def test_the_forward_table_has_its_documented_columns_and_shares(results):
    table = results.forward
    key = ["dataset", "method", "seed", "asset", "setting"]
    assert list(table.columns[:8]) == [*key, "contamination", "metric", "value"]
    assert not table.duplicated([*key, "metric"]).any()
    assert len(table.query("metric == 'event_f1'")) == 2 * 2 * 6 * 2
    np.testing.assert_allclose(table["contamination"], table["setting"].astype(float), rtol=0.05)


def test_seeds_change_the_models_but_not_the_folds_and_every_result_names_them(results):
    first, second = results.scores(DATA, OWN), results.scores(DATA, OWN, seed=7)
    pd.testing.assert_frame_equal(first.drop(columns="score"), second.drop(columns="score"))
    assert sorted(first["row"]) == list(range(2400))
    assert (first["score"] != second["score"]).any()
    for file in results.folder.glob("tables/*.csv"):
        assert ("seed" in pd.read_csv(file)) == (file.stem not in ("datasets", "methods")), file
    assert (results.leaderboard.query("metric == 'auprc'")["sd_seeds"] > 0).all()


def test_a_search_opens_as_an_optuna_study_within_the_users_range(results):
    search = results.optuna(DATA, OWN, 1, seed=7)
    history = results.tuning_history.query("method == @OWN and fold == 1 and seed == 7")
    assert isinstance(search, optuna.Study)
    assert [trial.value for trial in search.trials] == pytest.approx(list(history["value"]))
    assert search.trials[1].distributions["share"] == optuna.distributions.FloatDistribution(
        0.05, 0.2
    )
    assert search.trials_dataframe()["params_share"].dropna().between(0.05, 0.2).all()


def test_results_names_what_it_lacks(results, tmp_path):
    assert set(results.scores(DATA, "ae", setting="forward-0.1")["alarm"]) <= {True, False}
    for ask, message in [
        (lambda: results.scores(DATA, "../ae"), "did you mean 'ae'"),
        (lambda: results.scores(DATA, "ae", seed=3), "only 0, 7"),
        (lambda: results.scores(DATA, "ae", setting="forward-0.2"), "unknown setting"),
        (lambda: results.optuna(DATA, "ae", 2), "unknown fold"),
        (lambda: wearsift.results(tmp_path), "no finished study"),
    ]:
        with pytest.raises(InputError, match=message):
            ask()
    assert not hasattr(results, "leaderbord")


def test_adding_a_seed_reruns_nothing_else(study):
    planned = study.planned("all", seeds=[3, 0, 7]) - SUMMARIES
    assert len(planned) == 2 * 2 * (1 + 2 * 4)
    assert all("-seed3" in path for path in planned)
    assert study.planned("all", seeds=[]) == SUMMARIES


def edited(study, name, **changes):
    with (study.folder / name).open("a") as file:
        file.write("# edited\n")
    return study.planned("all", **changes) - SUMMARIES


def test_an_edit_reruns_exactly_what_depends_on_it(study):
    own = edited(study, "trimming.py")
    assert len(own) == 2 * 2 * (1 + 2 * 4)
    assert all(OWN in path for path in own)
    # The objective decides the tuned settings, and nothing about the untuned runs.
    tuned = edited(study, "judging.py") - own
    assert len(tuned) == 2 * 2 * (1 + 2 * 3)
    assert not any("untuned" in path for path in tuned)
    assert f"prepared/{DATA}.dataset" in edited(study, "rig.py")


def test_an_edit_to_a_metric_that_is_no_objective_makes_only_the_tables_again(study):
    shutil.copy(study.folder / "judging.py", study.folder / "other.py")
    study.config = study.config | {"metrics": ["other.top_ten"]}
    study.run("out/tables.json")
    assert study.planned("out/tables.json") == set()
    assert edited(study, "other.py") == set()
    assert study.planned("out/tables.json") == {"tables.json"}


def test_only_the_demo_has_forward_jobs_unasked(tmp_path):
    released = Study(tmp_path, {"results": "out", "methods": ["pca"], "keep": [], "trials": 0})
    assert not any("forward" in path for path in released.planned("all"))
    asked = {path for path in released.planned("all", forward=[0.1]) if "forward" in path}
    assert {path.split("/")[1] for path in asked} == {"sim-machines"}
