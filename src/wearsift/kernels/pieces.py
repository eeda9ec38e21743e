"""Score rows a piece at a time, so that memory stays flat and every core has work."""

from collections.abc import Callable

import numpy as np

from wearsift.kernels.threads import in_threads


def in_pieces(
    score: Callable[[np.ndarray], np.ndarray], X: np.ndarray, size: int = 4096, dtype: type = float
) -> np.ndarray:
    """One result per row of X."""
    pieces = [X[start : start + size] for start in range(0, len(X), size)]
    return np.concatenate(in_threads(score, pieces), dtype=dtype)
