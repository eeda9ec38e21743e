"""From a history's scores to what healthy scores are like, and to its suspect rows."""

from dataclasses import dataclass
from math import ceil

import numpy as np
import pandas as pd

from wearsift.detectors.base import Detector
from wearsift.monitoring.calibration import Calibration
from wearsift.monitoring.history import before_wear, ceiling, periods_above
from wearsift.monitoring.peaks import Peaks
from wearsift.monitoring.rows import Rows
from wearsift.preprocessing.blocks import BLOCKS
from wearsift.preprocessing.fleet import Fleet
from wearsift.preprocessing.smoothing import smooth

FEWEST_ROWS = 20
MONTH = 30.44 * 86400e6  # microseconds
_CHANCE = 0.02  # of a suspect period in a whole healthy history


@dataclass
class Thresholds:
    scores: np.ndarray  # on the fleet's scale
    calibration: Calibration  # for a budget of rows
    peaks: Peaks | None  # for a number of false alarms; None unless the assets have series
    periods: list[tuple[int, int]]  # of suspect rows


def calibrated(
    rows: Rows,
    X: pd.DataFrame,
    detector: Detector,
    scores: np.ndarray,
    unmarked: np.ndarray,
    *,
    contamination: float | None,
    interval: float | None,
    persistence: float,
    pause: int,
) -> Thresholds:
    """`scores` are out of sample, and `unmarked` is False for a known fault."""
    read = unmarked & X[detector.sensors_].notna().any(axis=1).to_numpy()
    healthy, lasting = read if read.any() else unmarked, ceil(persistence)
    young = before_wear(rows, scores) & healthy
    if FEWEST_ROWS <= young.sum() < healthy.sum():
        rows.table.notes.append(
            "most assets get worse with age, so the threshold rests on the first third of each"
        )
        healthy = young
    curve, fleet = Calibration.fit(scores[healthy], contamination), Fleet.of(rows.assets, len(rows))
    if fleet is None or not fleet.is_series:
        # A method that states the spread of its peaks may have a longer tail than its bulk shows.
        peak = curve.threshold(1 / len(rows)) - (detector.peak_spread or 0) * np.log(_CHANCE)
        levels = max(curve.threshold(_CHANCE / len(rows)), peak), curve.threshold(0.01)
        return Thresholds(scores, curve, None, periods_above(rows, scores, levels, lasting, pause))

    usable = healthy & (scores <= curve.threshold(1e-6)) if contamination else healthy
    top = 1e9 if detector.peak_spread else ceiling(detector, X)

    def peaks_of(values: np.ndarray) -> tuple[Peaks, np.ndarray]:
        peaks = Peaks.fit(
            values,
            fleet,
            usable,
            persistence=lasting,
            month=MONTH / interval if interval and "dates" in rows.clock else None,
            ceiling=top,
            spread=detector.peak_spread,
            steady=not detector.summary().get("wandering"),
        )
        return peaks, peaks.aligned(values, fleet.among(peaks.names))

    judge, judged = peaks, aligned = peaks_of(scores)
    if not detector.peak_spread:  # in hindsight, an average shows what single rows' scores do not
        judge, judged = peaks_of(smooth(scores[:, None], fleet, BLOCKS)[:, 0])
    false_alarms = _CHANCE * judge.blocks[-1] / (BLOCKS * len(rows.names))
    periods = periods_above(rows, judged, judge.levels(false_alarms, lasting), lasting, pause)
    curve, clear = Calibration.fit(aligned[healthy], contamination), healthy.copy()
    for start, end in periods:
        clear[start:end] = False
    return Thresholds(
        aligned, curve.with_tail(aligned[clear]) if clear.any() else curve, peaks, periods
    )
