"""Every method at its defaults: small, usual and large inputs, odd shapes, and a single row."""

import tracemalloc
from collections.abc import Iterator

import numpy as np

import wearsift
from benchmarks.harness import Comparison, timed
from benchmarks.simulated import sensors
from wearsift.detectors.base import Detector
from wearsift.names import METHODS

ROWS, WIDTH = 10_000, 24
# These train until they stop improving, or for long, so they are held to a few epochs.
FEW_EPOCHS = {"epochs": 2, "min_updates": 0}
HELD = ("lcae", "deep-svdd", "alad", "loe", "ncae", "itsr", "ad-ddpm", "dte", "lstm-ae", "conv-ae")


def _run(name: str, X: np.ndarray, assets: int = 1) -> Detector:
    faults, names = np.arange(len(X)) < len(X) // 500 + 1, np.arange(len(X)) * assets // len(X)
    method = wearsift.detector(name, **FEW_EPOCHS if name in HELD else {})
    method.fit(X, faults, assets=names).anomaly_score(X, assets=names)
    return method


def _measure(name: str, X: np.ndarray, assets: int = 1) -> float:
    seconds = timed(lambda: _run(name, X, assets), 1)[0]
    return min(seconds, timed(lambda: _run(name, X, assets), 2)[0]) if seconds < 0.3 else seconds


def _peak_bytes(name: str, X: np.ndarray) -> int:
    """Of NumPy's and numba's arrays; torch's own are not traced."""
    tracemalloc.start()
    _run(name, X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def compare() -> Iterator[Comparison]:
    usual, large = sensors(ROWS, WIDTH), sensors(10 * ROWS, WIDTH)
    for name in METHODS:
        fitted = _run(name, usual[:500])
        one_row = timed(lambda fitted=fitted: fitted.anomaly_score(usual[:1]), 20)[0]
        others = {
            "500 rows": _measure(name, usual[:500]),
            "3 columns": _measure(name, sensors(ROWS, 3)),
            "5,000 assets": _measure(name, usual, 5000),
            "scoring one row": one_row,
        }
        memory = _peak_bytes(name, large) / _peak_bytes(name, usual)
        facts = "; ".join(f"{what} {seconds:.2g} s" for what, seconds in others.items())
        yield Comparison(
            f"{name}, {len(large):,} x {WIDTH}",
            f"12 runs on {ROWS:,} rows",
            12 * _measure(name, usual),
            _measure(name, large),
            1,
            f"memory {memory:.1f}x; {facts}",
        )
