"""The `window` of every method."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import wearsift
from tests.detectors.test_conformance import brief
from tests.test_docs import blocks
from wearsift.cli import main
from wearsift.detectors.base import Detector
from wearsift.detectors.refinement import Framework, Member
from wearsift.kernels import windows
from wearsift.names import METHODS


class Spy(Detector):
    """Keeps what it is shown. A score spells out the window's first sensor in digits."""

    takes_gaps = True
    scaler: str = "none"

    def _fit(self, training):
        self.seen_ = training.X

    def _score(self, X):
        first = np.nan_to_num(X[:, :: self.n_features_in_], nan=9)
        return first @ 10.0 ** np.arange(self.window)[::-1]


def series(n=600, seed=0):
    """Three interleaved assets, with gaps in time."""
    rng = np.random.default_rng(seed)
    assets = rng.integers(3, size=n)
    steps = pd.Series(np.where(rng.random(n) < 0.03, 10, 1))
    times = steps.groupby(assets).cumsum().to_numpy()
    X = np.sin(times[:, None] / 3 + np.arange(4)) + rng.normal(0, 0.1, (n, 4))
    return X, assets, times


def by_hand(X, assets, times, breaks, length):
    built, stretches, last = [], {}, {}
    for row, asset, time, broken in zip(X, assets, times, breaks, strict=True):
        if broken or time - last.get(asset, -np.inf) > 3:
            stretches[asset] = [row] * length
        stretches[asset].append(row)
        last[asset] = time
        built.append(np.concatenate(stretches[asset][-length:]))
    return np.array(built)


@pytest.mark.parametrize(
    ("given", "scores"),
    [
        ({}, [111, 112, 123, 234, 345, 456]),
        ({"assets": list("ababab")}, [111, 222, 113, 224, 135, 246]),
        ({"times": [0, 1, 2, 6, 7, 10]}, [111, 112, 123, 444, 445, 456]),
        ({"breaks": [0, 0, 1, 0, 0, 1]}, [111, 112, 333, 334, 345, 666]),
    ],
)
def test_hand_worked_windows(given, scores):
    X = np.arange(1.0, 7)[:, None]
    spy = Spy(window=3).fit(X, **given)
    assert spy.train_scores_.tolist() == spy.anomaly_score(X, **given).tolist() == scores


@pytest.mark.parametrize("length", [2, 5, 70])
def test_windows_agree_with_a_plain_loop(length):
    X, assets, times = series()
    breaks = np.random.default_rng(1).random(len(X)) < 0.05
    spy = Spy(window=length).fit(X, assets=assets, times=times, breaks=breaks)
    expected = by_hand(X.astype(np.float32), assets, times, breaks, length)
    np.testing.assert_array_equal(spy.seen_, expected)


def test_a_state_carries_missing_cells():
    X = np.array([[1.0], [np.nan], [3], [4]])
    spy = Spy(window=3).fit(X[:2])
    assert spy.assess(X[2:], state=spy.fitted_state()).scores.tolist() == [193, 934]


def test_breaks_affect_windows_only():
    X, assets, _ = series()
    marked = {"assets": assets, "breaks": np.arange(len(X)) % 7 == 0}
    pca = wearsift.PCA(smoothing=5, baseline=10)
    plain = pca.fit(X, assets=assets).train_scores_
    np.testing.assert_array_equal(pca.fit(X, **marked).anomaly_score(X, **marked), plain)


@pytest.mark.parametrize("breaks", [[True], ["yes"] * 600, [2] * 600])
def test_wrong_breaks_are_refused(breaks):
    with pytest.raises(wearsift.InputError, match="breaks needs"):
        wearsift.PCA(window=2).fit(series()[0], breaks=breaks)


@pytest.mark.parametrize("name", [*METHODS, "sklearn.ensemble.IsolationForest"])
def test_pieces_score_as_the_whole_after_saving(name, tmp_path):
    X, assets, times = series(300)
    method = brief(name).set_params(window=4, smoothing=2)
    method.fit(X, np.arange(len(X)) % 50 == 0, assets=assets, times=times)
    whole = method.assess(X, assets=assets, times=times)
    assert whole.contributions.shape == X.shape
    close = {"rtol": 2e-4, "atol": 1e-5}
    scores = method.anomaly_score(X, assets=assets, times=times)
    np.testing.assert_allclose(scores, whole.scores, **close)
    wearsift.save(method, tmp_path / "model")
    loaded, state = wearsift.load(tmp_path / "model"), None
    for rows in np.split(np.arange(len(X)), [1, 2, 5, 140, 141]):
        found = loaded.assess(X[rows], assets=assets[rows], times=times[rows], state=state)
        state = found.state
        for field in ("scores", "contributions", "expected", "warming_up"):
            np.testing.assert_allclose(getattr(found, field), getattr(whole, field)[rows], **close)
    method.assess(X, assets=assets, times=times + 999, state=method.fitted_state())


@pytest.mark.parametrize(
    ("name", "params"),
    [
        *((name, {}) for name in ("ae", "wiracad", "usdr", "loe", "rda", "iforest", "pca", "knn")),
        *((name, {}) for name in ("lcae", "deep-svdd", "alad")),
        ("ocsvm", {"max_rows": 100, "gamma": 0.1}),
        ("srr", {"backbone": "torch"}),
        ("iad", {"backbone": "sklearn.svm.OneClassSVM"}),
    ],
)
def test_a_method_learns_as_from_windows_built_ahead(name, params, monkeypatch):
    monkeypatch.setattr(windows, "_CELLS_AT_ONCE", 1000)
    X, assets, times = series()
    method = brief(name).set_params(scaler="none", **params)
    if "hidden" in method.get_params():
        method.set_params(hidden=3)
    built = by_hand(X, assets, times, np.zeros(len(X)), 3)
    expected = method.fit(built, assets=assets).train_scores_
    found = method.set_params(window=3).fit(X, assets=assets, times=times).train_scores_
    np.testing.assert_allclose(found, expected, rtol=1e-5)


def test_a_window_finds_a_fault_in_the_order_of_the_rows_and_names_its_sensor():
    rng = np.random.default_rng(0)
    X = np.sin(np.arange(2000)[:, None] / [3, 4, 5]) + rng.normal(0, 0.02, (2000, 3))
    X[1500:1600, 1] = rng.permutation(X[1500:1600, 1])
    faulty = np.arange(2000) // 100 == 15
    assert roc_auc_score(faulty, wearsift.KNN().fit(X[:1000]).anomaly_score(X)) < 0.95
    assert roc_auc_score(faulty, wearsift.KNN(window=6).fit(X[:1000]).anomaly_score(X)) > 0.98
    X[1800, 2] += 30
    found = wearsift.AE(window=6, hidden=6).fit(X[:1000]).assess(X)
    assert (found.contributions[1800:1806].argmax(axis=1) == 2).all()
    assert found.readings[1800] > 28 and (np.abs(found.expected[1800:1806]) < 1.5).all()


def test_sifts_scores_are_averaged_over_the_window():
    X, assets, times = series()
    given = {"assets": assets, "times": times}
    single, averaged = (wearsift.Sift(window=length).fit(X, **given) for length in (1, 3))
    for scores in (lambda m: m.train_scores_, lambda m: m.anomaly_score(X, **given)):
        expected = by_hand(scores(single)[:, None], assets, times, np.zeros(len(X)), 3)
        np.testing.assert_allclose(scores(averaged), expected.mean(axis=1))


@pytest.mark.parametrize("name", ["ae", "wiracad", "iforest", "pca"])
def test_memory_stays_far_below_that_of_all_windows(name):
    X = np.random.default_rng(0).normal(size=(100_000, 4)).astype(np.float32)
    method = brief(name).set_params(window=64)
    if name == "wiracad":
        method.set_params(n_iterations=1)
    method.fit(X[:300]).assess(X[:300])  # compiles
    tracemalloc.start()
    method.fit(X).assess(X[:20_000])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 64 * X.nbytes / 2


def test_the_monitor_and_the_command_line_take_a_window(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, assets, times = series(1500)
    frame = pd.DataFrame(X).add_prefix("s").assign(asset=assets, time=times)
    frame[:1200].to_csv("history.csv", index=False)
    frame.loc[1400:, "s2"] += 5
    frame[1200:].to_csv("new.csv", index=False)
    monitor = wearsift.Monitor(wearsift.AE(window=8), asset="asset", time="time")
    scores = monitor.fit("history.csv").score("new.csv").scores
    assert scores["alarm"][210:].all() and set(scores["sensor_1"][230:]) == {"s2"}
    first = monitor.score(frame[1200:1350])
    later = monitor.score(frame[1350:], state=first.state)
    np.testing.assert_allclose(later.scores["score"], scores["score"][150:], rtol=1e-5)
    fit = "fit history.csv --asset asset --time time --method ae --param window=8 -o model"
    assert main(fit.split()) == main(["score", "model", "new.csv", "-o", "scores.csv"]) == 0
    np.testing.assert_allclose(pd.read_csv("scores.csv")["score"], scores["score"], rtol=1e-3)


def test_the_docs_framework_takes_a_window_and_any_backbone():
    names = {}
    exec(blocks("docs/extending.md", "python")[0], names)
    X = series()[0]
    X[300] += 20
    for backbone in ("dense", "sklearn.svm.OneClassSVM"):
        method = names["Trimming"](window=3, backbone=backbone).fit(X)
        assert method.summary()["networks"] == 2
        assert set(np.argsort(method.train_scores_)[-3:]) == {300, 301, 302}


def test_a_framework_may_use_windows_as_an_array():
    class Centred(Framework):
        def _refine(self, training):
            X = training.X
            near = np.abs(X - X.mean(axis=0)).max(axis=1) < 3 + 0 * X[:, 0]
            self.models_ = self._train(X, [Member(np.flatnonzero(near))], training.rng)
            self.kept_ = near

    X = series()[0]
    X[300] += 20
    assert np.flatnonzero(~Centred(window=3).fit(X).kept_).tolist() == [300, 301, 302]


@pytest.mark.parametrize(
    ("member", "message"),
    [
        (Member(np.ones(600, bool)), "positions"),
        (Member(np.array([600])), "0 to 599"),
        (Member(np.arange(5), np.ones(600)), "one weight for each"),
        (Member(np.arange(5)), "must set models_"),
    ],
)
def test_a_frameworks_mistakes_are_named(member, message):
    class Mistaken(Framework):
        def _refine(self, training):
            self._train(training.X, [member], training.rng)

    with pytest.raises(wearsift.InputError, match=message):
        Mistaken().fit(series()[0])
