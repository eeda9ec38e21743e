"""Metrics on one asset's rows in time order. An event is an unbroken run of anomalous rows."""

import numpy as np

from wearsift.errors import Undefined
from wearsift.evaluation.metrics import rank

VUS_WINDOW = 100
VUS_THRESHOLDS = 250


def event_recall(labels: np.ndarray, scores: np.ndarray) -> float:
    """The share of events with an alarm in them."""
    return float(np.isfinite(_delays(labels, scores)).mean())


def detection_delay(labels: np.ndarray, scores: np.ndarray) -> float:
    """Rows from an event's start to its first alarm, as a mean over the events that have one."""
    delays = _delays(labels, scores)
    if np.isnan(delays).all():
        raise Undefined("no event raised an alarm")
    return float(np.nanmean(delays))


def false_alarms(labels: np.ndarray, scores: np.ndarray) -> float:
    """Unbroken runs of alarm rows that touch no event, per 1,000 rows."""
    starts, stops = runs(_alarms(labels, scores))
    anomalies_before = np.append(0, labels.cumsum())
    return float(1000 * (anomalies_before[starts] == anomalies_before[stops]).sum() / len(labels))


def vus_pr(labels: np.ndarray, scores: np.ndarray, window: int = VUS_WINDOW) -> float:
    """Volume under the range precision-recall surface (Paparrizos et al. 2022), as in TSB-AD.

    The mean, over buffers of 0 to `window` rows, of an average precision in which alarms just
    outside an event earn part of a hit, and recall is scaled by the share of events found.
    """
    rank(labels, scores)  # raises where detection metrics are undefined
    threshold_ranks = np.linspace(0, len(scores) - 1, VUS_THRESHOLDS).astype(int)
    step = np.sort(-scores)[threshold_ranks].searchsorted(
        -scores
    )  # the first threshold that flags a row

    def flagged(steps: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(steps, weights, VUS_THRESHOLDS).cumsum()

    starts, stops = runs(labels == 1)
    alarms, inside = flagged(step), flagged(step[labels == 1])
    normal = np.flatnonzero(labels == 0)
    nearest, second = _two_nearest_events(normal, starts, stops)
    close = nearest <= window // 2
    near_step, nearest, second = step[normal[close]], nearest[close], second[close]
    first_step = np.minimum.reduceat(np.where(labels == 1, step, VUS_THRESHOLDS), starts)
    areas = []
    for buffer in range(window + 1):
        reach = buffer // 2
        credit = np.sqrt(1 - np.minimum(nearest / max(buffer, 1), 1)) * (nearest <= reach)
        hits = inside + flagged(near_step, np.where(second <= reach, 1, credit))
        if reach and buffer % 2 == 0:  # each event has grown by a row on both sides
            before, after = np.maximum(starts - reach, 0), stops - 1 + reach
            grown = np.minimum(step[before], step[np.minimum(after, len(step) - 1)])
            first_step = np.minimum(first_step, grown)
        apart = np.flatnonzero(np.append(True, starts[1:] - stops[:-1] >= 2 * reach))
        found = flagged(np.minimum.reduceat(first_step, apart)) / len(apart)
        recall = found * np.minimum(hits / (inside[-1] + (hits - inside) / 2), 1)
        areas.append(np.diff(recall, prepend=0) @ (hits / alarms))
    return float(np.mean(areas))


def _alarms(labels: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The top k rows, as for Recall@k. Rows tied across the cut stay silent."""
    anomalies = rank(labels, scores).hits.sum()
    return scores > np.sort(scores)[-anomalies - 1]


def _delays(labels: np.ndarray, scores: np.ndarray) -> np.ndarray:
    alarms = np.append(np.flatnonzero(_alarms(labels, scores)), len(labels))
    starts, stops = runs(labels == 1)
    first = alarms[alarms.searchsorted(starts)]
    return np.where(first < stops, first - starts, np.nan)


def runs(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each unbroken run of True starts, and where it stops."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return edges[::2], edges[1::2]


def _two_nearest_events(rows: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Each normal row's distance to its nearest event, and to its second nearest."""
    earlier = starts.searchsorted(rows)
    ends, begins = np.append([-np.inf] * 2, stops - 1), np.append(starts, [np.inf] * 2)
    behind, ahead = rows - ends[[earlier + 1, earlier]], begins[[earlier, earlier + 1]] - rows
    second = np.minimum(np.maximum(behind[0], ahead[0]), np.minimum(behind[1], ahead[1]))
    return np.array([np.minimum(behind[0], ahead[0]), second])
