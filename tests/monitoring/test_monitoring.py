import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import wearsift
from wearsift import InputError, Monitor
from wearsift.monitoring import alarms, scoring
from wearsift.monitoring.calibration import Calibration
from wearsift.monitoring.simulation import SENSORS, add_fault, pump_fleet
from wearsift.monitoring.state import FleetState

ROLES = {"asset": "pump", "time": "timestamp", "conditions": ["load"]}
HOURS = 300  # of new rows


@pytest.fixture(scope="module")
def history():
    return pump_fleet(4, 1000, 0.1).drop(columns="fault")


@pytest.fixture(scope="module")
def monitor(history):
    return Monitor(**ROLES).fit(history)


@pytest.fixture
def healthy():
    return pump_fleet(4, HOURS, 0, start=1000)


@pytest.fixture
def new(healthy):
    """P-01 has a fault that passes; P-03 has one that lasts."""
    add_fault(healthy, 50, np.ones(40), "poor cooling")
    add_fault(healthy, 2 * HOURS + 200, np.ones(100), "rubbing seal")
    return healthy


def test_an_alarm_needs_persistence_and_ends_below_the_release_level_on_evidence():
    scores = np.array([9, 9, 0, 9, 9, 9, 6, 0, 0, 9, 9, 9, 0, 0, 0, 0, 9, 9, 9.0])
    count, stopped = len(scores), np.arange(len(scores)) == 7
    rows = np.zeros(count, int), np.ones(count), stopped, np.ones((count, 1), bool)
    facts = scores, *rows, np.ones((count, 1), np.float32), np.array([0])
    flags = alarms.ringing(
        *facts,
        (8.0, 5.0, 3.0, False, 4),
        np.zeros(1, bool),
        np.zeros((1, 4)),
        np.zeros((1, 1), bool),
    )
    assert flags.tolist() == [0, 0, 0, 0, 0, 2, 1, 1, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 2]


def test_sustained_scores_stay_within_an_asset():
    scores = np.array([5, 7, 6, 9, 8, 8, 9, 7.0])
    assert alarms.sustained(scores, np.array([0, 4]), 3).tolist() == [5, 5, 5, 6, 7, 7, 8, 7]


def test_leading_sensors():
    contributions = np.array([[0.5, 3e30, 0, 2], [0, 0, 1e-9, 0], [1, 1, 1, 1]], np.float32)
    alarms.find_leading(contributions, leading := np.empty((3, 3), np.int32))
    assert leading.tolist() == [[1, 3, 0], [2, -1, -1], [0, 1, 2]]


def test_health_scale():
    health = Calibration(1, 0.1, 0, 100, 9).health(np.array([0, 1, 2, 3, 5]), threshold=3)
    assert health.tolist() == [100, 100, 80, 50, 20]


@pytest.mark.parametrize("faulty", [0, 0.2])
@pytest.mark.parametrize("budget", [0.001, 0.01, 0.1])
def test_the_threshold_meets_the_budget_whatever_the_history_holds(faulty, budget):
    rng = np.random.default_rng(0)
    past, future = np.sqrt(rng.chisquare(6, (2, 100_000)))
    past[: int(faulty * len(past))] += 5
    assert budget / 2 < np.mean(future > Calibration.fit(past).threshold(budget)) < 2 * budget


def test_a_mostly_faulty_history_needs_its_share_stated():
    rng = np.random.default_rng(0)
    scores = rng.normal(np.repeat([5, 15], [3000, 7000]))
    assert Calibration.fit(scores, 0.7).threshold(0.001) == pytest.approx(8.1, abs=0.5)
    assert Calibration.fit(scores).threshold(0.001) > 15


@pytest.mark.parametrize("contamination", [0, 0.7])
def test_any_expected_contamination_is_accepted(history, new, contamination):
    found = Monitor(**ROLES, contamination=contamination).fit(history).score(new)
    assert found.fleet["asset"][0] == "P-03"


@pytest.mark.parametrize("faulty", [0, 0.2])
def test_alarms_keep_the_budget_and_find_the_faults(faulty):
    rates = []
    for seed in range(3):
        past = pump_fleet(4, 1000, faulty, seed=seed).drop(columns="fault")
        later = pump_fleet(4, 1000, 0.05, start=1000, seed=seed)
        monitor = Monitor(**ROLES).fit(past)
        rates.append(monitor.score(later).scores["alarm"].groupby(later["fault"]).mean())
    false, found = np.mean(rates, axis=0)
    assert false <= 0.01
    assert found >= 0.8


def test_runs_to_failure_alarm_well_before_the_end():
    def runs(seed):
        rows = pump_fleet(10, 300, 0, seed=seed).assign(age=np.tile(np.arange(300), 10))
        add_fault(rows, 0, 2 * (rows["age"].to_numpy() / 300) ** 2, "worn bearing")
        return rows

    monitor, later = Monitor(**ROLES, ignore=["age", "fault"]).fit(runs(0)), runs(1)
    alarm = monitor.score(later.assign(pump="new " + later["pump"])).scores["alarm"]
    assert "worse with age" in monitor.history_.table.notes[0]
    assert alarm[later["age"] < 60].mean() < 0.02
    assert alarm[later["age"] > 220].mean() > 0.95


def test_events_and_the_fleet(monitor, new):
    found = monitor.score(new)
    assert found.events[["asset", "sensors", "ongoing"]].to_numpy().tolist() == [
        ["P-01", "winding_temp", 0],
        ["P-03", "current", 1],
    ]
    delay = found.events["start"][1] - new["timestamp"][200]
    assert pd.Timedelta(hours=2) <= delay <= pd.Timedelta(hours=6)
    assert found.events["rows"].sum() == found.scores["alarm"].sum()
    assert found.events["peak"].max() == found.scores["score"].max()
    assert found.fleet["asset"][:2].tolist() == ["P-03", "P-01"]
    assert found.fleet["status"].tolist() == ["alarm", "recovered", "ok", "ok"]
    assert found.fleet["since"][0] == found.events["start"][1]


def test_suspect_periods_are_the_faults_of_the_history(monitor):
    truth = pump_fleet(4, 1000, 0.1)["fault"] == 1
    assert np.mean(monitor.history_.suspect == truth) > 0.97
    assert len(monitor.history_.periods) == 4
    assert monitor.history_.periods["rows"].sum() == monitor.history_.suspect.sum()


def test_pieces_with_a_saved_state_score_as_the_whole(monitor, new, tmp_path):
    whole = monitor.score(new)
    day = np.searchsorted([1, 2, 51, 52, 70, 92, 250], new.index % HOURS, side="right")
    state, pieces = None, []
    for _, rows in new.groupby(day):
        found = monitor.score(rows, state=state)
        found.state.save(tmp_path / "state")
        state = FleetState.load(tmp_path / "state")
        pieces.append((found.scores.set_axis(rows.index), found.events))
    scores, events = map(pd.concat, zip(*pieces, strict=True))
    assert_frame_equal(scores.sort_index(), whole.scores)
    latest = events.drop_duplicates(["asset", "start"], keep="last").reset_index(drop=True)
    by_run = ["ongoing", "new"]
    assert_frame_equal(latest.drop(columns=by_run), whole.events.drop(columns=by_run))
    assert events["new"].sum() == whole.events["new"].sum() == len(whole.events)


def test_a_long_table_is_assessed_in_pieces_that_leave_no_trace(monitor, monkeypatch):
    long = pump_fleet(2, 3000, 0, start=1000)
    add_fault(long, 4050, np.ones(100), "worn bearing")
    whole = monitor.score(long)
    monkeypatch.setattr(scoring, "PIECE_CELLS", 0)
    pieces = monitor.score(long)
    assert_frame_equal(pieces.scores, whole.scores)
    assert_frame_equal(pieces.events, whole.events)


def test_rows_seen_before_do_not_alarm_twice(monitor, new):
    earlier = new.index % HOURS < 150
    first = monitor.score(new[earlier])
    again = monitor.score(new, state=first.state)
    assert first.scores["alarm"].any()
    assert not again.scores["alarm"][earlier].any()
    assert set(again.scores["note"][earlier]) == {"seen before"}
    assert_frame_equal(again.scores[~earlier], monitor.score(new).scores[~earlier])
    nothing_new = monitor.score(new, state=again.state)
    assert nothing_new.events.empty
    assert nothing_new.fleet["status"][0] == "alarm"


def test_a_state_fits_one_fleet_and_one_kind_of_time(monitor, history, new):
    state = monitor.score(new).state
    with pytest.raises(InputError, match="another model"):
        Monitor(**ROLES).fit(history[:1000].assign(pump="fan")).score(new, state=state)
    with pytest.raises(InputError, match="local dates, and the new rows' are numbers"):
        monitor.score(new.assign(timestamp=new.index), state=state)


def test_a_row_scores_the_same_alone_and_repeated(history, new):
    monitor = Monitor(conditions=["load"]).fit(history)
    alone, batch = (monitor.score(new.loc[[60] * count]).scores for count in (1, 200))
    assert alone["alarm"][0] == 1
    assert_frame_equal(batch.drop_duplicates(), alone)


def test_a_score_depends_on_no_later_row(monitor, new):
    assert monitor.score(new[:60]).scores["score"].equals(monitor.score(new).scores["score"][:60])


def test_columns_are_matched_by_name(monitor, new):
    assert_frame_equal(monitor.score(new.iloc[:, ::-1]).scores, monitor.score(new).scores)
    assert any("flow" in note for note in monitor.score(new.drop(columns="flow")).notes)


def test_a_time_or_id_column_left_in_is_left_out(history, healthy):
    monitor = Monitor(asset="pump", conditions="load").fit(history.assign(row=history.index))
    assert list(monitor.history_.table.left_out) == ["timestamp", "row"]
    assert monitor.score(healthy.assign(row=healthy.index + 10**6)).events.empty


def test_missing_cells_and_a_constant_that_changes(history, healthy):
    gaps = history["flow"].mask(history.index % 7 == 0)
    monitor = Monitor(**ROLES).fit(history.assign(flow=gaps, spare=np.nan, valve=3.0))
    healthy = healthy.assign(valve=np.where(healthy.index // 20 == 5, 4.0, 3.0))
    healthy.loc[[500], [*SENSORS, "valve"]] = np.nan
    found = monitor.score(healthy)
    assert found.scores["score"].max() < 1000 * found.threshold
    assert found.events["sensors"].tolist() == ["valve"]
    assert found.scores["note"][500] == "no data"


def test_healthy_data_gives_almost_no_events():
    monitor = Monitor(**ROLES).fit(pump_fleet(4, 1000, 0).drop(columns="fault"))
    assert monitor.history_.periods.empty
    assert len(monitor.score(pump_fleet(4, 1000, 0, start=1000)).events) <= 2


@pytest.mark.parametrize("conditions", [["load"], []])
def test_a_healthy_asset_at_higher_load_does_not_alarm(history, healthy, conditions):
    def harder(rows):
        rows, chosen = rows.copy(), rows["pump"] == "P-02"
        rows.loc[chosen, "load"] += 0.35
        rows.loc[chosen, list(SENSORS)] += [0.7 * rise for _, rise, _ in SENSORS.values()]
        return rows

    monitor = Monitor(**ROLES | {"conditions": conditions}).fit(harder(history))
    assert not monitor.score(harder(healthy)).scores["alarm"][healthy["pump"] == "P-02"].any()


def test_the_score_keeps_rising_with_the_fault(monitor, healthy):
    rows = (healthy[:50].assign(vibration=level) for level in (4, 8, 80, 800, 80_000))
    assert np.all(np.diff([monitor.score(each).scores["score"][49] for each in rows]) > 0)


def test_stacked_interleaved_and_shuffled_rows_agree(monitor, history, new):
    stacked = monitor.score(new).scores
    for reorder in (lambda rows: rows.sort_values("timestamp"), lambda rows: rows[::-1]):
        rows = reorder(new)
        scores = Monitor(**ROLES).fit(reorder(history)).score(rows).scores
        assert_frame_equal(scores.set_axis(rows.index).sort_index(), stacked)
    assert not stacked["alarm"][3 * HOURS :].any()  # P-03 ends in alarm, just above these rows


def test_short_and_unknown_assets_are_scored_and_marked(monitor, new):
    new.loc[new["pump"] == "P-03", "pump"] = "stranger"
    new.loc[:1, "pump"] = "short"
    scores = monitor.score(new).scores
    assert (scores["score"] > 0).all()
    assert scores["note"][:2].tolist() == ["warming up"] * 2
    assert scores.loc[3 * HOURS - 1, ["note", "alarm"]].tolist() == ["new asset", 1]


def test_assets_of_one_row_are_judged_against_the_fleet(history, new):
    monitor = Monitor(**ROLES, persistence=1).fit(history.assign(pump=history.index)[:1000])
    alarm = monitor.score(new.assign(pump=new.index + 5000)).scores["alarm"]
    assert alarm[new["fault"] == 0].mean() < 0.03 < 0.5 < alarm[new["fault"] == 1].mean()


def test_units_change_no_ranking(monitor, history, new):
    def rescaled(rows):
        return rows.assign(pressure=rows["pressure"] * 1e5, flow=rows["flow"] / 3600)

    scores = Monitor(**ROLES).fit(rescaled(history)).score(rescaled(new)).scores["score"]
    assert np.allclose(scores, monitor.score(new).scores["score"], rtol=1e-3)


def test_a_row_of_tenfold_readings_scores_high(monitor, healthy):
    healthy.loc[100, list(SENSORS)] *= 10
    found = monitor.score(healthy)
    assert found.scores["score"][100] > 2 * found.threshold


@pytest.mark.parametrize("sensor", SENSORS)
def test_a_shifted_sensor_is_named_first(monitor, healthy, sensor):
    healthy.loc[100, sensor] += 10 * SENSORS[sensor][2]
    assert monitor.score(healthy).scores["sensor_1"][100] == sensor


def test_the_budget_changes_with_no_refit(monitor, healthy):
    strict, lax = (monitor.score(healthy, budget=share, persistence=1) for share in (0.001, 0.2))
    assert strict.threshold > lax.threshold
    assert strict.scores["alarm"].mean() < 0.01 and 0.1 < lax.scores["alarm"].mean() < 0.4
    assert strict.scores["score"].equals(lax.scores["score"])


def test_two_fits_agree_and_leave_the_global_generator(monitor, history, new):
    before = np.random.get_state()  # noqa: NPY002
    assert_frame_equal(Monitor(**ROLES).fit(history).score(new).scores, monitor.score(new).scores)
    np.testing.assert_equal(np.random.get_state(), before)  # noqa: NPY002


def test_a_method_that_learns_its_rows_by_heart_is_calibrated_out_of_sample():
    past, later = (pd.DataFrame(np.random.default_rng(i).normal(size=(900, 8))) for i in (0, 1))
    by_heart = wearsift.detector("sklearn.svm.OneClassSVM", gamma=0.5)
    monitor = Monitor(by_heart, budget=0.2).fit(past)
    assert np.mean(monitor.detector.train_scores_ > monitor.threshold()) < 0.01
    assert monitor.score(later).scores["alarm"].mean() < 0.4


@pytest.mark.parametrize("method", ["ocsvm", "iforest", "read-unsup"])
def test_scores_with_a_ceiling_or_a_scale_of_their_own(history, healthy, method):
    monitor = Monitor(method, **ROLES).fit(history)
    assert monitor.score(healthy).scores["alarm"].mean() <= 0.01


@pytest.mark.parametrize("method", ["ocsvm", "iforest"])
def test_scores_that_level_off_still_alarm_and_show_the_historys_faults(history, healthy, method):
    monitor = Monitor(method, **ROLES).fit(history)
    healthy.loc[100:150, list(SENSORS)] *= 2
    assert monitor.score(healthy).scores["alarm"][105:150].all()
    truth = pump_fleet(4, 1000, 0.1)["fault"][monitor.history_.suspect]
    assert len(truth) > 100 and truth.mean() > 0.8


def test_known_faults_stay_out_of_the_threshold():
    past = pump_fleet(4, 1000, 0.4)
    monitor = Monitor("pca", **ROLES, label="fault").fit(past)
    healthy = monitor.history_.scores[past["fault"] == 0]
    assert monitor.calibration_.centre == Calibration.fit(healthy).centre


def test_a_history_that_never_varies_is_refused(history):
    with pytest.raises(InputError, match="scores alike"):
        Monitor(**ROLES).fit(history.assign(**dict.fromkeys(SENSORS, 1.5)))


def test_a_saved_model_scores_the_same(monitor, new, tmp_path):
    monitor.save(tmp_path / "model")
    assert_frame_equal(
        Monitor.load(tmp_path / "model").score(new).scores, monitor.score(new).scores
    )


def test_tables_of_noise_seldom_have_a_suspect_row():
    tables = (np.random.default_rng(seed).normal(size=(2000, 5)) for seed in range(20))
    monitors = (Monitor().fit(pd.DataFrame(table, columns=list("abcde"))) for table in tables)
    assert sum(monitor.history_.suspect.any() for monitor in monitors) <= 2
