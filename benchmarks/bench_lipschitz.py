"""Training steps of LCAE, Deep SVDD and ALAD against plain eager torch, on the paper's networks."""

from collections.abc import Iterator

import numpy as np
import torch

import wearsift
from benchmarks import torch_lipschitz
from benchmarks.harness import Comparison, timed
from benchmarks.simulated import sensors
from wearsift.datasets import digits
from wearsift.networks.training import Subset

PEERS = {
    "lcae": torch_lipschitz.lcae,
    "deep-svdd": torch_lipschitz.deep_svdd,
    "alad": torch_lipschitz.alad,
}
CASES = [  # method, columns (None for 32 x 32 images), steps, parameters, must
    ("lcae", 115, 256, {}, 3),
    ("lcae", 115, 256, {"mmd_weight": 5}, 3),
    ("lcae", 3, 256, {}, None),
    ("lcae", 2000, 32, {}, None),
    ("deep-svdd", 115, 256, {"latent": 5, "bias": True}, None),
    ("deep-svdd", 2000, 32, {}, None),
    ("alad", 115, 64, {}, None),
    ("alad", 2000, 8, {}, None),
    ("lcae", None, 3, {}, None),
    ("lcae", None, 3, {"bfloat16": True}, None),
    ("deep-svdd", None, 10, {}, None),
    ("alad", None, 1, {}, None),
    ("alad", None, 1, {"bfloat16": True}, None),
]


def compare() -> Iterator[Comparison]:
    for case in CASES:
        yield _compare(*case)


def _compare(
    name: str, width: int | None, steps: int, params: dict, must: int | None
) -> Comparison:
    X = digits.load().X if width is None else np.tanh(sensors(2000, width) / 4).astype(np.float32)
    rows, size = Subset(X, np.arange(len(X))), 100 if width is None else 50

    def learner(backend: str):
        method = wearsift.detector(name, backend=backend, **params)
        method.layout_ = method._layout(X.shape[1:])
        return method._learner(rows, np.random.default_rng(0))

    ours, peer = learner("auto"), learner("torch")
    batches = next(rows.batches(size, ours.noise_width, np.random.default_rng(0), passes=7))
    batches.rows, batches.noise = batches.rows[:steps], batches.noise[:steps]
    network = peer.network.to(memory_format=torch.contiguous_format)
    floats, step = (
        network.batch(X).clone(memory_format=torch.contiguous_format),
        PEERS[name](network),
    )

    def eager() -> None:
        for batch, noise in zip(batches.rows, torch.from_numpy(batches.noise), strict=True):
            step(floats[batch], noise)

    torch.manual_seed(0)
    repeats = 2 if steps == 1 else 3  # the first run compiles and warms up
    seconds, peer_seconds = (
        timed(lambda: ours.train(batches, 1), repeats)[0],
        timed(eager, repeats)[0],
    )
    loss, peer_loss = ours.losses(batches).mean(), peer.losses(batches).mean()
    inputs = "32 x 32 images" if width is None else f"rows of {width:,} columns"
    settings = "".join(f", {key}={value}" for key, value in params.items())
    return Comparison(
        f"{name}{settings}: one step on {size} {inputs}",
        "eager torch loop",
        peer_seconds / steps,
        seconds / steps,
        must,
        f"loss after {repeats * steps} steps {loss:.4g}, peer {peer_loss:.4g}",
    )
