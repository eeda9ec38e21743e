"""The fleet's page and a back-test's, in a real browser."""

import re

import numpy as np
import pandas as pd
import pytest

from tests.monitoring.pumps import ROLES, day, during, fitted, log_of, pumps, with_fault
from wearsift import Monitor, backtest
from wearsift.monitoring.traces import Trace
from wearsift.report.fleet import charts, page
from wearsift.report.fleet.backtest import write_backtest_report

PUMP, SENSOR = "</script><img src=x onerror=alert(1)>", '<a href="x">vib</a> $x$'
LOG = log_of((PUMP, 45, 46, "fault", "<u>noisy</u>"))
PLOT = "#asset-1 .plot"


def plant():
    rows = with_fault(pumps(50, shifts=True), "P-02", 43)
    rows = rows[~during(rows, "P-02", 41, 42)].replace({"pump": {"P-02": PUMP}})
    return rows.rename(columns={"vibration": SENSOR})


def shown(tab):
    return pd.to_datetime(
        tab.evaluate(f"[...document.querySelectorAll('{PLOT}')].at(-1).layout.xaxis.range"),
        format="mixed",
    )


def test_the_fleet_page_can_be_worked_in_and_names_stay_text(tmp_path, visit):
    monitor, new = fitted(plant(), 40)
    found = monitor.score(new, maintenance=LOG, curves=True)
    page.write_fleet_report(tmp_path / "fleet.html", found, "<i>")
    tab = visit(tmp_path / "fleet.html")
    tab.set_viewport_size({"width": 1000, "height": 1200})
    tab.wait_for_selector("#asset-1 .drawn")
    assert tab.inner_text("h1") == "1 of 3 assets is in alarm."
    assert tab.inner_text("#asset-1 h3") == PUMP
    assert tab.inner_text("#asset-1 .story") == found.events["story"][0]
    assert tab.locator("#asset-1 figcaption b").first.inner_text() == SENSOR
    assert tab.inner_text("#asset-1 ol").endswith("fault (<u>noisy</u>)")
    assert tab.locator("main img, main i, main u, main a[href=x]").count() == 0
    marks = tab.evaluate(
        f"document.querySelector('{PLOT}').data.slice(0, 4).map(t => t.x.length / 5)"
    )
    assert marks[0] > 4 and marks[1:] == [1, 1, 1]  # stops; the event, the gap and the entry

    own = new[new["pump"] == PUMP].set_index("timestamp")[SENSOR]

    def read_out():
        time, values = tab.locator("#asset-1 output").all_inner_texts()[:2]
        assert float(re.match(r"read (\S+),", values)[1]) == pytest.approx(own[time], rel=1e-3)
        return pd.Timestamp(time)

    tab.locator(PLOT).first.hover(position={"x": 500, "y": 50})
    tab.wait_for_function("document.querySelector('#asset-1 output').value")
    assert day(44.5) < (hovered := read_out()) < day(45.5)
    tab.focus("#asset-1 .chart")
    tab.keyboard.press("ArrowLeft")
    assert read_out() == hovered - pd.Timedelta("1h")
    whole = shown(tab)
    tab.keyboard.press("+")
    assert np.ptp(shown(tab)) / np.ptp(whole) == pytest.approx(0.5, abs=0.01)
    tab.get_by_label("Show all").first.click()
    box = tab.locator(PLOT).first.bounding_box()
    tab.mouse.move(box["x"] + 300, box["y"] + 50)
    tab.mouse.down()
    tab.mouse.move(box["x"] + 400, box["y"] + 50, steps=3)
    tab.mouse.up()
    tab.wait_for_function(
        f"[...document.querySelectorAll('{PLOT}')].at(-1).layout.xaxis.range[0] > '2026-02-12'"
    )
    assert np.ptp(shown(tab)) / np.ptp(whole) == pytest.approx(0.11, abs=0.02)

    tab.fill("#filter", "p-03")
    assert tab.locator(".machine:visible h3").all_inner_texts() == ["P-03"]
    tab.locator("#ranking a:visible").click()
    tab.wait_for_selector(".machine:visible .drawn")


def test_a_backtests_page_says_what_was_caught(tmp_path, visit):
    rows = plant().drop(columns="fault")
    log = pd.concat([LOG, log_of(("P-01", 42, 42, "fault"))])
    found = backtest(Monitor(**ROLES), rows, maintenance=log, start=day(40))
    write_backtest_report(tmp_path / "report.html", found)
    tab = visit(tmp_path / "report.html")
    assert tab.inner_text("h1") == "1 of 2 logged faults would have been caught."
    assert tab.locator("#faults td[data-label=Result]").all_inner_texts() == ["missed", "caught"]
    assert tab.locator("#budgets tbody tr").count() == 6
    assert tab.locator(".machine h3").all_inner_texts() == ["P-01", PUMP, "P-03"]
    assert tab.locator("main img, main u").count() == 0


def test_thinning_drops_no_peak_whatever_the_pieces():
    rng = np.random.default_rng(0)
    times = np.cumsum(rng.integers(1, 4, 5000)).astype(float)[:, None].repeat(2, axis=1)
    values = rng.standard_cauchy((5000, 5)).astype(np.float32)
    values[rng.random(values.shape) < 0.3] = np.nan
    trace = Trace(["a"], times[:1], values[:1], values[:1])
    for rows in np.array_split(np.arange(1, 5000), 9):
        trace = trace.followed_by(Trace(["a"], times[rows], values[rows], values[rows])).thinned(
            100
        )
    assert 40 < len(trace.times) <= 100
    groups = pd.DataFrame(values).groupby(trace.times[:, 0].searchsorted(times[:, 0], "right"))
    np.testing.assert_array_equal(trace.high, groups.max())
    np.testing.assert_array_equal(trace.low, groups.min())


def test_a_daily_page_keeps_the_last_month_and_a_large_fleet_is_drawn_in_part(
    tmp_path, monkeypatch
):
    monitor, new = fitted(pumps(80), 40)
    state = monitor.score(new[new["timestamp"] < day(79)], curves=True).state
    found = monitor.score(new[new["timestamp"] >= day(79)], state=state, curves=True)
    assert np.ptp(found.traces["P-01"].times) / 86400e6 == pytest.approx(31, abs=0.2)
    monkeypatch.setattr(page, "MOST_CURVES", 2)
    monkeypatch.setattr(charts, "_BYTES", 7200)
    page.write_fleet_report(tmp_path / "fleet.html", found)
    html = (tmp_path / "fleet.html").read_text("utf-8")
    curves = re.findall(r'application/json">(.*?)</script>', html)
    assert len(curves) == 2 and len("".join(curves)) < 7200 * 4 / 3
    assert "The first 2 of 3 machines" in html and all(f"P-0{n}" in html for n in (1, 2, 3))
