"""What one run of scoring leaves for the next."""

import os
from dataclasses import dataclass, field
from typing import Any

from wearsift.errors import InputError
from wearsift.monitoring.alarms import Event
from wearsift.monitoring.rows import Clock
from wearsift.storage import Stored, archive


@dataclass
class AssetState(Stored):
    rows: int = 0
    time: float | None = None  # of the latest row, as are the next two
    run: int = 0  # rows in a row above the threshold
    score: float = 0.0
    event: Event | None = None  # while it may still go on


@dataclass
class FleetState(Stored):
    model: str  # the fingerprint of the model that wrote it
    clock: Clock
    assets: dict[str, AssetState] = field(default_factory=dict)
    detector: dict[str, Any] = field(default_factory=dict)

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
