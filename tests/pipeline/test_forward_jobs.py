"""The forward experiment's steps, run in this process on small tables."""

import json

import numpy as np
import pandas as pd
import pytest

import wearsift
from tests.studies import QUICK, pumps
from wearsift.datasets.table import load
from wearsift.errors import InputError
from wearsift.pipeline.config import Study
from wearsift.pipeline.fitting import problem_of
from wearsift.pipeline.plan import Plan
from wearsift.pipeline.records import read_scores, read_tuning
from wearsift.pipeline.steps import fit, prepare, score, tune

ROLES = {"label": "fault", "asset": "pump", "time": "hour"}


def fleet():
    """Each pump has one fault in its first half, and one in its second."""
    later = pumps(1).assign(hour=lambda rows: rows["hour"] + 120)
    return pd.concat([pumps(), later]).sort_values(["pump", "hour"], ignore_index=True)


class Run:
    def __init__(self, folder, frame, method="ae", setting="forward-0.3", table=ROLES, **config):
        folder.mkdir(parents=True, exist_ok=True)
        frame.to_csv(folder / "t.csv", index=False)
        config = {"folds": 2, "params": {"ae": QUICK}} | config
        tables = {"t": {"path": str(folder / "t.csv"), **table}}
        study = {"results": "out", "datasets": ["t"], "methods": [method], "tables": tables}
        plan, inputs = Plan(Study.checked(study | config)), {"data": str(folder / "data")}

        def job(task, output):
            files = {"inputs": dict(inputs), "paths": task.paths, "output": str(folder / output)}
            return task.settings | files | {"key": "key", "search": "key"}

        prepare.run(job(plan.prepare(dataset="t"), "data"))
        unit = {"dataset": "t", "method": method, "part": "fold0"}
        if config.get("trials"):
            tune.run(job(plan.tune(**unit), "tuning"))
            inputs["tuning"], self.tuning = str(folder / "tuning"), read_tuning(folder / "tuning")
        self.job = job(plan.fit(**unit, setting=setting), "model")
        fit.run(self.job)
        inputs["model"], self.models = self.job["output"], wearsift.load(folder / "model")["models"]
        score.run(job(plan.score("scores", **unit, setting=setting), "scores"))
        table, self.record = read_scores(folder / "scores")
        self.scores = table.to_pandas()

    def stored_models(self, folder):
        wearsift.save(self.models, folder / "models")
        return (folder / "models").read_bytes()


@pytest.mark.parametrize(
    ("method", "models", "objective"),
    [
        ("ae", "per-asset", None),
        ("pca", "shared", "event_f1"),
        ("sift-informed", "per-asset", None),
    ],
)
def test_no_scored_row_or_label_reaches_tuning_or_fitting(tmp_path, method, models, objective):
    options = {"method": method, "table": ROLES | {"models": models}}
    options |= {"trials": 2, "objective": objective}
    frame = fleet()
    before = Run(tmp_path / "before", frame, **options)
    rows = before.scores["row"]
    assert set(frame["hour"][rows]) == set(range(120, 240))
    assert [model.contamination for model in before.record.models] == pytest.approx(
        [0.3] * len(before.models), abs=0.01
    )
    frame.loc[rows, "fault"] = frame["hour"].between(130, 180).astype(int)
    frame.loc[rows, ["s0", "s3"]] += 5
    after = Run(tmp_path / "after", frame, **options)
    assert (before.scores["label"] != after.scores["label"]).any()
    assert (before.scores["score"] != after.scores["score"]).all()
    assert before.tuning == after.tuning
    assert before.tuning.objective == (objective or "auprc")
    assert before.stored_models(tmp_path) == after.stored_models(tmp_path)


@pytest.mark.parametrize(
    ("method", "params"), [("ae", QUICK | {"window": 4}), ("knn", {"smoothing": 5}), ("sift", {})]
)
def test_changing_later_rows_changes_no_earlier_score(tmp_path, method, params):
    frame, options = fleet(), {"method": method, "params": {method: params}}
    before = Run(tmp_path / "before", frame, **options).scores
    frame.loc[frame["hour"] >= 200, "s0":"s5"] *= 7
    after = Run(tmp_path / "after", frame, **options).scores
    early = frame["hour"].to_numpy()[before["row"]] < 200
    pd.testing.assert_frame_equal(before[early], after[early], check_exact=True)
    assert (before["score"] != after["score"])[~early].all()


def test_the_natural_setting_gives_a_monitors_own_scores_and_alarms(tmp_path):
    frame = fleet().assign(
        hour=lambda rows: pd.Timestamp("2026") + rows["hour"] * pd.Timedelta("1h")
    )
    frame.loc[frame["hour"] > "2026-01-09", "s1"] += 9
    run = Run(tmp_path, frame, "pca", "forward-natural")
    ours = frame[frame["pump"].isin(run.scores["asset"])].drop(columns="fault")
    monitor = wearsift.Monitor("pca", asset="pump", time="hour")
    found = (
        monitor.fit(ours.drop(index=run.scores["row"])).score(ours.loc[run.scores["row"]]).scores
    )
    assert run.scores["alarm"].any()
    np.testing.assert_array_equal(run.scores["alarm"], found["alarm"])
    np.testing.assert_allclose(run.scores["score"], found["score"], rtol=1e-4)


def test_a_split_column_makes_the_cut_and_a_table_with_no_order_is_not_tuned_on_it(tmp_path):
    frame = fleet().assign(part=lambda rows: np.where(rows["hour"] < 180, "Train", "TEST "))
    run = Run(tmp_path / "series", frame, "pca", table=ROLES | {"split": "part"})
    assert set(frame["hour"][run.scores["row"]]) == set(range(180, 240))

    plain, table = frame.drop(columns=["pump", "hour"]), {"label": "fault", "split": "part"}
    run = Run(tmp_path / "plain", plain, "pca", "forward-0", table, trials=3)
    assert list(run.scores["row"]) == list(np.flatnonzero(frame["hour"] >= 180))
    assert run.tuning.trials
    assert run.record.params == {}


def test_a_study_takes_a_long_export_with_its_labels_and_split(tmp_path):
    frame = fleet().assign(part=lambda rows: np.where(rows["hour"] < 180, "train", "test"))
    table = ROLES | {"split": "part"}
    wide = Run(tmp_path / "wide", frame, "pca", table=table).scores
    rows = frame.melt(["pump", "hour", "fault", "part"])
    long = Run(tmp_path / "long", rows, "pca", table=table | {"tag": "variable", "value": "value"})
    pd.testing.assert_frame_equal(long.scores.drop(columns="row"), wide.drop(columns="row"))


def test_a_shared_model_learns_from_assets_that_have_only_training_rows(tmp_path):
    frame = fleet().assign(part=lambda rows: np.where(rows["pump"] < "c", "train", "test"))
    run = Run(tmp_path, frame, "pca", "forward-natural", ROLES | {"split": "part"})
    assert run.models[""].assets_ == ["a", "b"]
    assert len(run.scores)
    assert set(run.scores["asset"]) <= set("cdef")


def test_too_short_a_history_is_declined_with_its_reason(tmp_path):
    frame, table = fleet().query("60 < hour < 90"), ROLES | {"models": "per-asset"}
    run = Run(tmp_path, frame, "pca", "forward-0", table)
    assert run.scores.empty
    assert all("at least 20 rows" in model.reason for model in run.record.models)


def test_no_window_of_the_sweep_crosses_a_hidden_row_a_gap_or_an_asset(tmp_path, monkeypatch):
    frame = fleet().query("not 50 <= hour < 60").reset_index(drop=True)
    params = {"pca": {"window": 3, "scaler": "none"}}
    frame["s0"] = frame["hour"] + 1000 * pd.factorize(frame["pump"])[0] + np.sin(frame["hour"]) / 99
    problem = problem_of(Run(tmp_path, frame, "pca", "keep0.7", params=params).job)
    seen, original = [], wearsift.PCA._fit
    monkeypatch.setattr(
        wearsift.PCA, "_fit", lambda self, t: seen.append(np.asarray(t.X)) or original(self, t)
    )
    (split,) = problem.splits()
    problem.fit(problem.detector({}), split)
    hours = seen[0][:, ::6].round()
    assert set(hours.ravel()) == set(frame["s0"][split.train].round())
    assert set(np.diff(hours).ravel()) == {0, 1}


def test_rows_with_no_order_get_no_window(tmp_path):
    frame, params = fleet().drop(columns=["pump", "hour"]), {"pca": {"window": 3}}
    run = Run(tmp_path, frame, "pca", "transductive", {"label": "fault"}, params=params)
    assert "time order" in run.record.models[0].reason


def test_several_files_are_one_table_whatever_their_order(tmp_path):
    frame = fleet().assign(part=lambda rows: np.where(rows["hour"] < 180, "train", "test"))
    for name, rows in frame.drop(columns="hour").groupby("part"):
        rows.to_csv(tmp_path / f"{name}.csv", index=False)
    entry = {"path": str(tmp_path / "*.csv"), "label": "fault", "asset": "pump", "split": "part"}
    study = {"results": "out", "datasets": ["t"], "methods": ["pca"], "tables": {"t": entry}}
    task = Plan(Study.checked(json.loads(json.dumps(study)))).prepare(dataset="t")
    data = load(*task.paths, **task.settings["options"])
    order = np.lexsort((data.time, data.assets))
    np.testing.assert_allclose(data.X[order], frame.loc[:, "s0":"s5"])
    assert list(data.test[order]) == list(frame["hour"] >= 180)


@pytest.mark.parametrize(
    ("words", "message"),
    [(("test", "train"), "train row of 'a' after a test row"), (("train", "val"), "says 'val'")],
)
def test_a_split_that_is_not_forward_is_refused(tmp_path, words, message):
    frame = fleet().assign(part=lambda rows: np.where(rows["hour"] < 180, *words))
    frame.to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(InputError, match=message):
        load(tmp_path / "t.csv", **ROLES, split="part")


def test_tuning_confirms_on_a_seed_that_the_search_did_not_have(tmp_path):
    Run(tmp_path, fleet(), trials=2)
    (fits,) = json.loads((tmp_path / "tuning.trials").read_text()).values()
    searched, confirmed = (fits[json.dumps([{}, seed, 0])] for seed in (0, 1))
    assert searched.keys() == confirmed.keys() and searched != confirmed
