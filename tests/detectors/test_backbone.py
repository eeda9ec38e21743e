import numba
import numpy as np
import pytest
import torch

import wearsift
from wearsift.detectors.refinement.backbone import DenseBackbone, Member
from wearsift.kernels.layers import shuffle
from wearsift.networks.autoencoder import Autoencoder
from wearsift.networks.torch_autoencoder import train_batched


def rows(n, width, seed=0):
    return np.random.default_rng(seed).normal(size=(n, width)).astype(np.float32)


@pytest.mark.parametrize(
    ("width", "hidden", "batch_size"), [(1, 2, 7), (16, 8, 128), (38, 13, 50), (67, 5, 200)]
)
def test_compiled_and_batched_torch_take_the_same_steps(width, hidden, batch_size):
    X = rows(300, width)
    weights = np.random.default_rng(1).uniform(0, 5, 130)
    members = [Member(np.arange(300)), Member(np.arange(170, 300), weights), Member(np.arange(9))]
    for epochs in (1, 2, 4):
        settings = hidden, epochs, 0, batch_size, 1e-2
        ours = DenseBackbone(*settings).train(X, members, np.random.default_rng(2))
        oracle = DenseBackbone(*settings, train_batched).train(X, members, np.random.default_rng(2))
        for a, b in zip(ours, oracle, strict=True):
            np.testing.assert_allclose(a.weights, b.weights, atol=2e-5)


def test_warm_start_matches_a_plain_torch_loop_on_weighted_rows():
    X, weights = rows(40, 6), np.random.default_rng(1).uniform(0, 3, 40)
    start = Autoencoder.fresh((6, 3, 6), "glorot", np.random.default_rng(0))
    net = torch.nn.Sequential(torch.nn.Linear(6, 3), torch.nn.ReLU(), torch.nn.Linear(3, 6))
    net.load_state_dict({name: torch.tensor(w) for name, w in start.named(["0", "2"]).items()})
    optimiser, x = torch.optim.Adam(net.parameters(), 1e-2), torch.tensor(X)
    for _ in range(25):
        optimiser.zero_grad()
        ((net(x) - x).square().mean(1) * torch.tensor(weights / weights.mean())).mean().backward()
        optimiser.step()

    member = Member(np.arange(40), weights, start)
    (model,) = DenseBackbone(3, 25, 0, 64, 1e-2).train(X, [member], np.random.default_rng(0))
    expected = net(x).detach().numpy()
    np.testing.assert_allclose(model.reconstruct(X), expected, atol=1e-5)
    np.testing.assert_allclose(model.residuals(X), ((expected - X) ** 2).mean(1), rtol=1e-4)


def test_small_data_trains_until_the_update_floor():
    ae = wearsift.AE(epochs=2, min_updates=100, batch_size=10).fit(rows(25, 4))
    assert ae.summary() == {"networks": 1, "updates": 102}  # 34 epochs of 3 batches


def test_results_do_not_depend_on_the_thread_count(monkeypatch):
    scores = []
    for threads in (1, 3):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        scores.append(wearsift.WIRACAD(n_iterations=2).fit(rows(500, 9)).train_scores_)
    np.testing.assert_array_equal(*scores)


def test_shuffle_reaches_every_order_equally():
    state, seen = 1, []
    for _ in range(6000):
        items = np.arange(3, dtype=np.int32)
        state = shuffle(items, state)
        seen.append(items @ [9, 3, 1])
    counts = np.unique(seen, return_counts=True)[1]
    assert len(counts) == 6
    assert counts.min() > 900


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_gpu_agrees_with_the_compiled_backbone():
    settings = {"n_iterations": 1, "epochs": 2, "min_updates": 0}
    on = [wearsift.WIRACAD(device=d, **settings).fit(rows(500, 9)) for d in ("cpu", "cuda")]
    np.testing.assert_allclose(on[0].train_scores_, on[1].train_scores_, rtol=1e-2)
