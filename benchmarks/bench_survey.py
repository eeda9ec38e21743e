"""Windows, and the methods that no toolbox offers: fit, and score the fitted rows."""

import tracemalloc
from collections.abc import Callable, Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pyod.models.auto_encoder import AutoEncoder

import wearsift
from benchmarks.harness import Comparison, timed
from benchmarks.simulated import sensors
from wearsift.evaluation.metrics import auroc

WINDOWS = {
    "reweighting": 1,
    "ncae": 1,
    "itsr": 1,
    "ad-ddpm": 1,
    "dte": 1,
    "lstm-ae": 4,
    "conv-ae": 4,
}


def _built(X: np.ndarray, window: int) -> np.ndarray:
    padded = np.pad(X, ((window - 1, 0), (0, 0)), mode="edge")
    return sliding_window_view(padded, window, axis=0).swapaxes(1, 2).reshape(len(X), -1).copy()


def _peak_megabytes(work: Callable[[], object]) -> float:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def _against_built_windows(name: str, X: np.ndarray, **params: int) -> Comparison:
    def ours() -> object:
        return wearsift.detector(name, window=8, **params).fit(X)

    def theirs() -> object:
        return wearsift.detector(name, **params).fit(_built(X, 8))

    memory = f"peak memory {_peak_megabytes(ours):.0f} MB against {_peak_megabytes(theirs):.0f} MB"
    work = f"{name}, window=8, {len(X):,} x {X.shape[1]}"
    return Comparison(
        work, "windows built ahead", timed(theirs, 2)[0], timed(ours, 2)[0], None, memory
    )


def compare() -> Iterator[Comparison]:
    yield _against_built_windows("ae", sensors(100_000, 38), hidden=12, epochs=10)
    yield _against_built_windows("iforest", sensors(100_000, 38))
    X = sensors(6_400, 38)
    faulty = np.arange(len(X)) < len(X) // 25
    AutoEncoder(epoch_num=1, verbose=0).fit(X[:100])  # torch's first optimiser costs a second
    peers = {
        window: timed(lambda w=window: AutoEncoder(verbose=0).fit(_built(X, w)).decision_scores_, 1)
        for window in set(WINDOWS.values())
    }
    for name, window in WINDOWS.items():
        method = wearsift.detector(name, window=window)
        seconds, ours = timed(lambda method=method: method.fit(X).train_scores_, 1)
        peer_seconds, theirs = peers[window]
        quality = f"AUROC {auroc(faulty, ours):.3f} against the peer's {auroc(faulty, theirs):.3f}"
        work = f"{name}, {len(X):,} x {X.shape[1]}"
        yield Comparison(work, "PyOD AutoEncoder", peer_seconds, seconds, None, quality)
