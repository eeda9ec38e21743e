"""Earlier events, kept so that a new one can be told what it is like."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from wearsift.monitoring.events import blamed
from wearsift.monitoring.maintenance import Log
from wearsift.storage import Stored

MOST = 1000  # the latest are kept, and searched
_ALIKE = 0.8  # the cosine between two signatures


@dataclass
class Precedent(Stored):
    asset: str
    start: float
    end: float
    signature: dict[str, float]  # the blamed sensors' shares; negative for one that read low
    said: str = ""  # by the maintenance log

    @classmethod
    def of(
        cls, asset: str, start: float, end: float, signature: np.ndarray, sensors: Sequence[str]
    ) -> "Precedent":
        chosen = blamed(np.abs(signature))
        size = np.linalg.norm(signature[chosen])
        return cls(asset, start, end, {sensors[j]: float(signature[j] / size) for j in chosen})

    def as_logged(self, log: Log, interval: float | None) -> "Precedent":
        """An entry that has left the log is still remembered."""
        said = log.about(self.asset, self.start, self.end, interval) if log.entries else ""
        return replace(self, said=said) if said else self


class Precedents:
    def __init__(self, known: Sequence[Precedent], sensors: Sequence[str]) -> None:
        self.known = sorted(known, key=lambda each: each.end)
        self._places = {name: place for place, name in enumerate(sensors)}
        self._ends = np.array([each.end for each in self.known], float)
        self._logged = np.array([bool(each.said) for each in self.known], bool)
        self._assets = np.array([each.asset for each in self.known], object)
        self._signatures = np.zeros((len(sensors) + 1, len(known)), np.float32)
        for number, each in enumerate(self.known):
            for name, share in each.signature.items():
                self._signatures[self._places.get(name, -1), number] = share

    def like(self, event: Precedent) -> Precedent | None:
        """One that the log speaks of comes first, then the asset's own, then the latest."""
        stop = int(self._ends.searchsorted(event.start))
        first = max(stop - MOST, 0)
        rows = self._signatures[[self._places[name] for name in event.signature], first:stop]
        alike = first + np.flatnonzero(np.array(list(event.signature.values())) @ rows > _ALIKE)
        if not len(alike):
            return None
        order = np.lexsort((alike, self._assets[alike] == event.asset, self._logged[alike]))
        return self.known[alike[order[-1]]]
