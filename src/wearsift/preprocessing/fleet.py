"""Which rows belong to which asset, and what is remembered of each asset between calls."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from wearsift.errors import InputError

State = dict[str, dict[str, np.ndarray]]  # asset name -> what each step remembers of it
LATE = 3  # usual intervals, after which a row does not follow from the last one
GAP = 30  # usual intervals without a row, after which a machine may be in any state
_CHUNK = 8192
_SHORTEST_SERIES = 4  # rows of a typical asset; with fewer, the data is a table


@dataclass
class Fleet:
    """One batch of rows. The steps read their memory of each asset here, and update it in place."""

    numbers: np.ndarray  # each row's asset, as a position in `names`
    names: list[str]
    earlier: State
    memories: dict[str, np.ndarray]
    times: np.ndarray | None = None  # as numbers
    interval: float | None = None  # the time that counts as one row; None: every row counts as one
    # What `among` has found. The parts share it, or each would look up the whole fleet again.
    places: dict[int, tuple[object, np.ndarray]] = field(default_factory=dict)
    breaks: np.ndarray | None = None  # True for a row that does not follow its asset's last one

    @classmethod
    def of(
        cls, assets: Any, rows: int, state: State | None = None, times: Any = None
    ) -> "Fleet | None":
        """Assets are told apart by their text, so 7 and "7" are one asset."""
        if assets is None and times is None:
            return None
        import pandas as pd

        assets = np.full(rows, "") if assets is None else assets
        for name, column in (("assets", assets), ("times", times)):
            if column is not None and np.shape(column) != (rows,):
                raise InputError(
                    f"{name} needs one value for each of {rows} rows, not shape {np.shape(column)}"
                )
        if times is not None:
            times = pd.Series(times)
            if times.dtype.kind not in "iufM" or times.isna().any():
                raise InputError("times needs a date or a number for every row")
            times = times.dt.as_unit("us").astype(np.int64) if times.dtype.kind == "M" else times
            times = times.to_numpy(float)
        codes, values = pd.factorize(assets if hasattr(assets, "dtype") else pd.Series(assets))
        if codes.min() < 0:
            raise InputError(f"assets has no value in row {codes.argmin()}")
        names, numbers = np.unique([str(value) for value in values], return_inverse=True)
        return cls(numbers[codes], names.tolist(), state or {}, {}, times)

    @cached_property
    def order(self) -> np.ndarray:
        """Row numbers by asset, then time: the same rows whether assets are stacked or mixed."""
        narrow = self.numbers.astype(np.min_scalar_type(len(self.names)))  # sorts in linear time
        return np.argsort(narrow, kind="stable")

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.numbers)

    @cached_property
    def starts(self) -> np.ndarray:
        """Where each asset begins in `order`."""
        return np.cumsum(self.counts) - self.counts

    @cached_property
    def rows(self) -> list[np.ndarray]:
        """Each asset's row numbers."""
        return np.split(self.order, self.starts[1:])

    @cached_property
    def age(self) -> np.ndarray:
        """For each row, how many rows of its asset came before it, earlier calls included."""
        seen = self.memory("rows", 1)[:, 0]
        age = np.empty(len(self.numbers), np.int64)
        age[self.order] = np.arange(len(age)) + np.repeat(seen - self.starts, self.counts)
        seen += self.counts
        return age

    @property
    def is_series(self) -> bool:
        return bool(np.median(self.counts) >= _SHORTEST_SERIES)

    def usual_interval(self) -> float | None:
        """The median time between an asset's rows."""
        if self.times is None:
            return None
        return median_step(np.delete(np.diff(self.times[self.order]), self.starts[1:] - 1))

    @cached_property
    def elapsed(self) -> np.ndarray:
        """For each row, the time since its asset's last one, in usual intervals."""
        elapsed = np.ones(len(self.numbers))
        if self.times is not None and self.interval is not None:
            latest, times = self.memory("time", 1)[:, 0], self.times[self.order]
            before = np.roll(times, 1)
            before[self.starts] = latest
            latest[:] = times[self.starts + self.counts - 1]
            # Rows that share a time must still weigh something. A clock set back is a gap.
            elapsed[self.order] = np.maximum(np.abs(times - before) / self.interval, 1 / GAP)
            elapsed[self.age == 0] = 1
        return elapsed

    def stretch_starts(self) -> np.ndarray:
        """True for an asset's very first row, and for a row after a gap or a break."""
        starts = (self.age == 0) | (self.elapsed > LATE)
        return starts if self.breaks is None else starts | self.breaks

    def among(self, names: Sequence[str | None]) -> np.ndarray:
        """For each row, where its asset stands in `names`; -1 if it is not there."""
        if id(names) not in self.places:  # keeping `names` keeps its id from being used again
            position = {name: number for number, name in enumerate(names)}
            self.places[id(names)] = names, np.array([position.get(own, -1) for own in self.names])
        return self.places[id(names)][1][self.numbers]

    def restarted(self) -> "Fleet":
        """The same rows with nothing remembered, for another pass over them."""
        fleet = copy.copy(self)
        fleet.age, fleet.elapsed, fleet.earlier, fleet.memories = self.age, self.elapsed, {}, {}
        return fleet

    def ended(self) -> "Fleet":
        """What is remembered after these rows, without the rows."""
        self.part(slice(0))  # counts them, if no step has
        return Fleet(self.numbers[:0].copy(), self.names, self.earlier, self.memories)

    def part(self, rows: slice) -> "Fleet":
        """Some of the rows, sharing this batch's memories. Work through the parts in order."""
        part = Fleet(self.numbers[rows], self.names, self.earlier, self.memories)
        part.age, part.elapsed, part.places = self.age[rows], self.elapsed[rows], self.places
        part.breaks = None if self.breaks is None else self.breaks[rows]
        return part

    def memory(self, key: str, *shape: int) -> np.ndarray:
        """An array per asset, as the last call left it: zeros for an asset not met before."""
        if key in self.memories:
            return self.memories[key]
        memory = self.memories[key] = np.zeros((len(self.names), *shape))
        for asset, name in enumerate(self.names):
            if name in self.earlier:
                kept = self.earlier[name].get(key)
                if kept is None or np.shape(kept) != shape or not np.isfinite(kept).all():
                    raise InputError(f"the state of asset {name!r} is not from this model")
                memory[asset] = kept
        return memory

    def state(self) -> State:
        """The earlier state, with this batch's assets brought up to date."""
        return self.earlier | {
            name: {key: memory[asset] for key, memory in self.memories.items()}
            for asset, name in enumerate(self.names)
        }


def median_step(steps: np.ndarray) -> float | None:
    """Of the times between neighbouring rows. Rows that share a time do not count."""
    return float(np.median(steps[steps > 0])) if (steps > 0).any() else None


def chunks(rows: int, fleet: Fleet | None) -> Iterator[tuple[slice, Fleet | None]]:
    """The rows a chunk at a time, in order, so that what is made on the way stays small."""
    for start in range(0, rows, _CHUNK):
        chunk = slice(start, start + _CHUNK)
        yield chunk, None if fleet is None else fleet.part(chunk)
