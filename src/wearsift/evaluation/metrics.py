"""The benchmark's metrics. Higher scores mean more anomalous; there is no point adjustment."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from wearsift.errors import InputError, Undefined


@dataclass(frozen=True)
class Ranking:
    """Where the anomalies stand among the normal rows: all that a detection metric needs.

    The last axis runs over the anomalies' distinct scores, highest first. Leading axes, if any,
    hold resamples.
    """

    hits: np.ndarray  # anomalies with this score
    tied: np.ndarray  # normal rows with this score
    above: np.ndarray  # normal rows with a higher score
    normals: int | np.ndarray

    def auprc(self) -> np.ndarray:
        found, flagged = self._counts()
        return (self.hits * found / np.maximum(flagged, 1)).sum(-1) / found[..., -1]

    def auroc(self) -> np.ndarray:
        misordered = (self.hits * (self.above + self.tied / 2)).sum(-1)
        return 1 - misordered / self.hits.sum(-1) / self.normals

    def best_f1(self) -> np.ndarray:
        found, flagged = self._counts()
        return (2 * found / (flagged + found[..., -1:])).max(-1)

    def recall_at_k(self) -> np.ndarray:
        found, flagged = self._counts()
        level = self.hits + self.tied
        room = found[..., -1:] - (flagged - level)
        return (self.hits * np.clip(room / np.maximum(level, 1), 0, 1)).sum(-1) / found[..., -1]

    def _counts(self) -> tuple[np.ndarray, np.ndarray]:
        """Anomalies, and all rows, at or above each score."""
        found = self.hits.cumsum(-1, dtype=float)
        return found, found + self.above + self.tied


def rank(labels: ArrayLike, scores: ArrayLike) -> Ranking:
    """Sort each class by itself: sorting values is several times faster than sorting rows."""
    labels, scores = np.asarray(labels), _series(scores)
    if labels.shape != scores.shape:
        raise InputError(f"labels have shape {labels.shape} and scores {scores.shape}")
    anomalous, normal = scores[labels == 1], scores[labels == 0]
    if len(anomalous) + len(normal) < len(scores):
        raise InputError("labels must be 0 (normal) or 1 (anomalous)")
    if not len(anomalous) or not len(normal):
        raise Undefined(f"no {'normal rows' if len(anomalous) else 'anomalies'} among these rows")
    normal.sort()
    levels, hits = np.unique(anomalous, return_counts=True)
    below, not_above = normal.searchsorted(levels), normal.searchsorted(levels, side="right")
    return Ranking(
        hits[::-1], (not_above - below)[::-1], len(normal) - not_above[::-1], len(normal)
    )


def auprc(labels: ArrayLike, scores: ArrayLike) -> float:
    """Average precision, step-wise. Tied rows pass a threshold together."""
    return float(rank(labels, scores).auprc())


def auroc(labels: ArrayLike, scores: ArrayLike) -> float:
    """The chance that an anomaly outscores a normal row, with a tie counting half."""
    return float(rank(labels, scores).auroc())


def best_f1(labels: ArrayLike, scores: ArrayLike) -> float:
    """The highest F1 over all thresholds."""
    return float(rank(labels, scores).best_f1())


def recall_at_k(labels: ArrayLike, scores: ArrayLike) -> float:
    """Recall among the top k rows, k being the number of anomalies. Ties share the cut pro rata."""
    return float(rank(labels, scores).recall_at_k())


def monotonicity(scores: ArrayLike) -> float:
    """Net rise over total movement, from -1 to 1; 0 for a constant. Rows are in time order."""
    steps = np.diff(_run(scores))
    movement = np.abs(steps).sum()
    return float(steps.sum() / movement) if movement else 0.0


def monotonicity_smoothed(scores: ArrayLike, window: int = 50) -> float:
    """Monotonicity of the trailing mean."""
    run = _run(scores)
    return monotonicity(trailing_mean(run - run[0], window))  # a constant stays exactly constant


def spearman(scores: ArrayLike) -> float:
    """The rank correlation of score with time."""
    _, level, counts = np.unique(_run(scores), return_inverse=True, return_counts=True)
    if len(counts) == 1:
        raise Undefined("the score is constant")
    ranks = (counts.cumsum() - counts / 2)[level]
    return float(np.corrcoef(ranks, np.arange(len(ranks)))[0, 1])


def trailing_mean(values: np.ndarray, window: int) -> np.ndarray:
    """The mean of each row and the `window - 1` before it; the first rows use what there is."""
    if window < 1:
        raise InputError(f"the smoothing window must be at least 1 row, not {window}")
    # A running sum would carry the rounding error of one huge score into all later rows.
    sums = np.convolve(values, np.ones(min(window, len(values))))[: len(values)]
    return sums / np.minimum(np.arange(1, len(values) + 1), window)


def _series(scores: ArrayLike) -> np.ndarray:
    scores = np.asarray(scores, dtype=float)
    if scores.ndim != 1:
        raise InputError(f"scores must be one-dimensional, not of shape {scores.shape}")
    if np.isnan(scores).any():
        raise Undefined("some scores are not numbers")
    return scores


def _run(scores: ArrayLike) -> np.ndarray:
    scores = _series(scores)
    if len(scores) < 2:
        raise Undefined("a trend needs at least two rows")
    if np.isinf(scores).any():
        raise Undefined("some scores are infinite")
    return scores
