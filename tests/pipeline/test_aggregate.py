import csv

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import average_precision_score

from tests.made_results import ODD_NAMES, MadeResults
from wearsift.pipeline.records import ModelRecord, TuningRecord, write_tuning
from wearsift.report.study.tables import Tables
from wearsift.storage.spreadsheet import as_text, from_text, safe_frame

ASSETS = [f"m{i}" for i in range(8)]
KEYS = {
    "transductive": ["dataset", "method", "fold", "asset", "metric"],
    "sweep": ["dataset", "method", "fold", "asset", "metric", "keep"],
    "runtime": ["method"],
    "clusteredness": ["dataset", "asset"],
    "holdout": ["dataset", "normal_class", "method", "contamination", "replication", "metric"],
}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    skills = {"ae": 1.5, "slow": 3.5, "quick": 3.5, "noise": 0}
    made = MadeResults(tmp_path_factory.mktemp("study"), skills, keep=[1, 0.3, 0.1])
    made.benchmark("fleet", ASSETS, seconds={"slow": 9, "quick": 2}, partial="8 of 28 machines")
    made.benchmark("table", seconds={"ae": 4}, simulated=True)
    for name, seconds in (("wear-1", 1), ("wear-2", 3), ("wear-3", 2)):
        made.benchmark(name, ASSETS[:3], task="degradation", group="wear", seconds={"ae": seconds})
    made.holdout("images", 2, classes=(0, 3))
    labels = np.arange(200) % 2
    made.run("table", "ae", labels * 1.0, labels, control="untuned")
    made.run("table", "ae", labels * 1.0, labels, control="clean", protocol="sweep", keep=1)
    return made.aggregate()


@pytest.mark.parametrize("name", KEYS)
def test_fixed_tables_have_one_row_per_key(study, name):
    table = study.table(name)
    assert len(table)
    assert not table.duplicated(KEYS[name]).any()


def test_values_are_those_of_the_score_files(study):
    scores = pd.read_parquet(study.files[0]).query("asset == 'm2'")
    row = study.table("transductive").query(
        "dataset == 'fleet' and method == 'ae' and asset == 'm2' and metric == 'auprc'"
    )
    assert row["value"].item() == pytest.approx(average_precision_score(scores.label, scores.score))
    assert (row["chance"].item(), row["data"].item()) == (0.1, "partial")


def test_controls_and_untuned_runs_have_their_own_tables(study):
    assert study.table("untuned")["value"].eq(1).all()
    assert study.table("controls")["value"].eq(1).all()
    gain = study.table("tuning_gain").query("metric == 'auprc'")
    tuned = study.table("transductive").query(
        "dataset == 'table' and method == 'ae' and metric == 'auprc' and fold == 0"
    )
    assert gain["gain"].item() == pytest.approx(tuned["value"].item() - 1)


def test_the_answer_names_the_ties_and_the_cheapest(study):
    board = study.table("leaderboard").query("dataset == 'fleet' and headline").set_index("method")
    assert sorted(board["standing"][["slow", "quick"]]) == ["best", "tied"]
    assert board["standing"][["ae", "noise"]].tolist() == ["behind", "behind"]
    assert board["p_chance"]["ae"] < 0.05 < board["p_chance"]["noise"]
    answers = study.table("answers").set_index("dataset")
    assert answers.loc["fleet", ["verdict", "cheapest"]].tolist() == ["no clear winner", "quick"]
    assert answers["verdict"]["wear-1"] == "too few units"
    assert np.isnan(answers["low"]["wear-1"])
    assert answers["unit"][["fleet", "table"]].tolist() == ["asset", "row"]


def test_differences_are_paired_by_asset(study):
    values = study.table("transductive").query("dataset == 'fleet' and metric == 'auprc'")
    wide = values.pivot(index="asset", columns="method", values="value")
    row = study.table("differences").query(
        "dataset == 'fleet' and metric == 'auprc' and method == 'slow' and against == 'ae'"
    )
    expected = stats.ttest_rel(wide["slow"], wide["ae"]).confidence_interval()
    assert (row["low"].item(), row["high"].item()) == pytest.approx(tuple(expected))


def test_fewer_false_alarms_are_better(study):
    board = study.table("leaderboard").query("metric == 'false_alarms'").set_index("method")
    assert board["standing"]["noise"] == "behind"
    assert board["standing"][board["value"].idxmin()] == "best"


def test_a_group_counts_once(study):
    runtime = study.table("runtime").set_index("method")
    assert runtime["geomean_seconds"]["ae"] == pytest.approx((1 * 4 * 2 * 1) ** (1 / 4))
    assert study.table("ranks")["groups"].eq(4).all()
    assert study.table("ranks")["critical_difference"].isna().all()  # six datasets, four units
    assert runtime["data"].eq("includes partial and simulated").all()


def test_slopes_and_relative_change_follow_the_sweep(study):
    sweep = study.table("sweep").query(
        "dataset == 'fleet' and method == 'ae' and metric == 'auprc'"
    )
    curve = sweep.query("asset == 'm0'")
    found = study.table("clusteredness")
    assert found["dataset"].tolist() == ["fleet"] * 8 + ["table"]
    assert found["slope"][0] == pytest.approx(np.polyfit(curve.contamination, curve.value, 1)[0])
    means = sweep.groupby("keep")["value"].mean()
    change = f"{100 * (means[0.1] / means[1] - 1):+.1f}%".replace("-", "−")
    assert study.table("paper/contamination-fleet")["52.6%"][0] == change


def test_holdout_tables_give_mean_and_deviation_in_percent(study):
    runs = study.table("holdout").query(
        "method == 'ae' and normal_class == 3 and contamination == 0.05 and metric == 'auroc'"
    )
    expected = f"{100 * runs['value'].mean():.2f} ± {100 * runs['value'].std():.2f}"
    assert study.table("paper/holdout-auroc")["ae, 5%"][1] == expected


def test_robustness_gains_nothing_from_a_poor_clean_control(tmp_path):
    made = MadeResults(tmp_path, {"ae": 0}, keep=[1, 0.1])
    labels = np.array([0, 0, 0, 1])
    made.dataset("d", labels)
    made.run("d", "ae", [1, 2, 3, 4.0], labels)
    # The one anomaly's rank sets the AUPRC: 1 and 1/4 in the sweep, 1 and 1/2 when cleaned.
    steps = [(None, 1, 0.1, 9), (None, 0.1, 0.4, 0), ("clean", 1, 0, 9), ("clean", 0.1, 0, 2.5)]
    for control, keep, ratio, score in steps:
        record = {"protocol": "sweep", "keep": keep, "control": control}
        made.run(
            "d", "ae", [1, 2, 3, score], labels, models=[ModelRecord(contamination=ratio)], **record
        )
    row = made.aggregate().table("robustness").iloc[0]
    assert (row["robustness"], row["quarter_lost_at"]) == pytest.approx((1.25 / 2, 0.2))
    assert made.table("curves")["low"].isna().all()  # one anomaly is too few for an interval


def test_tuning_history_carries_the_best_value_past_failed_trials(tmp_path):
    made = MadeResults(tmp_path, {"ae": 1})
    made.benchmark("d")
    trials = [{"params": {"hidden": i}, "value": v} for i, v in enumerate([None, 0.4, None, 0.3])]
    key = {"dataset": "d", "method": "ae", "fold": 0, "objective": "auprc"}
    made.tunings.append(tmp_path / "fold0.json")
    write_tuning(made.tunings[0], TuningRecord(**key, params={"hidden": 1}, trials=trials), "key")
    best = made.aggregate().table("tuning_history")["best_so_far"].tolist()
    assert best == pytest.approx([np.nan, 0.4, 0.4, 0.4], nan_ok=True)
    assert made.table("tuning_selected")["params"].item() == '{"hidden": 1}'


def test_assets_count_equally_whatever_their_size_and_the_table_says_so(tmp_path):
    made = MadeResults(tmp_path, {"ae": 0})
    assets, labels = np.repeat(["small", "large"], [100, 10_000]), np.arange(10_100) % 10 == 0
    made.dataset("d", labels, assets)
    made.run("d", "ae", np.where(assets == "small", labels, 0.0), labels.astype(int), assets)
    board = made.aggregate().table("leaderboard").query("metric == 'auprc'")
    assert board[["value", "unit"]].to_numpy().tolist() == [[pytest.approx(0.55), "asset"]]
    assert "across assets" in (tmp_path / "tables/paper/benchmark-d.md").read_text("utf-8")


def test_random_scores_do_not_beat_chance_even_on_many_short_assets(tmp_path):
    made = MadeResults(tmp_path, {"a": 0, "b": 0})
    made.benchmark("d", [f"m{i}" for i in range(40)], rows=50)
    answer = made.aggregate().table("answers").iloc[0]
    assert answer["low"] > answer["chance"]  # AUPRC is biased upwards on few rows
    assert answer["verdict"] == "nothing beats chance"


def test_missing_scores_say_why_and_cannot_win(tmp_path):
    made = MadeResults(tmp_path, {"whole": 0, "lucky": 0, "refuses": 0})
    assets, labels = np.repeat(["a", "b", "quiet"], 4), np.array([0, 0, 0, 1] * 2 + [0] * 4)
    made.dataset("d", labels, assets, per_asset=True)
    made.run("d", "whole", [0, 1, 3, 2.0] * 3, labels, assets)
    failed = [
        ModelRecord(asset="a"),
        ModelRecord(asset="b", status="diverged", reason="loss is NaN"),
    ]
    made.run("d", "lucky", [0, 1, 2, 3.0], labels[:4], assets[:4], models=failed)
    made.run("d", "refuses", [], models=[ModelRecord(status="declined", reason="too wide")])
    made.run("d", "whole", [], fold=1, models=[])
    rows = made.aggregate().table("transductive").query("metric == 'auprc'")
    assert rows[rows["value"].isna()][["method", "reason"]].to_numpy().tolist() == [
        ["whole", "no anomalies among these rows"],
        ["lucky", "loss is NaN"],
        ["refuses", "too wide"],
    ]
    assert made.table("problems")["status"].tolist()[-2:] == ["diverged", "declined"]
    board = made.table("leaderboard").query("headline")
    assert board["value"].tolist() == pytest.approx([0.5, 1, np.nan], nan_ok=True)
    assert board["standing"].tolist() == ["best", "untested", "no result"]


def test_a_second_aggregate_leaves_nothing_stale_and_ignores_file_order(tmp_path):
    made = MadeResults(tmp_path, {"ae": 1, "srr": 2})
    made.benchmark("kept")
    kept = made.files.copy()
    made.benchmark("dropped", ASSETS)
    before = made.aggregate().table("leaderboard").query("dataset == 'kept'")
    made.files = kept[::-1]
    del made.datasets["dropped"]
    pd.testing.assert_frame_equal(made.aggregate().table("leaderboard"), before)
    assert not [*tmp_path.glob("tables/**/*dropped*"), *tmp_path.glob("tables/events.csv")]


def test_odd_names_stay_text_in_csv_and_come_back_whole(tmp_path):
    made = MadeResults(tmp_path, {"ae": 1})
    made.benchmark("d", ODD_NAMES)
    made.aggregate()
    with (tmp_path / "tables/transductive.csv").open() as file:
        written = {row["asset"] for row in csv.DictReader(file)}
    assert written == {*ODD_NAMES, "'=cmd()"} - {"=cmd()"}
    assert set(Tables(tmp_path / "tables")["transductive"]["asset"]) == set(ODD_NAMES)


@pytest.mark.parametrize("name", ["=1+1", "+cmd", "-2+3", "@SUM(A1)", "\t=1", " =1", "'=1"])
def test_formulas_are_marked_as_text(name):
    assert as_text(name) == f"'{name}"
    assert from_text(as_text(name)) == name
    frame = safe_frame(pd.DataFrame({name: pd.Categorical([name, None]), "n": [-1, 2]}))
    assert frame.to_csv(index=False).split("\n")[:3] == [f"'{name},n", f"'{name},-1", ",2"]


@pytest.mark.parametrize("name", ["pump-1", "a=b", "-5", "+1.5e3", "-5.8%", "'tis", "", "é"])
def test_ordinary_names_are_unchanged(name):
    assert as_text(name) == from_text(name) == name
