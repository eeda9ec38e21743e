"""The one way in: it takes each layout to sheets of wide rows, whole or a stretch at a time."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from wearsift.errors import InputError
from wearsift.tables import steps, units
from wearsift.tables.batches import ASSET, Input, Source
from wearsift.tables.grid import Carry, Grid
from wearsift.tables.layout import require_wide
from wearsift.tables.options import Dialect, TableOptions, column_key, first_few, option
from wearsift.tables.sensors import Unaligned
from wearsift.tables.sheet import Sheet
from wearsift.tables.spool import Spool
from wearsift.tables.stretches import Stretches
from wearsift.tables.table import Table, table_of

if TYPE_CHECKING:
    from wearsift.tables.gridding import Block, Gridding
    from wearsift.tables.readings import Readings

WHOLE_BYTES = 512 << 20  # a larger wide table is fitted on stretches, and scored in pieces
FITTED_CELLS = 16_000_000  # of such a table, or of a grid
_SHOWN_NOTES = 20
_UNFINISHED = "a last step is not yet complete: with a state, the next run will score it"


def read_table(
    source: Source,
    *,
    sensors: Sequence[str] | None = None,
    dialect: Dialect | None = None,
    left_out: Collection[str] = (),
    split: str | None = None,
    **options: Any,
) -> Table:
    """Read files, folders or a frame as one table in memory, with `TableOptions`."""
    return Reader(TableOptions.of(options), sensors, dialect or {}, left_out, split).table(source)


@dataclass
class Reader:
    """To score, give it what an earlier table had: `sensors`, `dialect` and so on.

    A table then has exactly those sensors, and keeps the rows that cannot be used. The dialect
    settles only what neither an option nor the file does.
    """

    options: TableOptions
    sensors: Sequence[str] | None = None
    dialect: Dialect = field(default_factory=dict)
    left_out: Collection[str] = ()
    split: str | None = None  # a column that says `train` or `test`
    units: dict[str, str] = field(default_factory=dict)
    grid: Grid | None = None
    history: Carry | None = None  # where the fitted grid ended
    carry: Carry | None = None  # where the last run's did; brought up to date by reading

    def table(self, source: Source, *, limited: bool = False) -> Table:
        """If `limited`, one that is too large is cut down to whole stretches of time."""
        given = Input(source, self.options, self.dialect)
        if not self._needs_grid:
            try:
                if limited and given.size > WHOLE_BYTES:
                    return self._from_stretches(given)
                return self._whole(given)
            except Unaligned:  # the files have different sensors
                if self.options.time is None:
                    raise
        (table,) = self._gridded(given, whole=True, limited=limited)
        return table

    def pieces(self, source: Source) -> Iterator[Table]:
        """All the rows, in tables that follow each other in time."""
        given = Input(source, self.options, self.dialect)
        if self._needs_grid:
            yield from self._gridded(given, whole=False, limited=False)
        elif given.size <= WHOLE_BYTES:
            yield self._whole(given)
        else:
            with Spool() as spool:
                stretches = Stretches(given, spool, scoring=True)
                notes = given.notes + _fewer(stretches.notes)
                for span in stretches.spans:
                    if sheets := list(stretches.sheets(span)):
                        table = self._table(sheets, self.options, notes)
                        table.positions, notes = np.concatenate([s.numbers for s in sheets]), []
                        yield table

    @property
    def _needs_grid(self) -> bool:
        return self.grid is not None or self.options.needs_grid

    def _whole(self, given: Input) -> Table:
        sheets = given.sheets()
        if self.sensors is None:
            require_wide(sheets[0], self.options)
        return self._table(sheets, self.options, given.notes)

    def _table(self, sheets: list[Sheet], options: TableOptions, notes: list[str]) -> Table:
        if options.asset is None and sheets[0].has(ASSET):
            options = replace(options, asset=ASSET, file_pattern=None)
        table = table_of(sheets, options, self.dialect, self.sensors, self.left_out, self.split)
        table.notes = notes + table.notes
        units.merge(dict(self.units), table.units, sheets[0].name)
        return table

    def _from_stretches(self, given: Input) -> Table:
        with Spool() as spool:
            stretches = Stretches(given, spool, scoring=False)
            kept = _spread(stretches.cells, len(stretches.spans))
            spans = [span for span, keep in zip(stretches.spans, kept, strict=True) if keep]
            sheets = [sheet for span in spans for sheet in stretches.sheets(span)]
        table = self._table(sheets, self.options, given.notes + _fewer(stretches.notes))
        table.date_order = given.dialect.get("date_order")
        table.dialect |= {"date_order": table.date_order} if table.date_order else {}
        table.notes += _on_share(len(table) / spool.rows, len(spans))
        return table

    def _gridded(self, given: Input, *, whole: bool, limited: bool) -> Iterator[Table]:
        from wearsift.tables.grid_rules import learned  # Polars takes long to import
        from wearsift.tables.gridding import Gridding

        with Spool() as spool:
            readings = self._readings(given, spool)
            notes = given.notes + _fewer(readings.notes)
            if self.grid is None:
                gridding = Gridding(readings, learned(readings))
                wanted = partial(_spread, gridding.cells) if limited else None
                blocks = list(gridding.blocks(finished_only=False, wanted=wanted))
                gridding.finish_learning()
                notes += _on_share(FITTED_CELLS / gridding.cells if limited else 1, len(blocks))
                yield self._grid_table(gridding, blocks, notes)
                return
            known = set(map(column_key, [*self.left_out, *self.grid.sensors]))
            if new := [name for name in readings.sensors if column_key(name) not in known]:
                notes.append(f"{first_few(new, 10)}: new, and not watched until the next fit")
            gridding = Gridding(readings, self.grid, self.carry, self.history)
            each = gridding.blocks(finished_only=True)
            for blocks in [list(each)] if whole else ([block] for block in each):
                table, notes = self._grid_table(gridding, blocks, notes), []
                self.carry = table.carry
                yield table

    def _readings(self, given: Input, spool: Spool) -> "Readings":
        from wearsift.tables.readings import Names, Readings

        options, grid, ended = self.options, self.grid, self.carry or self.history
        if options.time is None:
            raise InputError(f"readings are joined on time: give {option('time')}")
        step = grid and options.every and steps.given_step(options.every, "dates" in self.dialect)
        if grid and step and step != grid.step:
            raise InputError(
                f"the model has another step than {option('every', str(options.every))}"
            )
        readings = Readings(
            given,
            spool,
            Names(grid.sensors if grid else (), column_key),
            Names(ended.words if ended and grid else (), column_key),
            [name for name in (*options.conditions, options.label, self.split) if name],
            scoring=self.sensors is not None,
        )
        readings.read()
        units.merge(dict(self.units), readings.units, readings.name)
        return readings

    def _grid_table(self, gridding: "Gridding", blocks: "list[Block]", notes: list[str]) -> Table:
        readings = gridding.readings
        sheet = gridding.sheet(blocks, self.options.time or "")
        table = self._table([sheet], self.options.of_a_grid(readings.left_out), notes)
        table.grid, table.carry = gridding.grid, gridding.carry()
        table.dialect, table.date_order = readings.dialect, readings.dialect.get("date_order")
        table.time_name = readings.time_name
        table.units |= {
            name: unit for name, unit in readings.units.items() if name in table.sensors
        }
        table.left_out |= readings.left_out
        table.reporting = [readings.assets[asset] for asset in readings.spans]
        if len(gridding.unfinished):
            table.notes.append(_UNFINISHED)
        return table


def _spread(cells: int, stretches: int) -> np.ndarray:
    """Which to keep: as many as a fit can take, evenly apart, and the last among them."""
    count = max(1, int(stretches * min(1, FITTED_CELLS / max(cells, 1))))
    return np.isin(np.arange(stretches), np.linspace(stretches - 1, 0, count).round())


def _on_share(share: float, stretches: int) -> list[str]:
    if share >= 1:
        return []
    return [
        f"the history is large, so about {share:.0%} of it is used, in {stretches:,} stretch(es)"
    ]


def _fewer(notes: list[str]) -> list[str]:
    """Each piece of a large input may have some."""
    distinct = list(dict.fromkeys(notes))
    more = len(distinct) - _SHOWN_NOTES
    return distinct[:_SHOWN_NOTES] + [f"and {more:,} more such note(s)"] * (more > 0)
