"""One seeded Optuna search, which repeats itself exactly when given the same values."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from wearsift.evaluation.selection import Objective, Params, Values, gain, mean, select

_LOG_FROM = 100  # a range whose ends are this many times apart is searched on a log scale


@dataclass
class Space:
    """A method's search space, with the user's fixed values and own ranges in it."""

    suggest: Callable[[Any], Params]
    fixed: Mapping[str, Any] = field(default_factory=dict)
    ranges: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    defaults: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._given = {
            name: _distribution(values, self.defaults.get(name))
            for name, values in self.ranges.items()
            if name not in self.fixed
        }
        self.distributions: dict[str, BaseDistribution] = {}  # of all that was asked for so far

    def start(self) -> Params:
        """The defaults, as changes to them: each that is outside the user's range moves into it."""
        moved = {}
        for name, allowed in self._given.items():
            default: Any = self.defaults.get(name)
            if isinstance(allowed, CategoricalDistribution):
                inside = default if default in allowed.choices else allowed.choices[0]
            else:
                low, high = sorted(self.ranges[name])
                inside = min(max(default, low), high) if _is_number(default) else low
            if inside != default or name not in self.defaults:
                moved[name] = inside
        return moved

    def ask(self, study: optuna.Study) -> tuple[optuna.Trial, Params]:
        trial = study.ask(self._given)
        chosen = {name: trial.params[name] for name in self._given}
        params = self.suggest(_PartlyFixed(trial, {**self.fixed, **chosen})) | chosen
        self.distributions |= trial.distributions
        return trial, {name: value for name, value in params.items() if name not in self.fixed}


class _PartlyFixed:
    """A trial that answers with the user's value wherever there is one, and searches the rest."""

    def __init__(self, trial: optuna.Trial, fixed: Mapping[str, Any]) -> None:
        self.trial, self.fixed = trial, fixed

    def __getattr__(self, suggest: str) -> Callable[..., Any]:
        def answer(name: str, *args: Any, **options: Any) -> Any:
            if name in self.fixed:
                return self.fixed[name]
            return getattr(self.trial, suggest)(name, *args, **options)

        return answer


def search(
    space: Space, objective: Objective, *, trials: int, seed: int
) -> Iterator[dict[str, Any]]:
    """Each trial's `params` and `value`, or nothing if there is nothing to search.

    The first trial is the defaults. One that fails has no value. One that is given up has
    `assets`, the number that it got through, and the leader's value less its deficit on those.
    """
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.samplers.TPESampler(seed=seed, multivariate=True)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    rng = np.random.default_rng(seed)
    leader: Values = {}

    def run(params: Params) -> dict[str, Any]:
        nonlocal leader
        values, given_up = objective.race(params, 0, leader, rng)
        if given_up:
            estimate = mean(leader) + gain([values], [leader]).mean
            return {"params": params, "value": estimate, "assets": len(values)}
        if values and (not leader or mean(values) > mean(leader)):
            leader = values
        return {"params": params, "value": mean(values) if values else None}

    trial, params = space.ask(study)
    if not params:
        return
    yield run(space.start())
    for _ in range(trials - 1):
        yield (result := run(params))
        # TPE ignores failed trials, but ranks pruned ones last, and so keeps away from them.
        failed = result["value"] is None
        study.tell(trial, result["value"], optuna.trial.TrialState.PRUNED if failed else None)
        trial, params = space.ask(study)


def chosen(
    space: Space, objective: Objective, trials: Sequence[Mapping[str, Any]]
) -> tuple[Params, list[dict[str, Any]]]:
    """The setting to use after a search, and the challenges that it won or lost."""
    effort = min(1 + len(trials) // 10, 3)  # a short search must stay short
    return select(objective, space.start(), *finalists(space, trials, effort), seeds=effort)


def finalists(
    space: Space, trials: Sequence[Mapping[str, Any]], most: int
) -> tuple[list[Params], list[Params]]:
    """The settings that may replace the defaults, in two groups.

    First the defaults with one other choice that a trial made, such as a scaler. Then the best
    trials.
    """
    start, changes = space.start(), []
    for trial in trials:
        for name, value in trial["params"].items():
            is_choice = isinstance(space.distributions.get(name), CategoricalDistribution)
            is_new = value != start.get(name, space.defaults.get(name))
            if is_choice and is_new and start | {name: value} not in changes:
                changes.append(start | {name: value})
    finished = [t for t in trials[1:] if t["value"] is not None and "assets" not in t]
    best = sorted(finished, key=lambda trial: -trial["value"])[:most]
    return changes, [trial["params"] for trial in best]


def choices(values: Sequence[Any]) -> CategoricalDistribution:
    with warnings.catch_warnings():  # that lists among them do not suit a database
        warnings.simplefilter("ignore")
        return CategoricalDistribution(values)


def _distribution(values: Sequence[Any], default: Any) -> BaseDistribution:
    """Two numbers are a range, and any other list is of choices."""
    if len(values) != 2 or not all(map(_is_number, values)):
        return choices(values)
    low, high = sorted(values)
    log = 0 < _LOG_FROM * low <= high * (1 + 1e-9)
    if any(isinstance(value, float) for value in (low, high, default)):
        return FloatDistribution(low, high, log)
    return IntDistribution(low, high, log)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)
