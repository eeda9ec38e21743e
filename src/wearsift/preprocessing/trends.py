"""Whether assets wear: move steadily away from where they began, and end at their worst."""

import numpy as np
from scipy.stats import rankdata

from wearsift.preprocessing.fleet import Fleet
from wearsift.preprocessing.scaling import Scaling, thinned

_ASSETS = 64
_STAGES = 40
_LEAST_STAGES = 12
_STAGE_ROWS = 5, 32  # the least and the most that are read of each
_LEAST_GROWTH = 0.6
_LEAST_CLIMAX = 1.35  # a step change gives 1, a straight ramp 1.5, and accelerating wear more


def stages(fleet: Fleet) -> list[np.ndarray]:
    """For some assets with enough history: row numbers, as stages of life x rows."""
    least, most = _STAGE_ROWS
    lives = []
    for asset in thinned(np.flatnonzero(fleet.counts >= least * _LEAST_STAGES), _ASSETS):
        count = min(_STAGES, fleet.counts[asset] // least)
        each = min(most, fleet.counts[asset] // count)
        lives.append(thinned(fleet.rows[asset], count * each).reshape(count, each))
    return lives


def growth(values: np.ndarray) -> np.ndarray:
    """Each column's rank correlation with its row number. Ties count against it."""
    place = np.arange(len(values)) - (len(values) - 1) / 2
    return place @ rankdata(values, axis=0) / (place @ place)


def wears(X: np.ndarray, fleet: Fleet) -> bool:
    lives = stages(fleet)
    if not lives:
        return False
    scaling = Scaling.fit(X[thinned(fleet.order, 2048)], "arcsinh")
    growths, climaxes = [], []
    for rows in lives:
        scaled = scaling.apply(X[rows.ravel()]).reshape(*rows.shape, -1)
        levels = np.sort(scaled, axis=1)[:, rows.shape[1] // 2]
        growths.append(growth(np.linalg.norm(levels[1:] - levels[0], axis=1)))
        away = np.linalg.norm(levels - np.median(levels[: len(levels) // 2], axis=0), axis=1)
        climaxes.append(away[-1] / (np.quantile(away, 0.75) + 1e-9))
    return bool(np.median(growths) >= _LEAST_GROWTH and np.median(climaxes) >= _LEAST_CLIMAX)
