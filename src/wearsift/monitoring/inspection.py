"""What an export holds, before anything is fitted to it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wearsift.monitoring.intake.inputs import Inputs
from wearsift.monitoring.intake.liveness import FROZEN
from wearsift.monitoring.rows import Rows, as_times
from wearsift.preprocessing.fleet import LATE
from wearsift.preprocessing.signals import is_usual_code
from wearsift.tables import Reader, Table, TableOptions
from wearsift.tables.guesses import guessed_options
from wearsift.tables.steps import described, usual_step

_SPARSE = 0.5  # of a column's cells; with more empty, it is logged slowly or on change


@dataclass
class Inspection:
    given: dict[str, Any]  # the user's options, and those that were guessed
    table: Table
    inputs: Inputs  # as `fit` finds them
    step: str | None
    assets: pd.DataFrame  # asset, first, last, rows, gaps, longest (in the times' own unit)
    sensors: pd.DataFrame  # sensor, unit, and the shares missing, frozen and coded


def inspected(paths: Sequence[Path], given: dict[str, Any]) -> Inspection:
    given = given | guessed_options(paths, TableOptions.of(given))
    options = TableOptions.of(given)
    table = Reader(options).table(paths, limited=True)
    rows = Rows.of(table)
    if table.grid is None and rows.stamps is not None and _is_sparse(table):
        series = np.split(rows.times.astype(float), rows.starts[1:])
        every = described(usual_step(series, "dates" in rows.clock), "dates" in rows.clock)
        gridded = Reader(replace(options, every=every)).table(paths, limited=True)
        if gridded.grid is not None and gridded.grid.holds.any():
            given, table, rows = given | {"every": every}, gridded, Rows.of(gridded)
    columns = list(table.sensors)
    inputs, batch = Inputs.fit(rows, columns, table.conditions, None)
    assert inputs.channels is not None
    codes = inputs.channels.blank_codes(rows.readings(columns))
    step = table.grid.step if table.grid else inputs.interval
    constant = (table.sensors.min() == table.sensors.max()).to_numpy()
    # A channel with nothing plugged in shows one code throughout.
    unplugged = constant & is_usual_code(table.sensors.min().to_numpy())
    missing = table.sensors.isna().to_numpy()[rows.order]
    sensors = {
        "sensor": columns,
        "unit": [table.units.get(name, "") for name in columns],
        "missing": missing.mean(axis=0),
        "frozen": ((constant | (batch.silence == FROZEN)) & ~missing & ~unplugged).mean(axis=0),
        "coded": np.where(unplugged, 1 - missing.mean(axis=0), codes / len(rows)),
    }
    shown = step and described(step, "dates" in rows.clock)
    return Inspection(
        given, table, inputs, shown or None, _spans(rows, step), pd.DataFrame(sensors)
    )


def _is_sparse(table: Table) -> bool:
    return bool((table.sensors.isna().mean() > _SPARSE).any())


def _spans(rows: Rows, step: float | None) -> pd.DataFrame:
    starts = rows.starts
    lasts = np.r_[starts[1:], len(rows)] - 1
    waits = np.diff(rows.times, prepend=rows.times[0]).astype(float)
    waits[starts] = 0
    gaps = np.where(waits > LATE * (step or np.inf), waits, 0)
    return pd.DataFrame(
        {
            "asset": np.array(rows.names)[rows.owners[starts]],
            "first": as_times(rows.times[starts], rows.clock),
            "last": as_times(rows.times[lasts], rows.clock),
            "rows": lasts + 1 - starts,
            "gaps": np.add.reduceat(gaps > 0, starts),
            "longest": np.maximum.reduceat(gaps, starts),
        }
    )
