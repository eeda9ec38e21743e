"""The autoencoder and its frameworks through `fit` and `anomaly_score`, at equal work."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from unittest.mock import patch

import numpy as np
from pyod.models.auto_encoder import AutoEncoder
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import StandardScaler

import wearsift
from benchmarks.harness import Comparison, timed
from benchmarks.simulated import sensors
from benchmarks.torch_autoencoder import train_plainly
from wearsift.detectors.refinement.backbone import DenseBackbone

EPOCHS, BATCH, SEEDS = 30, 128, 5
SHAPES = [  # rows, columns, hidden, must; shapes between the three targets get 3/4 of theirs
    (25_000, 16, 8, 20),
    (25_000, 38, 16, 12),
    (25_000, 170, 32, 4.5),
    (25_000, 23, 7, 13),
    (25_000, 81, 21, 7),
    (25_000, 3, 2, None),
    (1_000, 2_000, 64, None),
    (500, 38, 16, None),
]


def _wearsift(X: np.ndarray, name: str = "ae", **params: object) -> np.ndarray:
    return wearsift.detector(name, **params).fit(X).anomaly_score(X)


def _plain_torch(X: np.ndarray, name: str = "ae", **params: object) -> np.ndarray:
    plain = partial(DenseBackbone, optimise=train_plainly)
    with patch("wearsift.detectors.refinement.framework.DenseBackbone", plain):
        return _wearsift(X, name, **params)


def _scikit_learn(
    X: np.ndarray, hidden: int, epochs: int, random_state: int = 0, **_: object
) -> np.ndarray:
    X = StandardScaler().fit_transform(X)
    mlp = MLPRegressor(
        hidden_layer_sizes=[hidden],
        alpha=0,
        batch_size=BATCH,
        max_iter=epochs,
        n_iter_no_change=epochs,
        random_state=random_state,
    )
    with warnings.catch_warnings(action="ignore"):
        return np.square(mlp.fit(X, X).predict(X) - X).mean(axis=1)


def _pyod(X: np.ndarray, hidden: int, epochs: int, **_: object) -> np.ndarray:
    plain = {"batch_norm": False, "dropout_rate": 0, "verbose": 0, "device": "cpu"}
    model = AutoEncoder(hidden_neuron_list=[hidden], epoch_num=epochs, batch_size=BATCH, **plain)
    return model.fit(X).decision_function(X) ** 2 / X.shape[1]


PEERS = {"scikit-learn MLP": _scikit_learn, "tight torch loop": _plain_torch, "PyOD AE": _pyod}


def _flops() -> float:
    """What a large float32 product reaches on this core."""
    square = np.ones((2048, 2048), np.float32)
    return 2 * 2048**3 / timed(lambda: square @ square)[0]


def _over_seeds(run: Callable[..., np.ndarray]) -> tuple[float, object]:
    """The best time, and the scores of the best loss: on either side, a unit can die by chance."""
    runs = [timed(partial(run, random_state=seed), 1) for seed in range(SEEDS)]
    return min(seconds for seconds, _ in runs), min((scores for _, scores in runs), key=np.mean)


def _losses(theirs: object, ours: object) -> str:
    return f"loss {np.mean(ours) / np.mean(theirs) - 1:+.1%}"


def compare() -> Iterator[Comparison]:
    flops = _flops()
    for run in (_wearsift, *PEERS.values()):
        run(sensors(300, 8), hidden=2, epochs=1, min_updates=0)
    for rows, width, hidden, must in SHAPES:
        X = sensors(rows, width)
        params = {"hidden": hidden, "epochs": EPOCHS, "min_updates": 0}
        seconds, ours = _over_seeds(partial(_wearsift, X, **params))
        # PyOD is several times slower than the others, so it joins only the three target shapes.
        names = list(PEERS)[: 3 if (rows, width, hidden, must) in SHAPES[:3] else 2]
        peers = {name: timed(partial(PEERS[name], X, **params), 1) for name in names}
        fastest = min(peers, key=lambda name: peers[name][0])
        peers[fastest] = _over_seeds(partial(PEERS[fastest], X, **params))
        others = ", ".join(f"{n} {peers[n][0] / seconds:.0f}x" for n in names if n != fastest)
        floor = 10 * width * hidden * rows * EPOCHS / flops
        quality = f"{_losses(peers[fastest][1], ours)}; floor {floor:.2g} s; {others}"
        work = f"AE, {rows:,} rows, {width} → {hidden}"
        yield Comparison(work, fastest, peers[fastest][0], seconds, must, quality)

    X = sensors(24_000, 38)
    for name in ("wiracad", "srr", "usdr", "rda"):
        seconds, ours = timed(partial(_wearsift, X, name))
        peer_seconds, theirs = timed(partial(_plain_torch, X, name), 1)
        work, peer = f"{name.upper()}, 24,000 x 38", "one torch model at a time"
        yield Comparison(work, peer, peer_seconds, seconds, 10, _losses(theirs, ours))
