"""Each framework beats itself with its mechanism switched off, on planted contamination."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import wearsift
from wearsift.detectors.refinement.backbone import Member


def planted(seed, share=0.12, n=1500):
    """Normal rows on a plane; faults, in one stretch, along a direction of their own.

    Three hidden units have room for that direction, so a plain autoencoder learns the faults.
    """
    rng = np.random.default_rng(seed)
    directions = np.linalg.qr(np.random.default_rng(0).normal(size=(12, 3)))[0].T
    labels = np.arange(n) >= n * (1 - share)
    strengths = np.column_stack([rng.uniform(0, 3, (n, 2)), labels * rng.uniform(1, 3, n)])
    return strengths @ directions + rng.normal(0, 0.05, (n, 12)), labels


def held_out_auroc(name, **params):
    (X, _), (new, labels) = planted(1), planted(2)
    fits = (wearsift.detector(name, hidden=4, random_state=s, **params).fit(X) for s in range(3))
    return np.mean([roc_auc_score(labels, fit.anomaly_score(new)) for fit in fits])


@pytest.mark.parametrize(
    ("name", "on", "off"),
    [
        ("srr", {"anomaly_ratio_percent": 20, "n_iterations": 5}, {"anomaly_ratio_percent": 0}),
        ("wiracad", {"weight_learning_rate": 0.9, "n_iterations": 8}, {"weight_learning_rate": 0}),
    ],
)
def test_refinement_keeps_the_faults_out_of_the_model(name, on, off):
    robust, plain = held_out_auroc(name, **on), held_out_auroc(name, **on | off)
    assert robust > 0.95
    assert robust > plain + 0.05


def test_rda_moves_gross_faults_into_its_sparse_part():
    (X, _), (normal, _) = planted(1, share=0), planted(2, share=0)
    X[::20] += np.random.default_rng(0).normal(0, 6, X[::20].shape)
    settings = {"hidden": 4, "scaler": "none", "learning_rate": 1e-2}
    robust, plain = (wearsift.RDA(lambda_per_sample=lam, **settings).fit(X) for lam in (1e-3, 1))
    assert robust.sparse_share_ == pytest.approx(0.05, abs=0.01)
    assert plain.sparse_share_ == 0
    assert robust.anomaly_score(normal).mean() < plain.anomaly_score(normal).mean() / 3


def test_usdr_finds_a_faulty_stretch_only_through_its_time_windows():
    X, labels = planted(1)
    usdr = wearsift.USDR(hidden=6, learning_rate=1e-2)
    windows = roc_auc_score(labels, usdr.fit(X, assets=np.zeros(len(X))).train_scores_)
    shuffled = roc_auc_score(labels, usdr.fit(X).train_scores_)
    assert windows > 0.99
    assert shuffled < 0.8


class MeanModel:
    """Explains every row by the weighted mean of its training rows."""

    updates = 0

    def __init__(self, X, member: Member):
        self.mean = np.average(X[member.rows], axis=0, weights=member.weights)

    def residuals(self, X):
        return ((X - self.mean) ** 2).mean(axis=1)


class MeanBackbone:
    def train(self, X, members, rng):
        return [MeanModel(X, member) for member in members]


@pytest.fixture
def by_hand(monkeypatch):
    def fit(name, values, **params):
        method = wearsift.detector(name, scaler="none", **params)
        monkeypatch.setattr(type(method), "_backbone", lambda *_: MeanBackbone())
        return method.fit(np.array(values, float)[:, None], assets=np.zeros(len(values)))

    return fit


def test_wiracad_by_hand(by_hand):
    """Leaving one out, 0, 2 and 10 meet the means 6, 5 and 1: ranks 0.5, 0 and 1."""
    once = by_hand("wiracad", [0, 2, 10], weight_learning_rate=0.5, n_iterations=1)
    assert once.train_scores_.tolist() == [36, 9, 81]
    assert once.weights_.tolist() == [0.75, 1, 0.5]
    twice = by_hand("wiracad", [0, 2, 10], weight_learning_rate=0.5, n_iterations=2)
    np.testing.assert_allclose(twice.train_scores_, [(7 / 1.5) ** 2, 4, (10 - 2 / 1.75) ** 2])


def test_srr_by_hand(by_hand):
    settings = {"anomaly_ratio_percent": 20, "ensemble_count": 1, "n_iterations": 2}
    assert by_hand("srr", [0, 1, 2, 5, 30], **settings).train_scores_.tolist() == [4, 1, 0, 9, 784]
    cumulative = by_hand("srr", [0, 1, 2, 5, 30], cumulative=True, **settings)
    assert cumulative.kept_.tolist() == [True, True, True, False, False]


def test_usdr_by_hand(by_hand):
    """Two blocks with means 1 and 11. Each model's own residuals are 1, 0, 1: mean 2/3, sd √2/3."""
    usdr = by_hand("usdr", [0, 1, 2, 10, 11, 12], n_subsets=2, subset_fraction=0.5)
    expected = np.array([120, 100, 80, 80, 100, 120]) / (np.sqrt(2) / 3)
    np.testing.assert_allclose(usdr.train_scores_, expected, rtol=1e-6)
