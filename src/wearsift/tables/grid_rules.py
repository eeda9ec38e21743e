"""From a history's readings, the step of its grid and how each sensor is put on it."""

from math import ceil

import numpy as np
import polars as pl

from wearsift.preprocessing.signals import angle_of
from wearsift.tables import quality, steps
from wearsift.tables.grid import HIGHEST, LAST, MEAN, WORD, Grid
from wearsift.tables.keys import as_word
from wearsift.tables.numbers import is_mostly_text
from wearsift.tables.options import column_key
from wearsift.tables.readings import COLUMNS, Readings
from wearsift.tables.spool import TIME

_SAMPLE = 150_000  # readings at each of three places, which show the step and the angles


def learned(readings: Readings) -> Grid:
    """All but `holds` and `most`, which take a pass over the steps."""
    options, count = readings.source.options, len(readings.sensors)
    has_dates, stretches = (
        readings.clock != "numbers",
        readings.spool.stretches(ceil(readings.spool.rows / _SAMPLE)),
    )
    places = sorted({0, len(stretches) // 2, len(stretches) - 1})
    sample = pl.concat(
        readings.between(*stretches[place]).select(list(COLUMNS)) for place in places
    )
    series = sample.group_by("sensor", "asset").agg(TIME, "value")
    times, values = ([each.to_numpy() for each in series[name]] for name in (TIME, "value"))
    step = (
        steps.given_step(options.every, has_dates)
        if options.every
        else steps.usual_step(times, has_dates)
    )

    kinds = np.array([MEAN if number in readings.analogue else LAST for number in range(count)])
    for sensor, column in zip(series["sensor"], values, strict=True):
        # The mean of 359° and 1° is no direction that was ever read.
        if len(read := column[~np.isnan(column)]) > 1 and angle_of(read, np.diff(read), True)[0]:
            kinds[sensor] = LAST
    extra = set(map(column_key, readings.extra))
    for number, name in enumerate(readings.sensors):
        worded = is_mostly_text(readings.worded[number], readings.numeric[number])
        if worded and column_key(name) not in extra:
            readings.left_out[name] = f"it holds text, such as {readings.examples[number][:30]!r}"
        elif worded or (options.label and column_key(name) == column_key(options.label)):
            kinds[number] = WORD if worded else HIGHEST
    good = quality.good_flags(
        {as_word(readings.flags[n]): c for n, c in readings.flag_counts.items() if c}
    )
    return Grid(step, list(readings.sensors), kinds, np.zeros(count), np.zeros(count), good)
