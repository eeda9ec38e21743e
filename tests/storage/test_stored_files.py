"""Files that a released version wrote open whole. tests/stored/README.md describes them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import wearsift
from tests.studies import pumps
from tests.test_docs import blocks
from wearsift.monitoring.state import FleetState
from wearsift.pipeline.records import read_scores, read_tuning

STORED = Path(__file__).parents[1] / "stored" / "format-1"
MONITORS = sorted(path.stem for path in STORED.glob("monitors/*.model"))


def test_every_detector_of_format_1_scores_as_it_did():
    stored = wearsift.load(STORED / "detectors-1.model")
    assert len(stored["models"]) == 19
    for name, detector in stored["models"].items():
        scores = detector.anomaly_score(stored["X"])
        np.testing.assert_allclose(scores, stored["scores"][name], 1e-3, 1e-5, err_msg=name)


def test_a_monitor_of_format_1_carries_on_from_its_state():
    monitor = wearsift.Monitor.load(STORED / "monitor-1.model")
    state = FleetState.load(STORED / "monitor-1.state")
    scores = monitor.score(pumps().query("hour >= 75"), state=state).scores
    assert scores["alarm"].sum() == 62
    assert scores["score"].mean() == pytest.approx(6.02767, rel=1e-4)


def test_results_of_format_1_open():
    scores, record = read_scores(STORED / "scores-1.parquet")
    assert (len(scores), record.method, record.models[0].train_rows) == (360, "srr", 720)
    assert len(read_tuning(STORED / "tuning-1.json").trials) == 3


@pytest.mark.parametrize("path", sorted(STORED.glob("detectors/*")), ids=lambda path: path.stem)
def test_a_detector_scores_as_it_did_also_once_saved_again(path, tmp_path):
    expected = np.load(STORED / "detectors.npz")
    X = expected["images" if path.stem.endswith("images") else "X"]
    wearsift.save(wearsift.load(path), tmp_path / "again")
    assert b"wearsift." not in (tmp_path / "again").read_bytes().replace(b"wearsift.json", b"")
    for detector in map(wearsift.load, (path, tmp_path / "again")):
        np.testing.assert_allclose(detector.anomaly_score(X), expected[path.stem], 1e-3, 1e-5)
        assert len(detector.train_scores_) in (20, 120)


def test_a_users_own_class_opens_once_trusted(tmp_path, monkeypatch):
    (tmp_path / "centroid.py").write_text(blocks("docs/architecture.md", "python")[0])
    monkeypatch.syspath_prepend(tmp_path)
    expected = np.load(STORED / "detectors.npz")
    with pytest.raises(wearsift.InputError, match="needs code from 'centroid'"):
        wearsift.load(STORED / "centroid.model")
    wearsift.save(
        wearsift.load(STORED / "centroid.model", trusted=["centroid"]), tmp_path / "again"
    )
    detector = wearsift.load(tmp_path / "again", trusted=["centroid"])
    np.testing.assert_allclose(detector.anomaly_score(expected["X"]), expected["centroid"], 1e-5)


@pytest.mark.parametrize("with_state", [False, True])
@pytest.mark.parametrize("name", MONITORS)
def test_a_monitor_gives_its_scores_and_alarms(name, with_state, tmp_path):
    wearsift.Monitor.load(STORED / f"monitors/{name}.model").save(tmp_path / "again")
    rows = pd.read_parquet(STORED / f"monitors/{name}.parquet")
    state = FleetState.load(STORED / f"monitors/{name}.state") if with_state else None
    rows = rows[~rows["in_state"]] if with_state else rows
    new = rows.loc[:, :"in_state"].drop(columns="in_state")
    found = wearsift.Monitor.load(tmp_path / "again").score(new, state=state)
    assert found.threshold == pytest.approx(rows["threshold"].iloc[0])
    np.testing.assert_allclose(found.scores["score"], rows["score"], 1e-3, 1e-4)
    assert found.scores["alarm"].tolist() == rows["alarm"].tolist()
    assert found.scores["sensor_1"].tolist() == rows["blamed"].tolist()


def test_a_studys_dataset_and_models_give_its_scores():
    results = STORED / "study/out"
    data = wearsift.load(results / "prepared/pumps.dataset")
    fitted = wearsift.load(results / "models/pumps/ae/fold0/transductive.model")
    scores, _ = read_scores(results / "scores/pumps/ae/fold0/transductive.parquet")
    again = fitted["models"][""].anomaly_score(data.X[scores["row"].to_numpy()])
    np.testing.assert_allclose(again, scores["score"].to_numpy(), 1e-3, 1e-5)
    assert (
        fitted["params"].items()
        >= read_tuning(results / "tuning/pumps/ae/fold0.json").params.items()
    )
