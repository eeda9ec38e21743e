"""LCAE, Deep SVDD and ALAD: their formulas, their two backends, and early stopping."""

import subprocess
import sys

import numpy as np
import optuna
import pytest
import torch
from sklearn.metrics import roc_auc_score

import wearsift
from wearsift.detectors.deep.alad import compiled as alad_compiled
from wearsift.detectors.deep.alad import rules as alad_rules
from wearsift.detectors.deep.alad import torch_learner as alad_torch
from wearsift.detectors.deep.deep_svdd.loss import Sphere, centre_of
from wearsift.detectors.deep.deep_svdd.torch_learner import SVDDNetwork
from wearsift.detectors.deep.lcae import compiled as lcae_compiled
from wearsift.detectors.deep.lcae import torch_learner as lcae_torch
from wearsift.detectors.deep.lcae.detector import distance_ratios
from wearsift.detectors.deep.lcae.loss import Terms
from wearsift.errors import Declined, Diverged, InputError
from wearsift.networks.training import Batches, Layout, Schedule, Subset

each_method = pytest.mark.parametrize("name", ["lcae", "deep-svdd", "alad"])
BRIEF = {"epochs": 1, "min_updates": 0}
TINY = BRIEF | {"hidden": 2, "latent": 2}


def seeded(seed=0):
    return np.random.default_rng(seed)


def table(rows=300, width=9, seed=0):
    rng = seeded(seed)
    mixing = seeded(9).normal(size=(2, width))
    return rng.normal(size=(rows, 2)) @ mixing + 0.1 * rng.normal(size=(rows, width))


def pictures(count, shape=(1, 32, 32)):
    return seeded().integers(256, size=(count, *shape), dtype=np.uint8)


def test_the_mmd_matches_a_hand_worked_value():
    # In one dimension the kernel widths are 0.4, 1, 2, 4 and 10. Codes 0 and 1 and draws 0 and 2
    # give (2·k0 + 2·k1)/4 + (2·k0 + 2·k4)/4 − 2·(k0 + 2·k1 + k4)/4 = (k0 − k1)/2.
    k1 = 2 / 7 + 1 / 2 + 2 / 3 + 4 / 5 + 10 / 11
    codes, prior = torch.tensor([[0.0], [1]]), torch.tensor([[0.0], [2]])
    assert lcae_torch.squared_mmd(codes, prior).item() == pytest.approx((5 - k1) / 2, rel=1e-5)
    # In two, they are 0.8, 2, 4, 8 and 20; one code and one draw lie at a squared distance of 4.
    k4 = 1 / 6 + 1 / 3 + 1 / 2 + 2 / 3 + 5 / 6
    found = lcae_torch.squared_mmd(torch.tensor([[0.0, 0]]), torch.tensor([[0.0, 2]]))
    assert found.item() == pytest.approx(10 - 2 * k4, rel=1e-5)


def test_the_lipschitz_penalty_matches_a_hand_worked_value():
    # The ratios are 2/1, 2.5/5 and 0.5/4, and each row against itself gives √K = 0.5.
    x, rebuilt = torch.tensor([[0.0], [1], [5]]), torch.tensor([[0.0], [2], [2.5]])
    expected = (2 * 1.75 + 2 * 0.25 + 0 + 3 * 0.25) / 9
    assert lcae_torch.lipschitz_penalty(x, rebuilt, 0.25).item() == pytest.approx(expected)
    far = lcae_torch.lipschitz_penalty(x + 1e4, rebuilt - 1e4, 0.25)
    assert far.item() == pytest.approx(expected, rel=1e-3)
    np.testing.assert_allclose(distance_ratios(x.numpy(), rebuilt.numpy()), [2, 0.5, 0.125])


@pytest.mark.parametrize(("shape", "expected"), [((6,), 6), ((3, 32, 32), 3)])
def test_the_error_sums_over_columns_or_channels_and_the_score_is_a_mean(shape, expected):
    network = lcae_torch.LCAENetwork.fresh(
        Layout(shape, 2, 2), seeded(), "cpu", terms=Terms(0, 0, 1)
    )
    for weight in network.parameters():
        torch.nn.init.zeros_(weight)
    x = torch.full((4, *shape), 2.0)
    assert network.loss(x, None).item() == pytest.approx(4 * expected)
    assert network.scores(x).tolist() == [4] * 4


def test_duplicate_rows_give_finite_gradients_that_both_backends_agree_on():
    layout, terms = Layout((5,), 6, 2, output="tanh"), Terms(2.0, 10.0, 0.05)
    X = np.repeat(seeded().uniform(-1, 1, (3, 5)), 4, axis=0).astype(np.float32)
    batches = next(Subset(X, np.arange(12)).batches(12, 2, seeded()))
    network = lcae_torch.LCAENetwork.fresh(layout, seeded(), "cpu", terms=terms)
    network.loss(torch.tensor(X[batches.rows[0]]), torch.tensor(batches.noise[0])).backward()
    compiled = lcae_compiled.CompiledLCAE(layout, terms, 1e-3, seeded())
    compiled.train(batches, 1)
    found = compiled.weights_in(compiled.gradient)
    for name, weight in network.named_parameters():
        assert np.isfinite(found[name]).all()
        assert found[name].any()
        np.testing.assert_allclose(found[name], weight.grad, rtol=1e-3, atol=1e-5)


def test_the_compiled_tanh_has_float32_precision():
    values = np.r_[np.linspace(-12, 12, 9999), 1e-20, 1e30, -np.inf, np.nan].astype(np.float32)
    expected = np.tanh(values.astype(float))
    lcae_compiled._tanh(values)
    np.testing.assert_allclose(values, expected, rtol=5e-7)


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("lcae", {"lipschitz_bound": 0.05}),
        ("lcae", {"lipschitz_bound": 0.05, "mmd_weight": 5, "batch_size": 70, "latent": 5}),
        ("lcae", {"lipschitz_weight": 0, "scaler": "standard", "batch_size": 3, "epochs": 1}),
        ("deep-svdd", {"weight_decay": 0.1}),
        ("deep-svdd", {"objective": "soft-boundary", "bias": True, "epochs": 13, "batch_size": 70}),
        ("alad", {"hidden": 5, "stop_on": "score"}),
        ("alad", {"hidden": 6, "latent": 3, "batch_size": 70}),
    ],
)
def test_the_compiled_step_follows_torch_step_for_step(name, params):
    settings = {"epochs": 3, "min_updates": 0, "learning_rate": 3e-3} | params
    ours, oracle = (
        wearsift.detector(name, backend=backend, **settings).fit(table()).outcome_
        for backend in ("auto", "torch")
    )
    np.testing.assert_allclose(ours.losses, oracle.losses, rtol=1e-4)
    assert ours.weights.keys() == oracle.weights.keys()
    for key, weight in ours.weights.items():
        np.testing.assert_allclose(weight, oracle.weights[key], atol=1e-4)


@each_method
def test_table_scores_are_those_of_the_torch_network(name):
    method = wearsift.detector(name, **BRIEF).fit(table())
    kind = {"lcae": lcae_torch.LCAENetwork, "deep-svdd": SVDDNetwork, "alad": alad_torch.Scorer}
    network = kind[name].restored(method.layout_, method.outcome_.weights, "cpu")
    expected = network.map(network.scores, method.steps_.apply(table(), None))
    np.testing.assert_allclose(method.train_scores_, expected, rtol=1e-4)


def test_the_penalty_lowers_the_measured_ratio():
    free, bounded = (
        wearsift.LCAE(lipschitz_weight=weight, lipschitz_bound=0.5).fit(table()).summary()
        for weight in (0, 100)
    )
    assert free["lipschitz_ratio_median"] > 0.9
    assert free["share_above_bound"] > 0.9
    assert bounded["lipschitz_ratio"] < 0.6
    assert bounded["share_above_bound"] < 0.2


def test_the_ratio_is_measured_on_the_validation_rows_alone():
    held_out = table(2, seed=1)
    method = wearsift.LCAE(scaler="none", **BRIEF).fit(table(), validation=held_out)
    network = lcae_torch.LCAENetwork.restored(method.layout_, method.outcome_.weights, "cpu")
    after, before = (np.linalg.norm(a - b) for a, b in (network.map(network, held_out), held_out))
    assert method.lipschitz_ratio_ == pytest.approx(after / before, rel=1e-4)
    assert wearsift.LCAE(**BRIEF).fit(table(), validation=held_out[[0, 0]]).lipschitz_ratio_ is None
    assert wearsift.LCAE(**BRIEF).fit(table(10)).lipschitz_ratio_ is None


def test_lcae_blames_the_shifted_column():
    X = table()
    method = wearsift.LCAE(epochs=2, min_updates=2000).fit(X)
    assessment = method.assess(X[:9] + 8 * X.std(0) * np.eye(9))
    assert assessment.contributions.argmax(1).tolist() == list(range(9))
    np.testing.assert_allclose(assessment.contributions.mean(1), assessment.scores, rtol=1e-5)


def test_the_soft_boundary_matches_hand_worked_values():
    np.testing.assert_allclose(
        centre_of(np.array([[0.02, -0.3, -0.1], [0, -0.5, 0]])), [0.1, -0.4, -0.1]
    )
    network = SVDDNetwork.fresh(Layout((1,), 1, 1), seeded(), "cpu", sphere=Sphere(0, True, 0.25))
    network.encoder, x = torch.nn.Identity(), torch.arange(5.0)[:, None]
    network.epoch = 10
    assert [network.loss(x, None).item() for _ in range(2)] == [4 * 30 / 5] * 2
    network.epoch = 11
    network.loss(x, None)  # the warm-up is over, so the radius moves to 3
    assert network.loss(x, None).item() == pytest.approx(9 + 4 * (16 - 9) / 5)


def test_alads_score_and_dropout_match_hand_worked_values():
    # G(E(x)) = 2·leaky(x), and h(a, b) = leaky(a − b + 1).
    layers = {"encoder.0": [[1]], "encoder.2": [[2]], "generator.0": [[1]], "features.0": [[1, -1]]}
    weights = {f"{name}.weight": np.array(value) for name, value in layers.items()}
    scores = alad_compiled.dense_scores(weights | {"features.0.bias": 1}, np.array([[3.0], [-1]]))
    np.testing.assert_allclose(scores, [1 + 0.2 * 2, 1 - 0.4])
    mask = alad_rules.dropout_mask(301, 333, 0.2, seeded())
    assert set(mask.flat) == {0, 1.25}
    assert mask.mean() == pytest.approx(1, abs=0.01)


class Scripted:
    """A learner whose validation losses are given, and whose weights are its epoch."""

    noise_width = 0

    def __init__(self, losses):
        self.script, self.seen = losses, []

    def train(self, batches: Batches, epoch):
        self.epoch = epoch
        self.seen += batches.rows.tolist()

    def losses(self, batches):
        return np.array([self.script[self.epoch - 1]])

    def weights(self):
        return {"epoch": self.epoch}


def run(learner, **schedule):
    X, settings = table(12), {"epochs": 9, "min_updates": 0, "batch_size": 4, "patience": 2}
    train, validation = Subset(X, np.arange(10)), Subset(X, np.arange(10, 12))
    return Schedule(**settings | schedule).run(learner, train, validation, seeded())


def test_early_stopping_restores_the_best_epoch():
    learner = Scripted([5, 6, 3, 3, 4, 1])
    outcome = run(learner)
    assert (outcome.weights, outcome.losses) == ({"epoch": 3}, [5, 6, 3, 3, 4])
    assert outcome.updates == 15
    assert set(np.ravel(learner.seen[:3])) == set(np.ravel(learner.seen)) == set(range(10))


def test_few_rows_are_repeated_to_reach_min_updates():
    assert 100 <= run(Scripted([2, 1]), epochs=2, min_updates=100).updates < 110


def test_a_late_divergence_is_not_hidden_by_an_earlier_good_epoch():
    with pytest.raises(Diverged, match="after epoch 2"):
        run(Scripted([1, np.nan]))


@each_method
@pytest.mark.parametrize("backend", ["auto", "torch"])
def test_a_run_that_diverges_gives_no_score(name, backend):
    method = wearsift.detector(
        name, learning_rate=1e30, scaler="standard", backend=backend, **BRIEF
    )
    with pytest.raises(Diverged):
        method.fit(table())


@each_method
@pytest.mark.parametrize(("rows", "width"), [(40, 3), (40, 2000), (8, 5)])
def test_the_default_sizes_see_a_far_row_in_any_table(name, rows, width):
    X = table(rows, width)
    method = wearsift.detector(name, epochs=2, min_updates=20).fit(X)
    far = X[:1] + 30 * seeded(1).normal(size=width)
    assert method.anomaly_score(far)[0] > method.train_scores_.max()


@each_method
def test_every_trial_of_the_search_space_fits(name):
    def objective(trial):
        method = wearsift.detector(name, **BRIEF)
        return method.set_params(**method.search_space(trial, 3)).fit(table(40, 3)).offset_

    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
    study.optimize(objective, n_trials=6)
    assert len({trial.value for trial in study.trials}) == 6


def test_tables_on_the_processor_never_load_torch():
    code = (
        "import sys, numpy, wearsift\n"
        "for name in 'lcae', 'deep-svdd', 'alad':\n"
        "    wearsift.detector(name, epochs=1, min_updates=0).fit(numpy.eye(4))\n"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@each_method
@pytest.mark.parametrize("shape", [(1, 32, 32), (3, 64, 64), (1, 28, 20)])
def test_images_are_scored_alike_after_saving_and_in_any_batch(name, shape, tmp_path):
    X, before = pictures(6, shape), torch.get_rng_state()
    method = wearsift.detector(name, **TINY).fit(X[:4], validation=X[4:])
    wearsift.save(method, tmp_path / "model")
    loaded, scores = wearsift.load(tmp_path / "model"), method.anomaly_score(X)
    assert len(set(scores)) == 6
    np.testing.assert_array_equal(loaded.anomaly_score(X), scores)
    np.testing.assert_allclose(loaded.anomaly_score(X[5:]), scores[5:], rtol=1e-4)
    again = wearsift.detector(name, **TINY).fit(X[:4], validation=X[4:])
    np.testing.assert_array_equal(again.train_scores_, method.train_scores_)
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize("bfloat16", [False, True])
def test_lcae_learns_what_a_digit_looks_like(bfloat16):
    digits = wearsift.names.sources()["digits"].load()
    zeros, test = digits.X[:1400][digits.classes[:1400] == 0], slice(1400, None)
    method = wearsift.LCAE(hidden=4, batch_size=16, epochs=8, learning_rate=3e-3, bfloat16=bfloat16)
    scores = method.fit(zeros).anomaly_score(digits.X[test])
    assert roc_auc_score(digits.classes[test] != 0, scores) > 0.97


@each_method
def test_wrong_images_and_devices_are_named(name):
    method = wearsift.detector(name, **TINY)
    with pytest.raises(InputError, match="bytes"):
        method.fit(pictures(4) / 255)
    with pytest.raises(Declined, match="n x channels x height x width"):
        method.fit(pictures(4, (32, 32, 3)))
    with pytest.raises(InputError, match=r"\(1, 32, 32\), not \(3, 32, 32\)"):
        method.fit(pictures(4)).anomaly_score(pictures(1, (3, 32, 32)))
    with pytest.raises(InputError, match=r"\(9,\), not \(1, 32, 32\)"):
        method.fit(table()).anomaly_score(pictures(1))
    with pytest.raises(InputError, match="cuda:99"):
        method.set_params(device="cuda:99").fit(table())


@pytest.mark.skipif(torch.backends.mps.is_available(), reason="has that device")
@pytest.mark.parametrize("name", ["ae", "lcae"])
def test_a_missing_apple_gpu_is_named(name):
    with pytest.raises(InputError, match="device='mps', but torch finds no such GPU"):
        wearsift.detector(name, device="mps").fit(table())


def test_torch_runs_our_networks_with_deterministic_cudnn_and_is_left_as_it_was():
    seen = set()

    def note(*_):
        seen.add(torch.backends.cudnn.deterministic)

    with torch.nn.modules.module.register_module_forward_hook(note):
        wearsift.LCAE(backend="torch", epochs=1, min_updates=0).fit(table())
    assert seen == {True} and not torch.backends.cudnn.deterministic
