"""The default detector against scikit-learn's Isolation Forest: fit, then score the same rows."""

from collections.abc import Iterator

import numpy as np
from sklearn.ensemble import IsolationForest

from benchmarks.harness import Comparison, timed
from benchmarks.simulated import sensors
from wearsift import Sift
from wearsift.evaluation.metrics import auprc

CASES = [  # rows, columns, assets (0: a table), must
    (24_000, 38, 1, 0.5),  # the size of an SMD machine
    (240_000, 38, 1, 0.5),
    (240_000, 38, 5_000, None),
    (24_000, 38, 0, None),
    (240_000, 38, 0, None),
    (24_000, 3, 0, None),
    (500, 10, 0, None),
    (2_000, 2_000, 0, None),
]


def _against_forest(rows: int, width: int, count: int, must: float | None) -> Comparison:
    X, labels = sensors(rows, width), np.arange(rows) < rows // 25
    assets = np.arange(rows) % count if count else None
    seconds, ours = timed(lambda: Sift().fit(X, assets=assets).anomaly_score(X, assets=assets))
    peer_seconds, theirs = timed(lambda: -IsolationForest(random_state=0).fit(X).score_samples(X))
    shape = f"{rows:,} x {width:,}" + (f", {count:,} asset{'s' * (count > 1)}" if count else "")
    quality = f"AUPRC {auprc(labels, ours):.2f} against the peer's {auprc(labels, theirs):.2f}"
    peer = "scikit-learn IsolationForest"
    return Comparison(f"sift fit and score, {shape}", peer, peer_seconds, seconds, must, quality)


def compare() -> Iterator[Comparison]:
    for case in CASES:
        yield _against_forest(*case)
