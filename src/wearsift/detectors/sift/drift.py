"""Takes off what is ordinary drift: wandering that the history showed, and steps that last."""

from dataclasses import dataclass

import numpy as np

from wearsift.detectors.sift.view import History
from wearsift.kernels.jit import compiled
from wearsift.kernels.layers import inner
from wearsift.preprocessing.fleet import GAP, Fleet
from wearsift.storage import Stored

_PARTS = 5  # of a trailing window, whose median is written out for five; and of a wait
_SHORTEST_WAIT = 1024  # rows
_FLAT = 0.25  # a step may change by this share of its size, and still count as flat
# What is remembered of each sensor, after the means of a window's parts.
_SUM, _COUNT, _MEDIAN, _FILLED = range(_PARTS, _PARTS + 4)
_TOTAL, _ROWS, _STEP, _FLAT_PARTS, _OFFSET = range(5)


@dataclass
class Drift(Stored):
    """A sensor is measured from its trailing median as far as it wandered, and else from 0.

    A new level becomes normal once it has stayed flat for `wait` rows, unless more sensors changed
    than a recalibration and the machine's usual wandering account for.
    """

    followed: np.ndarray  # for each sensor, from 0 (steady) to 1
    window: float
    wait: float
    allowed: int  # sensors that may change together
    tolerance: np.ndarray  # a smaller change of level is no step

    @classmethod
    def fit_apply(
        cls, residuals: np.ndarray, history: History, window: float, key: str, patience: float = 1
    ) -> "Drift":
        """`residuals` lose their drift in place. More `patience` follows less."""
        fleet, blocks = history.fleet, history.blocks
        assert fleet is not None and blocks is not None
        followed = 1 - 1 / (1 + np.square(history.wandering(residuals) / patience))
        # A machine that never wandered gives no reason to expect a harmless step.
        wait = max(_SHORTEST_WAIT, float(np.median(blocks.sizes.sum(axis=1))) / 2 / history.slack)
        window = min(window, 2 * blocks.length * patience)  # the history must hold several
        drift = cls(followed, window, wait, 1 + int(history.wanders.sum()), np.empty(0))
        drift._follow(residuals, fleet, key)
        _, means, deviations = blocks.statistics(residuals)
        usual = blocks.by_asset(np.hypot(means, deviations))[-1]
        drift.tolerance = usual + history.resolution / 2 + 1e-6
        drift._accept(residuals, fleet, key)
        return drift

    def apply(self, residuals: np.ndarray, fleet: Fleet | None, key: str) -> None:
        """In place."""
        if fleet is None:
            residuals *= 1 - self.followed
        else:
            self._follow(residuals, fleet, key)
            self._accept(residuals, fleet, key)

    def accepted(self, memories: dict[str, np.ndarray], key: str) -> np.ndarray:
        """From an asset's state: the level that each sensor has been granted, or 0."""
        return memories[f"{key} steps"][_OFFSET, :-1]

    def _follow(self, X: np.ndarray, fleet: Fleet, key: str) -> None:
        memory = self._memory(X, fleet, f"{key} median", _FILLED + 1)
        _follow(X, fleet.numbers, fleet.elapsed, self.window, self.followed, memory)

    def _accept(self, X: np.ndarray, fleet: Fleet, key: str) -> None:
        memory = self._memory(X, fleet, f"{key} steps", _OFFSET + 1)
        rules = self.wait / _PARTS, self.tolerance, self.allowed
        _accept(X, fleet.numbers, fleet.elapsed, *rules, memory)

    def _memory(self, X: np.ndarray, fleet: Fleet, key: str, rows: int) -> np.ndarray:
        """A column for each sensor, and a last one that holds the time into the current part."""
        if X.shape[1:] != self.followed.shape:
            raise ValueError("the drift is for other columns")
        return fleet.memory(key, rows, X.shape[1] + 1)

    def check_loaded(self) -> None:
        if self.followed.shape != self.tolerance.shape:
            raise ValueError("the drift's shapes disagree")


@inner
def _follow(
    X: np.ndarray,
    assets: np.ndarray,
    elapsed: np.ndarray,
    window: float,
    followed: np.ndarray,
    memories: np.ndarray,
) -> None:
    """The trailing median is that of the last parts' means, so a brief event never moves it."""
    width = X.shape[1]
    for i in range(len(X)):
        memory = memories[assets[i]]
        if elapsed[i] > max(window, GAP):
            memory.fill(0)
        elif memory[0, width] >= window / _PARTS:
            _end_part(memory)
        memory[0, width] += min(elapsed[i], window)
        total, count = memory[_SUM], memory[_COUNT]
        for j in range(width):
            known = not np.isnan(X[i, j])
            total[j] += X[i, j] if known else 0.0
            count[j] += 1.0 if known else 0.0
        median, filled = memory[_MEDIAN], memory[_FILLED]
        for j in range(width):
            level = total[j] / count[j]
            X[i, j] -= followed[j] * (median[j] if filled[j] else level)


@inner
def _end_part(memory: np.ndarray) -> None:
    memory[0, -1] = 0
    for j in range(memory.shape[1] - 1):
        if memory[_COUNT, j]:
            mean = memory[_SUM, j] / memory[_COUNT, j]
            for part in range(_PARTS - 1):
                memory[part, j] = memory[part + 1, j] if memory[_FILLED, j] else mean
            memory[_PARTS - 1, j] = mean
            a, b, c, d = memory[0, j], memory[1, j], memory[2, j], memory[3, j]
            low, high = max(min(a, b), min(c, d)), min(max(a, b), max(c, d))  # the middle two
            memory[_MEDIAN, j] = max(min(low, high), min(max(low, high), mean))
            memory[_SUM, j], memory[_COUNT, j], memory[_FILLED, j] = 0, 0, 1


@compiled
def _accept(
    X: np.ndarray,
    assets: np.ndarray,
    elapsed: np.ndarray,
    part: float,
    tolerance: np.ndarray,
    allowed: int,
    memories: np.ndarray,
) -> None:
    width = X.shape[1]
    for i in range(len(X)):
        memory = memories[assets[i]]
        if memory[0, width] >= part:
            _judge_part(memory, tolerance, allowed)
        memory[0, width] += min(elapsed[i], 1)  # a gap shows nothing to be flat
        total, rows, offset = memory[_TOTAL], memory[_ROWS], memory[_OFFSET]
        for j in range(width):
            value = np.float64(X[i, j])
            known = not np.isnan(value)
            total[j] += value if known else 0
            rows[j] += known
            # The old level stays normal too, so that undoing the step raises no alarm.
            moved = value - offset[j]
            X[i, j] = moved if abs(moved) < abs(value) else value


@compiled
def _judge_part(memory: np.ndarray, tolerance: np.ndarray, allowed: int) -> None:
    width = len(tolerance)
    means, steps = memory[_TOTAL, :width] / memory[_ROWS, :width], np.zeros(width)
    for j in range(width):
        if memory[_ROWS, j]:
            mean = means[j]
            steps[j] = min(abs(mean), abs(mean - memory[_OFFSET, j])) / tolerance[j]
            flat = abs(mean - memory[_STEP, j]) < tolerance[j] + _FLAT * abs(mean)
            memory[_FLAT_PARTS, j] = memory[_FLAT_PARTS, j] + 1 if flat and steps[j] > 1 else 0
            memory[_STEP, j] = memory[_STEP, j] if memory[_FLAT_PARTS, j] else mean
    # A step in one sensor leaks a little into the residuals of those that it predicts.
    if (steps > max(2, steps.max() / 3)).sum() <= allowed:
        for j in range(width):
            if memory[_FLAT_PARTS, j] >= _PARTS - 1 and memory[_ROWS, j]:
                memory[_OFFSET, j] = means[j]
    memory[: _ROWS + 1] = 0
