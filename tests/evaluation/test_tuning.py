import numpy as np
import pytest
from optuna.distributions import FloatDistribution

from wearsift.evaluation.selection import Objective, gain, select
from wearsift.evaluation.tuning import Space, chosen, finalists, search


def searched(space, value_of, **options):
    def measure(params, seed, split):
        return None if (value := value_of(params)) is None else {"": value}

    return list(search(space, Objective(measure), **options))


def noisy(effect, assets=12, noise=0.05, world=0, calls=None):
    """Assets differ far more than settings do, and each fit has noise of its own."""

    def measure(params, seed, split):
        key = [world, seed, split, *repr(sorted(params.items())).encode()]
        if calls is not None:
            calls.append(params)
        return {
            f"m{split}": split / 10 + effect(params) + np.random.default_rng(key).normal(0, noise)
        }

    return Objective(measure, assets)


def two_parameters(trial):
    scaler = trial.suggest_categorical("scaler", ["a", "b", "c"])
    return {"scaler": scaler, "x": trial.suggest_float("x", 0, 1)}


def tuned(objective):
    space = Space(two_parameters, defaults={"scaler": "a", "x": 0.5})
    trials = list(search(space, objective, trials=10, seed=0))
    return trials, chosen(space, objective, trials)[0]


def test_a_gain_is_paired_and_its_error_counts_assets_and_seeds():
    over = [{"a": 0.0, "b": 10.0, "only here": 1.0}] * 2
    # Differences of 1, 3 and 3, 9. Assets: 2 and 6, variance 8. Seeds: 2 and 6, variance 8.
    found = gain([{"a": 1.0, "b": 13.0}, {"a": 3.0, "b": 19.0}], over)
    assert found == pytest.approx((4, np.sqrt(8 / 2 + 8 / 2)))


def test_the_luck_of_the_search_seldom_replaces_the_defaults():
    outcomes = [tuned(noisy(lambda _: 0, world=world)) for world in range(20)]
    lucky = [max(trials, key=lambda trial: trial["value"])["params"] for trials, _ in outcomes]
    assert sum("x" in params for params in lucky) >= 15
    assert sum("x" in selected for _, selected in outcomes) <= 5


def test_a_real_gain_is_kept_and_a_single_change_is_preferred():
    assert tuned(noisy(lambda p: 0.2 * (p.get("scaler") == "b"), noise=0))[1] == {"scaler": "b"}
    assert tuned(noisy(lambda p: p.get("x", 0.5), noise=0.01))[1]["x"] > 0.7


def test_a_trial_that_falls_behind_is_given_up_and_is_no_finalist():
    calls, space = [], Space(two_parameters)
    objective = noisy(lambda p: -0.3 * bool(p), noise=0.001, calls=calls)
    first, *later = trials = list(search(space, objective, trials=6, seed=0))
    assert len(calls) == 12 + 5 * 4
    assert [trial["value"] for trial in later] == pytest.approx(
        [first["value"] - 0.3] * 5, abs=0.01
    )
    assert finalists(space, trials, 3)[1] == []


def test_defaults_that_fail_give_way_and_a_setting_that_fails_on_a_new_seed_does_not_win():
    def measure(params, seed, split):
        return None if not params or (params["x"] == 2 and seed == 3) else {"": params["x"]}

    assert select(Objective(measure), {}, [{"x": 1}], [{"x": 2}], 3)[0] == {"x": 1}


def test_search_climbs_leaves_fixed_parameters_alone_and_survives_failures():
    def space(trial):
        return {"x": trial.suggest_float("x", 0, 1), "y": trial.suggest_int("y", 1, 9)}

    def objective(params):
        x = params.get("x", 0)
        return None if x > 0.9 else -abs(x - 0.3)

    history = searched(Space(space, {"y": 2}), objective, trials=40, seed=0)
    assert len(history) == 40
    assert history[0]["params"] == {}
    assert all("y" not in trial["params"] for trial in history)
    assert max(t["value"] for t in history if t["value"] is not None) > -0.01
    assert searched(Space(space, {"x": 0, "y": 2}), objective, trials=5, seed=0) == []


def test_a_users_ranges_replace_and_extend_the_methods_own():
    def own(trial):
        return {"n": trial.suggest_int("n", 2, 6), "x": trial.suggest_float("x", 0, 1)}

    ranges = {"n": [20, 10], "rate": [1, 1000], "scaler": ["a", "b"], "on": [True, False]}
    ranges |= {"layers": [[4], [8, 8], None], "x": [5, 6]}
    defaults = {"n": 3, "rate": 2.0, "scaler": "c", "on": False, "layers": None}
    space = Space(own, {"x": 0.5}, ranges, defaults)
    first, *later = (t["params"] for t in searched(space, lambda _: 0, trials=30, seed=0))
    assert first == {"n": 10, "scaler": "a"}
    assert all(set(params) == set(defaults) for params in later)
    assert all(type(params["n"]) is int and 10 <= params["n"] <= 20 for params in later)
    assert {str(params["layers"]) for params in later} == {"[4]", "[8, 8]", "None"}
    assert {params["on"] for params in later} == {True, False}
    assert space.distributions["rate"] == FloatDistribution(1, 1000, log=True)


def test_search_leaves_a_region_that_diverges():
    def space(trial):
        return {"rate": trial.suggest_float("rate", 0, 1)}

    def objective(params):
        rate = params.get("rate", 0)
        return None if rate > 0.5 else -abs(rate - 0.3)

    later = searched(Space(space), objective, trials=40, seed=0)[11:]
    assert sum(trial["value"] is None for trial in later) <= 6
