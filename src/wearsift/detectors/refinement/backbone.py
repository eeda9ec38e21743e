"""The one request that every refinement framework makes of its backbone, and its default."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from wearsift.errors import Declined, InputError
from wearsift.kernels.windows import Matrix, Windows
from wearsift.networks.autoencoder import Autoencoder, TrainingPlan, train_compiled
from wearsift.networks.training import steps_for


class Model(Protocol):
    updates: int  # optimiser steps so far; 0 where that means nothing

    def residuals(self, X: Matrix) -> np.ndarray:
        """One value per row, higher where the model explains the row less well."""


@dataclass
class Member:
    """One model to train."""

    rows: np.ndarray  # positions in X
    weights: np.ndarray | None = None  # one for each of `rows`; only their ratios matter
    start: Model | None = None  # go on from this model, in place of a fresh one

    def check(self, count: int) -> None:
        """Compiled training checks no bounds, and a member may come from a user's framework."""
        rows, weights = self.rows, self.weights
        if not (isinstance(rows, np.ndarray) and rows.ndim == 1 and rows.dtype.kind in "iu"):
            raise InputError("a Member's rows are an array of positions; see numpy.flatnonzero")
        if not len(rows):
            raise Declined("no row is left to train on")
        if rows.min() < 0 or rows.max() >= count:
            raise InputError(f"a Member's rows must be positions from 0 to {count - 1}")
        if weights is not None and np.shape(weights) != rows.shape:
            raise InputError("a Member needs one weight for each of its rows")


class Backbone(Protocol):
    def train(
        self, X: np.ndarray, members: Sequence[Member], rng: np.random.Generator
    ) -> Sequence[Model]:
        """Train each member on its own rows and weights of X."""


@dataclass
class DenseBackbone:
    hidden: int
    epochs: int
    min_updates: int
    batch_size: int
    learning_rate: float
    optimise: Callable[[Matrix, list[TrainingPlan], int, float], None] = train_compiled

    def train(
        self, X: np.ndarray, members: Sequence[Member], rng: np.random.Generator
    ) -> list[Autoencoder]:
        plans = [self._plan(X, member, rng) for member in members]
        rows = X if isinstance(X, Windows) else np.ascontiguousarray(X, np.float32)
        self.optimise(rows, plans, self.batch_size, self.learning_rate)
        return [plan.model for plan in plans]

    def _plan(self, X: np.ndarray, member: Member, rng: np.random.Generator) -> TrainingPlan:
        widths = X.shape[1], self.hidden, X.shape[1]
        start = member.start or Autoencoder.fresh(widths, "glorot", rng)
        assert isinstance(start, Autoencoder)
        row_weights = np.zeros(0 if member.weights is None else len(X), np.float32)
        if member.weights is not None:
            row_weights[member.rows] = member.weights / member.weights.mean()
        count, owed = len(member.rows), self.min_updates - start.updates
        steps = steps_for(count, self.batch_size, self.epochs, owed)
        epochs, seed = steps // math.ceil(count / self.batch_size), int(rng.integers(2**63))
        model = replace(start, weights=start.weights.copy(), updates=start.updates + steps)
        return TrainingPlan(model, member.rows.astype(np.int32), row_weights, epochs, seed)
