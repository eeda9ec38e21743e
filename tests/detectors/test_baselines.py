"""The classical detectors, against scikit-learn and hand-worked values."""

import numpy as np
import optuna
import pytest
from scipy.stats import spearmanr
from sklearn import covariance, decomposition, ensemble, neighbors, svm
from sklearn.metrics import roc_auc_score

import wearsift
from wearsift.detectors.classical import ocsvm
from wearsift.errors import InputError


def rows(count, width, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_t(6, (count, width)) @ rng.normal(size=(width, width))
    return X.astype(np.float32)


def test_forest_agrees_with_scikit_learn_as_well_as_chance_allows():
    X = np.c_[rows(600, 5), np.zeros(600), np.arange(600) % 3]  # constant and tied columns too
    ours = wearsift.IForest(n_estimators=2000).fit(X).train_scores_
    theirs = -ensemble.IsolationForest(n_estimators=400, random_state=0).fit(X).score_samples(X)
    assert spearmanr(ours, theirs).statistic > 0.98
    assert ours.mean() == pytest.approx(theirs.mean(), abs=0.003)


def test_forest_path_lengths_match_the_hand_worked_tree():
    # Every tree splits the 1 off at depth 1, and cannot split the three zeros.
    c3, c4 = (2 * (np.log(n - 1) + np.euler_gamma) - 2 * (n - 1) / n for n in (3, 4))
    scores = wearsift.IForest().fit([[0], [0], [0], [1]]).anomaly_score([[-5], [0], [1], [9]])
    np.testing.assert_allclose(scores, 2 ** -(np.array([1 + c3, 1 + c3, 1, 1]) / c4), rtol=1e-5)


@pytest.mark.parametrize("damage", ["columns", "counts"])
def test_a_forest_with_a_wild_index_does_not_load(tmp_path, damage):
    forest = wearsift.IForest(n_estimators=2).fit(rows(50, 3))
    getattr(forest.forest_, damage)[0] += 1000
    wearsift.save(forest, tmp_path / "model")
    with pytest.raises(InputError, match="forest"):
        wearsift.load(tmp_path / "model")


@pytest.mark.parametrize("by_libsvm", [False, True])
@pytest.mark.parametrize(("nu", "gamma"), [(0.5, None), (0.03, 0.02), (0.9, 1.0)])
def test_exact_ocsvm_matches_scikit_learn(monkeypatch, nu, gamma, by_libsvm):
    if by_libsvm:
        monkeypatch.setattr(ocsvm, "_LARGEST_MATRIX", 10)
    X, new = rows(401, 7), rows(70, 7, seed=1)
    ours = wearsift.OCSVM(nu=nu, gamma=gamma, max_rows=None, scaler="none").fit(X)
    theirs = svm.OneClassSVM(nu=nu, gamma=gamma or "scale", tol=1e-6).fit(X)
    margin = (1 - ours.anomaly_score(new)) * nu * len(X)
    np.testing.assert_allclose(margin, theirs.score_samples(new), atol=5e-3)
    assert ours.summary()["solver"] == "exact"


def test_sampled_ocsvm_ranks_like_the_exact_one_and_says_that_it_sampled():
    X = rows(5000, 10)
    sampled, exact = wearsift.OCSVM().fit(X), wearsift.OCSVM(max_rows=None).fit(X)
    assert spearmanr(sampled.train_scores_, exact.train_scores_).statistic > 0.995
    assert sampled.summary()["solver"] == "sampled"
    assert sampled.summary()["fitted_rows"] < exact.summary()["fitted_rows"] == 5000


@pytest.mark.parametrize(("count", "width", "k"), [(2501, 3, 5), (130, 37, 1), (130, 1, 40)])
def test_knn_matches_scikit_learn_and_leaves_a_training_row_out(count, width, k):
    X, new = rows(count, width), rows(9, width, seed=1)
    X[:3] = X[3]  # a duplicate is a neighbour
    search = neighbors.NearestNeighbors(n_neighbors=k, algorithm="kd_tree").fit(X)
    largest = wearsift.KNN(n_neighbors=k, scaler="none").fit(X)
    mean = wearsift.KNN(n_neighbors=k, scaler="none", method="mean").fit(X)
    np.testing.assert_allclose(largest.train_scores_, search.kneighbors()[0][:, -1], rtol=1e-5)
    np.testing.assert_allclose(mean.anomaly_score(new), search.kneighbors(new)[0].mean(1), 1e-5)


@pytest.mark.parametrize("shape", [(1500, 8), (20, 30)])
def test_pca_matches_scikit_learn(shape):
    X = rows(*shape).astype(float)
    pca = decomposition.PCA(0.9).fit(X)
    expected = ((X - pca.inverse_transform(pca.transform(X))) ** 2).mean(axis=1)
    np.testing.assert_allclose(wearsift.PCA(scaler="none").fit(X).train_scores_, expected, 1e-6)


def test_pca_always_leaves_a_direction_to_measure():
    X = np.c_[np.random.default_rng(0).normal(size=(200, 2)), np.ones(200)]
    assert wearsift.PCA().fit(X).summary() == {"components": 1}


def test_mcd_finds_a_cluster_that_masks_itself_from_the_plain_covariance():
    X = np.random.default_rng(0).normal(size=(600, 4))
    faulty = np.arange(600) < 180
    X[faulty] = X[faulty] * 0.7 + 4
    robust = wearsift.MCD(ridge=1e-9).fit(X).train_scores_
    assert roc_auc_score(faulty, robust) > 0.99
    assert roc_auc_score(faulty, wearsift.MCD(support_fraction=1.0).fit(X).train_scores_) < 0.7


def test_mcd_matches_scikit_learn():
    X = np.random.default_rng(0).normal(size=(600, 4)) @ np.tri(4)
    X[:60] *= 5
    theirs = np.sqrt(covariance.MinCovDet(random_state=0).fit(X).dist_)
    np.testing.assert_allclose(wearsift.MCD(ridge=1e-9).fit(X).train_scores_, theirs, rtol=0.05)


METHODS = ["iforest", "ocsvm", "knn", "mcd", "pca", "read-unsup", "iad", "loe"]


@pytest.mark.parametrize("name", METHODS)
@pytest.mark.parametrize("shape", ["constant", "wide", "huge"])
def test_degenerate_tables_get_finite_scores(name, shape):
    X = {"constant": np.ones((40, 3)), "wide": rows(6, 50), "huge": rows(40, 3).astype(float)}[
        shape
    ]
    if shape == "huge":
        X[0] = 1e30
    assert np.isfinite(wearsift.detector(name).fit(X).anomaly_score(X + 1e20)).all()


@pytest.mark.parametrize("name", METHODS)
def test_search_spaces_give_settings_that_fit(name):
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
    for width in (1, 2, 9):
        settings = wearsift.detector(name).search_space(study.ask(), width)
        assert np.ptp(wearsift.detector(name, **settings).fit(rows(90, width)).train_scores_) > 0
