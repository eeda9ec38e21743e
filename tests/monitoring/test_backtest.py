import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from tests.monitoring.pumps import (
    ROLES,
    day,
    days_of,
    log_of,
    pumps,
    scaled,
    start_days,
    with_fault,
)
from wearsift import InputError, Monitor, backtest
from wearsift.monitoring.events import Event
from wearsift.monitoring.maintenance import Entry, Log
from wearsift.monitoring.thresholds import MONTH
from wearsift.monitoring.verdicts import Verdicts

LOG = log_of(
    ("P-01", 43, 46, "fault"),
    ("P-01", 46, 46, "repair"),
    ("P-02", 44, 45, "normal"),
    ("P-03", 42, 42, "fault"),  # which shows in no sensor
    ("P-03", 48, 53, "fault"),  # under way at the refit
)
SAME = ["asset", "start", "end", "rows", "peak", "sensors"]


def plant(**life):
    rows = with_fault(with_fault(pumps(60, **life), "P-01", 43, 47), "P-03", 48, 54, "poor cooling")
    scaled(rows, "P-01", 47, vibration=0.7)
    for first in (44, 56):
        scaled(rows, "P-02", first, first + 2, flow=1.2, pressure=0.8)
    return rows.drop(columns="fault")


def replayed(rows, log=LOG, **options):
    return backtest(Monitor(**ROLES, **options), rows, maintenance=log, start=day(40), refit="10d")


@pytest.fixture(scope="module")
def found():
    return replayed(plant())


def test_its_alarms_are_those_of_real_daily_runs(found):
    rows, state, events = plant(), None, []
    for today in days_of(rows[rows["timestamp"] >= day(40)]):
        morning = today["timestamp"].min()
        log = LOG[LOG["end"] < morning]
        if morning in (day(40), day(50)):
            history = rows[rows["timestamp"] < morning]
            monitor = Monitor(**ROLES).fit(history, maintenance=log, state=state)
        run = monitor.score(today, state=state, maintenance=log)
        state, events = run.state, [*events, run.events]
    lived = pd.concat(events).drop_duplicates(["asset", "start"], keep="last")
    lived = lived.sort_values(["asset", "start"], ignore_index=True)
    assert_frame_equal(found.events[SAME], lived[SAME], rtol=1e-4)
    assert start_days(lived) == [43, 44, 48]


def test_it_says_what_was_caught_missed_and_false(found):
    assert found.events["verdict"].tolist() == ["fault", "false", "fault"]
    assert not found.events["story"].str.contains("has been").any()
    assert found.faults[["asset", "caught"]].values.tolist() == [
        ["P-03", 0],
        ["P-01", 1],
        ["P-03", 1],
    ]
    summary = found.summary
    assert (summary["faults"], summary["caught"], summary["fits"]) == (3, 2, 2)
    assert summary["false_alarms_per_month"] == pytest.approx(1 / (3 * 20 / 30.44))
    assert summary["median_lead_hours"] == pytest.approx((72 + 120) / 2, abs=5)


def test_the_other_limits_give_what_they_would_have():
    rows = plant(lag=1.5, colour=2)
    usual, loose = (
        backtest(Monitor(**ROLES, false_alarms=limit), rows, maintenance=LOG, start=day(40))
        for limit in (0.25, 16)
    )
    foreseen = usual.budgets.set_index("setting").loc[16]
    assert foreseen.to_dict() == {name: loose.summary[name] for name in foreseen.index}
    assert loose.summary["alarms"] > usual.summary["alarms"]


def test_no_later_row_or_entry_changes_an_earlier_alarm(found):
    rows = plant()
    later = rows["timestamp"] >= day(55)
    rows.loc[later, ["flow", "load"]] *= 3
    rows["late sensor"] = np.where(later, np.random.default_rng(0).normal(size=len(rows)), np.nan)
    log = pd.concat([LOG, log_of(("P-03", 48, 57, "normal"), ("P-02", 30, 58, "fault"))])
    events = replayed(rows, log).events
    earlier = events[events["start"] < day(55)].reset_index(drop=True)
    assert_frame_equal(earlier[SAME], found.events[SAME])


def test_a_long_export_with_no_log_lists_its_alarms(tmp_path):
    long = plant().melt(["timestamp", "pump"], var_name="tag")
    long[~long["timestamp"].between(day(50), day(55), "left")].to_csv(
        tmp_path / "tags.csv", index=False
    )
    monitor = Monitor(**ROLES, tag="tag", value="value")
    found = backtest(monitor, tmp_path / "tags.csv", start="10 Feb 2026", refit="5d")
    assert {43, 44, 48} <= set(start_days(found.events))
    assert (found.summary["faults"], found.summary["false_alarms_per_month"]) == (0, None)


def test_one_alarm_over_two_faults_warns_of_the_second_only_from_the_firsts_end():
    hour = 3600e6
    faults = [
        Entry("a", "fault", a * hour, b * hour, b * hour) for a, b in ((10, 20), (30, 44), (70, 80))
    ]
    verdicts = Verdicts(Log(faults), True, "local dates", 0, 200 * hour, 2 * MONTH / hour, hour)
    spans = [("a", 8, 35), ("b", 12, 15), ("a", 85, 86), ("a", 120, 121)]
    events = [(name, Event(a * hour, b * hour, 1, *[None] * 8)) for name, a, b in spans]
    counts = verdicts.on_events(events)
    assert (counts["caught"], counts["median_lead_hours"]) == (2, (12 + 24) / 2)
    assert (counts["false_alarms"], counts["false_alarms_per_month"]) == (2, 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start": "2030-01-01"}, "--start .*not within the rows, from 2026-01-01"),
        ({"start": "soon"}, "--start .*'soon' is not a date"),
        ({"start": "2026-01-01 03:00"}, "the fit before 2026-01-01 03:00: a history needs"),
        ({"refit": "30"}, "refit '30' does not suit the times"),
        ({"refit": "1s"}, "over 1,000 times"),
    ],
)
def test_wrong_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        backtest(Monitor(**ROLES), pumps(10), **options)
