"""Which of a run's rows are new, which came late, and which an earlier run has scored."""

from dataclasses import replace

import numpy as np

from wearsift.monitoring.rows import Rows
from wearsift.monitoring.state import AssetState, FleetState
from wearsift.preprocessing.fleet import GAP

NEW, LATE, SEEN = range(3)
_MISSED = 1.5  # intervals: a longer step is nearer to two than to one
_STRETCHES = 64  # of each asset are kept apart; holes between older ones count as seen


def sorted_out(
    rows: Rows, before: FleetState, interval: float | None
) -> tuple[np.ndarray, FleetState]:
    """Each row's kind, and the state with these rows' times added."""
    kinds, assets = np.full(len(rows), NEW, np.int8), dict(before.assets)
    if rows.clock == "none":
        return kinds, replace(before, assets=assets)
    if interval is None:
        steps = np.diff(rows.times)[np.diff(rows.owners) == 0]
        interval = float(np.median(steps)) if len(steps) else 0.0
    # The stretches that have no row missing, of all assets at once.
    all_times, starts = rows.times.astype(float), rows.starts
    begins = np.union1d(starts, np.flatnonzero(np.diff(all_times) > _MISSED * interval) + 1)
    stretches = np.c_[all_times[begins], all_times[np.r_[begins, len(rows)][1:] - 1]]
    owned = np.split(stretches, begins.searchsorted(starts[1:]))
    for (name, span), own in zip(rows.by_asset(), owned, strict=False):
        times = all_times[span]
        state = assets.get(name) or AssetState()
        if state.seen or len(own) > _STRETCHES:
            seen = np.reshape(state.seen, (-1, 2))
            inside = (
                times <= np.r_[seen[:, 1], -np.inf][seen[:, 0].searchsorted(times, "right") - 1]
            )
            if not inside.all():
                seen = _without_strays(seen, times[~inside][-1], interval)
            late = times < seen[:, 1].max(initial=-np.inf)
            kinds[span] = np.where(inside, SEEN, np.where(late, LATE, NEW))
            own = _joined(np.vstack([seen, own]), interval)
        assets[name] = replace(state, seen=own.ravel().tolist())
    return kinds, replace(before, assets=assets)


def _without_strays(seen: np.ndarray, latest: float, interval: float) -> np.ndarray:
    """Forget what lies far ahead of the new rows and is shorter than the way: a wrong date."""
    ahead = seen[:, 0] > latest
    lasting = (np.diff(seen[ahead]) + interval).sum()
    if ahead.any() and seen[ahead][0, 0] - latest > max(GAP * interval, lasting):
        return seen[~ahead]
    return seen


def _joined(stretches: np.ndarray, interval: float) -> np.ndarray:
    starts, ends = stretches[np.argsort(stretches[:, 0])].T
    ends = np.maximum.accumulate(ends)
    cuts = np.flatnonzero(starts[1:] - ends[:-1] > _MISSED * interval)[1 - _STRETCHES :]
    return np.c_[starts[np.r_[0, cuts + 1]], ends[np.r_[cuts, -1]]]
