"""How good one asset's alarms are, counted in events as an engineer would count them."""

from dataclasses import astuple, dataclass

import numpy as np

from wearsift.errors import Undefined

SLACK = 10  # rows that neither end an event nor make an alarm false


@dataclass(frozen=True)
class Tally:
    """Those of several assets add up."""

    faults: int = 0
    caught: int = 0  # faults with an alarm in them
    false: int = 0  # alarms that start away from every fault
    healthy: int = 0  # rows
    ringing: int = 0  # healthy rows inside an alarm
    rows: int = 0

    @classmethod
    def of(cls, labels: np.ndarray, alarm: np.ndarray) -> "Tally":
        (first, last), (onset, end) = _events(labels), _events(alarm)
        alarms_before, healthy_before = (np.append(0, x.cumsum()) for x in (alarm, labels == 0))
        latest = first.searchsorted(onset + SLACK, side="right")  # faults begun by then
        explained = np.append(-np.inf, last)[latest] + SLACK >= onset
        return cls(
            faults=len(first),
            caught=int((alarms_before[last + 1] > alarms_before[first]).sum()),
            false=int((~explained).sum()),
            healthy=int(healthy_before[-1]),
            ringing=int((healthy_before[end + 1] - healthy_before[onset]).sum()),
            rows=len(labels),
        )

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    def event_f1(self) -> float:
        """Precision is scaled by the healthy rows not in alarm, so a stuck alarm earns nothing."""
        recall = self.faults_caught()
        precision = self.caught / max(self.caught + self.false, 1) * (1 - self.healthy_in_alarm())
        return 2 * precision * recall / (precision + recall) if self.caught else 0.0

    def faults_caught(self) -> float:
        if not self.faults:
            raise Undefined("no anomalies among these rows")
        return self.caught / self.faults

    def false_alarm_rate(self) -> float:
        """Per 1,000 rows."""
        return 1000 * self.false / self.rows

    def healthy_in_alarm(self) -> float:
        if not self.healthy:
            raise Undefined("no normal rows among these rows")
        return self.ringing / self.healthy


def _events(flags: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first and the last row of each."""
    rows = np.flatnonzero(flags)
    apart = np.diff(rows, prepend=-np.inf, append=np.inf) > SLACK + 1
    return rows[apart[:-1]], rows[apart[1:]]
