"""Simulated pumps, cut into a history and the rows that follow it."""

import numpy as np
import pandas as pd

from wearsift import Monitor
from wearsift.monitoring.simulation import add_fault, pump_fleet

ROLES = {"asset": "pump", "time": "timestamp", "conditions": ["load"]}


def day(number):
    return pd.Timestamp("2026-01-01") + pd.Timedelta(days=number)


def pumps(days, count=3, **life):
    return pump_fleet(count, days * 24, 0, **life)


def during(rows, pump, first, last=10_000):
    return (rows["pump"] == pump) & rows["timestamp"].between(day(first), day(last), "left")


def with_fault(rows, pump, first, last=10_000, kind="worn bearing"):
    faulty = np.flatnonzero(during(rows, pump, first, last))
    add_fault(rows, faulty[0], np.ones(len(faulty)), kind)
    return rows


def fitted(rows, until, method=None, **options):
    """A monitor of the rows before that day, and the rows from then on."""
    earlier = rows["timestamp"] < day(until)
    monitor = Monitor(method, **ROLES | options).fit(rows[earlier].drop(columns="fault"))
    return monitor, rows[~earlier].drop(columns="fault").reset_index(drop=True)


def statuses(found):
    return found.fleet.set_index("asset")["status"].to_dict()


def log_of(*entries):
    """Each is an asset, its first and last day, a kind and perhaps a note."""
    rows = [(asset, day(first), day(last), *rest, "")[:5] for asset, first, last, *rest in entries]
    return pd.DataFrame(rows, columns=["asset", "start", "end", "kind", "note"])


def scaled(rows, pump, first, last=10_000, **factors):
    rows.loc[during(rows, pump, first, last), list(factors)] *= list(factors.values())
    return rows


def days_of(rows):
    return [part for _, part in rows.groupby(rows["timestamp"].dt.floor("D"))]


def start_days(events, pump=None):
    own = events if pump is None else events[events["asset"] == pump]
    return [int((start - day(0)).days) for start in own["start"]]
