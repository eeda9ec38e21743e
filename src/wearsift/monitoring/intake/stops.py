"""When a machine is running: a rule that the user gives, or one found in the history."""

import operator
import re
from dataclasses import dataclass

import numpy as np

from wearsift.errors import InputError, require_known
from wearsift.preprocessing.blocks import quantile
from wearsift.preprocessing.scaling import SAMPLE, thinned
from wearsift.storage import Stored
from wearsift.tables.options import column_key, option

ALWAYS = "always"
_COMPARISONS = {
    ">=": operator.ge,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">": operator.gt,
    "<": operator.lt,
    "=": operator.eq,
}
_RULE = re.compile(rf"(.*[^<>=!])({'|'.join(_COMPARISONS)})\s*([-+]?\d*\.?\d+(?:e[-+]?\d+)?)", re.I)
_FEWEST_STOPS = 3  # fewer may be trips, which must not be learned as normal
_SHORTEST_STOP = 4  # rows, on average


@dataclass
class Running(Stored):
    column: str
    comparison: str
    value: float
    given: bool  # by the user, so that stopped rows are not judged at all

    @classmethod
    def parse(cls, text: str) -> "Running | None":
        if str(text).strip().lower() == ALWAYS:
            return None
        match = _RULE.fullmatch(str(text).strip())
        if match is None:
            raise InputError(
                f"{option('running')} takes one column, one comparison and one number, such as "
                f"'current > 5', or '{ALWAYS}'; not {text!r}"
            )
        return cls(match[1].strip(), match[2], float(match[3]), given=True)

    def among(self, columns: list[str]) -> "Running":
        """The rule with its column spelled as in the table."""
        spelled = {column_key(name): name for name in columns}
        require_known("column for the running rule", column_key(self.column), spelled)
        return Running(spelled[column_key(self.column)], self.comparison, self.value, self.given)

    @classmethod
    def find(
        cls, X: np.ndarray, columns: list[str], conditions: list[str], plain: np.ndarray
    ) -> "Running | None":
        """A column that rests at 0 for stretches, while others fall below their usual range.

        Only the `plain` columns count: counters and angles tell nothing by their level.
        """
        sample = np.where(plain, thinned(X, SAMPLE), np.nan)
        lowest, top = (quantile(sample[None], share)[0] for share in (0.01, 0.95))
        found = []
        for j in np.flatnonzero((top > 0) & (-0.02 * top < lowest) & (lowest < 0.1 * top)):
            limit = _zero_limit(sample[:, j] / top[j], bool(conditions)) * top[j]
            stopped, running = sample[:, j] <= limit, sample[:, j] > limit
            if not (limit and stopped.any() and running.any()):
                continue
            resting = quantile(sample[stopped][None], 0.5)[0]
            low, high = (quantile(sample[running][None], share)[0] for share in (0.1, 0.9))
            fallen = int((resting < low).sum()) - 1
            if fallen < max(1, (resting > high).sum(), (len(columns) - 1) / 7):
                continue
            off = X[:, j] <= limit
            stops = np.count_nonzero(off[1:] & (X[:-1, j] > limit))
            if _FEWEST_STOPS <= stops <= off.sum() / _SHORTEST_STOP:
                agreement = round(float((sample[stopped] < low).mean(axis=0).sum()), 1)
                found.append(
                    (agreement, columns[j] in conditions, columns[j], float(f"{limit:.2g}"))
                )
        return cls(max(found)[2], ">", max(found)[3], given=False) if found else None

    def apply(self, X: np.ndarray, columns: list[str]) -> np.ndarray:
        """1 for running, 0 for stopped, and NaN where the column is missing."""
        values = X[:, columns.index(self.column)]
        return np.where(np.isnan(values), np.nan, _COMPARISONS[self.comparison](values, self.value))

    def __str__(self) -> str:
        return f"{self.column} {self.comparison} {self.value:g}"

    def check_loaded(self) -> None:
        if self.comparison not in _COMPARISONS:
            raise ValueError("the running rule has no comparison")


def _zero_limit(shares: np.ndarray, driven: bool) -> float:
    """Up to which share of its top a column counts as 0; itself 0 if the column has no such rest.

    Mostly a gap parts stops from running. A machine that its conditions drive, as the wind does a
    turbine, passes through every speed, and then the readings must crowd at 0.
    """
    nothing, little, tenth, quarter = (
        (shares <= level).mean() for level in (0.01, 0.05, 0.1, 0.25)
    )
    if tenth > 10 * (quarter - tenth) and nothing + little > tenth:
        return 0.1
    return 0.01 if driven and nothing > little - nothing else 0
