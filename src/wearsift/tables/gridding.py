"""Readings to one row for each asset and step, a stretch of time after another."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import ceil

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

from wearsift.errors import InputError
from wearsift.preprocessing.signals import is_usual_code
from wearsift.tables import holding, quality
from wearsift.tables.batches import ASSET
from wearsift.tables.grid import HIGHEST, MEAN, WORD, Carry, Grid
from wearsift.tables.keys import as_word
from wearsift.tables.options import column_key, first_few, option
from wearsift.tables.readings import COLUMNS, Readings
from wearsift.tables.sheet import Sheet
from wearsift.tables.spool import TIME

STRETCH_CELLS = 1 << 20


@dataclass
class Block:
    """Some rows of the grid, in time order, before old values are blanked."""

    assets: np.ndarray
    steps: np.ndarray
    values: np.ndarray
    ages: np.ndarray


class Gridding:
    """One pass over the readings. `carry` is the last run's, and `history` the end of the fit's."""

    def __init__(
        self,
        readings: Readings,
        grid: Grid,
        carry: Carry | None = None,
        history: Carry | None = None,
    ) -> None:
        self.readings, self.grid, self.width = readings, grid, len(grid.sensors)
        self.silences, self.most = holding.Silences.none(self.width), np.zeros(self.width)
        self.has_dates = readings.clock != "numbers"
        self._good = np.array(
            [quality.is_good(as_word(flag), grid.good) for flag in readings.flags]
        )
        for name in carry.assets if carry else ():
            readings.assets.number(name)
        count = len(readings.assets)
        # Each asset has a second slot, for steps before those already made: overlapping exports.
        self._steps = np.full(2 * count, -np.inf)
        self._values, self._ages = (np.full((2 * count, self.width), x) for x in (np.nan, np.inf))
        self._waiting = pl.DataFrame(schema=COLUMNS)
        self._firsts, self._lasts = np.full(count, np.inf), np.full(count, -np.inf)
        for asset, span in readings.spans.items():
            self._firsts[asset], self._lasts[asset] = self._step_of(np.array(span))
        if history is not None:
            self._resume(history, is_history=True)
        if carry is not None:
            self._resume(carry, is_history=False)
        self._made = self._steps[:count].copy()
        self.unfinished = self._waiting.clear()
        if not set(readings.numeric + readings.worded) & set(range(self.width)) and history:
            raise InputError(
                f"{readings.name}: it has no reading of the model's sensors, "
                f"{first_few(grid.sensors, 5)}; it has "
                f"{first_few(readings.sensors[self.width :], 5) or 'no others'}"
            )

    @property
    def cells(self) -> int:
        """About how many the whole grid has, at most."""
        spans = (self._lasts - self._firsts + 1)[np.isfinite(self._firsts)]
        return int(min(spans.sum(), self.readings.spool.rows) * self.width)

    def blocks(
        self, *, finished_only: bool, wanted: Callable[[int], np.ndarray] | None = None
    ) -> Iterator[Block]:
        """Each stretch's rows. Given their number, `wanted` says which stretches to keep."""
        spool, step = self.readings.spool, self.grid.step
        stretches = spool.stretches(ceil(max(spool.rows, self.cells) / STRETCH_CELLS), step)
        kept = np.ones(len(stretches), bool) if wanted is None else wanted(len(stretches))
        for (start, stop), keep in zip(stretches, kept, strict=True):
            slack = 0 if self.has_dates else 1e-9 * step
            frame = self._resolved(start - slack, stop - slack)
            block = self._block(self._without_unfinished(frame) if finished_only else frame)
            if keep:
                yield block

    def finish_learning(self) -> None:
        """After a pass over the history."""
        holds = self.silences.holds(self._ages[: len(self._made)])
        self.grid.holds, self.grid.most = np.where(self.grid.kinds == HIGHEST, 0, holds), self.most

    def carry(self) -> Carry:
        known = np.isfinite(self._steps[: len(self._made)])
        known[self.unfinished["asset"].to_numpy()] = True
        waiting, kept = self.unfinished.to_numpy(writable=True), np.flatnonzero(known)
        waiting[:, 1] = kept.searchsorted(waiting[:, 1])
        names = [self.readings.assets[asset] for asset in kept]
        memory = self._steps[kept], self._values[kept], self._ages[kept]
        return Carry(names, *memory, list(self.readings.words), waiting)

    def sheet(self, blocks: list[Block], time: str) -> Sheet:
        """The rows as a wide table, by time and then by asset, whatever the layout was."""
        grid, readings = self.grid, self.readings
        assets, times = (
            np.concatenate([getattr(b, name) for b in blocks]) for name in ("assets", "steps")
        )
        order = np.lexsort((np.argsort(np.argsort(readings.assets))[assets], times))
        times = times[order] * grid.step
        if self.has_dates:
            columns = {time: pa.array(pd.Series(times.astype(np.int64)).astype(readings.clock))}
        else:
            columns = {time: pa.array(times.round(9))}
        if any(readings.assets):
            columns[ASSET] = pa.array(list(readings.assets)).take(assets[order])
        values, start = np.empty((self.width, len(order))), 0
        places = np.argsort(order)
        while blocks:  # each is freed as it is copied
            block = blocks.pop(0)
            block.values[block.ages > grid.holds] = np.nan
            values[:, places[start : (start := start + len(block.steps))]] = block.values.T
        for j in sorted(range(self.width), key=lambda j: column_key(grid.sensors[j])):
            column = pa.array(values[j])
            if grid.kinds[j] == WORD:
                codes = pa.array(values[j], from_pandas=True).cast(pa.int32())
                column = pa.array(list(readings.words), pa.string()).take(codes)
            if grid.sensors[j] not in readings.left_out:
                columns[grid.sensors[j]] = column
        return Sheet(readings.name, pa.table(columns), may_be_empty=True)

    def _resume(self, carry: Carry, *, is_history: bool) -> None:
        if carry.values.shape[1] != self.width:
            raise InputError("the state is from another model: after a new fit, start a new state")
        numbers = pd.Index(list(self.readings.assets)).get_indexer(carry.assets)
        taken, last_steps = numbers >= 0, carry.steps
        if is_history:  # it tells nothing of earlier steps, and its own last one may go on
            taken &= last_steps <= self._lasts[numbers]
            last_steps = last_steps - (last_steps >= self._firsts[numbers])
        own = numbers[taken]
        self._steps[own] = last_steps[taken]
        self._values[own], self._ages[own] = carry.values[taken], carry.ages[taken]
        time, asset, sensor, value = carry.waiting.T
        owners = numbers[asset.astype(int)]
        self._waiting = pl.DataFrame([time, owners, sensor.astype(np.int32), value], schema=COLUMNS)
        np.maximum.at(self._lasts, owners, self._step_of(time))

    def _step_of(self, times: np.ndarray) -> np.ndarray:
        return np.floor(times / self.grid.step + (0 if self.has_dates else 1e-9))

    def _resolved(self, start: float, stop: float) -> pl.DataFrame:
        """In time order, with words as numbers, NaN for bad quality, and no reading twice."""
        frame = self.readings.between(start, stop)
        if len(self.readings.sensors) > self.width:
            frame = frame.filter(pl.col("sensor") < self.width)
        values = frame["value"].to_numpy()
        if (is_word := (self.grid.kinds == WORD)).any():
            words = frame["word"].fill_null(-1).to_numpy() if "word" in frame else -1
            values = np.where(is_word[frame["sensor"]], np.where(words < 0, np.nan, words), values)
        if "quality" in frame:
            values = np.where(self._good[frame["quality"]], values, np.nan)
        frame = frame.with_columns(value=values)
        if "file" in frame:
            frame = self._without_copies(frame)
        frame = frame.select(list(COLUMNS))
        waiting = self._waiting.filter(pl.col(TIME).is_between(start, stop, closed="left"))
        if len(waiting):
            waiting = waiting.join(
                frame, on=[TIME, "asset", "sensor"], how="anti", maintain_order="left"
            )
            frame = pl.concat([waiting, frame]).sort(TIME, maintain_order=True)
        return frame

    def _without_copies(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Exports overlap. But files that disagree throughout are of different things."""
        place = [TIME, "asset", "sensor"]
        first = frame.with_columns(
            pl.col("file", "value").first().over(place).name.prefix("first ")
        )
        copies = first.filter(pl.col("file") != pl.col("first file"))
        differing = copies.filter(pl.col("value") != pl.col("first value"))
        if 3 * len(differing) > 2 * len(copies) and len(differing) > 10:
            row, files = differing.row(0, named=True), self.readings.files
            raise InputError(
                f"{files[row['first file']]} and {files[row['file']]} have different readings of "
                f"{self.grid.sensors[row['sensor']]!r} at the same times: tell them apart with "
                f"{option('file_pattern')}, such as '{{asset}}.csv' or '{{component}}/*.csv'"
            )
        return first.filter(pl.col("file") == pl.col("first file"))

    def _without_unfinished(self, frame: pl.DataFrame) -> pl.DataFrame:
        """An asset's last step waits for the next run, unless all its readings have come."""
        assets, numbers = frame["asset"].to_numpy(), self._step_of(frame[TIME].to_numpy())
        last = (numbers == self._lasts[assets]) & (numbers > self._made[assets])
        counts = np.zeros((len(self._made), self.width))
        np.add.at(counts, (assets[last], frame["sensor"].to_numpy()[last]), 1)
        waits = last & np.any(counts < self.grid.most, axis=1)[assets]
        self.unfinished = pl.concat([self.unfinished, frame.filter(waits)])
        return frame.filter(~waits) if waits.any() else frame

    def _block(self, frame: pl.DataFrame) -> Block:
        count, numbers = len(self._made), self._step_of(frame[TIME].to_numpy())
        first = numbers[0] if len(numbers) else 0
        rows = (numbers - first).astype(np.int64) * count + frame["asset"].to_numpy()
        cells = pl.DataFrame(
            {"cell": rows * self.width + frame["sensor"].to_numpy(), "value": frame["value"]}
        )
        cell, sensors, means, lasts = self._cells(cells.sort("cell", maintain_order=True))
        rows = cell // self.width
        ends = np.flatnonzero(np.diff(rows, append=-1)) + 1
        numbers, assets = np.divmod(rows[ends - 1], count)
        numbers = numbers + float(first)
        values, ages = (
            np.empty((len(ends), self.width)),
            np.empty((len(ends), self.width), np.float32),
        )
        holding.fill(
            (np.where(numbers > self._made[assets], assets, assets + count), numbers, ends),
            (sensors, np.array(means), np.array(lasts)),
            (self._steps, self._values, self._ages),
            (self.silences.longest, self.silences.counts),
            values,
            ages,
        )
        return Block(assets, numbers, values, ages)

    def _cells(self, readings: pl.DataFrame) -> tuple[np.ndarray, ...]:
        """Each cell that has readings, its sensor, its value, and the one that stands after it."""
        cell, values = readings["cell"].to_numpy(), readings["value"].to_numpy()
        if (cell[1:] != cell[:-1]).all():
            sensors = cell % self.width
            self.most[sensors] = np.maximum(self.most, 1)[sensors]
            return cell, sensors, values, values
        # An error code in a mean could no longer be known for one.
        plain = pl.Series(np.where(is_usual_code(values), np.nan, values), nan_to_null=True)
        found = (
            readings.with_columns(plain=plain)
            .group_by("cell", maintain_order=True)
            .agg(
                pl.len(),
                last=pl.col("value").last(),
                mean=pl.col("plain").mean(),
                highest=pl.col("value").max(),
            )
        )
        cell, counts, lasts, means, highest = (column.to_numpy() for column in found)
        sensors = cell % self.width
        np.maximum.at(self.most, sensors, counts.astype(float))
        kinds = self.grid.kinds[sensors]
        values = np.where(
            (kinds == MEAN) & ~np.isnan(means), means, np.where(kinds == HIGHEST, highest, lasts)
        )
        return cell, sensors, values, lasts
