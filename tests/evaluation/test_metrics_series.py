"""Metrics of events and of runs to failure, and the descriptors of anomalies."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from wearsift.errors import Undefined
from wearsift.evaluation.clusteredness import normalized_clusteredness, proximity
from wearsift.evaluation.events import detection_delay, event_recall, false_alarms, vus_pr
from wearsift.evaluation.prognostics import prognosability, trendability

# Three events of 3, 2 and 1 rows; the six highest scores are the alarms.
LABELS = np.array([0, 1, 1, 1, 0, 0, 0, 0, 1, 1, 0, 0, 0, 0, 1, 0])
SCORES = np.array([0, 0, 0, 9, 8, 0, 7, 0, 6, 0, 0, 5, 4, 0, 0, 0], float)


def test_event_metrics_by_hand():
    assert event_recall(LABELS, SCORES) == pytest.approx(2 / 3)
    assert detection_delay(LABELS, SCORES) == (2 + 0) / 2
    assert false_alarms(LABELS, SCORES) == 1000 * 2 / 16  # row 6, and rows 11 to 12


def test_a_constant_score_finds_no_event():
    assert event_recall(LABELS, np.ones(16)) == 0
    with pytest.raises(Undefined, match="no event raised"):
        detection_delay(LABELS, np.ones(16))


@pytest.mark.parametrize("metric", [event_recall, detection_delay, false_alarms, vus_pr])
def test_event_metrics_need_an_event(metric):
    with pytest.raises(Undefined, match="no anomalies"):
        metric(np.zeros(16, int), SCORES)


@pytest.mark.parametrize(
    ("seed", "window", "expected"),  # from `generate_curve` of TSB-AD 1.5
    [
        (0, 100, 0.8394787189865317),
        (1, 7, 0.552016187991021),
        (2, 20, 0.39114180837756246),
        (3, 0, 0.5193825432300979),
        (9, 7, 0.5069441816243493),
    ],
)
def test_vus_pr_matches_the_reference_implementation(seed, window, expected):
    rng = np.random.default_rng(seed)
    labels = np.repeat(rng.random(60) < 0.2, rng.integers(1, 12, 60)).astype(int)
    scores = np.round(rng.normal(size=len(labels)) + labels, 1)
    assert vus_pr(labels, scores, window) == pytest.approx(expected, abs=1e-12)


def test_agreement_between_runs_by_hand():
    short, long, fine = np.linspace(0, 4, 5), np.linspace(1, 6, 41), np.linspace(0, 1, 100)
    assert trendability([short, long]) == pytest.approx(1)
    assert trendability([short, long, fine**2]) == pytest.approx(np.sqrt(15) / 4, abs=0.002)
    assert prognosability([short, long]) == pytest.approx(np.exp(-np.sqrt(2) / 4.5))
    with pytest.raises(Undefined, match="two runs"):
        prognosability([short])
    with pytest.raises(Undefined, match="constant"):
        trendability([short, np.ones(9)])


def test_descriptors_by_hand():
    normal, anomalous = np.array([[0.0], [1], [3]]), np.array([[7.0], [11]])
    rng = np.random.default_rng(0)
    assert normalized_clusteredness(normal, anomalous, rng) == pytest.approx((1 + 3 + 2) / 3 / 4)
    assert proximity(normal, anomalous, rng) == pytest.approx((1 + 1 + 2) / 3 / 6)
    with pytest.raises(Undefined, match="two anomalies"):
        normalized_clusteredness(normal, anomalous[:1], rng)
    with pytest.raises(Undefined, match="same point"):
        normalized_clusteredness(normal, np.ones((3, 1)), rng)


@pytest.mark.parametrize(("rows", "tolerance"), [(500, 1e-6), (4_000, 0.005)])
def test_clusteredness_matches_all_pairs_on_heavy_tails(rows, tolerance):
    rng = np.random.default_rng(0)
    normal, anomalous = rng.standard_t(1.5, (rows, 4)), 1e4 + rng.normal(size=(60, 4))
    expected = pdist(normal).mean() / pdist(anomalous).mean()
    assert normalized_clusteredness(normal, anomalous, rng) == pytest.approx(expected, tolerance)
