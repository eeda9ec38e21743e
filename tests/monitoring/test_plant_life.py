"""Forward in time at the defaults: faults alarm, and ordinary plant life does not."""

import numpy as np
import pandas as pd
import pytest

from tests.monitoring.pumps import ROLES, day, during, fitted, pumps, statuses, with_fault
from wearsift import InputError, Monitor, Sift, SiftInformed
from wearsift.cli import summaries


def alarmed(found):
    return set(found.events["asset"])


def printed(monitor, capsys):
    summaries.describe_history(monitor)
    return " ".join(capsys.readouterr().out.split())


@pytest.mark.parametrize(
    "life",
    [{}, {"shifts": True, "lag": 2}, {"wander": 1}, {"colour": 6}, {"shifts": True, "wander": 1}],
    ids=str,
)
def test_only_the_faulty_pump_alarms(life):
    rows = with_fault(with_fault(pumps(240, **life), "P-01", 30, 37), "P-02", 200, 207)
    monitor, new = fitted(rows, 120)
    events = monitor.score(new).events
    assert events["asset"].tolist() == ["P-02"]
    assert day(200) <= events["start"][0] < day(202)
    assert events["sensors"][0].startswith("vibration")
    assert set(monitor.history_.periods["asset"]) == {"P-01"}


@pytest.mark.parametrize("method", ["sift", "knn"])
@pytest.mark.parametrize("per_hour", [1, 60])
def test_faster_logging_brings_no_more_false_alarms(method, per_hour):
    rows = with_fault(pumps(50, 2, per_hour=per_hour, lag=1, colour=0.2), "P-02", 45)
    monitor, new = fitted(rows, 20, method)
    events = monitor.score(new).events
    assert (events["start"] < day(45)).sum() <= 1
    assert events["ongoing"].tolist()[-1] and events["asset"].tolist()[-1] == "P-02"


def test_the_number_of_false_alarms_is_a_ceiling_that_moves_the_threshold():
    monitor, new = fitted(pumps(420, colour=3), 60, "pca")
    months = 3 * 360 / 30.44
    few, many = (monitor.score(new, false_alarms=count) for count in (0.25, 20))
    assert len(few.events) <= 0.25 * months < len(many.events) <= 20 * months
    with pytest.raises(InputError, match="not both"):
        monitor.score(new, false_alarms=1, budget=0.01)
    with pytest.raises(InputError, match="fitted on series"):
        Monitor(false_alarms=1).fit(new[["flow", "current"]])


def test_a_noisy_asset_has_a_threshold_of_its_own():
    rows = pumps(120)
    noisy = rows["pump"] == "P-03"
    rows.loc[noisy, "current"] += np.random.default_rng(0).normal(0, 3, noisy.sum())
    monitor, new = fitted(with_fault(rows, "P-01", 110, kind="rubbing seal"), 60, "knn")
    assert alarmed(monitor.score(new)) == {"P-01"}


@pytest.mark.parametrize("per_hour", [2, 6])
def test_persistence_follows_the_clock(per_hour):
    monitor, _ = fitted(pumps(30, 1, per_hour=6), 20, persistence="2h")
    new = with_fault(pumps(30, 1, per_hour=per_hour), "P-01", 25, kind="clogged inlet")
    new = new[new["timestamp"] >= day(20)]
    start = monitor.score(new).events["start"][0]
    assert pd.Timedelta("110min") <= start - day(25) <= pd.Timedelta("150min")
    with pytest.raises(InputError, match="such as 90s"):
        monitor.score(new, persistence="soon")


def test_stops_are_found_or_given(capsys):
    rows = pumps(90, shifts=True, lag=1)
    monitor, new = fitted(rows, 60)
    assert "Running when load > 0.0" in printed(monitor, capsys)
    assert (monitor.score(new).scores["note"] == "stopped").equals(new["load"] == 0)
    # A pump that never stopped in its history needs to be told.
    monitor, _ = fitted(pumps(60), 60, running="Current > 5")
    new = pumps(20, shifts=True)
    assert monitor.score(new).events.empty
    assert not fitted(pumps(60), 60)[0].score(new).events.empty
    with pytest.raises(InputError, match="did you mean 'current'"):
        fitted(rows, 60, running="curent > 5")


def test_a_sensor_that_falls_to_zero_is_no_stop():
    monitor, new = fitted(pumps(70, shifts=True), 60, conditions=[], ignore=["load"])
    new.loc[during(new, "P-01", 67), monitor.inputs_.running.column] = 0
    assert alarmed(monitor.score(new)) == {"P-01"}


def test_a_counter_is_judged_by_its_rate(capsys):
    rows = pumps(120)
    use = rows["current"] * np.where(during(rows, "P-02", 110), 1.3, 1)
    rows["energy"] = use.groupby(rows["pump"]).cumsum() % 80_000  # and it rolls over
    monitor, new = fitted(rows, 60)
    assert "Counters energy" in printed(monitor, capsys)
    (event,) = monitor.score(new).events.itertuples()
    assert (event.asset, event.peak_sensor) == ("P-02", "energy")
    assert event.reading - event.expected == pytest.approx(0.3 * 46, abs=5)


@pytest.mark.parametrize("roams", [False, True])
def test_an_angle_wraps_and_still_shows_a_real_turn(roams, capsys):
    rows = pumps(90)
    noise = np.random.default_rng(0).normal(0, 2, len(rows))
    turned = during(rows, "P-01", 85)
    angle = (noise + 10 + 25 * turned).cumsum() if roams else noise + 25 * turned
    monitor, new = fitted(rows.assign(vane=angle % 360), 60)
    assert "Angles vane" in printed(monitor, capsys)
    (event,) = monitor.score(new).events.itertuples()
    assert (event.asset, event.sensors) == ("P-01", "vane")
    assert (event.reading - event.expected) % 360 == pytest.approx(25, abs=8)


@pytest.mark.parametrize(("code", "share"), [(-9999, 0.005), (65535, 0.15), (8191, 0.02)])
def test_error_codes_are_no_fault_and_hide_none(code, share, capsys):
    rows = with_fault(pumps(80), "P-02", 70, kind="poor cooling")
    rows.loc[np.random.default_rng(0).random(len(rows)) < share, "winding_temp"] = code
    monitor, new = fitted(rows, 60)
    assert f"Error codes {code} in winding_temp" in printed(monitor, capsys)
    new.loc[:20, "flow"] = -9999  # which this column never held
    found = monitor.score(new)
    assert found.events[["asset", "sensors"]].to_numpy().tolist() == [["P-02", "winding_temp"]]
    assert any("21 error code(s) in flow" in note for note in found.notes)


def test_a_weekly_flush_is_normal_and_blinds_no_sensor(capsys):
    rows = with_fault(pumps(200), "P-01", 190, kind="clogged inlet")
    times = rows["timestamp"].dt
    flush = (rows["pump"] == "P-01") & (times.day_of_week == 3) & times.hour.between(2, 5)
    rows.loc[flush, ["flow", "pressure"]] *= 0.8
    monitor, new = fitted(rows, 140)
    assert "Recurs flow, pressure of P-01, every 7 days" in printed(monitor, capsys)
    (event,) = monitor.score(new).events.itertuples()
    assert day(190) < event.start < day(192)


def test_six_weeks_are_enough_to_learn_a_weekly_flush():
    rows = pumps(160, 2)
    times = rows["timestamp"].dt
    flush = (rows["pump"] == "P-01") & (times.day_of_week == 5) & times.hour.between(2, 6)
    rows.loc[flush, ["flow", "pressure"]] *= 0.8
    monitor, new = fitted(rows, 42)
    assert monitor.score(new).events.empty


def test_a_slowly_logged_sensor_and_a_gap_are_ordinary():
    rows = with_fault(pumps(90), "P-02", 85, kind="rubbing seal")
    rows.loc[rows["timestamp"].dt.hour % 6 > 0, "current"] = np.nan
    monitor, new = fitted(rows[~rows["timestamp"].between(day(65), day(75))], 60)
    assert statuses(monitor.score(new)) == {"P-02": "alarm", "P-01": "ok", "P-03": "ok"}


def test_a_lone_flat_step_becomes_normal_but_a_wider_or_growing_one_does_not():
    rows = with_fault(pumps(200), "P-02", 70)
    rows.loc[during(rows, "P-01", 70), "pressure"] += 0.7
    growing = during(rows, "P-03", 70)
    rows.loc[growing, "current"] += np.linspace(0, 20, growing.sum())
    monitor, new = fitted(rows, 60)
    found = monitor.score(new)
    assert statuses(found) == {"P-01": "watch", "P-02": "alarm", "P-03": "alarm"}
    assert day(100) < found.events.query("asset == 'P-01'")["end"].item() < day(130)
    assert any(note.startswith("pressure of P-01: at a new level") for note in found.notes)


def test_wear_in_the_history_hides_no_sudden_fault():
    rows = pumps(80, 4)
    rows["bearing_temp"] += 5 * (rows.groupby("pump").cumcount() / (80 * 24)) ** 2
    monitor, _ = fitted(rows, 80)
    assert monitor.detector.summary()["wearing"]
    new = with_fault(pumps(20, 4), "P-01", 10, kind="rubbing seal")
    assert monitor.score(new).scores["alarm"].groupby(new["fault"]).mean().round(1).tolist() == [
        0,
        1,
    ]


def test_contamination_counts_where_there_is_wear_too():
    rows = with_fault(pumps(80, 4), "P-01", 5, 12, kind="rubbing seal")
    rows["bearing_temp"] += 5 * (rows.groupby("pump").cumcount() / (80 * 24)) ** 2
    clean, dirty = (fitted(rows, 80, contamination=share)[0] for share in (0, 0.8))
    assert clean.detector.summary()["wearing"]
    for settings in ({}, {"budget": 0.005}):
        assert dirty.rule(**settings).threshold < clean.rule(**settings).threshold


@pytest.mark.parametrize("method", ["sift", "knn"])
@pytest.mark.parametrize("conditions", [["load"], []])
def test_expected_values_are_in_the_sensors_own_units(method, conditions):
    healthy = pumps(70)
    rows = healthy.copy()
    rows.loc[during(rows, "P-02", 65), "winding_temp"] += 20
    monitor, new = fitted(rows, 60, method, conditions=conditions)
    scores = monitor.score(new).scores[during(new, "P-02", 66)]
    truth = healthy["winding_temp"][during(healthy, "P-02", 66)].to_numpy()
    assert set(scores["sensor_1"]) == {"winding_temp"}
    np.testing.assert_allclose(scores["reading"], truth + 20)
    assert np.median(np.abs(scores["expected"] - truth)) < (3 if method == "sift" else 6)


def test_any_pieces_score_as_the_whole_and_no_later_row_counts():
    rows = with_fault(pumps(75, shifts=True, lag=2, wander=1), "P-02", 68)
    rows["energy"] = rows["current"].abs().groupby(rows["pump"]).cumsum()
    rows.loc[np.random.default_rng(0).random(len(rows)) < 0.05, "flow"] = np.nan
    monitor, new = fitted(rows[~rows["timestamp"].between(day(63), day(65))], 60)
    whole, state, pieces = monitor.score(new).scores, None, []
    cuts = np.sort(np.random.default_rng(1).choice(new["timestamp"], 12))
    for _, piece in new.groupby(cuts.searchsorted(new["timestamp"])):
        found = monitor.score(piece, state=state)
        state = found.state
        pieces.append(found.scores.set_axis(piece.index))
    assert whole["alarm"].any()
    pd.testing.assert_frame_equal(pd.concat(pieces).sort_index(), whole)


def test_conditions_beyond_the_history_are_named():
    monitor, new = fitted(pumps(70), 60)
    assert not monitor.score(new).notes
    assert "load lies far outside" in monitor.score(new.assign(load=2)).notes[0]


def test_a_detectors_own_conditions_are_kept():
    monitor = Monitor(Sift(conditions=["load"]), **ROLES | {"conditions": []})
    assert "load" not in monitor.fit(pumps(30).drop(columns="fault")).detector.sensors_


def test_labels_of_minus_one_and_one_are_refused():
    with pytest.raises(InputError, match="mark faults 1"):
        SiftInformed().fit(np.eye(20), np.resize([1, 1, -1], 20))


def test_a_pump_that_was_always_unlike_its_sisters_is_named():
    monitor, new = fitted(with_fault(pumps(70, 5), "P-04", 0), 60)
    assert monitor.odd_ == {"P-04": ["bearing_temp", "vibration"]}
    assert any("P-04 differed from its sisters" in note for note in monitor.score(new).notes)
