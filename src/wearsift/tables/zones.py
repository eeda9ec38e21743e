"""Local times as UTC, with the hour that repeats when the clocks go back."""

import numpy as np
import pandas as pd

from wearsift.errors import InputError


def in_utc(times: pd.Series, series: np.ndarray, zone: str, notes: list[str]) -> pd.Series:
    """`series` numbers each asset of each file. A time that the clocks skipped becomes NaT."""
    try:
        known = times.dt.tz_localize(zone, ambiguous="NaT", nonexistent="NaT")
    except (KeyError, OSError, ValueError):
        raise InputError(f"unknown time zone {zone!r}; write it like Europe/Berlin") from None
    doubtful = (known.isna() & times.notna()).to_numpy()
    if doubtful.any():
        odd, summer = times[doubtful], np.ones(len(times), bool)
        skipped = odd.dt.tz_localize(zone, ambiguous=True, nonexistent="NaT").isna()
        repeated = np.isin(np.arange(len(times)), odd.index[~skipped])
        values, present = times.to_numpy(), times.notna().to_numpy()
        alone = []
        for rows in times.groupby(series).indices.values():
            rows = rows[present[rows]]
            if repeated[rows].any():
                alone += _place_repeats(values, rows, repeated, summer)
        if alone:
            notes.append(
                f"{times[alone[0]]} occurs twice in {zone}, and no row of its file shows which is "
                "meant: it is read as the first; export a longer stretch, or times with an offset"
            )
        known = times.dt.tz_localize(zone, ambiguous=summer, nonexistent="NaT")
    return known.dt.tz_convert("UTC")


def _place_repeats(
    times: np.ndarray, rows: np.ndarray, repeated: np.ndarray, summer: np.ndarray
) -> list[int]:
    """Clear `summer` for one series' second pass through the hour. Return the rows in doubt."""
    steps = np.diff(times[rows]).astype(np.int64)
    if np.sign(steps).sum() < 0:  # newest first
        rows = rows[::-1]
    twice, alone = rows[repeated[rows]], []
    years = times[twice].astype("datetime64[Y]")
    for year in np.unique(years):
        hour = twice[years == year]
        setbacks = np.flatnonzero(times[hour][1:] <= times[hour][:-1])
        if len(setbacks) == 1:
            summer[hour[setbacks[0] + 1 :]] = False
        elif len(setbacks):  # sorted by the local time, or not at all
            summer[hour] = ~pd.Index(times[hour]).duplicated()
        elif times[rows].min() == times[hour[0]]:
            # A file that starts inside the hour and leads straight out of it has the second pass.
            if times[rows].max() > times[hour[-1]]:
                summer[hour] = False
            else:
                alone.append(hour[0])
    return alone
