"""Windows that stay within unbroken stretches of one asset's rows."""

import numpy as np

from wearsift.kernels.jit import compiled
from wearsift.kernels.windows import Windows, piecewise
from wearsift.preprocessing.fleet import Fleet

_MISSING = 2.0**127  # stands for NaN in a state, which holds finite numbers only


def windows(X: np.ndarray, fleet: Fleet, length: int, key: str = "window") -> Windows:
    """One window for each row. A stretch's first row stands in for the rows before it."""
    width, lead = X.shape[1], length - 1
    memory, fresh = fleet.memory(key, lead, width), fleet.stretch_starts()
    assets, firsts = np.unique(fleet.numbers, return_index=True)
    # Where a stretch goes on from an earlier call, its remembered rows go in front.
    carried = assets[~fresh[firsts]]
    earlier = memory[carried].reshape(-1, width).astype(X.dtype)
    earlier[earlier == _MISSING] = np.nan
    rows = np.concatenate([earlier, X]) if len(earlier) else np.ascontiguousarray(X)
    owners = np.concatenate([np.repeat(carried, lead), fleet.numbers])
    starts = np.concatenate([np.arange(len(earlier)) % lead == 0, fresh])
    latest = np.zeros(len(fleet.names), np.int64)
    previous = _link(owners, starts, latest)
    last_rows = Windows(rows, previous, latest[assets], lead)[:]
    memory[assets] = np.nan_to_num(last_rows, nan=_MISSING).reshape(-1, lead, width)
    return Windows(rows, previous, np.arange(len(earlier), len(rows)), length)


def window_means(X: np.ndarray, fleet: Fleet, length: int, key: str) -> np.ndarray:
    """The mean of each row's window, by column."""
    found = windows(X.reshape(len(X), -1), fleet, length, key)
    return piecewise(lambda built: mean_by_sensor(built, length), found).reshape(X.shape)


def mean_by_sensor(built: np.ndarray, length: int) -> np.ndarray:
    """From a value for each cell of a window to one for each sensor."""
    return built.reshape(len(built), length, -1).mean(axis=1)


@compiled
def _link(assets: np.ndarray, starts: np.ndarray, latest: np.ndarray) -> np.ndarray:
    """Each row's predecessor in its stretch. Leaves each asset's last row in `latest`."""
    previous = np.empty(len(assets), np.int64)
    for i in range(len(assets)):
        previous[i] = i if starts[i] else latest[assets[i]]
        latest[assets[i]] = i
    return previous
