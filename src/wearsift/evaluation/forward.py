"""The forward experiment: each asset's earlier rows train, with a chosen share of faults."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from wearsift.evaluation.events import runs
from wearsift.evaluation.protocol import generator
from wearsift.preprocessing.fleet import LATE, median_step
from wearsift.preprocessing.scaling import thinned


@dataclass
class Series:
    """One asset's rows in time order."""

    X: np.ndarray
    labels: np.ndarray
    times: np.ndarray  # as numbers

    def __getitem__(self, rows: slice | np.ndarray) -> "Series":
        return Series(self.X[rows], self.labels[rows], self.times[rows])

    def events(self) -> list[slice]:
        return list(map(slice, *runs(self.labels == 1)))

    @cached_property
    def level(self) -> np.ndarray:
        """Each column's median over the healthy rows; NaN if it has none."""
        healthy = np.ma.masked_invalid(self.X[thinned(np.flatnonzero(self.labels == 0), 1024)])
        if not len(healthy):
            return np.full(self.X.shape[1], np.nan)
        return np.ma.median(healthy, axis=0).astype(float).filled(np.nan)


def middle(labels: np.ndarray) -> int:
    """Where to cut a series: at its middle or, inside an event, at that event's nearer end."""
    cut = len(labels) // 2
    for start, stop in zip(*runs(labels == 1), strict=True):
        if start < cut < stop:
            return int(start if cut - start <= stop - cut else stop)
    return cut


@dataclass
class FaultSupply:
    """The faulty rows that may be spliced into a training part. None is of a scored asset."""

    fault_runs: dict[str, np.ndarray]  # the dataset's faulty training runs
    others: list[tuple[Series, Series]]  # the earlier and later rows of assets outside the fold

    def pieces(self, asset: str, own: Series, seed: int) -> Iterator[np.ndarray]:
        """Whole events, in the order of their use. A run named like the asset comes first."""
        rng = generator(seed, "supply", asset)
        names = rng.permutation(sorted(self.fault_runs)).tolist()
        yield from (self.fault_runs[name] for name in sorted(names, key=lambda name: name != asset))
        for part in (0, 1):
            events = [(other, event) for other in self.others for event in other[part].events()]
            for number in rng.permutation(len(events)):
                other, event = events[number]
                level = np.where(np.isnan(other[0].level), other[part].level, other[0].level)
                yield other[part].X[event] + np.nan_to_num(own.level - level)


def contaminated(
    own: Series, share: float, supply: Iterator[np.ndarray], rng: np.random.Generator
) -> Series:
    """Every healthy row, with this share of faults if its own events and `supply` reach it.

    Its own events stay in place, or are dropped. Only the last event used is cut short.
    """
    healthy = own.labels == 0
    wanted, offset = round(share * healthy.sum() / (1 - share)), rng.random()

    def cut_short(event: np.ndarray) -> np.ndarray:
        nonlocal wanted
        piece = event[int(offset * max(len(event) - wanted, 0)) :][:wanted]
        wanted -= len(piece)
        return piece

    kept, events = healthy.copy(), own.events()
    for number in rng.permutation(len(events)):
        kept[cut_short(np.arange(events[number].start, events[number].stop))] = True
    rows = np.flatnonzero(kept)
    places = np.flatnonzero(healthy[rows][:-1] & healthy[rows][1:]) + 1  # so that no event is split
    pieces = []
    while wanted and len(places) and (event := next(supply, None)) is not None:
        pieces.append((rng.choice(places), cut_short(event)))
    return _spliced(own, rows, pieces) if len(rows) else own[rows]


def _spliced(own: Series, rows: np.ndarray, pieces: list[tuple[int, np.ndarray]]) -> Series:
    """Each join is a gap in time, which no window crosses. Earlier rows move back to make room."""
    interval = median_step(np.diff(own.times)) or 1.0
    # A last, empty row stands for the first scored one, which stays where it is.
    origins, end = np.append(rows, len(own.times)), own.times[-1] + interval
    times = np.append(own.times[rows], end)
    series, steps = own[rows], np.diff(times, prepend=times[0])
    if pieces:
        at = np.concatenate([np.full(len(piece), place) for place, piece in pieces])
        owner = np.concatenate([np.full(len(piece), n) for n, (_, piece) in enumerate(pieces)])
        X = np.insert(series.X, at, np.concatenate([piece for _, piece in pieces]), axis=0)
        series = replace(series, X=X, labels=np.insert(series.labels, at, 1))
        origins = np.insert(origins, at, origins[-1] + 2 + np.arange(len(at)) + owner)
        steps = np.insert(steps, at, interval)
    steps = np.where(np.diff(origins) == 1, steps[1:], np.maximum(steps[1:], (LATE + 1) * interval))
    return replace(series, times=end - steps[::-1].cumsum()[::-1])
