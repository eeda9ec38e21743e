"""The steps that any method can use, and the base class around them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import MinMaxScaler, StandardScaler

import wearsift
from wearsift import InputError
from wearsift.preprocessing.baselines import Baselines
from wearsift.preprocessing.fleet import Fleet
from wearsift.preprocessing.regimes import Regimes
from wearsift.preprocessing.scaling import Scaling, column_medians, thinned
from wearsift.preprocessing.smoothing import smooth
from wearsift.preprocessing.trends import wears

STEPS = {"conditions": ["load"], "baseline": 10, "smoothing": 5, "scaler": "arcsinh"}


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def fleet_of(assets, rows):
    return Fleet.of(np.repeat(np.arange(assets), rows), assets * rows)


def table(rows=600, seed=0):
    X = noise(rows, 4, seed=seed)
    X[:, 1:] += 5 * X[:, :1]
    return pd.DataFrame(X, columns=["load", "a", "b", "c"])


@pytest.mark.parametrize(
    ("scaler", "peer"), [("standard", StandardScaler), ("minmax", MinMaxScaler)]
)
def test_scaling_matches_scikit_learn(scaler, peer):
    X = noise(300, 4) * [1, 10, 1e-3, 1e5]
    X[::7, 1] = np.nan
    expected = peer().fit_transform(SimpleImputer(strategy="median").fit_transform(X))
    assert_allclose(Scaling.fit(X, scaler).apply(X), expected, atol=1e-5)


def test_arcsinh_scaling_by_hand():
    X = np.array([[1.0], [2], [3], [4], [10]])  # median 3, mean distance from it 11/5
    assert_allclose(Scaling.fit(X, "arcsinh").apply(X), np.arcsinh((X - 3) / 2.2), rtol=1e-6)


def test_medians_skip_missing_cells_in_tables_of_any_size():
    X = noise(2**18 + 1, 17)
    X[::3, 9] = np.nan
    assert_array_equal(column_medians(X)[8:11], np.nanmedian(X[:, 8:11], axis=0))
    assert column_medians(np.full((4, 1), np.nan), empty=7) == 7


def test_thinning_is_in_step_with_no_cycle():
    picked = thinned(np.arange(24_000), 1000)
    assert (np.diff(picked) > 0).all()
    assert np.ptp(np.bincount(picked % 24, minlength=24)) < 10


@pytest.mark.parametrize("level", [0.0, 0.1, 5e6])
def test_a_changed_constant_is_scaled_alike_in_any_unit(level):
    scaling = Scaling.fit(np.full((9, 1), level), "standard")
    readings = np.array([[level], [np.float32(level)], [level * 1.01 + 1e-9], [level - 1e9]])
    assert scaling.apply(readings)[:, 0].tolist() == [0, 0, 10, -10]


def test_smoothing_starts_as_a_plain_mean_and_stays_within_each_asset():
    X = np.array([[4.0], [100], [8], [200], [0], [3]])
    smoothed = smooth(X, Fleet.of(list("ababaa"), 6), span=3)
    assert smoothed[:, 0].tolist() == [4, 100, 6, 150, 3, 3]


def test_regimes_remove_set_points_and_curves_but_not_faults():
    rng = np.random.default_rng(0)
    point, load = rng.integers(4, size=4000), rng.uniform(-1, 1, 4000)
    X = np.c_[point + noise(4000) * 1e-3, load, noise(4000, 2), np.array([3.0, 9, 1, 7])[point]]
    X[:, 2] += np.array([0, 500, -200, 90])[point]
    X[:, 3] += 40 * load**2
    X[:400, 2] += 8
    residuals = Regimes.fit(X, np.array([0, 1]), None).apply(X)[0] * X[:, 2:].std(axis=0)
    assert_allclose(residuals[400:, :2].std(axis=0), 1, atol=0.2)
    assert residuals[:400, 0].mean() == pytest.approx(8, abs=0.7)
    assert np.abs(residuals[:, 2]).max() < 1e-3


def test_a_missing_condition_is_read_from_the_sensors():
    X = table(2000).to_numpy().copy()
    regimes = Regimes.fit(X, np.array([0]), None)
    usual = regimes.apply(X)[0].std()
    X[:, 0] = np.nan
    assert regimes.apply(X)[0].std() < 1.5 * usual


def test_wear_is_told_from_noise_steps_and_episodes():
    age = np.tile(np.linspace(0, 1, 400), 4)[:, None]
    shapes = {"wear": 8 * age**2, "noise": 0, "step": 8 * (age > 0.5), "episode": 8 * (age > 0.95)}
    found = [name for name, X in shapes.items() if wears(noise(1600, 5) + X, fleet_of(4, 400))]
    assert found == ["wear"]


def test_faults_under_a_daily_cycle_do_not_move_a_baseline():
    levels = noise(6, 4, seed=1)
    X = np.repeat(levels, 1000, axis=0) + noise(6000, 4) + 10 * np.sin(np.arange(6000) / 4)[:, None]
    X[100:500, 0] += 6
    X[1200:2000, 1] += 9  # most of this asset's life, so only its start tells
    error = Baselines.fit(X, fleet_of(6, 1000), 20).levels - levels
    assert np.abs(error - error.mean(axis=1, keepdims=True)).max() < 0.7


def test_a_new_asset_keeps_a_credible_offset_only_and_outvotes_a_faulty_start():
    X = np.repeat(noise(40, 3, seed=1) * 3, 100, axis=0) + noise(4000, 3)
    baselines = Baselines.fit(X, fleet_of(40, 100), 20)

    def left(offsets):
        return baselines.apply(offsets + noise(400, 3, seed=2), Fleet.of(["new"] * 400, 400))

    assert_allclose(left([3, -3, 0])[20:].mean(axis=0), 0, atol=0.3)
    assert left([60, 0, 0])[:, 0].min() > 50
    rows = np.arange(400)[:, None]
    assert_allclose(left((rows < 60) * [9, 0, 0])[200:].mean(axis=0), 0, atol=0.4)
    assert left((rows >= 60) * [9, 0, 0])[200:, 0].mean() == pytest.approx(9, abs=0.5)


@pytest.fixture(scope="module")
def fitted():
    return wearsift.detector("pca", **STEPS).fit(table(), assets=np.arange(600) % 3)


def test_any_method_scores_pieces_as_the_whole(fitted, tmp_path):
    new, assets = table(90, seed=1), np.array(["0", "new", "new"] * 30)
    whole, first = fitted.assess(new, assets=assets), fitted.assess(new[:10], assets=assets[:10])
    wearsift.save(first.state, tmp_path / "state")
    rest = fitted.assess(new[10:], assets=assets[10:], state=wearsift.load(tmp_path / "state"))
    assert_allclose(np.r_[first.scores, rest.scores], whole.scores, rtol=1e-4, atol=1e-7)
    assert_array_equal(np.r_[first.warming_up, rest.warming_up], whole.warming_up)
    assert [whole.warming_up[assets == name].sum() for name in ("0", "new")] == [4, 10]


def test_any_method_names_the_shifted_sensor(fitted):
    new = table(20, seed=1)
    new["b"] += 9
    assert fitted.sensors_ == ["a", "b", "c"]
    assert (fitted.assess(new).contributions.argmax(axis=1) == 1).all()


def test_columns_are_matched_by_name(fitted):
    new = table(20, seed=1)
    shuffled = new[["c", "a", "load", "b"]].assign(note="text")
    assert_array_equal(fitted.anomaly_score(shuffled), fitted.anomaly_score(new))
    with pytest.raises(InputError, match="column 'b': fitted on, but now missing"):
        fitted.anomaly_score(new.drop(columns="b"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X: X.assign(when=pd.Timestamp("2026-01-01")), "column 'when' is not a sensor"),
        (lambda X: X.assign(site="north"), "column 'site' is not a sensor"),
        (lambda X: X.assign(b=np.where(X.index == 5, np.inf, 1)), "'b' holds infinity in row 5"),
        (lambda X: X[["load", "a", "a"]], "column 'a': the name is used twice"),
        (lambda X: X.rename(columns={"load": "loads"}), "did you mean 'loads'"),
        (lambda X: X[["load"]], "no sensor is left"),
        (lambda X: X.to_numpy(), "the columns have no names"),
    ],
)
def test_an_unusable_column_is_named(change, message):
    with pytest.raises(InputError, match=message):
        wearsift.detector("pca", conditions=["load"]).fit(change(table()))


def test_bad_assets_and_a_foreign_state_are_refused(fitted):
    new = table(2)
    with pytest.raises(InputError, match="no value in row 1"):
        fitted.assess(new, assets=["a", None])
    with pytest.raises(InputError, match="one value for each of 2 rows"):
        fitted.assess(new, assets=["a"])
    with pytest.raises(InputError, match="state of asset 'a' is not from this model"):
        fitted.assess(new, assets=["a", "a"], state={"a": {"rows": np.ones(1)}})


def test_a_reading_whose_square_overflows_still_stands_out():
    X = np.random.default_rng(0).normal(size=(500, 6))
    X[3, 1] = 1e200
    assert wearsift.KNN().fit(X).train_scores_.argmax() == 3
