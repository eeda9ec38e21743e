"""One seeded Optuna search, which repeats itself exactly when given the same values."""

from collections.abc import Callable, Mapping
from typing import Any

import optuna

Params = dict[str, Any]
Objective = Callable[[Params], float | None]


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
    space: Callable[[Any], Params],
    objective: Objective,
    *,
    fixed: Mapping[str, Any],
    trials: int,
    seed: int,
) -> list[dict[str, Any]]:
    """Maximise `objective`, which gives None for a failure. The first trial is the defaults.

    Returns each trial's `params` and `value`, or nothing if there is nothing to search.
    """
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.samplers.TPESampler(seed=seed, multivariate=True)
    study = optuna.create_study(direction="maximize", sampler=sampler)

    def propose() -> tuple[optuna.Trial, Params]:
        trial = study.ask()
        suggested = space(_PartlyFixed(trial, fixed))
        return trial, {name: value for name, value in suggested.items() if name not in fixed}

    trial, params = propose()
    if not params:
        return []
    history: list[dict[str, Any]] = [{"params": {}, "value": objective({})}]
    while len(history) < trials:
        value = objective(params)
        history.append({"params": params, "value": value})
        # TPE ignores failed trials, but ranks pruned ones last, and so keeps away from them.
        study.tell(trial, value, optuna.trial.TrialState.PRUNED if value is None else None)
        trial, params = propose()
    return history
