"""Which logged faults the alarms of a back-test caught, how early, and which alarms were false."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from wearsift.monitoring.events import Event
from wearsift.monitoring.maintenance import Entry, Log
from wearsift.monitoring.rows import Clock, as_times
from wearsift.monitoring.thresholds import MONTH
from wearsift.tables.times import as_numbers

_SLACK = 10  # usual intervals around a fault, in which an alarm is not false
_HOUR = 3600e6


@dataclass
class Verdicts:
    log: Log
    has_log: bool  # with none, no alarm is known to be false
    clock: Clock
    first: float  # of the times that were replayed
    last: float
    rows: int  # that were scored
    interval: float

    def on_frame(self, events: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame, dict[str, Any]]:
        """The faults, the events with a `verdict`, and the counts."""
        starts, ends = (as_numbers(events[name]).astype(float) for name in ("start", "end"))
        onsets, verdicts = self._matched(events["asset"].to_numpy(object), starts, ends)
        faults = self._faults()
        table = pd.DataFrame(
            {
                "asset": pd.Series([fault.asset or "" for fault in faults], dtype="str"),
                "start": as_times([fault.start for fault in faults], self.clock),
                "end": as_times([self._end(fault) for fault in faults], self.clock),
                "caught": np.isfinite(onsets).astype(np.int8),
                "first_alarm": as_times(onsets, self.clock),
                "lead_hours": self._leads(onsets),
                "remark": pd.Series([fault.remark for fault in faults], dtype="str"),
            }
        )
        return (
            table,
            events.assign(verdict=verdicts),
            self._counts(onsets, verdicts, events["rows"].sum()),
        )

    def on_events(self, events: Sequence[tuple[str, Event]]) -> dict[str, Any]:
        starts, ends = np.array([(e.start, e.end) for _, e in events], float).reshape(-1, 2).T
        matched = self._matched(np.array([name for name, _ in events], object), starts, ends)
        return self._counts(*matched, sum(event.rows for _, event in events))

    def _faults(self) -> list[Entry]:
        faults = (entry for entry in self.log.entries if entry.kind == "fault")
        return sorted(
            (f for f in faults if f.overlaps(self.first, self.last)), key=lambda f: f.start
        )

    def _end(self, fault: Entry) -> float:
        return self.last if np.isinf(fault.end) else fault.end

    def _matched(
        self, assets: np.ndarray, starts: np.ndarray, ends: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each fault's first alarm, or NaN; and each event's verdict."""
        verdicts = np.full(len(assets), "false" if self.has_log else "", object)
        onsets, slack = [], _SLACK * self.interval
        free = starts.copy()  # an alarm warns of a fault only from the end of the one before it
        for fault in self._faults():
            own = np.ones(len(assets), bool) if fault.asset is None else assets == fault.asset
            near = own & (starts < fault.until + slack) & (ends >= fault.start - slack)
            caught = own & (starts < fault.until) & (ends >= fault.start)
            verdicts[near & (verdicts != "fault")] = "near a fault"
            verdicts[caught] = "fault"
            onsets.append(free[caught].min() if caught.any() else np.nan)
            free[caught] = np.maximum(free[caught], min(fault.until, self.last))
        return np.array(onsets, float), verdicts

    def _leads(self, onsets: np.ndarray) -> np.ndarray:
        ends = np.array([self._end(fault) for fault in self._faults()], float)
        return np.maximum(ends - onsets, 0) / (_HOUR if "dates" in self.clock else np.nan)

    def _counts(self, onsets: np.ndarray, verdicts: np.ndarray, ringing: int) -> dict[str, Any]:
        months = self.rows * self.interval / MONTH if "dates" in self.clock else 0
        false = int((verdicts == "false").sum()) if self.has_log else None
        leads = self._leads(onsets)
        return {
            "faults": len(onsets),
            "caught": int(np.isfinite(onsets).sum()),
            "median_lead_hours": float(np.nanmedian(leads)) if np.isfinite(leads).any() else None,
            "alarms": len(verdicts),
            "false_alarms": false,
            "false_alarms_per_month": false / months if months and false is not None else None,
            "share_in_alarm": min(int(ringing) / max(self.rows, 1), 1),
            "machine_months": months or None,
        }
