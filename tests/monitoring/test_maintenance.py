"""Faults, dismissals and repairs in the log; refits; and what an event says."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from tests.monitoring.pumps import (
    ROLES,
    day,
    days_of,
    during,
    fitted,
    log_of,
    pumps,
    scaled,
    start_days,
    statuses,
    with_fault,
)
from wearsift import AE, PCA, InputError, Monitor, Sift
from wearsift.monitoring.events import Event, Evidence
from wearsift.monitoring.maintenance import Log
from wearsift.monitoring.precedents import Precedents
from wearsift.monitoring.repairs import Renewal
from wearsift.monitoring.state import FleetState
from wearsift.monitoring.stories import Teller

FLUSH = {"flow": 1.2, "pressure": 0.8}
OVERHAUL = {"vibration": 0.6, "flow": 1.15}


def test_a_logged_fault_is_not_learned_however_long_it_lasted():
    rows = with_fault(with_fault(pumps(80), "P-01", 15, 55), "P-01", 70)
    log = log_of(("P-01", 15, 54, "fault", "outer race"))
    unaware, new = fitted(rows, 60)
    assert statuses(unaware.score(new))["P-01"] != "alarm"
    found = fitted(rows, 60, maintenance=log)[0].score(new, maintenance=log[:0])
    assert start_days(found.events) == [70]
    assert (
        "It had a like event from 2026-01-16 00:00, logged as fault (outer race)."
        in found.events["story"][0]
    )


def test_an_unknown_machine_stops_a_fit_and_is_named_by_a_daily_run():
    log = log_of(("P-1", 5, 6, "fault"))
    with pytest.raises(InputError, match="row 1: unknown machine 'P-1'; did you mean 'P-01'"):
        fitted(pumps(30), 20, maintenance=log)
    monitor, new = fitted(pumps(30), 20)
    assert "unknown machine(s) P-1" in monitor.score(new, maintenance=log).notes[-1]


@pytest.mark.parametrize("life", [{}, {"shifts": True, "lag": 1.5}])
def test_a_dismissed_alarm_is_learned_but_nothing_larger_or_other_is(life, tmp_path):
    rows = pumps(130, **life)
    for pump, first in (("P-01", 40), ("P-01", 75), ("P-02", 82), ("P-01", 117)):
        scaled(rows, pump, first, first + 2, **FLUSH)
    scaled(rows, "P-01", 89, 91, flow=1.6, pressure=0.4)
    scaled(rows, "P-01", 103, 105, flow=0.8, pressure=1.2)
    with_fault(rows, "P-01", 117, 119, "rubbing seal")
    monitor, new = fitted(rows, 70)
    assert start_days(monitor.score(new).events, "P-01") == [75, 89, 103, 117]
    fitted(rows, 70, maintenance=log_of(("P-01", 40, 41, "normal")))[0].save(tmp_path / "model")
    events = Monitor.load(tmp_path / "model").score(new).events
    assert (start_days(events, "P-01"), start_days(events, "P-02")) == ([89, 103, 117], [82])


def test_a_dismissal_closes_the_event_and_holds_until_it_gets_clearly_worse():
    monitor, new = fitted(
        scaled(scaled(pumps(70), "P-01", 52, flow=1.06), "P-01", 64, flow=1.3), 50
    )
    days, log = days_of(new), log_of(("P-01", 52, 53, "normal"))
    found = monitor.score(pd.concat(days[:5]))
    assert statuses(found)["P-01"] == "alarm"
    again = monitor.score(days[4], state=found.state, maintenance=log)
    assert statuses(again)["P-01"] == "watch"
    found = monitor.score(pd.concat(days[5:14]), state=found.state, maintenance=log)
    assert found.events.empty
    assert (found.scores.query("pump == 'P-01'")["note"] == "dismissed").all()
    found = monitor.score(pd.concat(days[14:]), state=found.state, maintenance=log)
    assert start_days(found.events) == [64]


@pytest.mark.parametrize(("method", "life"), [(None, {}), (None, {"shifts": True}), ("knn", {})])
def test_a_repair_gives_a_new_baseline_with_or_without_a_refit(method, life):
    rows = scaled(with_fault(pumps(130, **life), "P-01", 63, 68), "P-01", 68, **OVERHAUL)
    rows.loc[during(rows, "P-01", 124), "winding_temp"] += 15
    log = log_of(("P-01", 63, 67, "fault"), ("P-01", 67, 67, "repair"))
    monitor, new = fitted(rows, 60, method)
    assert monitor.score(new).scores["alarm"][during(new, "P-01", 70, 124)].any()
    events = monitor.score(new, maintenance=log).events
    assert set(start_days(events)) - set(range(63, 68)) - set(range(125, 130)) == {124}
    for until in (70, 115):  # while the earlier rows are the most, and once they are not
        monitor, new = fitted(rows, until, method, maintenance=log)
        assert start_days(monitor.score(new).events)[0] == 124


def test_a_fault_soon_after_a_repair_is_not_taken_for_the_baseline():
    monitor, new = fitted(with_fault(scaled(pumps(80), "P-01", 62, **OVERHAUL), "P-01", 65), 60)
    found = monitor.score(new, maintenance=log_of(("P-01", 61, 61, "repair")))
    assert (start_days(found.events), statuses(found)["P-01"]) == ([65], "alarm")
    first_hours = new[new["timestamp"] < day(62.5)]
    assert (
        statuses(monitor.score(first_hours, maintenance=log_of(("P-01", 61, 61, "repair"))))["P-01"]
        == "watch"
    )


def test_a_repair_logged_late_closes_its_own_alarm_and_no_later_one():
    rows = with_fault(scaled(pumps(100), "P-01", 62, **OVERHAUL), "P-02", 85)
    monitor, new = fitted(rows, 60)
    log = log_of(("P-01", 61, 61, "repair"), ("P-02", 61, 61, "repair"), ("P-03", 10, 10, "repair"))
    state = monitor.score(new[new["timestamp"] < day(90)]).state
    repeated = monitor.score(new[new["timestamp"] < day(90)], state=state, maintenance=log)
    assert statuses(repeated)["P-01"] == "watch"
    found = monitor.score(new, state=repeated.state, maintenance=log)
    assert statuses(found) == {"P-01": "ok", "P-02": "alarm", "P-03": "ok"}
    assert list(found.state.renewals) == ["P-01"]
    assert any(note.startswith("the repair of P-02 was too long ago") for note in found.notes)


def test_a_new_gain_is_learned_as_a_line():
    expected = np.tile([100.0, 200.0], 150)[:, None]
    renewal, noise = Renewal.begun(0, 256, 1), np.full_like(expected, 10)
    shifts, trusted = renewal.shifts(1.1 * expected, 0.1 * expected, noise, np.zeros(300, bool))
    assert shifts[-2:, 0] == pytest.approx([10, 20])
    assert trusted.sum() == 256 // 12


def test_daily_runs_with_a_log_equal_one_run(tmp_path):
    rows = scaled(with_fault(pumps(62), "P-01", 51, 55), "P-01", 55, **OVERHAUL)
    scaled(scaled(rows, "P-02", 30, 32, **FLUSH), "P-02", 53, 55, **FLUSH)
    scaled(rows, "P-03", 53, current=1.1)
    entries = (
        ("P-02", 30, 31, "normal"),
        ("P-01", 54.5, 54.99, "repair"),
        ("P-03", 54.2, 54.4, "normal"),
    )
    monitor, new = fitted(rows, 50, maintenance=log_of(*entries))
    whole, runs, state = monitor.score(new), [], None
    for part in days_of(new):
        runs.append(monitor.score(part, state=state))
        runs[-1].state.save(tmp_path / "state")
        state = FleetState.load(tmp_path / "state")
    scores = pd.concat(run.scores for run in runs).sort_values(["pump", "timestamp"])
    assert_frame_equal(scores.reset_index(drop=True), whole.scores, rtol=1e-4)
    events = pd.concat(run.events for run in runs).drop_duplicates(["asset", "start"], keep="last")
    same = ["asset", "start", "end", "rows", "sensors", "trend", "peak_time"]
    assert events[same].values.tolist() == whole.events[same].values.tolist() != []


@pytest.mark.parametrize("told", [True, False])
def test_an_open_event_outlasts_a_refit_on_its_own_rows(told):
    rows = with_fault(pumps(100), "P-01", 50).drop(columns="fault")
    old, new = fitted(rows.assign(fault=0), 50)
    before = old.score(new[new["timestamp"] < day(90)])
    history = rows[rows["timestamp"] < day(90)].drop(columns="current")
    monitor = Monitor(**ROLES).fit(history, state=before.state if told else None)
    found = monitor.score(new, state=before.state)
    assert found.fleet.iloc[0][["asset", "status", "since"]].tolist() == [
        "P-01",
        "alarm",
        before.events["start"][0],
    ]
    assert found.fleet["sensors"][0] == before.events["sensors"][0] == "vibration"
    assert not found.events["new"].any()
    assert found.scores["alarm"].any() == told
    assert any("learned its rows" in note for note in found.notes) != told
    closed = monitor.score(
        new, state=found.state, maintenance=log_of(("P-01", 99.5, 99.5, "repair"))
    )
    assert statuses(closed)["P-01"] != "alarm"


def test_an_event_tells_its_readings_its_trend_and_a_sisters_like_event():
    rows = with_fault(with_fault(pumps(80), "P-02", 52, 55), "P-03", 57, 60, "poor cooling")
    growing = during(rows, "P-01", 70)
    rows.loc[growing, ["vibration", "bearing_temp"]] += np.outer(
        np.linspace(0, 2, growing.sum()), [0.9, 3]
    )
    monitor, new = fitted(rows.rename(columns={"vibration": "vibration (mm/s)"}), 50)
    log = log_of(("P-02", 56, 56, "repair", "new bearing"))
    state = monitor.score(new[new["timestamp"] < day(65)], maintenance=log).state
    found = monitor.score(new, state=state)
    (event,) = found.events.itertuples()
    assert (event.trend, found.fleet["story"][0]) == ("worsening", event.story)
    assert event.reading - event.expected == pytest.approx(1.8, abs=0.3)
    assert (
        f"read {event.reading:.1f} mm/s against {event.expected:.1f} mm/s expected" in event.story
    )
    assert "P-02 had a like event from 2026-02-22" in event.story
    assert event.story.endswith("logged as repair (new bearing).")


@pytest.mark.parametrize(
    ("sizes", "trend"),
    [
        (np.arange(100.0), "worsening"),
        (np.arange(-100.0, 0), "easing"),
        (np.ones(100), "steady"),
        (np.ones(5), ""),
    ],
)
def test_an_events_course_is_the_same_in_any_pieces(sizes, trend):
    column = sizes[:, None]
    rows = Evidence(
        np.arange(len(sizes)), np.abs(sizes), np.ones_like(column), column, 0 * column, column
    )
    whole, pieces = Event.begun(0, 1).extended(rows), Event.begun(0, 1)
    for start in range(0, len(sizes), 7):
        pieces = pieces.extended(rows[start : start + 7])
    assert whole.trend == trend
    for name, value in vars(whole).items():
        np.testing.assert_array_equal(getattr(pieces, name), value)


def test_an_alarm_that_ended_in_a_repair_is_not_learned_by_the_refit():
    rows, log = with_fault(pumps(70), "P-01", 52, 58), log_of(("P-01", 57, 57, "repair"))
    monitor, new = fitted(rows, 50, maintenance=log)
    monitor.fit(rows.drop(columns="fault"), state=monitor.score(new).state)
    unlearned = np.isnan(monitor.history_.scores)
    assert not (unlearned & ~during(rows, "P-01", 52, 58)).any()
    assert unlearned[during(rows, "P-01", 52.2, 58)].all()


def test_a_first_export_that_overlaps_the_history_is_no_cold_start():
    rows = pumps(70, shifts=True, lag=1.5)
    monitor, new = fitted(rows, 60)
    overlapping = rows[rows["timestamp"] >= day(59)].drop(columns="fault")
    scores = monitor.score(overlapping).scores["score"][
        overlapping["timestamp"].to_numpy() >= day(60)
    ]
    np.testing.assert_allclose(scores, monitor.score(new).scores["score"], atol=0.5)


@pytest.mark.parametrize(
    "method", [AE(epochs=1, min_updates=0), PCA(window=3, smoothing=4), Sift(window=2)], ids=repr
)
def test_any_method_takes_a_log_that_covers_a_whole_machine_or_its_end(method):
    rows = with_fault(scaled(pumps(40), "P-01", 10, 12, **FLUSH), "P-02", 25)
    entries = [("P-01", 10, 11, "normal"), ("P-01", 29.9, 29.9, "repair"), ("P-01", 5, 5, "repair")]
    log = log_of(*entries, ("P-02", 25, 50, "fault"), ("P-03", 0, 50, "fault"))
    monitor, new = fitted(rows, 30, method, maintenance=log)
    assert np.isfinite(monitor.score(new).scores["score"]).all()


def test_late_rows_are_judged_by_the_new_baseline():
    monitor, new = fitted(scaled(pumps(90), "P-01", 62, **OVERHAUL), 60)
    log, late = log_of(("P-01", 61, 61, "repair")), during(new, "P-01", 80, 82)
    state = monitor.score(new[~late], maintenance=log).state
    found = monitor.score(new[late], state=state, maintenance=log)
    assert set(found.scores["note"]) == {"late"} and found.events.empty


def test_a_story_gives_the_mean_where_the_peak_row_shows_little():
    excess = np.array([[-12.0], [-12], [-12], [0.4]])
    rows = Evidence(
        np.arange(4), np.arange(4.0), np.ones((4, 1)), 50 + excess, 0 * excess + 50, excess
    )
    teller = Teller(["flow"], {"flow": "l/s"}, "numbers", 1, Log(), Precedents([], ["flow"]))
    assert teller.story("A", Event.begun(0, 1).extended(rows), False) == (
        "A was in alarm from 0 to 3. At its peak (3), flow read 50.40 l/s against 50.00 l/s "
        "expected. On average, flow read 8.9 l/s too low."
    )


@pytest.mark.parametrize("kind", ["normal", "repair"])
def test_the_log_closes_the_alarm_of_a_machine_that_has_gone_silent(kind):
    rows = with_fault(pumps(60), "P-01", 52)
    monitor, new = fitted(rows[~during(rows, "P-01", 55)], 50)
    assert statuses(monitor.score(new))["P-01"] == "alarm"
    found = monitor.score(new, maintenance=log_of(("P-01", 58, 58, kind)))
    assert statuses(found)["P-01"] == "no data"


def test_an_event_is_not_like_one_in_the_other_direction():
    rows = scaled(scaled(pumps(70), "P-01", 52, 54, current=0.85), "P-02", 58, 60, current=1.15)
    monitor, new = fitted(scaled(rows, "P-03", 64, 66, current=0.85), 50)
    low, high, low_again = monitor.score(new).events["story"]
    assert "like event" not in low + high
    assert "P-01 had a like event" in low_again
