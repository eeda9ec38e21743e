"""Score rows a piece at a time, so that memory stays flat and every core has work."""

from collections.abc import Callable

import numpy as np

from wearsift.kernels.threads import in_threads


def pieces(X: np.ndarray, size: int) -> list[np.ndarray]:
    return [X[start : start + size] for start in range(0, len(X), size)]


def in_pieces(
    score: Callable[[np.ndarray], np.ndarray], X: np.ndarray, size: int = 4096, dtype: type = float
) -> np.ndarray:
    """One result per row of X."""
    return np.concatenate(in_threads(score, pieces(X, size)), dtype=dtype)
