"""Removal of what the operating conditions explain.

The conditions' space is halved for as long as that explains the sensors clearly better. Each cell
has a robust linear fit, so a few set points and a continuous load are handled alike.
"""

from dataclasses import dataclass

import numpy as np

from wearsift.preprocessing.scaling import SAMPLE, Scaling, column_medians, thinned
from wearsift.storage import Stored

_EXAMPLES = 256
_LEAST_CELL = 30  # rows
_DEPTH = 6
_LEAST_GAIN = 0.1  # a split must shrink the sensors' residuals by this share, on average
_RIDGE = 1e-5  # keeps the jitter around a set point from being read as a slope
_ROUNDING = 1e-6  # of a sensor's spread: smaller residuals are arithmetic, not signal


@dataclass
class Cell(Stored):
    """One operating regime."""

    middle: np.ndarray  # of the conditions
    level: np.ndarray  # of the sensors there
    slopes: np.ndarray  # conditions x sensors
    spread: np.ndarray  # mean absolute residual

    @classmethod
    def fit(cls, conditions: np.ndarray, sensors: np.ndarray) -> "Cell":
        """Least absolute deviations by reweighting, so that faults barely move the fit."""
        middle, level = conditions.mean(axis=0), column_medians(sensors)
        design = np.c_[conditions - middle, np.ones(len(conditions))]
        products = (design[:, :, None] * design[:, None, :]).reshape(len(design), -1)
        ridge = _RIDGE * np.diag(np.r_[np.ones(len(middle)), 0])
        present = ~np.isnan(sensors)
        target = np.where(present, sensors - level, 0)
        weights = present + 1e-12
        for _ in range(5):
            weights /= weights.sum(axis=0)
            gram = (weights.T @ products).reshape(-1, *ridge.shape) + ridge
            fit = np.linalg.solve(gram, ((weights * target).T @ design)[..., None])[..., 0].T
            distance = np.abs(target - design @ fit) * present
            spread = distance.sum(axis=0) / np.maximum(present.sum(axis=0), 1)
            weights = present / np.maximum(distance / (spread + 1e-300), 0.3) + 1e-12
        return cls(middle, level + fit[-1], fit[:-1], spread)


@dataclass
class Split(Stored):
    condition: int
    at: float
    below: "Split | Cell"
    above: "Split | Cell"


@dataclass
class Regimes(Stored):
    conditions: np.ndarray  # column numbers
    sensors: np.ndarray
    scaling: Scaling  # of all columns
    tree: Split | Cell
    spread: np.ndarray  # of the residuals, over all regimes
    examples: np.ndarray  # scaled rows, from which a missing condition is read

    @classmethod
    def fit(cls, X: np.ndarray, conditions: np.ndarray, order: np.ndarray | None) -> "Regimes":
        X = X[thinned(np.arange(len(X)) if order is None else order, SAMPLE)]
        sensors = np.setdiff1d(np.arange(X.shape[1]), conditions)
        scaling = Scaling.fit(X, "standard")
        # A constant is measured by its own size, so that its rounding is not read as a change.
        scaling.spread = np.where(
            scaling.varies | (scaling.fill == 0), scaling.spread, abs(scaling.fill)
        )
        rows = (X - scaling.centre) / scaling.spread
        rows[:, conditions] *= scaling.varies[conditions]
        complete = ~np.isnan(rows[:, conditions[scaling.varies[conditions]]]).any(axis=1)
        rows = rows[complete] if complete.any() else rows
        points, readings = np.nan_to_num(rows[:, conditions]), rows[:, sensors]
        tree, spread = _grow(points, readings, Cell.fit(points, readings), _DEPTH)
        examples = np.nan_to_num(thinned(rows, _EXAMPLES))
        return cls(conditions, sensors, scaling, tree, spread, examples)

    def apply(self, X: np.ndarray, *_: object) -> tuple[np.ndarray, np.ndarray]:
        """Residuals with each regime's spread made alike, and how much of a reading one unit is."""
        rows = (X - self.scaling.centre) / self.scaling.spread
        residuals, spreads = (
            np.ascontiguousarray(rows[:, self.sensors]),
            np.empty((len(X), len(self.sensors))),
        )
        self._subtract(self.tree, self._points(rows), residuals, spreads, np.arange(len(rows)))
        residuals /= spreads
        residuals[np.abs(residuals) < _ROUNDING] = 0
        return residuals, spreads * self.scaling.spread[self.sensors]

    def _points(self, rows: np.ndarray) -> np.ndarray:
        """The conditions. A missing one is taken from the most similar fitted row."""
        points = np.where(self.scaling.varies[self.conditions], rows[:, self.conditions], 0)
        gaps = np.isnan(points).any(axis=1)
        if gaps.any():
            present, values = ~np.isnan(rows[gaps]), np.nan_to_num(rows[gaps])
            distances = present @ (self.examples**2).T - 2 * values @ self.examples.T
            similar = self.examples[distances.argmin(axis=1)][:, self.conditions]
            points[gaps] = np.where(np.isnan(points[gaps]), similar, points[gaps])
        return points

    def _subtract(
        self,
        node: Split | Cell,
        points: np.ndarray,
        block: np.ndarray,
        spreads: np.ndarray,
        rows: np.ndarray,
    ) -> None:
        if isinstance(node, Split):
            below = points[rows, node.condition] <= node.at
            self._subtract(node.below, points, block, spreads, rows[below])
            self._subtract(node.above, points, block, spreads, rows[~below])
        else:
            block[rows] -= node.level + (points[rows] - node.middle) @ node.slopes
            relative = (node.spread + _ROUNDING) / (self.spread + _ROUNDING)
            spreads[rows] = np.maximum(relative, 0.5)


def _grow(
    points: np.ndarray, readings: np.ndarray, cell: Cell, depth: int
) -> tuple[Split | Cell, np.ndarray]:
    """The tree below a fitted cell, and its mean absolute residual."""
    low, high = np.quantile(points, [0.02, 0.98], axis=0)
    best, best_gain = None, _LEAST_GAIN
    live = cell.spread > _ROUNDING
    for condition in np.flatnonzero(high > low).tolist() if depth and live.any() else ():
        at = (low[condition] + high[condition]) / 2
        below = points[:, condition] <= at
        if min(below.sum(), (~below).sum()) < _LEAST_CELL:
            continue
        halves = [(side, Cell.fit(points[side], readings[side])) for side in (below, ~below)]
        spread = np.add(*(side.mean() * half.spread for side, half in halves))
        gains = 1 - spread[live] / cell.spread[live]
        gain = max(gains.mean(), gains.max() / 3)  # one clearly bent sensor is enough
        if gain > best_gain:
            best, best_gain = (condition, float(at), halves), gain
    if best is None:
        return cell, cell.spread
    condition, at, halves = best
    grown = [_grow(points[side], readings[side], half, depth - 1) for side, half in halves]
    spread = np.add(*(side.mean() * each[1] for (side, _), each in zip(halves, grown, strict=True)))
    return Split(condition, at, grown[0][0], grown[1][0]), spread
