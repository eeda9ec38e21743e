"""READ's network and update in plain torch: the peer for speed, and the oracle for the tests."""

import copy
from itertools import pairwise

import numpy as np
import torch
from torch import nn

from wearsift.detectors.deep.read.detector import READUnsup
from wearsift.detectors.deep.read.network import LAYER_WIDTHS, QNetwork


class TorchLearner:
    """Has the methods of `DoubleDQN`, and starts from the same weights."""

    def __init__(self, X: np.ndarray, network: QNetwork) -> None:
        linear = [nn.Linear(*shape) for shape in pairwise(network.widths)]
        start = {name: torch.tensor(array) for name, array in network.named().items()}
        nn.Sequential(*linear).load_state_dict(start)
        self.X = torch.from_numpy(X)
        self.embed = nn.Sequential(linear[0], nn.LeakyReLU(0.01), linear[1], nn.ReLU())
        self.head = linear[2]
        self.online = nn.Sequential(self.embed, self.head)
        self.target = copy.deepcopy(self.online)
        self.optimiser = torch.optim.RMSprop(
            self.online.parameters(), lr=7.5e-5, momentum=0.95, eps=0.005, weight_decay=1e-3
        )

    @torch.no_grad()
    def outputs(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        phi = self.embed(self.X.index_select(0, torch.from_numpy(rows)))
        return phi.T.contiguous().numpy(), self.head(phi).T.numpy()

    def learn(self, moves: np.ndarray, rewards: np.ndarray, batch: np.ndarray) -> None:
        states, actions, following = torch.from_numpy(moves[:, batch]).long()
        with torch.no_grad():
            after = self.X[following]
            future = self.target(after).gather(1, self.online(after).argmax(1, keepdim=True))
            goals = torch.from_numpy(rewards[batch]) + 0.9 * future[:, 0]
        values = self.online(self.X[states]).gather(1, actions[:, None])[:, 0]
        self.optimiser.zero_grad()
        nn.functional.huber_loss(values, goals).backward()
        nn.utils.clip_grad_value_(self.online.parameters(), 125)
        self.optimiser.step()

    @torch.no_grad()
    def update_target(self, share: float) -> None:
        for old, new in zip(self.target.parameters(), self.online.parameters(), strict=True):
            old.lerp_(new, share)


class TorchREAD(READUnsup):
    """The same game, with its compiled sampling, played by the torch network."""

    def _fit(self, training) -> None:
        network = QNetwork.fresh((training.X.shape[1], *LAYER_WIDTHS), "torch", training.rng)
        self.learner_ = TorchLearner(training.X, network)
        self._train(self.learner_, training.faults, training.rng)

    @torch.no_grad()
    def _score(self, X: np.ndarray) -> np.ndarray:
        return self.learner_.online(torch.from_numpy(X))[:, 1].numpy()
