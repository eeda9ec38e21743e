"""Compare settings asset by asset and seed by seed, so that noise does not choose among them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

Params = dict[str, Any]
Values = dict[str, float]  # the metric by asset, where it is defined

_FIRST_ASSETS = 4  # no setting is given up on fewer
_BEHIND = 0.5  # standard errors, at which it is


class Gain(NamedTuple):
    mean: float
    error: float  # the mean's standard error


def gain(values: Sequence[Values], over: Sequence[Values]) -> Gain:
    """The paired difference, from one `Values` for each seed. Both assets and seeds add noise."""
    assets = sorted(set(values[0]).intersection(*values, *over))
    if not assets:
        return Gain(0, 0)
    table = np.array([[a[k] - b[k] for k in assets] for a, b in zip(values, over, strict=True)])
    margins = [means for means in (table.mean(0), table.mean(1)) if len(means) > 1]
    variance = sum(means.var(ddof=1) / len(means) for means in margins)
    return Gain(float(table.mean()), float(np.sqrt(variance)))


def mean(values: Values) -> float:
    return float(np.mean(list(values.values())))


@dataclass
class Objective:
    """What tuning maximises: a metric on one or more splits, each with a model of its own."""

    # From a setting, the seed's number and the split's. None if the setting fails.
    measure: Callable[[Params, int, int], Values | None]
    splits: int = 1

    def race(
        self, params: Params, seed: int, leader: Values, rng: np.random.Generator
    ) -> tuple[Values, bool]:
        """The values, and whether it was given up for falling behind the leader.

        A setting that fails has no values.
        """
        values: Values = {}
        for split in rng.permutation(self.splits).tolist():
            lead = gain([values], [leader])
            if len(values) >= _FIRST_ASSETS and lead.mean < -_BEHIND * lead.error:
                return values, True
            found = self.measure(params, seed, split)
            if found is None:
                return {}, False
            values |= found
        return dict(sorted(values.items())), False


def select(
    objective: Objective,
    start: Params,
    changes: Sequence[Params],
    searched: Sequence[Params],
    seeds: int,
) -> tuple[Params, list[dict[str, Any]]]:
    """The setting to use, and the challenges that led to it, on so many new `seeds`.

    The best of the single `changes` to the start has only to be ahead of it. The best `searched`
    setting was picked from many on these very assets, so it must lead by a standard error.
    """
    rng, held, challenges = np.random.default_rng(0), start, []

    def on_new_seeds(params: Params) -> list[Values]:
        return [objective.race(params, seed, {}, rng)[0] for seed in range(1, seeds + 1)]

    for group, errors in ((changes, 0), (searched, 1)):
        if not group:
            continue
        leader, best = objective.race(held, 1, {}, rng)[0], None
        for params in group:
            values, given_up = objective.race(params, 1, leader, rng)
            if values and not given_up and (not leader or gain([values], [leader]).mean > 0):
                leader, best = values, params
        if best is None or not all(new := on_new_seeds(best)):
            continue
        old = on_new_seeds(held)
        found = gain(new, old)
        accepted = not all(old) or found.mean > errors * found.error
        challenges.append(
            {"params": best, "gain": found.mean, "error": found.error, "accepted": accepted}
        )
        held = best if accepted else held
    return held, challenges
