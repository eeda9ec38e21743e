"""Distances from a row to small random bags of the rows that look normal."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from scipy.linalg.lapack import dtrtri

from wearsift.kernels.jit import compiled
from wearsift.kernels.layers import activations, gather
from wearsift.kernels.products import transformed
from wearsift.kernels.simd import LANES, STRIP, load, splat, store, strip
from wearsift.kernels.threads import in_threads
from wearsift.storage import Stored

_BAGS, _MOST_BAGS = 6, 24
_AFFORDABLE = 6_000_000  # cells times bags: small data can afford more bags, for steadier scores
# A bag's rows, and how many of them are averaged. The larger it is, the rarer a mode it respects.
_SMALL_BAG, _SERIES_BAG, _TABLE_BAG, LARGE_BAG = (32, 4), (64, 8), (96, 4), (512, 3)
_ODDS = 0.4  # against the core
_PIECE = 2048  # rows for one thread
_FAR = 1e30


@dataclass
class Bags(Stored):
    """Mean distance to the nearest rows of a few small random bags.

    A group of rows can vouch for itself only if it fills `nearest` places in a bag.
    """

    rows: np.ndarray  # bags x rows x columns
    numbers: np.ndarray  # bags x rows: which training rows these are
    nearest: int
    manhattan: bool = False

    @classmethod
    def draw(
        cls,
        X: np.ndarray,
        numbers: np.ndarray,
        rng: np.random.Generator,
        size: int,
        nearest: int,
        count: int = _BAGS,
    ) -> "Bags":
        fitting = min(size, len(X))
        # Bags overlap as little as they can.
        rounds = -(-count // (len(X) // fitting))
        usable = len(X) // fitting * fitting
        dealt = np.concatenate([rng.permutation(len(X))[:usable] for _ in range(rounds)])
        picks = dealt.reshape(-1, fitting)[:count]
        return cls(X[picks], numbers[picks], max(1, nearest * fitting // size))

    def distances(self, X: np.ndarray, first: int | None = None) -> np.ndarray:
        """`first` is the training row that X begins with, if any: no row is its own neighbour."""
        own = np.full_like(self.numbers, -1)
        if first is not None and self.rows.shape[1] > self.nearest:
            own = self.numbers - first
        return _mean_nearest(X, self.rows, own, self.nearest, self.manhattan)

    def check_loaded(self) -> None:
        if self.rows.shape[:-1] != self.numbers.shape or not 0 < self.nearest <= self.rows.shape[1]:
            raise ValueError("a bag's shapes disagree")


@dataclass
class Neighbours(Stored):
    """Distances to a few sets of bags, joined by a weighted geometric mean."""

    core: Bags  # the densest half, sensor by sensor: holds when faults are many
    core_weight: float
    others: list[Bags]  # all rows, which respects small modes; in a table, the half too
    whitening: np.ndarray | None  # for `others`, to see readings that do not go together
    floor: float  # keeps the logarithm finite where rows repeat exactly

    @classmethod
    def fit(
        cls, X: np.ndarray, numbers: np.ndarray, total: int, series: bool, rng: np.random.Generator
    ) -> "Neighbours":
        """X is a sample of the `total` training rows, and `numbers` says which."""
        fewest = _BAGS // 3 if series else _BAGS  # averaging over time steadies a series
        count = min(max(_AFFORDABLE // (total * max(X.shape[1], 40)), fewest), _MOST_BAGS)

        def bags(rows: np.ndarray, among: np.ndarray | slice, kind: tuple[int, int]) -> Bags:
            return Bags.draw(rows[among], numbers[among], rng, *kind, count)

        sparsity = Bags.draw(X, np.arange(len(X)), rng, *_SMALL_BAG, count).distances(X, 0)
        half = np.argsort(sparsity, kind="stable")[: len(X) // 2 + 1]
        core = replace(bags(X, half, _SMALL_BAG), manhattan=True)
        # A second normal mode is about as dense as the first. Where the outer rows are far
        # sparser than the inner ones they are faults, and only the core can be trusted.
        floor = 0.01 * float(sparsity.mean()) / X.shape[1] ** 0.5 + 1e-4
        inner, outer = np.quantile(sparsity, [0.25, 0.75]) + floor
        odds = float(np.log(outer / inner) ** 2)
        weight = odds / (_ODDS + odds)
        if series:  # whitening would magnify the sensors that spike
            return cls(core, weight, [bags(X, slice(None), _SERIES_BAG)], None, floor)
        matrix = whitening(X[half])
        white = transformed(X, matrix)
        others = [bags(white, slice(None), _TABLE_BAG), bags(white, half, _SMALL_BAG)]
        return cls(core, weight, others, matrix, floor)

    def distances(self, X: np.ndarray, first: int | None = None) -> np.ndarray:
        def piece(start: int) -> np.ndarray:
            return self._joined(X[start : start + _PIECE], None if first is None else first + start)

        return np.concatenate(in_threads(piece, range(0, len(X), _PIECE)))

    def _joined(self, X: np.ndarray, first: int | None) -> np.ndarray:
        core = self.core.distances(X, first) / X.shape[1] ** 0.5 + self.floor
        if self.whitening is not None:
            X = transformed(X, self.whitening)
        others = np.prod([bags.distances(X, first) + self.floor for bags in self.others], axis=0)
        return core**self.core_weight * others ** ((1 - self.core_weight) / len(self.others))


def whitening(X: np.ndarray, shrinkage: float = 0.5) -> np.ndarray:
    """The matrix that whitens X, once `shrinkage` of its mean variance is added to all."""
    centred = X - X.mean(axis=0, dtype=float)
    covariance = centred.T @ centred / len(X)
    variance = max(covariance.trace() / len(covariance), 1e-3)
    identity = np.eye(len(covariance))
    root = np.linalg.cholesky(covariance / variance + shrinkage * identity)
    return dtrtri(root, lower=True)[0].astype(np.float32, order="C")


@intrinsic
def _ordered(_: Any, a: Any, b: Any) -> Any:
    """The smaller and the larger of two strips, lane by lane."""

    def lower(context: Any, builder: Any, signature: Any, pair: Any) -> Any:
        ends = [builder.select(builder.fcmp_ordered(sign, *pair), *pair) for sign in "<>"]
        return context.make_tuple(builder, signature.return_type, ends)

    return types.UniTuple(strip, 2)(strip, strip), lower


@intrinsic
def _absolute(_: Any, value: Any) -> Any:
    def lower(_: Any, builder: Any, __: Any, values: Any) -> Any:
        kind = values[0].type
        signature, name = ir.FunctionType(kind, [kind]), f"llvm.fabs.v{STRIP}f32"
        return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), values)

    return strip(strip), lower


@compiled
def _mean_nearest(
    X: np.ndarray, bags: np.ndarray, own: np.ndarray, nearest: int, manhattan: bool
) -> np.ndarray:
    """The rows of X lie in the vector lanes, and meet each bag's members two at a time."""
    (rows, width), size = X.shape, bags.shape[1]
    if bags.shape[2] != width:
        raise ValueError("the bags are for other columns")
    x, best = activations(STRIP, width), activations(STRIP, nearest)
    handicaps = np.zeros(2 * STRIP, np.float32)  # from an offset, a strip with one lane far off
    handicaps[STRIP] = _FAR
    numbers, starts = np.arange(rows), np.empty(LANES, np.int64)
    total = np.zeros(rows + STRIP)
    for first in range(0, rows, STRIP):
        gather(X, numbers[first : first + STRIP], x, starts)
        for bag in range(len(bags)):
            for place in range(nearest):
                store(best, place * STRIP, splat(_FAR))
            for one in range(0, size, 2):
                two = min(one + 1, size - 1)
                a, b = splat(0), splat(0 if two > one else _FAR)
                if 0 <= own[bag, one] - first < STRIP:
                    a += load(handicaps, STRIP + first - own[bag, one])
                if 0 <= own[bag, two] - first < STRIP:
                    b += load(handicaps, STRIP + first - own[bag, two])
                if manhattan:
                    for j in range(width):
                        a += _absolute(load(x, j * STRIP) - splat(bags[bag, one, j]))
                        b += _absolute(load(x, j * STRIP) - splat(bags[bag, two, j]))
                else:
                    for j in range(width):
                        gap_a = load(x, j * STRIP) - splat(bags[bag, one, j])
                        gap_b = load(x, j * STRIP) - splat(bags[bag, two, j])
                        a += gap_a * gap_a
                        b += gap_b * gap_b
                for place in range(nearest):  # an insertion sort with no branches
                    kept, a = _ordered(load(best, place * STRIP), a)
                    kept, b = _ordered(kept, b)
                    store(best, place * STRIP, kept)
            sums = total[first : first + STRIP]
            for place in range(nearest):
                for i in range(STRIP):
                    sums[i] += best[0, place, i] if manhattan else np.sqrt(best[0, place, i])
    return total[:rows] / (len(bags) * nearest)
