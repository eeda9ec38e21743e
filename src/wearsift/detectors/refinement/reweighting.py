from typing import Any

import numpy as np
from scipy.special import expit
from scipy.stats import median_abs_deviation, rankdata

from wearsift.detectors.base import Training
from wearsift.detectors.parameters import Count, NonNegative, Trial
from wearsift.detectors.refinement.framework import Framework
from wearsift.detectors.refinement.iad import IAD

_FEWEST_ROUNDS = 3
_SETTLED = 0.05  # of itself, the most that the faulty share may still move


class Reweighting(IAD):
    """The faulty share is estimated in each round, and that share of the worst rows loses weight.

    After Li, Kang and Kim, CVPR 2025. Ranks as scores, and the estimate of the share, are ours.
    """

    per_row = (*IAD.per_row, "weights_")

    sharpness: NonNegative = 50.0  # the paper's α; at 0 all weights are equal
    n_iterations: Count = 15  # at most
    annealing: NonNegative = 1.0  # the paper's k; the higher, the more rows early rounds spare

    def _refine(self, training: Training) -> None:
        model, scores = self._round(training)
        total, share = np.zeros(len(scores)), 0.0
        for number in range(1, self.n_iterations + 1):
            total += _symmetrised(scores)
            before, share = share, faulty_share(total / number)
            settled = number >= _FEWEST_ROUNDS and abs(share - before) < _SETTLED * before
            last = settled or number == self.n_iterations
            temperature = 1 if last else 1 + self.annealing / number
            weights = rank_weights(scores, share, temperature, self.sharpness)
            model, scores = self._round(training, weights, model)
            if last:
                break
        self.models_, self.weights_, self.round_, self.share_ = [model], weights, number, share

    def search_space(self, trial: Trial, width: int) -> dict[str, Any]:
        return Framework.search_space(self, trial, width) | {
            "sharpness": trial.suggest_float("sharpness", 10, 200, log=True),
            "annealing": trial.suggest_float("annealing", 0.1, 5, log=True),
            "n_iterations": trial.suggest_int("n_iterations", 3, 15),
        }

    def summary(self) -> dict[str, Any]:
        return super().summary() | {"faulty_share": self.share_}


def faulty_share(values: np.ndarray) -> float:
    """The share that lies more than three robust deviations above the median."""
    limit = np.median(values) + 3 * median_abs_deviation(values, scale="normal")
    return float(np.clip(np.mean(values > limit), 0.005, 0.49))


def rank_weights(
    scores: np.ndarray, share: float, temperature: float, sharpness: float
) -> np.ndarray:
    """At a temperature of 1, they fall through ½ where the worst `share` of the rows begins."""
    return expit(sharpness * (1 - share - rankdata(scores) / len(scores) / temperature))


def _symmetrised(scores: np.ndarray) -> np.ndarray:
    """Squared errors are skewed. Another library's scores may be negative, and stay as they are."""
    return scores if scores.min() < 0 else np.log(scores + 1e-12, dtype=float)
