"""LOE and IAD: their formulas, and planted contamination that the plain autoencoder learns."""

from functools import partial

import numpy as np
import pytest
import torch
from sklearn.metrics import roc_auc_score

import wearsift
from wearsift.detectors.refinement.backbone import DenseBackbone, Member
from wearsift.detectors.refinement.iad import importance
from wearsift.detectors.refinement.loe import WARM_UP
from wearsift.errors import Declined
from wearsift.networks.autoencoder import Autoencoder, Exposure, train_compiled


def planted_auroc(method, **params):
    """Healthy rows lie on a plane; 10% leave it, in a direction that a spare unit can learn."""
    rng, faulty = np.random.default_rng(0), np.arange(2000) < 200
    axes = np.linalg.qr(rng.normal(size=(12, 3)))[0].T
    X = rng.normal(size=(2000, 2)) @ axes[:2] + rng.normal(size=(2000, 12)) * 0.1
    X[faulty] += rng.uniform(1, 2, (200, 1)) * axes[2]
    fits = (method(hidden=4, random_state=seed, **params).fit(X) for seed in range(5))
    return np.mean([roc_auc_score(faulty, fit.train_scores_) for fit in fits])


def test_iad_resists_contamination_only_with_its_weights():
    assert planted_auroc(wearsift.IAD, min_updates=0) > 0.9
    assert planted_auroc(wearsift.IAD, min_updates=0, sharpness=0) < 0.75


@pytest.mark.parametrize("soft", [False, True])
def test_loe_resists_contamination_only_with_its_marks(soft):
    assert planted_auroc(wearsift.LOE, epochs=200, soft=soft) > 0.85
    assert planted_auroc(wearsift.LOE, epochs=200, anomaly_ratio=0) < 0.75


def test_iad_weights_match_the_hand_worked_values():
    expected = 1 / (1 + np.exp([-4, 0, 14]))  # the median is 3, and the nearer extreme 2 away
    np.testing.assert_allclose(importance(np.array([1.0, 3, 10]), 4), expected)
    assert importance(np.ones(3), 4).tolist() == [0.5] * 3


def test_iad_keeps_the_round_in_which_fewest_rows_crossed_the_median(monkeypatch):
    class Scripted:
        def __init__(self, scores):
            self.residuals = lambda X: np.array(scores, float)

    rounds = iter(map(Scripted, [[1, 2, 3, 4], [4, 3, 2, 1], [7, 8, 5, 6], [1, 3, 2, 4]]))
    monkeypatch.setattr(wearsift.IAD, "_train", lambda *_: [next(rounds)])
    assert wearsift.IAD(n_iterations=3).fit(np.eye(4)).train_scores_.tolist() == [7, 8, 5, 6]


@pytest.mark.parametrize("label", [1.0, 0.5])
def test_loe_matches_torch_step_for_step(label):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(90, 7)).astype(np.float32) * 0.3
    start = Autoencoder.fresh((7, 3, 7), "glorot", rng)
    exposing = partial(train_compiled, exposure=Exposure(0.1, label, WARM_UP))
    backbone = DenseBackbone(3, 15, 0, 128, 0.01, exposing)
    (ours,) = backbone.train(X, [Member(np.arange(90), start=start)], rng)

    weights = [torch.tensor(w, requires_grad=True) for w in start.named().values()]
    (E, e, D, d), x, optimiser = weights, torch.tensor(X), torch.optim.Adam(weights, lr=0.01)

    def residuals():
        return (((x @ E.T + e).relu() @ D.T + d - x) ** 2).mean(dim=1)

    for epoch in range(15):
        normal, y = residuals(), torch.zeros(90)
        opposing = 1 / (normal + 1e-6)
        y[(normal - opposing).topk(9).indices] = label * (epoch >= 1)
        optimiser.zero_grad()
        ((1 - y) * normal + y * opposing).mean().backward()
        torch.nn.utils.clip_grad_norm_(weights, 1)
        optimiser.step()
    np.testing.assert_allclose(ours.residuals(X), residuals().detach(), rtol=1e-3)


def test_loe_declines_other_backbones():
    with pytest.raises(Declined, match="dense CPU backbone"):
        wearsift.LOE(backbone="sklearn.svm.OneClassSVM").fit(np.eye(4))
