"""One suite over every method."""

import random

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_estimator

import wearsift
from wearsift.names import METHODS

BRIEF = {"epochs": 2, "min_updates": 0, "steps": 20}
# These checks fit with no known fault, and READ-informed has nothing to learn from without one.
EXCEPTIONS = {
    "read-informed": {
        "check_fit_score_takes_y",
        "check_outliers_fit_predict",
        "check_outliers_train",
    }
}
each_method = pytest.mark.parametrize("name", METHODS)


def brief(name):
    method = wearsift.detector(name)
    return method.set_params(**{key: BRIEF[key] for key in BRIEF.keys() & method.get_params()})


def sample(seed=0, n=400):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 2)) @ np.random.default_rng(9).normal(size=(2, 8))
    labels = (np.arange(n) % 20 == 0).astype(int)
    X += rng.normal(size=X.shape) * np.where(labels, 6, 0.2)[:, None]
    X[rng.random(X.shape) < 0.01] = np.nan
    return pd.DataFrame(X).add_prefix("s"), labels


@each_method
def test_scikit_learns_estimator_checks(name):
    results = check_estimator(brief(name), on_fail=None, on_skip=None)
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    assert failed.keys() == EXCEPTIONS.get(name, set()), failed


@each_method
def test_faults_score_higher_and_a_saved_model_scores_the_same(name, tmp_path):
    (X, labels), (new, new_labels) = sample(0), sample(1)
    method = wearsift.detector(name)
    if "min_updates" in method.get_params():
        method.set_params(epochs=2, min_updates=200)
    method.fit(X, labels * (np.arange(len(X)) < 200))
    scores = method.anomaly_score(new)
    assert roc_auc_score(new_labels, scores) > 0.6
    np.testing.assert_array_equal(method.score_samples(new), -scores)
    wearsift.save(method, tmp_path / "model")
    loaded = wearsift.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.anomaly_score(new), scores)
    np.testing.assert_array_equal(loaded.train_scores_, method.train_scores_)
    assert loaded.get_params() == method.get_params()


@each_method
def test_one_seed_gives_one_result_and_no_global_generator_moves(name):
    def states():
        legacy = np.random.get_state()  # noqa: NPY002
        return random.getstate(), legacy[1].tobytes(), legacy[2], torch.get_rng_state().tolist()

    (X, labels), before = sample(), states()
    first = brief(name).fit(X, labels)
    second = brief(name).fit(X, labels if first.informed else 1 - labels)
    np.testing.assert_array_equal(first.train_scores_, second.train_scores_)
    assert states() == before


def test_a_detector_works_in_a_pipeline_and_a_grid_search():
    X, labels = sample()
    pipeline = make_pipeline(FunctionTransformer(np.arcsinh), wearsift.SRR(min_updates=300))
    search = GridSearchCV(
        pipeline, {"srr__hidden": [2, 4]}, scoring="roc_auc", cv=StratifiedKFold(2)
    )
    assert search.fit(X, 1 - labels).best_score_ > 0.9


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"hiden": 3}, "did you mean 'hidden'"),
        ({"epochs": 0}, "epochs=0"),
        ({"device": "gpu"}, "gpu"),
    ],
)
def test_a_wrong_parameter_is_named(params, message):
    with pytest.raises(wearsift.InputError, match=message):
        wearsift.detector("ae", **params).fit(sample()[0])
