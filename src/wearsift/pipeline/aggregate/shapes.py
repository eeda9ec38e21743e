"""How anomalies lie among the normal rows: in feature space, and along the score."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from wearsift.datasets.base import Dataset
from wearsift.errors import Undefined
from wearsift.evaluation.clusteredness import normalized_clusteredness, proximity
from wearsift.preprocessing.scaling import Scaling

COLUMNS = ["dataset", "asset", "nc", "proximity", "reason"]
MAP_POINTS = (1_500, 400)  # normal rows and anomalies
BINS = 40


def describe_anomalies(
    dataset: Dataset, rng: np.random.Generator
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each asset's descriptors, and a 2-D projection of those with the least and most NC."""
    assert dataset.labels is not None
    labels = dataset.labels
    names = np.full(len(labels), "") if dataset.assets is None else dataset.assets
    rows_of = pd.Series(labels).groupby(names).indices

    def classes(asset: Any) -> tuple[np.ndarray, np.ndarray]:
        rows = rows_of[asset]
        X = dataset.X[rows].reshape(len(rows), -1)
        scaled = Scaling.fit(X, "standard").apply(X)
        return scaled[labels[rows] == 0], scaled[labels[rows] == 1]

    found = pd.DataFrame([{"asset": a} | _descriptors(*classes(a), rng) for a in rows_of])
    ordered = found.dropna(subset="nc").sort_values("nc")["asset"].tolist()
    extremes = (ordered[0], ordered[-1]) if len(ordered) > 1 else ()
    maps = [_projection(*classes(asset), rng).assign(asset=str(asset)) for asset in extremes]
    return found.astype({"asset": str}), pd.concat(maps) if maps else pd.DataFrame()


def histogram(labels: np.ndarray, scores: np.ndarray) -> Iterator[dict[str, Any]]:
    """Each class's share of rows per bin. Scores that span decades get logarithmic bins.

    The end bins also hold the furthest 2% of a class, or one wild score would set the scale.
    """
    if not np.isfinite(scores).all():
        return
    ends = [np.quantile(scores[labels == label], [0.02, 0.98]) for label in np.unique(labels)]
    low, high = np.min(ends), np.max(ends)
    log = 0 < 30 * low < high
    values = np.log10(scores.clip(low, high)) if log else scores.clip(low, high)
    margin = 0 if high > low else max(abs(low), 1)
    edges = np.linspace(values.min() - margin, values.max() + margin, BINS + 1)
    for label in np.unique(labels):
        counts, _ = np.histogram(values[labels == label], edges)
        for left, right, share in zip(edges, edges[1:], counts / counts.sum(), strict=False):
            yield {"label": label, "log10": log, "left": left, "right": right, "share": share}


def _descriptors(
    normal: np.ndarray, anomalous: np.ndarray, rng: np.random.Generator
) -> dict[str, Any]:
    found: dict[str, Any] = {"nc": np.nan, "proximity": np.nan, "reason": ""}
    for name, descriptor in (("nc", normalized_clusteredness), ("proximity", proximity)):
        try:
            found[name] = descriptor(normal, anomalous, rng)
        except Undefined as error:
            found["reason"] = str(error)
    return found


def _projection(
    normal: np.ndarray, anomalous: np.ndarray, rng: np.random.Generator
) -> pd.DataFrame:
    """A sample of both classes on its first two principal components, with the tails compressed."""
    parts = [
        rows[rng.permutation(len(rows))[:most]]
        for rows, most in zip((normal, anomalous), MAP_POINTS, strict=True)
    ]
    points = np.pad(np.vstack(parts), [(0, 0), (0, 1)])  # one column still gives two components
    left, lengths, _ = np.linalg.svd(points - points.mean(0), full_matrices=False)
    projected = left[:, :2] * lengths[:2]
    projected -= np.median(projected[: len(parts[0])], axis=0)
    x, y = np.arcsinh(projected / (np.median(np.abs(projected[: len(parts[0])])) or 1) / 4).T
    return pd.DataFrame({"label": np.repeat([0, 1], [len(part) for part in parts]), "x": x, "y": y})
