"""Matrix products that, unlike those of BLAS, round a row alike in any batch."""

import numpy as np

from wearsift.kernels.jit import compiled
from wearsift.kernels.layers import LINEAR, activations, forward, gather, padded
from wearsift.kernels.simd import LANES, STRIP


def transformed(
    X: np.ndarray, matrices: np.ndarray, groups: np.ndarray | None = None
) -> np.ndarray:
    """X @ matrix.T, in float32. With `groups`, each row takes that one of a stack of matrices."""
    X = np.ascontiguousarray(X, np.float32)
    if matrices.shape[-1] != X.shape[1]:
        raise ValueError("the matrix is for other columns")
    out = np.empty((len(X), matrices.shape[-2]), np.float32)
    if groups is None:
        _multiply(X, np.arange(len(X)), matrices, out)
    else:
        order = np.argsort(groups, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
            _multiply(X, rows, matrices[groups[rows[0]]], out)
    return out


@compiled
def _multiply(X: np.ndarray, rows: np.ndarray, matrix: np.ndarray, out: np.ndarray) -> None:
    outputs, inputs = matrix.shape
    weights = np.zeros((padded(outputs), padded(inputs)), np.float32)
    for j in range(outputs):
        for k in range(inputs):
            weights[j, k] = matrix[j, k]
    bias, starts = np.zeros(len(weights), np.float32), np.empty(LANES, np.int64)
    x, y = activations(STRIP, inputs), activations(STRIP, outputs)
    for first in range(0, len(rows), STRIP):
        gather(X, rows[first : first + STRIP], x, starts)
        forward(weights, bias, x, y, LINEAR)
        for i in range(min(STRIP, len(rows) - first)):
            row = out[rows[first + i]]
            for j in range(outputs):
                row[j] = y[0, j, i]
