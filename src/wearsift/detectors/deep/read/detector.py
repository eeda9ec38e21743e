import math
from typing import Any

import numpy as np

from wearsift.detectors.base import Detector, Training
from wearsift.detectors.deep.read.environment import Environment
from wearsift.detectors.deep.read.network import BATCH, LAYER_WIDTHS, DoubleDQN, QNetwork
from wearsift.detectors.parameters import SCALERS, Count, Natural, Share, Trial
from wearsift.errors import Declined
from wearsift.kernels.pieces import in_pieces

WARM_UP = 200  # random transitions before the first update
REPLAY = 100_000
SPHERE_EVERY, TARGET_EVERY = 100, 400


class READUnsup(Detector):
    """A Q-learning agent, rewarded for flagging rows outside a sphere in its own embedding.

    After Shou et al. 2025, READ, whose code has no mode without labels: this one is ours.
    """

    scaler: str = "minmax"
    contamination_rate: Share = 0.05  # the share of unlabelled rows outside the sphere
    sampling_du: Count = 1000  # unlabelled rows drawn to choose each next state from
    steps: Natural = 800

    def _fit(self, training: Training) -> None:
        self.network_ = QNetwork.fresh((training.X.shape[1], *LAYER_WIDTHS), "torch", training.rng)
        self._train(DoubleDQN(training.X, self.network_), training.faults, training.rng)

    def _train(self, learner: DoubleDQN, faults: np.ndarray, rng: np.random.Generator) -> None:
        environment = Environment(learner, faults, self.contamination_rate, self.sampling_du, rng)
        transitions = np.empty((3, WARM_UP + self.steps), np.int32)
        rewards = np.empty(WARM_UP + self.steps, np.float32)
        row = rng.choice(environment.unlabelled)
        for number, step in enumerate(range(1 - WARM_UP, self.steps + 1)):
            if rng.random() < 0.1 + 0.9 * math.exp(-step / 5000):  # above 1 while warming up
                action = int(rng.random() < 0.5)
            else:
                action = int(learner.outputs(np.array([row], np.int32))[1].argmax())
            following = environment.next_row(row, action)
            transitions[:, number], rewards[number] = (
                (row, action, following),
                environment.reward(row, action),
            )
            row = following
            if step < 1:
                continue
            learner.learn(
                transitions, rewards, rng.integers(max(0, number + 1 - REPLAY), number + 1, BATCH)
            )
            if step % TARGET_EVERY == 0:
                learner.update_target(0.9)
            if step % SPHERE_EVERY == 0 and step < self.steps:
                environment.refresh()

    def _score(self, X: np.ndarray) -> np.ndarray:
        """The value of flagging the row."""
        return in_pieces(self.network_.flagging_values, X)

    def search_space(self, trial: Trial, width: int) -> dict[str, Any]:
        return {
            "scaler": trial.suggest_categorical("scaler", SCALERS),
            "contamination_rate": trial.suggest_float("contamination_rate", 0.01, 0.2),
            "sampling_du": trial.suggest_int("sampling_du", 128, 1024, step=128),
        }

    def summary(self) -> dict[str, Any]:
        return {"networks": 1, "updates": self.steps}


class READInformed(READUnsup):
    """The same agent, which also visits a few known faults and is rewarded for flagging them.

    After Shou et al. 2025, READ.
    """

    informed = True

    def _fit(self, training: Training) -> None:
        if not training.faults.any() or training.faults.all():
            raise Declined(
                "READInformed needs both known faults (y = 1) and unlabelled rows, and has "
                f"{training.faults.sum()} known faults in n_samples={len(training.X)}; "
                "read-unsup needs none"
            )
        super()._fit(training)
