"""What one run of scoring leaves for the next."""

import os
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from wearsift.errors import InputError
from wearsift.monitoring.events import Event
from wearsift.monitoring.precedents import Precedent
from wearsift.monitoring.repairs import Renewal
from wearsift.monitoring.rows import Clock, Rows
from wearsift.monitoring.traces import Trace
from wearsift.preprocessing.blocks import BLOCKS
from wearsift.preprocessing.fleet import State
from wearsift.storage import Stored, archive
from wearsift.tables.grid import Carry
from wearsift.tables.options import option


@dataclass
class AssetState(Stored):
    rows: int = 0
    time: float | None = None  # of the latest row
    seen: list[float] = field(default_factory=list)  # the starts and ends of the times scored
    score: float = np.nan  # of the latest row that had one
    stopped: bool = False
    unusable: int = 0  # the latest rows that were blank or frozen
    accepted: bool = False  # a lasting change has come to count as normal
    event: Event | None = None  # while it may still go on
    counters: list[float] = field(default_factory=lambda: [0.0] * 4)  # see `alarms.ringing`
    needed: list[int] = field(default_factory=list)  # the columns that must report to close it
    quiet: list[float] = field(default_factory=lambda: [0.0] * 2)  # see `alarms.mute`
    in_repair: bool = False  # or just after one, with no new baseline yet
    learned: bool = False  # a refit took the open event for normal, so it cannot see that end


@dataclass
class Notice(Stored):
    title: str
    body: str
    addresses: list[int]  # the places of those that have yet to get it


@dataclass
class Notified(Stored):
    """What people have been told, or will be as soon as it can be sent."""

    events: dict[str, float] = field(default_factory=dict)  # the start of each asset's open one
    lost: list[str] = field(default_factory=list)
    unsent: list[Notice] = field(default_factory=list)


@dataclass
class HistoryEnd(Stored):
    """What the detector remembered at the end of the history, for rows that carry on from it."""

    names: list[str]
    times: np.ndarray  # of each asset's last row
    memories: dict[str, np.ndarray]  # each by asset

    @classmethod
    def of(cls, rows: Rows, state: State) -> "HistoryEnd":
        """Short histories are left out: they hold little, and a fleet may have thousands."""
        counts = np.diff(rows.starts, append=len(rows))
        lasts = (rows.starts + counts - 1)[(counts >= BLOCKS**2) & (rows.clock != "none")]
        names = [rows.names[owner] for owner in rows.owners[lasts]]
        memories = {
            key: np.array(
                [state[name][key] for name in names], np.float32 if np.size(memory) > 1 else float
            )
            for key, memory in (state[names[0]] if names else {}).items()
        }
        return cls(names, rows.times[lasts], memories)

    def before(self, rows: Rows, overlap: float) -> State:
        """The state of each asset whose rows begin after its history, or just before its end."""
        firsts = {rows.names[rows.owners[start]]: rows.times[start] for start in rows.starts}
        return {
            name: {key: memory[asset] for key, memory in self.memories.items()}
            for asset, name in enumerate(self.names)
            if rows.clock != "none" and firsts.get(name, -np.inf) > self.times[asset] - overlap
        }


@dataclass
class FleetState(Stored):
    model: str  # the fingerprint of the model that wrote it
    clock: Clock
    assets: dict[str, AssetState] = field(default_factory=dict)
    detector: dict[str, Any] = field(default_factory=dict)
    inputs: dict[str, Any] = field(default_factory=dict)
    carry: Carry | None = None  # of the time grid, if the model has one
    columns: list[str] = field(default_factory=list)  # the model's, which numbers here refer to
    sensors: list[str] = field(default_factory=list)
    renewals: dict[str, Renewal] = field(default_factory=dict)
    precedents: list[Precedent] = field(default_factory=list)
    traces: dict[str, Trace] = field(default_factory=dict)  # if the last run drew curves
    notified: Notified = field(default_factory=Notified)

    def on_clock(self, clock: Clock) -> "FleetState":
        """Itself, if it counts time as rows with this clock do."""
        if self.clock != clock:
            zones = "dates" in self.clock and "dates" in clock
            raise InputError(
                f"the state's times are {self.clock}, and the new rows' are {clock}"
                + (f": use {option('timezone')} in every run" if zones else "")
            )
        return self

    def for_model(self, model: str, columns: list[str], sensors: list[str]) -> "FleetState":
        """Events and notices carry over to another model. What the old one computed does not."""
        # Format 1 did not name its sensors, so they are taken to be the same.
        places = pd.Index(self.sensors or sensors).get_indexer(sensors)
        moved, assets = pd.Index(columns).get_indexer(self.columns).tolist(), {}
        for name, asset in self.assets.items():
            needed = [moved[j] for j in asset.needed if j < len(moved) and moved[j] >= 0]
            event = asset.event and asset.event.of_sensors(places)
            assets[name] = replace(asset, event=event, needed=needed, quiet=AssetState().quiet)
        kept = replace(self, model=model, assets=assets, columns=columns, sensors=sensors)
        return replace(kept, detector={}, inputs={}, carry=None, renewals={})

    def save(self, path: str | os.PathLike[str]) -> None:
        archive.save(self, path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "FleetState":
        state = archive.load(path)
        if not isinstance(state, cls):
            raise InputError(f"{path}: not a state file, though wearsift wrote it")
        return state

    def check_loaded(self) -> None:
        if not all(isinstance(asset, AssetState) for asset in self.assets.values()):
            raise ValueError("it holds something else than assets")
