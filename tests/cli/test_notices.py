"""The daily job, with notices to a server on this machine."""

import json
import logging
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pandas as pd
import pytest

from tests.monitoring.pumps import day, days_of, during, log_of, pumps, with_fault

FIT = "fit history.csv --asset pump --time timestamp --conditions load -o model"
SCORE = "score model today.csv --state state --events events.csv"
SECRET = "hunter2-secret"


class Inbox(BaseHTTPRequestHandler):
    def do_POST(self):
        notice = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.server.is_up:
            self.server.notices.append(notice)
        self.send_response(200 if self.server.is_up else 500)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def inboxes(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    servers = [HTTPServer(("127.0.0.1", 0), Inbox) for _ in range(2)]
    for server in servers:
        server.notices, server.is_up = [], True
        server.address = f"json://user:{SECRET}@127.0.0.1:{server.server_port}/{SECRET}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield servers
    for server in servers:
        server.shutdown()
        server.server_close()


def titles(server):
    return [notice["title"].removeprefix("wearsift: ") for notice in server.notices]


def test_each_event_and_lost_machine_is_told_once_through_an_outage_and_a_refit(
    run, inboxes, monkeypatch, caplog
):
    rows = with_fault(with_fault(pumps(52), "P-01", 41, 49), "P-02", 43.1, 43.4, "poor cooling")
    rows = rows[~during(rows, "P-03", 44, 47) & ~during(rows, "P-03", 50)].drop(columns="fault")
    rows[rows["timestamp"] < day(40)].to_csv("history.csv", index=False)
    log_of(("P-01", 48, 48, "repair")).to_csv("log.csv", index=False)
    run(FIT)
    steady, flaky = inboxes
    monkeypatch.setenv("WEARSIFT_NOTIFY", f"{steady.address} {flaky.address}")
    caplog.set_level(logging.DEBUG, "apprise")
    for number, today in enumerate(days_of(rows[rows["timestamp"] >= day(40)]), 40):
        if number == 46:
            rows[rows["timestamp"] < day(46)].to_csv("history.csv", index=False)
            run(f"{FIT} --state state")
        today.to_csv("today.csv", index=False)
        flaky.is_up = number not in (43, 44)
        said = run(f"{SCORE} --maintenance log.csv", fails=not flaky.is_up)
        assert flaky.is_up or f"{number - 42} notice(s) could not be sent" in said
        assert SECRET.encode() not in Path("state").read_bytes()
        if number == 41:
            assert steady.notices[0]["message"] == pd.read_csv("events.csv")["story"][0] in said
            run(SCORE)
    told = ["alarm on P-01", "alarm on P-02", "no data from P-03", "no data from P-03"]
    assert titles(steady) == titles(flaky) == told
    assert SECRET not in run.printed + caplog.text


def test_an_alarm_that_was_open_before_notices_began_is_told(run, inboxes):
    rows = with_fault(pumps(44), "P-01", 41).drop(columns="fault")
    rows[rows["timestamp"] < day(40)].to_csv("history.csv", index=False)
    rows[rows["timestamp"] >= day(40)].to_csv("today.csv", index=False)
    run(FIT)
    run(SCORE)
    error = run(f"{SCORE} --notify nonsense://{SECRET}", fails=True)
    assert "address 1" in error and SECRET not in error
    run(f"{SCORE} --notify {inboxes[0].address}")
    assert titles(inboxes[0]) == ["alarm on P-01"]
