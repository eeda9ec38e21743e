"""What a history says about itself: honest scores for its rows, and its suspect periods."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.base import clone

from wearsift.detectors.base import Assessment, Detector
from wearsift.monitoring.alarms import ages, group_alarms, sustained
from wearsift.monitoring.events import named, shares
from wearsift.monitoring.precedents import Precedent
from wearsift.monitoring.rows import Rows, as_times
from wearsift.preprocessing.blocks import quantile
from wearsift.preprocessing.scaling import thinned
from wearsift.tables import Table

_WORN = 0.9  # the quantile of an asset's first third that the median of its last must pass
_FEWEST_FOR_WEAR = 60  # rows of an asset
_LEAD_IN, _EXPLAINED = 20, 50  # rows before a period's peak: to settle on, and to name sensors by
_STRETCHES, _STRETCH = 8, 128  # of rows, that show how far healthy readings stray


@dataclass
class History:
    table: Table  # as it was understood, less the readings themselves
    scores: np.ndarray  # out of sample, in input order
    suspect: np.ndarray  # True for the rows of the periods, in input order
    periods: pd.DataFrame  # asset, start, end, rows, peak, sensors
    stopped: np.ndarray  # True for the rows of a machine that was not running, in input order

    @property
    def faulty_share(self) -> float:
        return float(self.suspect.mean())


def out_of_sample(
    detector: Detector, rows: Rows, X: pd.DataFrame, labels: np.ndarray | None
) -> np.ndarray:
    """Score each third of every asset's rows with a model that was fitted on the rest."""
    # The turn by asset spreads assets of one or two rows over the folds too.
    folds = (_thirds(rows) + rows.owners) % 3
    final = detector.anomaly_score(X, assets=rows.assets, times=rows.stamps)
    scores = np.empty(len(rows))
    for fold in range(3):
        held = folds == fold
        rest = (
            ~held if labels is None else ~held | (labels == 1)
        )  # known faults are too few to spare
        known = None if labels is None else labels[rest]
        order = {"assets": rows[rest].assets, "times": rows[rest].stamps}
        breaks = ~np.roll(rest, 1)[rest]  # no window spans the held-out rows
        model = clone(detector).fit(X[rest], known, **order, breaks=breaks)
        found = model.anomaly_score(X, assets=rows.assets, times=rows.stamps)
        # Each fit has its own scale. The rows that both models have seen tell how they compare.
        (low, mid, high), (final_low, final_mid, final_high) = (
            np.quantile(each[rest], [0.25, 0.5, 0.75]) for each in (found, final)
        )
        stretch = (final_high - final_low) / (high - low) if high > low else 1
        scores[held] = final_mid + stretch * (found[held] - mid)
    return scores


def ceiling(detector: Detector, X: pd.DataFrame) -> float:
    """What the method scores for absurd readings. Some methods' scores level off."""
    probes = thinned(X.to_numpy(), 32).copy()
    sensors = X.columns.get_indexer(detector.sensors_)
    signs = np.random.default_rng(0).choice([-1e6, 1e6], (len(probes), len(sensors)))
    probes[:, sensors] = signs * (
        np.abs(np.nan_to_num(probes[:, sensors])).max(axis=0).clip(1, 1e30)
    )
    return float(detector.anomaly_score(pd.DataFrame(probes, columns=X.columns)).max())


def unlike_the_fleet(detector: Detector) -> dict[str, list[str]]:
    """The assets whose level of some sensors lay far from that of all their sisters throughout."""
    steps = detector.steps_
    if steps is None or steps.baselines is None or len(steps.baselines.levels) < 3:
        return {}
    levels = steps.baselines.levels
    found: dict[str, list[str]] = {}
    for sensor, column, noise in zip(
        detector.sensors_, levels.T, steps.scaling.spread, strict=True
    ):
        order = np.argsort(column)
        for odd, nearest, farthest in (order[[0, 1, -1]], order[[-1, -2, 0]]):
            # Two sisters may agree by chance, where many would not.
            reach = (2 + 12 / (len(column) - 1)) * abs(column[nearest] - column[farthest])
            name = steps.baselines.names[odd]
            if name is not None and abs(column[odd] - column[nearest]) > max(reach, 5 * noise):
                found.setdefault(name, []).append(sensor)
    return found


def before_wear(rows: Rows, scores: np.ndarray) -> np.ndarray:
    """All rows; or the first third of each asset's, if most assets get worse with age.

    Wear sets in by degrees and fills most of a life, so no clipping can find where it begins.
    """
    worn = []
    for series in np.split(scores, rows.starts[1:]) if rows.is_series else ():
        if len(series) >= _FEWEST_FOR_WEAR:
            early, middle, late = map(np.sort, np.array_split(series, 3))
            medians = [third[len(third) // 2] for third in (early, middle, late)]
            far = medians[2] > early[int(_WORN * len(early))]
            worn.append(far and medians[0] < medians[1] < medians[2])
    return _thirds(rows) == 0 if 2 * sum(worn) > len(worn) else np.ones(len(rows), bool)


def _thirds(rows: Rows) -> np.ndarray:
    """Which third of its asset's rows each row is in, from 0."""
    age, life = ages(rows.starts, len(rows))
    return age * 3 // life


def periods_above(
    rows: Rows, scores: np.ndarray, levels: tuple[float, float], persistence: int, pause: int
) -> list[tuple[int, int]]:
    """Stretches that stay above the first level at some point, and above the second throughout."""
    lasting = sustained(scores, rows.starts, persistence)
    lasting[ages(rows.starts, len(rows))[0] < persistence - 1] = -np.inf
    certain, raised = lasting > levels[0], np.flatnonzero(lasting > min(levels))
    groups = np.split(raised, group_alarms(raised, rows.owners, pause))[1:]
    return [(g[0] - persistence + 1, g[-1] + 1) for g in groups if certain[g].any()]


def review(
    rows: Rows,
    X: pd.DataFrame,
    scores: np.ndarray,
    spans: list[tuple[int, int]],
    detector: Detector,
    stopped: np.ndarray,
) -> tuple[History, list[Precedent]]:
    first, stop = np.array(spans, int).reshape(-1, 2).T
    peaks = np.array([start + scores[start:end].argmax() for start, end in spans], int)
    suspect = np.zeros(len(rows), bool)
    for start, end in spans:
        suspect[start:end] = True
    signatures = _signatures(rows, X, detector, first, peaks)
    precedents = [
        precedent(rows, span, each, detector) for span, each in zip(spans, signatures, strict=True)
    ]
    causes = [named(np.abs(each), detector.sensors_) for each in signatures]
    periods = pd.DataFrame(
        {
            "asset": pd.Series(np.array(rows.names)[rows.owners[first]], dtype="str"),
            "start": as_times(rows.times[first], rows.clock),
            "end": as_times(rows.times[stop - 1], rows.clock),
            "rows": stop - first,
            "peak": scores[peaks],
            "sensors": pd.Series(causes, dtype="str"),
        }
    )
    in_order = rows.in_table_order
    history = History(
        rows.table,
        in_order(scores, np.nan),
        in_order(suspect, False),
        periods,
        in_order(stopped, False),
    )
    return history, precedents if rows.clock != "none" else []


def _signatures(
    rows: Rows, X: pd.DataFrame, detector: Detector, first: np.ndarray, peaks: np.ndarray
) -> list[np.ndarray]:
    """Only the rows that lead up to each peak are assessed, which spares a pass over them all."""
    if not len(peaks):
        return []
    first = np.maximum(first, peaks - _EXPLAINED)
    needed = np.zeros(len(rows), bool)
    for start, peak in zip(first, peaks, strict=True):
        needed[max(0, start - _LEAD_IN * rows.is_series) : peak + 1] = True
    found, place = assessed(detector, rows, X, needed), np.cumsum(needed) - 1
    return [signature(found, *span) for span in zip(place[first], place[peaks], strict=True)]


def assessed(detector: Detector, rows: Rows, X: pd.DataFrame, chosen: np.ndarray) -> Assessment:
    some = rows[chosen]
    return detector.assess(X[chosen], assets=some.assets, times=some.stamps, detailed=True)


def signature(found: Assessment, first: int, peak: int) -> np.ndarray:
    """As an event's, from the rows that lead up to a peak."""
    rows = np.arange(max(first, peak - _EXPLAINED), peak + 1)
    blame = shares(found.contributions[rows]).sum(axis=0)
    return np.copysign(blame, np.nansum(found.excess(rows), axis=0))


def precedent(
    rows: Rows, span: tuple[int, int], signature: np.ndarray, detector: Detector
) -> Precedent:
    asset, start, end = (
        rows.names[rows.owners[span[0]]],
        rows.times[span[0]],
        rows.times[span[1] - 1],
    )
    return Precedent.of(asset, start.item(), end.item(), signature, detector.sensors_)


def tolerances(
    detector: Detector, rows: Rows, X: pd.DataFrame, healthy: np.ndarray
) -> dict[str, float]:
    """How far from its expected value each sensor stays: about three deviations."""
    chosen = np.zeros(len(rows), bool)
    for start in thinned(np.arange(0, len(rows), _STRETCH), _STRETCHES):
        chosen[start : start + _STRETCH] = True
    excess = assessed(detector, rows, X, chosen).excess(np.flatnonzero(healthy[chosen]))
    usual = quantile(np.abs(excess)[None], 0.95)[0] if len(excess) else np.zeros(excess.shape[1])
    return dict(zip(detector.sensors_, np.nan_to_num(1.5 * usual).tolist(), strict=True))
