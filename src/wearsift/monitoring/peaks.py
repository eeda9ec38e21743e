"""From the peaks of a history's blocks, to the threshold for a number of false alarms a month."""

from dataclasses import dataclass
from math import isfinite

import numpy as np

from wearsift.errors import InputError
from wearsift.monitoring.alarms import sustained
from wearsift.monitoring.defaults import FALSE_ALARMS
from wearsift.preprocessing.blocks import Blocks
from wearsift.preprocessing.fleet import Fleet
from wearsift.storage import Stored

_LEAST_SPREAD = 0.2  # of the way from a typical score to a typical peak
_MARGIN = 1.25  # spreads, since a few blocks tell the law only roughly
_RELEASE = 1 / 3  # an alarm ends this far along the way from a typical peak to the threshold


@dataclass
class Peaks(Stored):
    """Healthy peaks follow Gumbel's law. Arrays are by asset, the fleet's last."""

    names: list[str]
    centre: np.ndarray  # a typical score
    location: np.ndarray  # 2 x assets: a typical peak of single rows, and of `persistence` rows
    spread: np.ndarray  # likewise
    blocks: np.ndarray  # in a month; with step numbers, in the history
    persistence: int
    ceiling: float  # of the method's scores

    @classmethod
    def fit(
        cls,
        scores: np.ndarray,
        fleet: Fleet,
        healthy: np.ndarray,
        *,
        persistence: int,
        month: float | None,
        ceiling: float,
        spread: float | None,
        steady: bool,
    ) -> "Peaks":
        """`month` is in rows. `spread` is for a method whose scores have a known scale."""
        blocks = Blocks.of(fleet, healthy)
        names = [fleet.names[asset] for asset in blocks.complete]
        rows = np.r_[blocks.sizes[blocks.complete].mean(axis=1), blocks.length]
        counts = np.count_nonzero(blocks.sizes, axis=1)
        per_month = (
            np.r_[counts[blocks.complete], np.median(counts[counts > 0])]
            if month is None
            else month / rows
        )
        middle = float(np.median(scores[healthy]))
        ceiling = max(ceiling, float(scores.max()) + (float(scores.max()) - middle) / 100 + 1e-9)
        centre = blocks.by_asset(blocks.statistics(scores)[1])[:, 0]
        empty = np.empty(0)
        fitted = cls(names, centre, empty, empty, per_month, persistence, ceiling)
        lasting = np.c_[scores, sustained(scores, fleet.starts, persistence)]
        peaks = blocks.peaks(fitted._unbounded(lasting), steady)
        fitted.location = blocks.by_asset(peaks).T
        if spread is None:
            # Faults are in the upper half. This quantile lies one spread below the median.
            measured = fitted.location - blocks.by_asset(peaks, 2**-np.e).T
            least = _LEAST_SPREAD * (fitted.location[0] - fitted._unbounded(centre))
            fitted.spread = np.maximum(np.maximum(measured, least), 1e-9)
        else:
            fitted.spread = np.full_like(fitted.location, spread)
        return fitted

    def levels(self, false_alarms: float, persistence: float) -> tuple[float, float]:
        """The threshold, and the score down to which an alarm goes on."""
        threshold, release = self._levels(false_alarms, int(persistence >= self.persistence))
        return float(threshold[-1]), float(release[-1])

    def aligned(self, scores: np.ndarray, assets: np.ndarray | int) -> np.ndarray:
        """Scores on the fleet's scale, so that one threshold is every asset's own."""
        reach = np.maximum(self._levels(FALSE_ALARMS, 1)[0] - self.centre, 1e-12)
        return self.centre[-1] + (scores - self.centre[assets]) * (reach[-1] / reach)[assets]

    def _levels(self, false_alarms: float, kind: int) -> tuple[np.ndarray, np.ndarray]:
        above = self.spread[kind] * np.maximum(np.log(self.blocks / false_alarms) + _MARGIN, 0)
        threshold, release = (
            self._bounded(self.location[kind] + share * above) for share in (1, _RELEASE)
        )
        return np.maximum(threshold, np.nextafter(self.centre, np.inf)), release

    def _unbounded(self, scores: np.ndarray) -> np.ndarray:
        """Stretches the scores near their ceiling. Far below it, nothing changes."""
        room = self.ceiling - self.centre[-1]
        return -room * np.log1p((self.centre[-1] - scores) / room)

    def _bounded(self, values: np.ndarray) -> np.ndarray:
        room = self.ceiling - self.centre[-1]
        return self.centre[-1] - room * np.expm1(-values / room)

    def check_loaded(self) -> None:
        shapes = (
            self.centre.shape,
            self.blocks.shape,
            self.location.shape[1:],
            self.spread.shape[1:],
        )
        if set(shapes) != {(len(self.names) + 1,)} or not isfinite(sum(self.levels(1, 1))):
            raise ValueError("its threshold is not a number")


def require_false_alarms(count: float) -> None:
    if not (isinstance(count, int | float | np.number) and 0 < count < np.inf):
        raise InputError(f"false_alarms {count} must be a number above 0, such as 0.25")
