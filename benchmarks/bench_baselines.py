"""The classical detectors and READ against their peers: scale, fit, and score the fitted rows."""

from collections.abc import Iterator

import numpy as np
from scipy.stats import spearmanr
from sklearn import covariance, decomposition, ensemble, neighbors, svm
from sklearn.preprocessing import StandardScaler

import wearsift
from benchmarks.harness import Comparison, timed
from benchmarks.simulated import sensors
from benchmarks.torch_read import TorchREAD


def _pca_error(X: np.ndarray) -> np.ndarray:
    pca = decomposition.PCA(0.9).fit(X)
    axes, centred = pca.components_[: X.shape[1] - 1], X - pca.mean_  # all would leave no error
    error = centred - centred @ axes.T @ axes
    return np.vecdot(error, error)


# PyOD's detectors of these names are built on the same scikit-learn classes.
PEERS = {
    "ocsvm": ("scikit-learn OneClassSVM", lambda X: -svm.OneClassSVM().fit(X).score_samples(X)),
    "iforest": (
        "scikit-learn IsolationForest",
        lambda X: -ensemble.IsolationForest(random_state=0).fit(X).score_samples(X),
    ),
    "knn": (
        "scikit-learn NearestNeighbors",
        lambda X: neighbors.NearestNeighbors().fit(X).kneighbors()[0][:, -1],
    ),
    "mcd": ("scikit-learn MinCovDet", lambda X: covariance.MinCovDet(random_state=0).fit(X).dist_),
    "pca": ("scikit-learn PCA", _pca_error),
}
CASES = [  # method, rows, columns, must
    ("ocsvm", 24_000, 38, 20),
    ("ocsvm", 8_000, 3, None),
    ("ocsvm", 1_000, 2_000, None),
    ("iforest", 24_000, 38, None),
    ("iforest", 24_000, 3, None),
    ("iforest", 2_000, 2_000, None),
    ("knn", 20_000, 38, None),
    ("knn", 20_000, 3, None),
    ("knn", 2_000, 2_000, None),
    ("mcd", 24_000, 38, None),
    ("mcd", 24_000, 3, None),
    ("pca", 24_000, 38, None),
    ("pca", 24_000, 3, None),
    ("pca", 1_000, 2_000, None),
]


def _agreement(theirs: object, ours: object) -> str:
    return f"rank correlation {spearmanr(theirs, ours).statistic:.4f}"


def _against_scikit_learn(method: str, X: np.ndarray, must: float | None) -> Comparison:
    peer, score = PEERS[method]
    wearsift.detector(method).fit(X[:50, :3])  # loads the compiled code
    seconds, ours = timed(lambda: wearsift.detector(method).fit(X).train_scores_)
    repeats = 1 if method in ("ocsvm", "mcd") else 3
    peer_seconds, theirs = timed(lambda: score(StandardScaler().fit_transform(X)), repeats)
    if must and spearmanr(theirs, ours).statistic < 0.995:
        raise AssertionError(f"{method} is not doing its peer's job: {_agreement(theirs, ours)}")
    work, quality = f"{method} fit and score, {len(X):,} x {X.shape[1]:,}", _agreement(theirs, ours)
    if method == "iforest":  # forests are random, so show how far the peer agrees with itself
        again = ensemble.IsolationForest(random_state=1).fit(X).score_samples(X)
        quality += f" (two seeds of the peer: {spearmanr(theirs, -again).statistic:.4f})"
    return Comparison(work, peer, peer_seconds, seconds, must, quality)


def _read_against_torch(X: np.ndarray, must: float | None) -> Comparison:
    seconds, ours = timed(lambda: wearsift.READUnsup().fit(X).train_scores_)
    peer_seconds, theirs = timed(lambda: TorchREAD().fit(X).train_scores_, 2)
    work = f"READ, 800 steps, {len(X):,} x {X.shape[1]:,}"
    return Comparison(work, "plain torch", peer_seconds, seconds, must, _agreement(theirs, ours))


def compare() -> Iterator[Comparison]:
    yield _read_against_torch(sensors(24_000, 38), must=4)
    yield _read_against_torch(sensors(24_000, 3), must=None)
    yield _read_against_torch(sensors(15_000, 170), must=None)
    for method, count, width, must in CASES:
        yield _against_scikit_learn(method, sensors(count, width), must)
