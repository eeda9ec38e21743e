"""Inputs for the benchmarks."""

import numpy as np


def sensors(count: int, width: int) -> np.ndarray:
    """Correlated sensors in three operating modes, with 4% of the rows disturbed."""
    rng = np.random.default_rng(0)
    drivers = min(max(2, width // 3), 12)
    modes = rng.normal(size=(3, drivers))[rng.integers(3, size=count)]
    X = (modes + rng.normal(size=(count, drivers))) @ rng.normal(size=(drivers, width))
    X += rng.normal(size=X.shape) * 0.5
    X[: count // 25] += rng.normal(size=(count // 25, width)) * 2
    return X.astype(np.float32)
