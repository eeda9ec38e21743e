"""Files that a released version wrote, from simulated pumps, open whole. Never regenerate them.

If a change makes one of these fail, raise the format version and migrate the old content on load.
"""

from pathlib import Path

import numpy as np
import pytest

import wearsift
from tests.studies import pumps
from wearsift.monitoring.state import FleetState
from wearsift.pipeline.records import read_scores, read_tuning

STORED = Path(__file__).parent / "stored"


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
