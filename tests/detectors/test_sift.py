"""Sift's promised behaviour, and the field cases that concern a detector."""

from typing import get_args

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

import wearsift
from wearsift import Sift, SiftInformed
from wearsift.datasets import simulated
from wearsift.detectors.sift.detector import Part
from wearsift.detectors.sift.neighbours import Bags
from wearsift.evaluation.metrics import auprc, spearman
from wearsift.kernels.products import transformed

ALARMING = 8  # a typical healthy row scores about 4, with a deviation of 1


def machines(count=6, rows=500, faulty=0.0, seed=0):
    """Eight sensors that follow one daily load. A fault shifts one by 6 times its noise."""
    rng = np.random.default_rng(seed)
    built = np.random.default_rng(99).normal(size=(count, 8))
    X = np.repeat(built, rows, axis=0) + rng.normal(size=(count * rows, 8))
    X += np.outer(5 * np.sin(np.arange(len(X)) * np.pi / 12), np.linspace(0.5, 1.5, 8)) + 50
    labels = np.zeros(len(X), bool)
    for slot in rng.permutation(len(X) // 100)[: round(faulty * len(X) / 50)]:
        episode = slice(slot * 100 + 30, slot * 100 + 80)
        X[episode, rng.integers(8)] += 6
        labels[episode] = True
    return pd.DataFrame(X).add_prefix("s"), np.repeat(np.arange(count), rows), labels


def runs(count=20, seed=0):
    """Runs to failure under three loads: three of six sensors drift, ever faster."""
    rng = np.random.default_rng(seed)
    lives = rng.integers(150, 300, count)
    age = np.concatenate([np.linspace(0, 1, life) for life in lives])
    load, assets = rng.integers(3, size=len(age)), np.repeat(np.arange(count), lives)
    X = rng.normal(size=(len(age), 6)) + 0.5 * rng.normal(size=(count, 6))[assets]
    X += np.outer(2 * age + 7 * age**4, [1, -1, 0.7, 0, 0, 0]) + np.array([0, 40, 25])[load, None]
    return pd.DataFrame(X).add_prefix("s").assign(load=load), assets, age


def trend(scores, assets):
    return np.mean([spearman(scores[assets == asset]) for asset in np.unique(assets)])


@pytest.fixture(scope="module")
def steady():
    X, assets, _ = machines(faulty=0.1)
    return Sift().fit(X, assets=assets)


@pytest.fixture(scope="module")
def wearing():
    X, assets, _ = runs()
    return Sift(conditions=["load"]).fit(X, assets=assets)


@pytest.fixture(scope="module")
def tabular():
    return Sift().fit(machines(1, 3000, faulty=0.02)[0])


@pytest.fixture(params=["steady", "spiky", "wandering", "wearing", "informed"])
def model_and_rows(request):
    """Every kind of model that remembers, with rows of known and new assets, and missing cells."""
    X, assets, _ = runs(4, seed=1) if request.param == "wearing" else machines(4, 150, 0.1, seed=1)
    history, owners, labels = machines(faulty=0.1)
    if request.param == "spiky":
        spikes = np.random.default_rng(0).lognormal(0, 2, history.shape)
        model = Sift().fit(history + spikes, assets=owners)
    elif request.param == "wandering":
        X = X.iloc[:, :3].cumsum()
        model = Sift().fit(history.iloc[:, :3].sub(50).cumsum(), assets=owners)
        assert model.summary()["wandering"] and "pattern" in model.ensemble_.views
    elif request.param == "informed":
        model = SiftInformed().fit(history, labels & (owners < 2), assets=owners)
    else:
        model = request.getfixturevalue(request.param)
    return (
        model,
        X.mask(np.random.default_rng(0).random(X.shape) < 0.02),
        assets + 100 * (assets % 2),
    )


@pytest.mark.parametrize("manhattan", [False, True])
@pytest.mark.parametrize(("rows", "width", "size"), [(1, 1, 4), (70, 3, 7), (200, 21, 32)])
def test_bag_distances_match_scipy(manhattan, rows, width, size):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(max(rows, 40), width)).astype(np.float32)
    bags = Bags.draw(X, np.arange(len(X)), rng, size=size, nearest=3)
    bags.manhattan = manhattan
    gaps = np.array(
        [cdist(X[:rows], b, "cityblock" if manhattan else "euclidean") for b in bags.rows]
    )
    ordered = np.sort(gaps)
    assert_allclose(bags.distances(X[:rows]), ordered[..., :3].mean(axis=(0, 2)), rtol=1e-5)
    others = np.sort(np.where(gaps == 0, np.inf, gaps))
    assert_allclose(bags.distances(X[:rows], first=0), others[..., :3].mean(axis=(0, 2)), rtol=1e-5)
    matrix = rng.normal(size=(width, width)).astype(np.float32)
    assert_allclose(transformed(X, matrix), X @ matrix.T, atol=1e-4)


def test_a_score_depends_on_no_later_row_and_on_no_other_asset(model_and_rows):
    model, X, assets = model_and_rows
    whole = model.anomaly_score(X, assets=assets)
    for asset in np.unique(assets):
        own = np.flatnonzero(assets == asset)[:57]
        assert_allclose(model.anomaly_score(X.iloc[own], assets=assets[own]), whole[own], rtol=1e-6)


def test_pieces_with_state_score_as_the_whole_and_contributions_add_up(model_and_rows, tmp_path):
    model, X, assets = model_and_rows
    whole, state, pieces = model.assess(X, assets=assets), None, []
    for rows in np.split(np.arange(len(X)), [1, 2, 17, 160, 161, 400]):
        pieces.append(model.assess(X.iloc[rows], assets=assets[rows], state=state))
        wearsift.save([model, pieces[-1].state], tmp_path / "saved")
        model, state = wearsift.load(tmp_path / "saved")
    for field in ("scores", "contributions", "warming_up", "expected"):
        joined = np.concatenate([getattr(piece, field) for piece in pieces])
        assert_allclose(joined, getattr(whole, field), rtol=1e-4, atol=1e-5)
    assert whole.contributions.min() >= 0
    assert_allclose(whole.contributions.sum(axis=1), whole.scores, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("make", [machines, runs])
def test_stacked_and_interleaved_assets_give_one_model(make):
    X, assets, _ = make()
    mixed = np.argsort(pd.Series(assets).groupby(assets).cumcount().to_numpy(), kind="stable")
    conditions = ["load"] if make is runs else None
    stacked = Sift(conditions=conditions).fit(X, assets=assets).train_scores_
    interleaved = Sift(conditions=conditions).fit(X.iloc[mixed], assets=assets[mixed])
    assert_allclose(interleaved.train_scores_, stacked[mixed], rtol=1e-5)


@pytest.mark.parametrize("name", ["steady", "tabular"])
def test_without_assets_a_row_scores_the_same_alone_and_repeated(name, request):
    model, row = request.getfixturevalue(name), machines(seed=1)[0].iloc[[7]] + np.eye(8)[3] * 12
    alone = model.anomaly_score(row)
    assert alone > ALARMING
    assert_array_equal(model.anomaly_score(pd.concat([row] * 200)), np.repeat(alone, 200))


@pytest.mark.parametrize("name", ["steady", "tabular", "wearing"])
def test_the_score_keeps_rising_with_the_fault_and_names_its_sensor(name, request):
    model = request.getfixturevalue(name)
    X = (runs() if name == "wearing" else machines(1, seed=1))[0][:40]
    for sensor in model.sensors_:
        faults = [X.assign(**{sensor: X[sensor] + size}) for size in (12, 120, 1200, 12e6)]
        found = [model.assess(rows, assets=[0] * 40) for rows in faults]
        assert (np.diff([each.scores[-1] for each in found]) > 0).all()
        assert {model.sensors_[each.contributions[-1].argmax()] for each in found} == {sensor}


def test_one_shifted_sensor_in_one_row_comes_first_though_it_stays_in_range(tabular):
    X = machines(1, seed=1)[0].iloc[[18] * 8] + 8 * np.eye(8)  # at the load's low point
    assert tabular.assess(X).contributions.argmax(axis=1).tolist() == list(range(8))


def test_every_sensor_times_ten_scores_high(steady, tabular):
    row = machines(seed=1)[0][:1] * 10
    for model in (steady, tabular):
        assert model.anomaly_score(row) > np.quantile(model.train_scores_, 0.99)


@pytest.mark.parametrize("timed", [False, True])
def test_rescaling_columns_changes_no_score(timed):
    X, assets, _ = runs(8)
    X, assets = X.assign(fixed=3.0), assets if timed else None
    new = X.assign(fixed=np.where(X.index % 50, 3, 3.1))
    units = 10.0 ** np.array([-9, 6, 0, 3, -3, 12, 2, -7])
    plain, scaled = (
        Sift(conditions=["load"])
        .fit(X * unit, assets=assets)
        .anomaly_score(new * unit, assets=assets)
        for unit in (1, units)
    )
    assert_allclose(scaled, plain, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("timed", [False, True])
def test_gaps_and_constants_are_handled_and_a_changed_constant_is_named(timed):
    X, assets, _ = machines(1, 2000)
    X = X.mask(np.random.default_rng(0).random(X.shape) < 0.03).assign(empty=np.nan, fixed=0.1)
    assets = assets if timed else None
    model = Sift().fit(X, assets=assets)
    assert model.contamination_ < 0.01
    dropout = X.assign(s7=np.nan, empty=5.0, fixed=np.float32(0.1))
    assert (model.anomaly_score(dropout, assets=assets) > ALARMING).mean() < 0.01
    changed = model.assess(X.assign(fixed=0.2), assets=assets)
    assert ALARMING < np.median(changed.scores) < 200
    assert (changed.contributions[:1000].argmax(axis=1) == 9).all()


@pytest.mark.parametrize("faulty", [0, 0.05, 0.2])
def test_the_contaminated_rows_are_marked_and_counted(faulty):
    X, assets, labels = machines(rows=1000, faulty=faulty)
    model = Sift().fit(X, assets=assets)
    assert model.contamination_ == pytest.approx(faulty, abs=0.015)
    assert (model.suspect_ != labels).mean() < 0.015


@pytest.mark.parametrize("rows", [150, 3000])
def test_noise_has_no_faults_and_fitted_rows_score_like_new_ones(rows):
    history, new = np.random.default_rng(0).normal(size=(2, rows, 10))
    model = Sift().fit(history)
    assert model.contamination_ < 0.01
    assert np.median(model.train_scores_) == pytest.approx(
        np.median(model.anomaly_score(new)), abs=0.35
    )


def test_a_second_normal_mode_is_no_fault_but_a_smaller_cluster_is():
    X = np.random.default_rng(0).normal(size=(3000, 6))
    X[:1000, :3] += 12
    X[-300:, 3:] += 8
    model = Sift().fit(X)
    assert model.suspect_[:-300].mean() < 0.01
    assert auprc(np.arange(3000) >= 2700, model.train_scores_) > 0.95


def test_faults_stand_out_when_they_are_half_of_the_rows():
    rng = np.random.default_rng(0)
    labels = np.arange(1000) < 500
    X = rng.normal(size=(1000, 20)) * np.where(labels, rng.uniform(2, 6, 1000), 1)[:, None]
    assert auprc(labels, Sift().fit(X + 3 * labels[:, None]).train_scores_) > 0.99


def test_a_healthy_asset_at_higher_load_is_not_marked():
    X, assets, _ = machines()
    X[assets == 2] += 30 * np.linspace(0.5, 1.5, 8)
    assert Sift().fit(X, assets=assets).suspect_[assets == 2].mean() < 0.01
    load = np.random.default_rng(1).normal(size=len(X)) + 6 * (assets == 2)
    X = machines()[0].add(5 * load, axis=0).assign(load=load)
    model = Sift(conditions=["load"]).fit(X[assets != 2], assets=assets[assets != 2])
    assert (model.anomaly_score(X, assets=assets)[assets == 2] > ALARMING).mean() < 0.01
    assert "load" not in model.sensors_


def test_short_and_unseen_assets_are_scored_and_marked(steady):
    X = machines(2, 40, seed=1)[0][:43]
    found = steady.assess(X, assets=["new"] * 40 + ["short"] * 3)
    assert 0 < found.scores.min() < found.scores.max() < ALARMING
    assert found.warming_up.tolist() == [True] * 20 + [False] * 20 + [True] * 3


def test_the_score_follows_wear_on_fitted_and_on_new_assets(wearing, steady):
    X, assets, _ = runs(seed=1)
    assert (wearing.summary()["wearing"], steady.summary()["wearing"]) == (True, False)
    assert trend(wearing.train_scores_, runs()[1]) > 0.95
    assert trend(wearing.anomaly_score(X, assets=assets + 100), assets) > 0.95


@pytest.mark.parametrize("renamed", [0, 100])
def test_a_file_that_starts_late_in_life_still_scores_high(wearing, renamed):
    X, assets, age = runs()
    late = age > 0.85
    alone = wearing.anomaly_score(X[late], assets=assets[late] + renamed)
    assert alone.min() > np.quantile(wearing.train_scores_[age < 0.5], 0.99)


def test_shuffled_rows_and_plain_noise_show_no_wear(wearing):
    X, assets, _ = runs()
    X = X.iloc[np.lexsort((np.random.default_rng(0).random(len(X)), assets))]
    assert abs(trend(Sift(conditions=["load"]).fit(X, assets=assets).train_scores_, assets)) < 0.1
    for renamed in (0, 100):
        assert trend(wearing.anomaly_score(X, assets=assets + renamed), assets) < 0.25


@pytest.mark.parametrize("share", [0, 0.7])
def test_any_expected_contamination_is_accepted(share):
    X = np.random.default_rng(0).normal(size=(500, 3))
    assert (Sift(contamination=share).fit_predict(X) == -1).mean() == pytest.approx(share, abs=0.01)


def test_the_signature_lifts_mild_faults_of_the_worst_ones_kind():
    rng = np.random.default_rng(0)
    X, labels = rng.standard_t(4, (4000, 12)), np.arange(4000) < 200
    X[labels, :3] += rng.lognormal(1.2, 0.8, (200, 1))
    with_it, without = (Sift(without=parts).fit(X).train_scores_ for parts in ([], ["signature"]))
    assert auprc(labels, with_it) > auprc(labels, without) + 0.05


def test_only_the_informed_method_reads_labels_and_it_finds_faults_that_are_the_majority():
    rng = np.random.default_rng(0)
    decay = rng.uniform(size=3000)
    X = np.outer(decay, [3, -2, 1, 0]) + rng.normal(size=(3000, 4)) * 0.3
    labels = decay > 0.25
    shown = labels & (rng.random(3000) < 0.05)
    unaided = Sift().fit(X).train_scores_
    assert_array_equal(Sift().fit(X, shown).train_scores_, unaided)
    assert_array_equal(SiftInformed().fit(X, np.zeros(3000)).train_scores_, unaided)
    informed = SiftInformed().fit(X, shown)
    assert auprc(labels[~shown], informed.train_scores_[~shown]) > 0.95 > auprc(labels, unaided)
    assert informed.anomaly_score([[0, 0, 0, 1e3]]) > np.median(informed.train_scores_)


def test_the_demo_datasets_are_handled_well():
    table, series = simulated.table(), simulated.machines()
    assert auprc(table.labels, Sift().fit(table.X).train_scores_) > 0.8
    # The first machine's six faults are all alike, and so partly pass for something that recurs.
    for name, least in (("machine-1", 0.5), ("machine-6", 0.75)):
        own = series.assets == name
        model = Sift().fit(series.X[own], assets=series.assets[own])
        assert auprc(series.labels[own], model.train_scores_) > least


@pytest.mark.parametrize("shape", [(1, 1), (2, 3), (5, 40), (70, 1), (300, 2)])
@pytest.mark.parametrize("reading", ["noise", "constant", "empty", "huge"])
def test_degenerate_histories_give_finite_scores(shape, reading, recwarn):
    noise = np.random.default_rng(0).normal(size=shape)
    X = noise * {"noise": 1, "constant": 0, "empty": np.nan, "huge": 1e150}[reading]
    for assets in (None, np.arange(len(X)) % 2):
        model = SiftInformed().fit(X, np.arange(len(X)) == 1, assets=assets)
        for rows in (X, noise * 1e30):
            assert np.isfinite(model.assess(rows, assets=assets).contributions).all()
    assert not recwarn.list


def test_a_short_asset_is_not_its_own_baseline():
    X, assets, _ = machines()
    ids = Sift().fit(X, assets=np.arange(len(X)))
    assert_array_equal(ids.train_scores_, Sift().fit(X).train_scores_)
    X.iloc[:10, 0] += 50
    assets[:10] = 99
    assert Sift().fit(X, assets=assets).suspect_[:10].all()


def test_one_known_event_does_not_hide_faults_of_other_kinds():
    X, assets, labels = machines(faulty=0.1)
    shown = np.arange(len(X)) < 25  # and wrongly marked, at that
    scores = SiftInformed().fit(X, shown, assets=assets).train_scores_
    assert auprc(labels[~shown], scores[~shown]) > 0.9


@pytest.mark.parametrize(("code", "count"), [(-9999, 40), (65535, 40), (3.4e38, 1)])
def test_a_loggers_error_code_in_the_history_hides_no_fault(code, count):
    rng = np.random.default_rng(0)
    history, new = (rng.normal(0.08, 0.002, (2000, 5)) for _ in range(2))
    history[rng.choice(2000, count, replace=False), 0] = code
    new[:100, 0] += 0.02
    sift = wearsift.Sift().fit(history)
    scores = sift.anomaly_score(new)
    assert scores[:100].min() > np.quantile(scores[100:], 0.99)
    assert sift.suspect_[history[:, 0] == code].all()


def test_a_clean_table_helps():
    data = simulated.table()
    history, new = data.X[:1000][data.labels[:1000] == 0], data.X[1000:]
    with_it, without = (
        auprc(data.labels[1000:], Sift(without=parts).fit(history).anomaly_score(new))
        for parts in ([], ["nearest"])
    )
    assert with_it > max(0.7, without + 0.05)


def test_a_cycle_that_shrinks_within_its_range_is_found():
    cycle = np.sin(np.arange(6000) * 2 * np.pi / 70)
    cycle[5000:5200] /= 2
    rows = pd.DataFrame(
        {"t": range(6000), "x": cycle + np.random.default_rng(0).normal(0, 0.03, 6000)}
    )
    with_it, without = (
        wearsift.Monitor(Sift(without=parts), time="t").fit(rows[:3000]).score(rows[3000:]).events
        for parts in ([], ["pattern"])
    )
    assert 5000 < with_it["start"].item() < 5200
    assert without.empty


def test_evidence_fades_by_the_clock():
    X, assets, _ = machines(1, 2000)
    model = Sift().fit(X, assets=assets, times=np.arange(2000) * 60)
    rows = X[:41].assign(s0=X["s0"][:41] + 8 * (np.arange(41) < 40))
    soon, later = (
        model.anomaly_score(rows, assets=assets[:41], times=np.r_[np.arange(40), last] * 60)[-1]
        for last in (40, 400)
    )
    assert later < ALARMING < soon


@pytest.mark.parametrize("left_out", get_args(Part))
def test_any_view_can_be_left_out(left_out):
    X, assets, labels = machines(faulty=0.1)
    for owners in (assets, None):
        model = Sift(without=[left_out]).fit(X, assets=owners)
        assert left_out not in model.ensemble_.views
        assert auprc(labels, model.train_scores_) > 2 * labels.mean()
