"""NCAE, ITSR, reweighting, the diffusion methods and the sequence autoencoders."""

import numpy as np
import pytest
import torch
from optuna import create_study, samplers
from sklearn.metrics import roc_auc_score

import wearsift
from wearsift.detectors.deep.diffusion.ad_ddpm import likeness
from wearsift.detectors.deep.diffusion.schedule import noise_variances
from wearsift.detectors.deep.ncae import least_normal
from wearsift.detectors.refinement import Member
from wearsift.detectors.refinement.reweighting import faulty_share, rank_weights
from wearsift.detectors.refinement.sequence_backbone import SequenceBackbone

NAMES = ["ncae", "itsr", "reweighting", "ad-ddpm", "dte", "lstm-ae", "conv-ae"]
SEQUENCE = ["lstm-ae", "conv-ae"]
BRIEF = {"epochs": 1, "min_updates": 0}
QUICK = {"epochs": 1, "min_updates": 300, "batch_size": 64, "hidden": 32, "learning_rate": 0.005}
AXES = np.linalg.qr(np.random.default_rng(0).normal(size=(12, 12)))[0].T


def planted(kind, seed=0, count=80, size=1):
    """Healthy rows lie on a plane. The faults leave it along a line, as a clump, or at random."""
    rng, faulty = np.random.default_rng(seed), np.arange(1000) < count
    X = rng.normal(size=(1000, 2)) @ AXES[:2] + rng.normal(size=(1000, 12)) * 0.1
    if kind == "line":
        X[faulty] += size * rng.uniform(2, 6, (count, 1)) * AXES[2]
    elif kind == "clump":
        X[faulty] = 0.3 * X[faulty] + size * np.resize([4, -4], 12)
    else:
        X[faulty] += size * 3 * rng.normal(size=(count, 10)) @ AXES[2:]
    return X, faulty


def auroc(name, kind, judged=None, seeds=3, **params):
    """Trained on 8% of faults, and judged on those or on the rows given."""
    X, labels = judged or planted(kind)
    fits = (
        wearsift.detector(name, random_state=seed, **params).fit(planted(kind)[0])
        for seed in range(seeds)
    )
    return np.mean([roc_auc_score(labels, fit.anomaly_score(X)) for fit in fits])


def test_ncae_learns_a_clump_of_faults_unless_it_swaps_their_targets():
    settings = QUICK | {"min_updates": 150}
    assert auroc("ncae", "clump", **settings) > 0.95
    assert auroc("ncae", "clump", **settings, anomaly_ratio=0) < 0.5


def test_itsr_finds_milder_faults_less_well_without_rejection_or_negative_weights():
    settings = QUICK | {"judged": planted("line", 1, 500, 0.3), "seeds": 2}
    on = auroc("itsr", "line", **settings)
    assert on > auroc("itsr", "line", **settings, n_iterations=0) + 0.04
    assert on > auroc("itsr", "line", **settings, negative_weight=0) + 0.04


def test_reweighting_finds_milder_faults_less_well_with_equal_weights():
    settings = {"judged": planted("random", 1, 500, 0.1), "hidden": 3, "learning_rate": 0.01}
    assert auroc("reweighting", "random", **settings) > 0.97
    assert auroc("reweighting", "random", **settings, sharpness=0) < 0.9


def test_ad_ddpm_is_worse_without_its_filter_or_its_contrast():
    on = auroc("ad-ddpm", "line", **QUICK, contrast_weight=1)
    assert on > auroc("ad-ddpm", "line", **QUICK, contrast_weight=1, anomaly_ratio=0) + 0.04
    assert on > auroc("ad-ddpm", "line", **QUICK, contrast_weight=0) + 0.04


def test_ncaes_suspects_match_the_hand_worked_ones():
    codes = torch.tensor([[5.0, 5], [-1, 0.1], [9, 0], [0.1, -1]])
    suspects, nearest = least_normal(codes, torch.tensor([[1.0, 0], [1, 2]]), 2)
    assert (suspects.tolist(), nearest.tolist()) == ([1, 3], [1, 0])


def test_reweightings_formulas_match_the_hand_worked_values():
    scores = np.array([7.0, 1, 30, 2])  # ranks of 3, 1, 4 and 2 quarters
    for temperature, exponents in [(1, [0, -4, 2, -2]), (2, [-3, -5, -2, -4])]:
        expected = 1 / (1 + np.exp(exponents))
        np.testing.assert_allclose(rank_weights(scores, 0.25, temperature, 8), expected)
    assert (
        faulty_share(np.array([-1, -1, 0, 0, 0, 1, 4.4, 4.5, -1, -1])) == 0.1
    )  # the limit is 4.45
    assert faulty_share(np.ones(9)) == 0.005


def test_reweighting_estimates_the_faulty_share():
    summary = wearsift.Reweighting(hidden=4).fit(planted("random")[0]).summary()
    assert summary["faulty_share"] == pytest.approx(0.08, abs=0.02)
    assert 3 <= summary["kept_round"] < 15


def test_the_diffusion_formulas_match_the_hand_worked_values():
    np.testing.assert_allclose(noise_variances(2), [1e-4, 1 - 0.9999 * 0.99])
    filtered, kept = torch.tensor([[3.0, 4], [-1, 0]]), torch.tensor([[1.0, 1], [1, -1]])
    assert likeness(filtered, kept).item() == pytest.approx((0.6 + 0) / 2)


def test_dte_tells_how_much_noise_was_added():
    X, rng = planted("line", count=0)[0], np.random.default_rng(1)
    dte = wearsift.DTE(**QUICK).fit(X)
    noise = rng.normal(size=X.shape) * X.std(axis=0)
    bins = [dte.anomaly_score(X + size * noise).mean() for size in (0, 0.4, 1)]
    assert 0 <= bins[0] < bins[1] - 0.5 < bins[2] - 1 and bins[2] <= 6


def test_itsrs_score_passes_one_for_a_tenth_to_a_fifth_of_the_training_rows():
    itsr = wearsift.ITSR(**BRIEF).fit(planted("line")[0])
    assert 0.099 <= np.mean(itsr.train_scores_ > 1) <= 0.201
    assert itsr.summary()["removed_share"] == pytest.approx(1 - 0.98**10, abs=0.01)
    assert np.mean(itsr.weights_ < 0) == pytest.approx(0.2 * (1 - 0.98**10), abs=0.005)


def waves():
    rng = np.random.default_rng(0)
    X = np.sin(np.arange(900)[:, None] / 3 + [0, 1, 2]) + rng.normal(0, 0.05, (900, 3))
    X[800:] = rng.permutation(X[800:])  # each row by itself stays healthy
    return X


@pytest.mark.parametrize("name", SEQUENCE)
def test_a_sequence_model_finds_rows_out_of_order(name):
    method = wearsift.detector(name, window=7, **QUICK | {"hidden": 2, "min_updates": 150})
    scores = method.fit(waves()[:600]).anomaly_score(waves()[600:])
    assert roc_auc_score(np.arange(300) >= 200, scores) > 0.95


@pytest.mark.parametrize("backbone", SEQUENCE)
@pytest.mark.parametrize("name", ["wiracad", "srr", "usdr", "iad"])
def test_a_sequence_model_is_a_backbone(name, backbone, tmp_path):
    X = waves()[:200]
    X[100] += 9
    method = wearsift.detector(name, backbone=backbone, window=5, **BRIEF).fit(X)
    assert {model.kind for model in method.models_} == {backbone}
    scores = method.anomaly_score(X)
    assert set(scores.argsort()[-5:]) == set(range(100, 105))
    wearsift.save(method, tmp_path / "model")
    np.testing.assert_array_equal(wearsift.load(tmp_path / "model").anomaly_score(X), scores)


@pytest.mark.parametrize("kind", SEQUENCE)
def test_a_sequence_backbone_heeds_rows_weights_and_a_start(kind):
    X, rng = np.repeat(np.float32([[1] * 4, [-1] * 4]), 8, axis=0), np.random.default_rng(0)
    backbone, rows = SequenceBackbone(kind, 2, "cpu", 1, 1, 60, 16, 0.01), np.arange(16)
    members = [Member(rows[:8]), Member(rows, (rows < 8) * 1.0)]
    for model in backbone.train(X, members, rng):
        assert model.residuals(X)[0] < 0.05 and model.residuals(X)[-1] > 0.5
    before = model.residuals(X)
    (later,) = backbone.train(X, [Member(rows[:8], start=model)], rng)
    assert later.updates == 61 and later.residuals(X)[0] < 0.3
    np.testing.assert_array_equal(model.residuals(X), before)


@pytest.mark.parametrize("name", NAMES)
def test_a_suggested_setting_fits(name):
    method = wearsift.detector(name)
    space = method.search_space(create_study(sampler=samplers.RandomSampler(0)).ask(), 12)
    assert len(space) >= 3
    assert np.ptp(method.set_params(**space | BRIEF).fit(planted("line")[0]).train_scores_) > 0


@pytest.mark.parametrize("name", NAMES)
def test_a_missing_gpu_is_named(name):
    with pytest.raises(wearsift.InputError, match="cuda:99"):
        wearsift.detector(name, device="cuda:99").fit(waves())


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("name", NAMES)
def test_a_gpu_agrees_with_the_processor(name):
    on = [
        wearsift.detector(name, device=d, window=3, **BRIEF).fit(waves()) for d in ("cpu", "cuda")
    ]
    np.testing.assert_allclose(on[0].train_scores_, on[1].train_scores_, rtol=0.05, atol=0.01)
