"""Which rows belong to which asset, and what is remembered of each asset between calls."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from wearsift.errors import InputError

State = dict[str, dict[str, np.ndarray]]  # asset name -> what each step remembers of it
_BLOCK = 8192


@dataclass
class Fleet:
    """One batch of rows. The steps read their memory of each asset here, and update it in place."""

    numbers: np.ndarray  # each row's asset, as a position in `names`
    names: list[str]
    earlier: State
    memories: dict[str, np.ndarray]

    @classmethod
    def of(cls, assets: Any, rows: int, state: State | None = None) -> "Fleet | None":
        """Assets are told apart by their text, so 7 and "7" are one asset."""
        if assets is None:
            return None
        import pandas as pd

        if np.shape(assets) != (rows,):
            raise InputError(
                f"assets needs one value for each of {rows} rows, not shape {np.shape(assets)}"
            )
        codes, values = pd.factorize(assets if hasattr(assets, "dtype") else pd.Series(assets))
        if codes.min() < 0:
            raise InputError(f"assets has no value in row {codes.argmin()}")
        names, numbers = np.unique([str(value) for value in values], return_inverse=True)
        return cls(numbers[codes], names.tolist(), state or {}, {})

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

    def part(self, rows: slice) -> "Fleet":
        """Some of the rows, sharing this batch's memories. Work through the parts in order."""
        part = Fleet(self.numbers[rows], self.names, self.earlier, self.memories)
        part.age = self.age[rows]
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


def blocks(rows: int, fleet: Fleet | None) -> Iterator[tuple[slice, Fleet | None]]:
    """The rows a block at a time, in order, so that what is made on the way stays small."""
    for start in range(0, rows, _BLOCK):
        block = slice(start, start + _BLOCK)
        yield block, None if fleet is None else fleet.part(block)
