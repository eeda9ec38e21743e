"""Missing evidence is never health, and one bad row harms no other."""

import numpy as np
import pandas as pd
import pytest

from tests.monitoring.pumps import day, during, fitted, pumps, statuses, with_fault
from wearsift.monitoring.simulation import SENSORS

COLUMNS = ["load", *SENSORS]


@pytest.fixture(scope="module", params=["sift", "knn"])
def failing(request):
    """P-02's bearing fails from day 65 on."""
    return fitted(with_fault(pumps(80), "P-02", 65), 60, request.param)


def hidden(rows, lost, columns, how):
    if how == "dropped":
        return rows[~lost]
    rows = rows.copy()
    rows.loc[lost, columns] = (
        np.nan if how == "blank" else rows.loc[lost, columns].iloc[0].to_numpy()
    )
    return rows


def test_hiding_any_readings_never_ends_an_alarm(failing):
    monitor, new = failing
    rng = np.random.default_rng(0)
    for _ in range(60):
        columns = rng.choice(COLUMNS, rng.integers(1, 8), replace=False).tolist()
        how, since = rng.choice(["blank", "frozen", "dropped"]), rng.uniform(66, 79.9)
        found = monitor.score(hidden(new, during(new, "P-02", since), columns, how))
        asset = found.fleet.iloc[0]
        assert (asset["asset"], asset["status"]) == ("P-02", "alarm"), (columns, how, since)
        assert asset["health"] < 50 and asset["since"] < day(66)


@pytest.mark.parametrize(
    ("how", "since"), [("blank", 75), ("frozen", 75), ("dropped", 75), ("dropped", 0)]
)
def test_a_machine_that_sends_nothing_usable_has_no_data(failing, how, since):
    monitor, new = failing
    found = monitor.score(hidden(new, during(new, "P-03", since), COLUMNS, how))
    assert statuses(found) == {"P-02": "alarm", "P-03": "no data", "P-01": "ok"}
    assert found.fleet["health"].isna().tolist() == [False, True, False]
    assert found.scores["health"][found.scores["note"] == "no data"].isna().all()


@pytest.mark.parametrize(("how", "words"), [("blank", "no longer"), ("frozen", "frozen")])
def test_a_dead_sensor_is_named_with_its_machine(failing, how, words):
    monitor, new = failing
    found = monitor.score(hidden(new, during(new, "P-01", 75), ["flow"], how))
    assert any(note.startswith(f"flow of P-01: {words}") for note in found.notes)


def test_a_stop_is_no_recovery():
    monitor, new = fitted(with_fault(pumps(80, shifts=True), "P-02", 68), 60)
    found = monitor.score(new[new["timestamp"] < day(73.5)])  # a Sunday
    assert statuses(found) == {"P-02": "alarm", "P-01": "stopped", "P-03": "stopped"}
    assert len(monitor.score(new).events) == 1


def test_a_high_score_that_has_not_lasted_is_watched(failing):
    monitor, new = failing
    new = new.copy()
    new.loc[during(new, "P-01", 80 - 2 / 24), "vibration"] *= 10
    asset = monitor.score(new).fleet.iloc[1]
    assert (asset["asset"], asset["status"], asset["health"]) == ("P-01", "watch", 50)


@pytest.mark.parametrize(("rows", "ahead"), [(1, 9000), (24, 30)])
def test_rows_dated_far_ahead_blind_nothing(failing, rows, ahead):
    monitor, new = failing
    first = new[new["timestamp"] < day(63)].copy()
    wrong = first.index[first["pump"] == "P-02"][-rows:]
    first.loc[wrong, "timestamp"] += pd.Timedelta(days=ahead)
    earlier = monitor.score(first)
    assert set(statuses(earlier).values()) == {"ok"} or rows > 1
    found = monitor.score(new[new["timestamp"] >= day(63)], state=earlier.state)
    assert statuses(found) == {"P-02": "alarm", "P-01": "ok", "P-03": "ok"}
    assert found.scores["score"].notna().all()


def test_late_rows_are_scored_once_and_move_no_status(failing):
    monitor, new = failing
    late = during(new, "P-02", 61, 63)
    found = monitor.score(new, state=monitor.score(new[~late]).state)
    assert (found.scores["note"] == "late").equals(late)
    assert found.scores["score"].notna().equals(late)
    assert statuses(found)["P-02"] == "alarm"
    assert set(monitor.score(new, state=found.state).scores["note"]) == {"seen before"}


def test_a_row_that_cannot_be_scored_keeps_its_place_and_its_reason(failing):
    monitor, new = failing
    new = new.astype({"timestamp": str})
    new.loc[5, "timestamp"], new.loc[9, "pump"] = "2026-02-31 00:00:00", None
    scores = monitor.score(new).scores
    assert scores["note"][[5, 9]].tolist() == ["impossible time", "no asset"]
    assert scores["score"].isna().sum() == 2
