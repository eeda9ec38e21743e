"""The one request that every refinement framework makes of its backbone."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np


class Model(Protocol):
    updates: int  # optimiser steps so far; 0 where that means nothing

    def residuals(self, X: np.ndarray) -> np.ndarray:
        """One value per row, higher where the model explains the row less well."""


@dataclass
class Member:
    """One model to train."""

    rows: np.ndarray  # positions in X
    weights: np.ndarray | None = None  # one for each of `rows`; only their ratios matter
    start: Model | None = None  # go on from this model, in place of a fresh one


class Backbone(Protocol):
    def train(
        self, X: np.ndarray, members: Sequence[Member], rng: np.random.Generator
    ) -> Sequence[Model]:
        """Train each member on its own rows and weights of X."""
