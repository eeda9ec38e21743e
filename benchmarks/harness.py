"""Side-by-side timing. Each benchmark module has `compare()`, which yields `Comparison` rows."""

import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass
class Comparison:
    work: str
    peer: str
    peer_seconds: float
    seconds: float
    must: float | None = None  # the least acceptable ratio
    quality: str = ""  # evidence that both sides did the same job

    @property
    def ratio(self) -> float:
        return self.peer_seconds / self.seconds

    @property
    def misses(self) -> bool:
        return self.must is not None and self.ratio < self.must

    def cells(self) -> list[str]:
        times = f"{self.peer_seconds:.3g}", f"{self.seconds:.3g}"
        must = "" if self.must is None else f"{self.must:g}x{' **missed**' * self.misses}"
        return [self.work, self.peer, *times, f"{self.ratio:.1f}x", must, self.quality]


def timed(work: Callable[[], object], repeats: int = 3) -> tuple[float, object]:
    """The least processor time of a few runs, and the last result.

    Benchmarks run on one thread, so this is wall time without the noise of other programs.
    """
    best = float("inf")
    for _ in range(repeats):
        start = time.process_time()
        result = work()
        best = min(best, time.process_time() - start)
    return best, result
