"""Dates that are written as numbers: Unix times, and the serial days of spreadsheets."""

import re

import numpy as np
import pandas as pd

from wearsift.tables.steps import ROUND_STEPS

_UNIX = 1e9, 2.2e9  # in seconds: 2001 to 2039
_SERIAL = 36_526, 54_789  # 2000 to 2050
_SERIAL_OF_1970, _DAY = 25_569, 86400e6
_NAMED_AS_DATE = re.compile(r"date|datum|stamp|fecha", re.IGNORECASE)
_NAMED_AS_COUNT = re.compile(r"hour|cycle|step|sec|min|km|elapsed|\b[hs]\b", re.IGNORECASE)


def unix_ticks(values: np.ndarray) -> float | None:
    """In a second, if these are Unix times: 1, or 1,000 for milliseconds, and so on."""
    inside = (t for t in (1, 1e3, 1e6, 1e9) if _within(values / t, _UNIX).mean() > 0.9)
    return next(inside, None) if len(values) else None


def as_dates(numbers: pd.Series, name: str, *, known: bool) -> pd.Series | None:
    """None if they are plain numbers. `known` says that the column has held dates before."""
    values = numbers.to_numpy(float, na_value=np.nan)
    sample = values[:: 1 + len(values) // 1000]
    sample, zone = sample[~np.isnan(sample)], None
    if ticks := unix_ticks(sample):
        moments, zone = (
            np.where(_within(values / ticks, _UNIX), values * (1e6 / ticks), np.nan),
            "UTC",
        )
    elif len(sample) and _within(sample, _SERIAL).all() and (known or _counts_days(values, name)):
        moments = np.where(_within(values, _SERIAL), (values - _SERIAL_OF_1970) * _DAY, np.nan)
        grain = 1e6 if _gap(values) > 0.5e6 else 1e3  # the days are written with few decimals
        moments = (moments / grain).round() * grain
    else:
        return None
    return pd.Series(moments.round().astype("datetime64[us]")).dt.tz_localize(zone)


def _counts_days(values: np.ndarray, name: str) -> bool:
    """Operating hours can be as large. But a step of 0.041667 is an hour, and of nothing else."""
    if _NAMED_AS_DATE.search(name):
        return True
    gap = _gap(values)
    decimal = abs(gap / _DAY * 1e3 - round(gap / _DAY * 1e3)) < 1e-4
    on_the_clock = (np.abs(gap / ROUND_STEPS[ROUND_STEPS >= 1e6] - 1) < 0.02).any()
    return on_the_clock and not decimal and not _NAMED_AS_COUNT.search(name)


def _gap(days: np.ndarray) -> float:
    gaps = np.diff(np.unique(days[:10_000]))
    return float(np.nanmedian(gaps)) * _DAY if np.isfinite(gaps).any() else _DAY


def _within(values: np.ndarray, ends: tuple[float, float]) -> np.ndarray:
    return (values >= ends[0]) & (values <= ends[1])
