"""One asset's metric by its name, whether built in or the user's own."""

from dataclasses import dataclass
from functools import cached_property
from pkgutil import resolve_name

import numpy as np

from wearsift.errors import InputError, Undefined
from wearsift.evaluation import events, metrics
from wearsift.evaluation.alarms import Tally
from wearsift.evaluation.catalogue import (
    ALARM_METRICS,
    DETECTION_METRICS,
    EVENT_METRICS,
    TREND_METRICS,
)


@dataclass
class Measures:
    """Rows are in time order, where they have one."""

    labels: np.ndarray | None  # None for a run to failure
    scores: np.ndarray
    alarm: np.ndarray | None = None
    smoothing_window: int = 1

    def __post_init__(self) -> None:
        if self.alarm is not None and (blank := np.isnan(self.scores)).any():
            # A row that a monitor could not judge warns nobody, so it ranks with the lowest.
            self.scores = np.where(blank, self.scores[~blank].min(initial=0), self.scores)

    def __call__(self, name: str) -> float:
        """Raises `Undefined` where the metric has no value."""
        if name == "monotonicity_smoothed":
            return metrics.monotonicity_smoothed(self.scores, self.smoothing_window)
        if name in TREND_METRICS:
            return getattr(metrics, name)(self.scores)
        if name in ALARM_METRICS:
            return getattr(self._tally, name)()
        ranking = self._ranking  # so no other metric is asked about rows of one class
        if name in DETECTION_METRICS:
            return float(getattr(ranking, name)())
        if name in EVENT_METRICS:
            return getattr(events, name)(self.labels, self.scores)
        return self._outside(name)

    @cached_property
    def _ranking(self) -> metrics.Ranking:
        assert self.labels is not None
        return metrics.rank(self.labels, self.scores)

    @cached_property
    def _tally(self) -> Tally:
        assert self.labels is not None
        assert self.alarm is not None
        return Tally.of(self.labels, self.alarm)

    def _outside(self, path: str) -> float:
        # Copies, since it may write to them; and wide, since a sum of bytes would overflow.
        value = resolve_name(path)(np.array(self.labels, np.int64), self.scores.copy())
        if np.ndim(value) or np.asarray(value).dtype.kind not in "fiub":
            raise InputError(f"the metric {path} must return one number, not {value!r:.60}")
        if not np.isfinite(value):
            raise Undefined(f"{path} gave {value}")
        return float(value)
