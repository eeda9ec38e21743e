import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr
from sklearn.metrics import average_precision_score, precision_recall_curve, roc_auc_score

from wearsift.errors import InputError, Undefined
from wearsift.evaluation.metrics import (
    auprc,
    auroc,
    best_f1,
    monotonicity,
    monotonicity_smoothed,
    recall_at_k,
    spearman,
)

DETECTION = [auprc, auroc, best_f1, recall_at_k]


def test_hand_worked_ranking():
    labels, scores = [1, 0, 1, 0, 0, 1], [6, 5, 4, 3, 2, 1]
    assert auprc(labels, scores) == pytest.approx((1 + 2 / 3 + 3 / 6) / 3)
    assert auroc(labels, scores) == pytest.approx((3 + 2 + 0) / 9)
    assert best_f1(labels, scores) == pytest.approx(2 / 3)
    assert recall_at_k(labels, scores) == pytest.approx(2 / 3)


def test_ties_at_the_cut_are_shared():
    # k = 2: the top row is a hit, and one place is left for three tied rows with one anomaly.
    assert recall_at_k([1, 1, 0, 0, 0], [9, 5, 5, 5, 1]) == pytest.approx((1 + 1 / 3) / 2)


def test_a_constant_score_is_chance():
    labels = [1, 0, 0, 0]
    assert [metric(labels, [7] * 4) for metric in DETECTION] == [0.25, 0.5, 0.4, 0.25]


@pytest.mark.parametrize("levels", [3, 20, 10**9])
@pytest.mark.parametrize("seed", range(5))
def test_detection_metrics_match_scikit_learn(seed, levels):
    rng = np.random.default_rng(seed)
    labels = rng.random(300) < rng.uniform(0.05, 0.9)
    scores = np.floor((rng.random(300) + 0.3 * labels) * levels)
    precision, recall, _ = precision_recall_curve(labels, scores)
    f1 = 2 * precision * recall / np.maximum(precision + recall, 1e-300)
    cut = np.sort(scores)[-labels.sum()]
    room = labels.sum() - (scores > cut).sum()
    top = labels[scores > cut].sum() + room * labels[scores == cut].mean()
    assert auprc(labels, scores) == pytest.approx(average_precision_score(labels, scores))
    assert auroc(labels, scores) == pytest.approx(roc_auc_score(labels, scores))
    assert best_f1(labels, scores) == pytest.approx(f1.max())
    assert recall_at_k(labels, scores) == pytest.approx(top / labels.sum())


def test_random_scores_on_one_long_event_get_chance():
    labels = np.zeros(20_000)
    labels[5_000:7_000] = 1
    scores = np.random.default_rng(0).random(20_000)
    assert auprc(labels, scores) == pytest.approx(0.1, abs=0.01)
    assert best_f1(labels, scores) == pytest.approx(2 * 0.1 / 1.1, abs=0.01)


@pytest.mark.parametrize("metric", DETECTION)
def test_undefined_and_bad_input_say_why(metric):
    with pytest.raises(Undefined, match="no anomalies"):
        metric([0, 0], [1, 2])
    with pytest.raises(Undefined, match="no normal rows"):
        metric([1, 1], [1, 2])
    with pytest.raises(Undefined, match="not numbers"):
        metric([0, 1], [1, np.nan])
    with pytest.raises(InputError, match="labels must be"):
        metric([-1, 1], [1, 2])
    with pytest.raises(InputError, match="shape"):
        metric([0, 1], [1, 2, 3])


def test_hand_worked_trends():
    assert monotonicity([0, 2, 1, 4]) == pytest.approx(4 / 6)
    assert monotonicity([3, 2, 0]) == -1
    assert monotonicity([0.1] * 5) == monotonicity_smoothed([0.1] * 99, 7) == 0
    assert monotonicity_smoothed([0, 4, 0, 2], 2) == pytest.approx(1 / 3)  # means 0, 2, 2, 1
    with pytest.raises(Undefined, match="constant"):
        spearman([1, 1, 1])
    with pytest.raises(Undefined, match="two rows"):
        monotonicity([1])


@pytest.mark.parametrize("window", [1, 50, 1000])
def test_trends_match_pandas_and_scipy(window):
    scores = np.round(np.random.default_rng(0).normal(size=400) + np.linspace(0, 3, 400), 1)
    means = pd.Series(scores).rolling(window, min_periods=1).mean()
    expected = means.diff().sum() / means.diff().abs().sum()
    assert monotonicity_smoothed(scores, window) == pytest.approx(expected)
    assert spearman(scores) == pytest.approx(spearmanr(scores, np.arange(400)).statistic)


def test_spearman_tells_a_ramp_from_a_final_spike():
    noise = np.random.default_rng(0).normal(size=500)
    spike, ramp = np.append(noise, 5_000), noise + np.linspace(0, 30, 500)
    assert monotonicity(spike) > 0.8 > 0.1 > monotonicity(ramp)
    assert spearman(ramp) > 0.9 > 0.1 > abs(spearman(spike))
