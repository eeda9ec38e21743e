"""What a view is given, what it answers, and the scale on which its answers are read."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from wearsift.detectors.base import nearest
from wearsift.preprocessing.blocks import Blocks, quantile
from wearsift.preprocessing.fleet import Fleet, chunks
from wearsift.preprocessing.levels import FAR, judged_normal
from wearsift.preprocessing.regression import KEPT, resolution
from wearsift.preprocessing.scaling import SAMPLE, spread_out, thinned
from wearsift.preprocessing.steps import Steps
from wearsift.storage import Stored

_WANDERING = 0.3  # the spread between blocks, over that within one, at which a sensor wanders
_SLACK = 8  # a machine that wanders can be watched this many times less closely
_RECURS = 0.75  # a limit is this quantile of the blocks' peaks
POINTS = 10  # of score, for evidence that is e times as large


@dataclass
class Readings:
    """Rows after the steps. A missing cell is NaN."""

    scaled: np.ndarray  # as the scaler left them; in a table, with missing cells filled in
    linear: np.ndarray  # in units of each sensor's spread, compressed only far out
    fleet: Fleet | None  # None where each row stands alone
    assets: np.ndarray  # for each row, which of a view's limits apply; -1 for the fleet's


@dataclass
class History(Readings):
    """The fitted rows."""

    blocks: Blocks | None  # None for a table
    span: int
    steps: Steps
    rng: np.random.Generator

    @cached_property
    def sample(self) -> np.ndarray:
        """Row numbers, the same whether assets are stacked or mixed."""
        rows = np.arange(len(self.linear)) if self.fleet is None else self.fleet.order
        usable = rows if self.blocks is None else rows[self.blocks.numbers[rows] >= 0]
        return thinned(usable if len(usable) else rows, SAMPLE)

    @cached_property
    def resolution(self) -> np.ndarray:
        assets = None if self.fleet is None else self.fleet.numbers[self.sample]
        return resolution(self.linear[self.sample], assets)

    @property
    def rounding(self) -> np.ndarray:
        """The deviation that each sensor's last digit alone gives it."""
        return self.resolution / np.sqrt(12)

    def wandering(self, residuals: np.ndarray) -> np.ndarray:
        """The spread of the blocks' medians over that within one, beyond chance: 1 is much."""
        fleet, blocks = self.fleet, self.blocks
        assert fleet is not None and blocks is not None
        each, between, within = int(min(blocks.length, 128)), [], []
        for asset in thinned(np.flatnonzero(blocks.sizes[:, 1]), 8):
            rows, sizes = fleet.rows[asset], blocks.sizes[asset][blocks.sizes[asset] > 0]
            places = (np.cumsum(sizes) - sizes)[:, None] + sizes[:, None] * spread_out(each)
            values = residuals[rows[blocks.numbers[rows] >= 0][places.astype(np.intp)]]
            medians = quantile(values, 0.5)
            within.append(quantile(np.abs(values - medians[:, None]), 0.5))
            between.append(np.abs(medians - quantile(medians[None], 0.5)))
        if not between:
            return np.zeros(residuals.shape[1])
        apart, noise = (quantile(np.vstack(each)[None], 0.5)[0] for each in (between, within))
        ratio = np.nan_to_num(apart / (noise + 1e-6))
        return np.maximum(ratio - 2 / np.sqrt(each), 0) / _WANDERING

    @cached_property
    def wanders(self) -> np.ndarray:
        """For each sensor, whether its readings do."""
        return self.wandering(self.linear) > 1

    @property
    def steady(self) -> bool:
        return not self.wanders.any()

    @property
    def slack(self) -> int:
        """Where a sensor wanders, limits are wider by this factor, and means and waits shorter."""
        return 1 if self.steady else _SLACK

    def typical(self, strength: np.ndarray) -> np.ndarray:
        """The median of the blocks' means, for each asset and then for the fleet."""
        assert self.blocks is not None
        return self.blocks.by_asset(self.blocks.statistics(strength)[1])[:, 0]

    def recurring_peak(self, values: np.ndarray, share: float = _RECURS) -> np.ndarray:
        """That quantile of the blocks' peaks, for each asset and then for the fleet."""
        assert self.blocks is not None
        return self.blocks.by_asset(self.blocks.peaks(values, self.steady), share)

    def by_chunk(self, work: Callable[[slice, Fleet], np.ndarray], remember: bool) -> np.ndarray:
        """One pass over a series. With `remember`, the fleet keeps its memory of the last rows."""
        assert self.fleet is not None
        parts = chunks(len(self.linear), self.fleet if remember else self.fleet.restarted())
        return np.concatenate([work(rows, part) for rows, part in parts if part is not None])


@dataclass
class Evidence:
    strength: np.ndarray  # for each row, the logarithm of its size
    sensors: np.ndarray  # rows x sensors, never negative: how much of it each sensor gives
    deviations: np.ndarray | None = None  # from the expected `linear` readings, if the view knows


@dataclass
class Scale(Stored):
    """Turns a view's strength into points of score. Arrays are by asset, the fleet's last."""

    typical: np.ndarray  # the strength of a typical healthy row
    onset: np.ndarray  # and the strength beyond which the view has something to add
    slope: np.ndarray


class View(Stored):
    """One question about each row. A view knows nothing of the others."""

    deadband: ClassVar[float] = 0  # if it leads: the points that the others add without effect

    @classmethod
    def fit(cls, history: History) -> tuple[Self, np.ndarray] | None:
        """The view, and each fitted row's strength as if it were new; None if it has no use."""
        raise NotImplementedError

    def evidence(self, readings: Readings) -> Evidence:
        raise NotImplementedError

    def strength(self, readings: Readings) -> np.ndarray:
        """In place of `evidence`, where no sensor is to be blamed."""
        return self.evidence(readings).strength

    def scale(self, strength: np.ndarray, history: History) -> Scale:
        """In a table, a point is one deviation of the healthy rows, and a view adds beyond three.

        In a series, a view adds what lies beyond both its sensors' limits, at strength 0, and the
        peak that half of the blocks reach. It adds less where such peaks tower over typical rows.
        """
        if history.blocks is None:
            centre, spread = np.array(healthy_level(strength))[:, None]
            return Scale(centre, centre + FAR * spread, 1 / spread)
        typical = history.typical(strength)
        onset = np.maximum(history.recurring_peak(strength, 0.5)[:, 0], 0)
        return Scale(typical, onset, POINTS / (1 + np.maximum(onset - typical, 0) / 2))


class DistanceView(View):
    """Gives a `strength` alone. Sensors are blamed by their gaps to the nearest normal row."""

    examples: np.ndarray  # linear rows

    def evidence(self, readings: Readings) -> Evidence:
        X = readings.linear
        gaps = X - self.examples[nearest(np.nan_to_num(X), self.examples)]
        return Evidence(self.strength(readings), np.square(np.nan_to_num(gaps)), gaps)


def normal_examples(history: History, strength: np.ndarray) -> np.ndarray:
    sample = history.sample
    normal = sample[strength[sample] <= np.quantile(strength[sample], KEPT)]
    return np.nan_to_num(history.linear[thinned(normal, 128)])


def healthy_level(values: np.ndarray) -> tuple[float, float]:
    """The median and deviation of the values that are left once the high ones are clipped off."""
    _, centre, spread = judged_normal(np.sort(values), len(values))
    return centre, max(spread, 0.01)
