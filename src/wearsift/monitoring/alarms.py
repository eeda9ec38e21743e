"""Scores to alarms. All rows here are sorted by asset, then by time."""

import numpy as np
from scipy.ndimage import minimum_filter1d

from wearsift.kernels.jit import compiled
from wearsift.monitoring.events import NAMED_SENSORS, WORTH_NAMING
from wearsift.preprocessing.fleet import GAP

HOLD = 256  # rows


@compiled
def ringing(
    scores: np.ndarray,
    owners: np.ndarray,
    elapsed: np.ndarray,
    stopped: np.ndarray,
    live: np.ndarray,
    blame: np.ndarray,
    sensors: np.ndarray,
    rule: tuple[float, float, float, bool, int],
    learned: np.ndarray,
    counters: np.ndarray,
    needed: np.ndarray,
) -> np.ndarray:
    """For each row: 0, 1 if it alarms, or 2 if that begins an event.

    An alarm opens once the score has stayed above the threshold. It ends below the release level,
    or after `HOLD` rows between the two, but not on a stopped or blank row. Its event ends after a
    pause, in which only those rows count whose conditions, blamed sensors and most other columns
    still report, and none of an asset whose event the model has `learned`.

    `counters` and `needed` hold the assets' state, and are brought up to date.
    """
    threshold, release, persistence, timed, pause = rule
    flags = np.zeros(len(scores), np.int8)
    for i, asset in enumerate(owners):
        run, hold, left, reporting = counters[asset]
        evidence = scored = not (stopped[i] or np.isnan(scores[i]))
        if evidence and left:
            evidence = 2 * live[i].sum() >= reporting and not (needed[asset] & ~live[i]).any()
        if scores[i] > threshold:
            run = run + (elapsed[i] if timed else 1) if run and elapsed[i] <= GAP else 1
        elif not np.isnan(scores[i]):
            run = 0
        if run >= persistence - 1e-6 and scores[i] > threshold:
            hold = HOLD
            if not left:
                reporting, needed[asset] = live[i].sum(), live[i]
                needed[asset][sensors] = False
            least = WORTH_NAMING * blame[i].max()
            for j, column in enumerate(sensors):
                needed[asset, column] |= live[i, column] and blame[i, j] > least
        elif scored or not pause:
            hold = max(hold - 1, 0) if scores[i] > release else 0
        if hold:
            flags[i], left = 1 if left else 2, pause
        elif evidence and not learned[asset]:
            left = max(left - 1, 0)
        counters[asset] = run, hold, left, reporting
    return flags


@compiled
def mute(
    scores: np.ndarray,
    owners: np.ndarray,
    stopped: np.ndarray,
    rule: tuple[float, float, float, int],
    quiet: np.ndarray,
    muted: np.ndarray,
) -> None:
    """`muted` marks the dismissed rows, and gains those in which a dismissed alarm goes on.

    It does so until its score has been low for a pause, or clearly passes the dismissed peak.
    `quiet` holds each asset's peak and what is left of that pause, and is brought up to date.
    """
    centre, threshold, release, pause = rule
    for i, asset in enumerate(owners):
        peak, left = quiet[asset]
        if scores[i] > release and muted[i]:
            peak, left = max(peak, scores[i]) if left else scores[i], pause
        elif scores[i] > peak + (peak + threshold - 2 * centre) / 4:
            left = 0
        elif scores[i] > release and left:
            muted[i], left = True, pause
        elif scores[i] <= release and not stopped[i]:
            left = max(left - 1, 0)
        quiet[asset] = peak, left


def sustained(scores: np.ndarray, starts: np.ndarray, rows: int) -> np.ndarray:
    """The lowest score of the last `rows` rows, within each asset."""
    lowest = minimum_filter1d(scores, rows, origin=(rows - 1) // 2, mode="nearest")
    age, life = ages(starts, len(scores))
    lowest_of_all = np.repeat(np.minimum.reduceat(scores, starts), life[starts])
    return np.where(age < rows - 1, lowest_of_all, lowest)


def ages(starts: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """For each of `count` rows, how many of its asset's came before it, and how many there are."""
    sizes = np.diff(starts, append=count)
    return np.arange(count) - np.repeat(starts, sizes), np.repeat(sizes, sizes)


def group_alarms(rows: np.ndarray, owners: np.ndarray, pause: int) -> np.ndarray:
    """Where, among the alarm `rows`, events begin: after a change of asset, or `pause` rows on."""
    begins = (np.diff(rows) > pause) | (np.diff(owners[rows]) != 0)
    return np.flatnonzero(np.r_[len(rows) > 0, begins])


@compiled
def find_leading(contributions: np.ndarray, leading: np.ndarray) -> None:
    """Write the columns of each row's three largest contributions; -1 where none is left."""
    bits = contributions.view(np.int32)  # float32 values from 0 up sort as their bits do
    for i in range(len(bits)):
        # With the column in its low bits, each search is a plain maximum, which has no branches.
        above = np.int64(1) << 62
        for rank in range(NAMED_SENSORS):
            best = np.int64(0)
            for j in range(bits.shape[1]):
                key = np.int64(bits[i, j]) << 16 | (0xFFFF - j)
                best = max(best, key if key < above else np.int64(0))
            leading[i, rank] = 0xFFFF - (best & 0xFFFF) if best >> 16 else -1
            above = best
