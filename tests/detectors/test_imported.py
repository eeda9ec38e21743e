"""Other libraries' detectors: alone, as backbones, and in model files."""

import random
import textwrap

import numpy as np
import pytest
from pyod.models.knn import KNN
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import wearsift
from wearsift.detectors.imported import Imported
from wearsift.errors import Declined, InputError
from wearsift.storage.foreign import _is_defined_in

FAULTY = np.arange(200) < 10
X = np.random.default_rng(0).normal(size=(200, 5)) * np.where(FAULTY, 6, 1)[:, None]
FOREST = "sklearn.ensemble.IsolationForest"
DETECTORS = {
    FOREST: {"n_estimators": 20, "max_features": 0.6},
    "sklearn.neighbors:LocalOutlierFactor": {"p": 3},
    "sklearn.svm.OneClassSVM": {},
    "sklearn.mixture.GaussianMixture": {},
    "pyod.models.iforest.IForest": {"n_estimators": 20},
    "pyod.models.knn.KNN": {},
    "pyod.models.lof.LOF": {"algorithm": "ball_tree"},
    "pyod.models.ecod.ECOD": {},
}


def reloaded(content, folder, trusted=()):
    wearsift.save(content, folder / "model")
    return wearsift.load(folder / "model", trusted=trusted)


@pytest.mark.parametrize("path", DETECTORS)
def test_scores_rise_with_the_anomaly_and_survive_the_model_file(path, tmp_path):
    fitted = wearsift.detector(path, **DETECTORS[path]).fit(X)
    scores = fitted.anomaly_score(X + 0.01)
    assert min(roc_auc_score(FAULTY, s) for s in (scores, fitted.train_scores_)) > 0.9
    np.testing.assert_array_equal(reloaded(fitted, tmp_path).anomaly_score(X + 0.01), scores)


def test_a_torch_detector_loads_only_with_trust_and_leaves_the_global_generators(tmp_path):
    import torch

    def states():
        legacy = np.random.get_state()[1]  # noqa: NPY002
        return random.getstate(), legacy.tolist(), torch.get_rng_state().tolist()

    before, path = states(), "pyod.models.auto_encoder.AutoEncoder"
    fitted = wearsift.detector(path, epoch_num=1, verbose=0).fit(X)
    assert states() == before
    loaded = reloaded(fitted, tmp_path, ["pyod"])
    np.testing.assert_array_equal(loaded.anomaly_score(X), fitted.anomaly_score(X))
    with pytest.raises(InputError, match="name the package 'pyod' as trusted"):
        reloaded(fitted, tmp_path)


@pytest.mark.parametrize("path", [FOREST, "pyod.models.loda.LODA"])
def test_the_seed_decides_the_scores(path):
    a, b, c = (wearsift.detector(path, random_state=s).fit(X).train_scores_ for s in (1, 1, 2))
    assert (a == b).all() and (a != c).any()


def test_a_pipelines_steps_are_seeded_without_the_global_generators(monkeypatch):
    for seeding in ("random.seed", "numpy.random.seed"):
        monkeypatch.setattr(seeding, None)
    steps = make_pipeline(IsolationForest(n_estimators=5))
    a, b, c = (wearsift.AE(backbone=steps, random_state=s).fit(X).train_scores_ for s in (1, 1, 2))
    assert (a == b).all() and (a != c).any()


def test_parameters_are_shared_out_and_training_rows_are_not_their_own_neighbours():
    fitted = wearsift.detector("pyod.models.knn.KNN", n_neighbors=1, scaler="none").fit(X)
    expected = NearestNeighbors(n_neighbors=1).fit(X).kneighbors()[0][:, 0]
    np.testing.assert_allclose(fitted.train_scores_, expected, rtol=1e-5)


def test_a_detector_subclass_is_not_wrapped():
    made = wearsift.detector("wearsift.detectors.classical.knn:KNN", n_neighbors=3)
    assert (type(made), made.n_neighbors) == (wearsift.KNN, 3)


def test_a_pipeline_takes_the_sign_of_its_last_step_and_is_not_fitted_in_place():
    pipeline = make_pipeline(StandardScaler(), KNN())
    assert roc_auc_score(FAULTY, Imported(estimator=pipeline).fit(X).anomaly_score(X)) > 0.9
    assert not hasattr(pipeline[0], "mean_")


@pytest.mark.parametrize(
    ("path", "params", "message"),
    [
        ("pyod.models.nothing.X", {}, "cannot import"),
        ("math.sqrt", {}, "not a class"),
        ("sklearn.linear_model.LogisticRegression", {}, "not an anomaly detector"),
        ("fractions.Fraction", {}, "not an anomaly detector"),
        (FOREST, {"n_estimator": 5}, "did you mean 'n_estimators'"),
        (FOREST, {"scalar": "none"}, "did you mean 'scaler'"),
        ("wearsift.detectors.classical.knn:KNN", {"n_neighbours": 5}, "did you mean 'n_neighbors'"),
    ],
)
def test_a_wrong_path_or_parameter_is_refused_before_fitting(path, params, message):
    with pytest.raises(InputError, match=message):
        wearsift.detector(path, **params)


@pytest.mark.parametrize("method", ["srr", "usdr", "wiracad", "iad"])
def test_frameworks_take_an_estimator_as_backbone(method, tmp_path):
    backbone = {"backbone": "sklearn.mixture.GaussianMixture"}
    if method in ("wiracad", "iad"):
        with pytest.raises(Declined, match=r"GaussianMixture.*no sample_weight"):
            wearsift.detector(method, **backbone).fit(X)
        backbone = {"backbone": "sklearn.svm.OneClassSVM", "backbone_params": {"nu": 0.4}}
    fitted = wearsift.detector(method, **backbone).fit(X)
    assert roc_auc_score(FAULTY, reloaded(fitted, tmp_path).anomaly_score(X)) > 0.9


def test_row_weights_reach_the_estimator():
    def scores(rate):
        method = wearsift.WIRACAD(backbone="pyod.models.ocsvm.OCSVM", weight_learning_rate=rate)
        return method.fit(X).train_scores_

    assert not np.allclose(scores(0), scores(0.5), rtol=0.01)


@pytest.mark.parametrize(
    ("field", "value"), [("children_left", 999), ("children_right", 0), ("feature", 5)]
)
def test_a_tree_with_a_wild_index_does_not_load(tmp_path, field, value):
    forest = IsolationForest(n_estimators=2).fit(X)
    getattr(forest.estimators_[1].tree_, field)[0] = value
    with pytest.raises(InputError, match="a tree"):
        reloaded(forest, tmp_path, ["sklearn"])


def test_estimators_whose_arrays_disagree_do_not_load(tmp_path):
    forest = IsolationForest(n_estimators=1).fit(X)
    forest.estimators_[0].n_features_in_ = 1
    machine = wearsift.detector("sklearn.svm.OneClassSVM").fit(X).model_.estimator
    machine.support_vectors_ = machine.support_vectors_[:3]
    for damaged in (forest, machine):
        with pytest.raises(InputError, match="not fit"):
            reloaded(damaged, tmp_path)


def test_trust_covers_only_what_the_package_itself_defines(tmp_path):
    holder = KNN(metric=textwrap.dedent)
    assert reloaded(holder, tmp_path, ["textwrap"]).metric is textwrap.dedent
    with pytest.raises(InputError, match="'textwrap' as trusted"):
        reloaded(holder, tmp_path, ["pyod"])
    assert _is_defined_in("pyod.models.knn.KNN")
    assert not _is_defined_in("pyod.models.knn.NearestNeighbors")
