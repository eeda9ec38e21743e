"""What repairs and dismissed alarms take off the residuals, before the detector judges them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from wearsift.detectors.base import Detector
from wearsift.monitoring.dismissals import Dismissals
from wearsift.monitoring.repairs import Renewal
from wearsift.monitoring.rows import Rows


@dataclass
class Corrections:
    """Call it with the chunks of these rows in order. It updates `renewals` and `levels`."""

    rows: Rows
    stopped: np.ndarray
    detector: Detector
    renewals: Mapping[str, Renewal]
    dismissed: Mapping[str, Dismissals] = field(default_factory=dict)
    levels: Mapping[str, np.ndarray] = field(default_factory=dict)  # the state of the dismissals

    def __post_init__(self) -> None:
        self.on_trust = np.zeros(len(self.rows), bool)  # the rows just after a repair

    def __call__(
        self, chunk: slice, readings: np.ndarray, residuals: np.ndarray, units: np.ndarray
    ) -> np.ndarray:
        residuals = np.array(residuals, float)
        for name, own in self.rows[chunk].by_asset():
            if renewal := self.renewals.get(name):
                centre, noise = self.detector.usual_residuals()
                excess, stopped = (residuals[own] - centre) * units[own], self.stopped[chunk]
                shifts, self.on_trust[chunk][own] = renewal.shifts(
                    readings[own], excess, noise * units[own], stopped[own]
                )
                residuals[own] -= shifts / units[own]
            if name in self.dismissed:
                residuals[own] -= self.dismissed[name].explained(residuals[own], self.levels[name])
        return residuals
