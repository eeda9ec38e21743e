"""READ: its update against torch, its game against the reward table, and what it learns."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import wearsift
from benchmarks.torch_read import TorchLearner
from wearsift.detectors.deep.read.environment import Environment
from wearsift.detectors.deep.read.network import BATCH, LAYER_WIDTHS, DoubleDQN, QNetwork
from wearsift.errors import Declined


def learner(count=400, width=7, kind=DoubleDQN):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(count, width)).astype(np.float32)
    return kind(X, QNetwork.fresh((width, *LAYER_WIDTHS), "torch", rng))


@pytest.mark.parametrize("width", [1, 7, 38])
def test_updates_match_torch_step_for_step(width):
    rng, everything = np.random.default_rng(1), np.arange(400, dtype=np.int32)
    ours, theirs = learner(width=width), learner(width=width, kind=TorchLearner)
    moves = rng.integers([[400], [2], [400]], size=(3, 300)).astype(np.int32)
    rewards = rng.normal(0.5, 1.5, 300).astype(np.float32)  # on both sides of Huber's bend
    before = ours.outputs(everything)[1]
    for step in range(30):
        batch = rng.integers(300, size=BATCH)
        for each in (ours, theirs):
            each.learn(moves, rewards, batch)
            if step == 15:
                each.update_target(0.9)
        for found, expected in zip(*(e.outputs(everything) for e in (ours, theirs)), strict=True):
            np.testing.assert_allclose(found, expected, atol=2e-4)
    assert np.abs(ours.outputs(everything)[1] - before).mean() > 0.05


def game(known=10, share=0.1, pool=1000):
    return Environment(learner(), np.arange(400) < known, share, pool, np.random.default_rng(0))


def test_the_sphere_leaves_out_the_set_share_of_the_unlabelled_rows():
    assert (game().excess[10:] > 0).sum() == 39


def test_rewards_follow_the_table():
    played = game()
    played.excess[[0, 20, 21]] = 0.25, 0.5, -0.125  # a known fault, an outside and an inside row
    found = [[played.reward(row, action) for action in (1, 0)] for row in (0, 20, 21)]
    assert found == [[1.25, -0.75], [0.5, -0.2], [-0.2, 0.125]]


@pytest.mark.parametrize(("known", "shares"), [(10, [0.42, 0.18]), (0, [0, 0.6])])
def test_next_rows_come_in_the_set_shares(known, shares):
    played = game(known)
    rows = np.array([played.next_row(50, 1) for _ in range(2000)])
    outside = (played.excess[rows] > 0) & (rows >= known)
    np.testing.assert_allclose([(rows < known).mean(), outside.mean()], shares, atol=0.03)


def test_an_inside_move_goes_to_the_nearest_row_after_a_flag_and_else_the_farthest():
    played = game(known=0, pool=8000)
    start, inside = played.excess.argmax(), np.flatnonzero(played.excess <= 0)
    phi = played.learner.outputs(np.arange(400, dtype=np.int32))[0]
    distances = np.linalg.norm(phi[:, inside] - phi[:, [start]], axis=0)
    for action, expected in ((1, distances.argmin()), (0, distances.argmax())):
        assert {played.next_row(start, action) for _ in range(20)} & {*inside} == {inside[expected]}


def test_the_penalty_follows_the_agreement_of_agent_and_sphere():
    played = game(known=100)
    played.refresh()
    q = played.learner.outputs(np.arange(100, dtype=np.int32))[1]
    agreement = np.corrcoef(np.exp(q[1]) / np.exp(q).sum(axis=0), played.excess[:100])[0, 1]
    assert played.penalty == pytest.approx(0.1 * (1 + agreement), abs=1e-5)


def test_learning_finds_planted_outliers_that_the_untrained_network_does_not():
    rng, faulty = np.random.default_rng(0), np.arange(2000) < 100
    X = rng.normal(size=(2000, 10)) * np.where(faulty, 3, 1)[:, None]
    trained, untrained = (wearsift.READUnsup(scaler="standard", steps=n).fit(X) for n in (800, 0))
    assert roc_auc_score(faulty, trained.train_scores_) > 0.9
    assert roc_auc_score(faulty, untrained.train_scores_) < 0.75


def test_known_faults_reveal_a_cluster_in_the_middle_of_the_data():
    rng, faulty = np.random.default_rng(0), np.arange(2000) < 200
    X = rng.normal(size=(2000, 10))
    X[faulty] = X[faulty] * 0.4 + 0.7
    known = np.arange(2000) < 10
    informed, blind = wearsift.READInformed().fit(X, known), wearsift.READUnsup().fit(X, known)
    assert roc_auc_score(faulty[10:], informed.train_scores_[10:]) > 0.9
    assert roc_auc_score(faulty[10:], blind.train_scores_[10:]) < 0.75


@pytest.mark.parametrize("y", [None, np.zeros(9), np.ones(9)])
def test_informed_declines_without_both_kinds_of_row(y):
    with pytest.raises(Declined, match="needs both known faults"):
        wearsift.READInformed().fit(np.eye(9), y)
