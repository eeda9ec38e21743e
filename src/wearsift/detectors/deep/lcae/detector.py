"""The Lipschitz continuous autoencoder."""

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.spatial.distance import pdist

from wearsift.detectors.deep.early_stopped import EarlyStopped, dense_sizes
from wearsift.detectors.deep.lcae.compiled import CompiledLCAE
from wearsift.detectors.deep.lcae.loss import SQUARED_FLOOR, Terms
from wearsift.detectors.parameters import NonNegative, Positive, Trial
from wearsift.networks.compiled import dense_output, in_float64
from wearsift.networks.training import Layout, Learner, Subset

if TYPE_CHECKING:
    from wearsift.detectors.deep.lcae.torch_learner import LCAENetwork

_MEASURED_ROWS = 256  # held-out rows whose pairs give the reported ratios


class LCAE(EarlyStopped):
    """An autoencoder that may not stretch distances, and so cannot rebuild far-off anomalies.

    Kim, Kwon, Chang and Paik, "Lipschitz Continuous Autoencoders in Application to Anomaly
    Detection", AISTATS 2020.

    After `fit`, `lipschitz_ratio_` is the largest ‖f(x) − f(x′)‖ / ‖x − x′‖ on held-out pairs, or
    None without two distinct held-out rows.
    """

    scaler: str = "symmetric"
    mmd_weight: NonNegative | None = None  # λ: 0 for tables, 2 for images
    lipschitz_weight: NonNegative | None = None  # φ: 10 for tables, 2 for images
    lipschitz_bound: Positive | None = None  # K: 0.7 for tables, 0.8 for images

    def _layout(self, shape: tuple[int, ...]) -> Layout:
        output: Any
        if len(shape) == 1:
            hidden, latent = dense_sizes(shape[0])
            output = "tanh" if self.scaler in ("symmetric", "minmax") else "linear"
        else:
            hidden, latent, output = (16, 8, "sigmoid") if shape[1] == 32 else (64, 64, "tanh")
        return Layout(shape, int(self.hidden or hidden), int(self.latent or latent), output=output)

    def _terms(self) -> Terms:
        given = self.mmd_weight, self.lipschitz_weight, self.lipschitz_bound
        usual = (2, 2, 0.8) if self.layout_.images else (0, 10, 0.7)
        return Terms(*(float(u if g is None else g) for g, u in zip(given, usual, strict=True)))

    def _learner(self, train: Subset, rng: np.random.Generator) -> Learner:
        layout = self.layout_
        if self._is_compiled():
            return CompiledLCAE(layout, self._terms(), self.learning_rate, rng)
        from wearsift.detectors.deep.lcae.torch_learner import LCAENetwork
        from wearsift.networks.torch_learner import TorchLearner

        network = LCAENetwork.fresh(layout, rng, self.device, terms=self._terms())
        return TorchLearner(network, self.learning_rate, self.bfloat16)

    def _score(self, X: np.ndarray) -> np.ndarray:
        """The mean squared error of each row or image."""
        if self.layout_.images:
            network = self._image_network()
            return network.map(network.scores, X)
        return in_float64(lambda x: np.square(self._rebuilt(x) - x).mean(1), X)

    def _normal(self, X: np.ndarray) -> np.ndarray:
        return in_float64(self._rebuilt, X, np.float32)

    def _rebuilt(self, x: np.ndarray) -> np.ndarray:
        weights = self.outcome_.weights
        rebuilt = dense_output(weights, "decoder", dense_output(weights, "encoder", x))
        return np.tanh(rebuilt) if self.layout_.output == "tanh" else rebuilt

    def _image_network(self) -> "LCAENetwork":
        from wearsift.detectors.deep.lcae.torch_learner import LCAENetwork

        return LCAENetwork.restored(self.layout_, self.outcome_.weights, self.device)

    def _inspect(self, held_out: Subset, rng: np.random.Generator) -> None:
        x = held_out.X[rng.permutation(held_out.positions)[:_MEASURED_ROWS]]
        if len(x) < 2:
            ratios = np.empty(0)
        elif self.layout_.images:
            network = self._image_network()
            ratios = distance_ratios(network.map(lambda same: same, x), network.map(network, x))
        else:
            ratios = distance_ratios(x, self._rebuilt(x.astype(float)))
        self.lipschitz_ratio_ = self.lipschitz_ratio_median_ = self.share_above_bound_ = None
        if len(ratios):
            self.lipschitz_ratio_ = float(ratios.max())
            self.lipschitz_ratio_median_ = float(np.median(ratios))
            self.share_above_bound_ = float(np.mean(ratios > self._terms().bound))

    def search_space(self, trial: Trial, width: int) -> dict[str, Any]:
        """Beside the shared parameters, the ranges of the paper's ablation."""
        return super().search_space(trial, width) | {
            "mmd_weight": trial.suggest_categorical("mmd_weight", [0, 2, 5, 10]),
            "lipschitz_weight": trial.suggest_float("lipschitz_weight", 1, 20, log=True),
            "lipschitz_bound": trial.suggest_float("lipschitz_bound", 0.1, 0.9),
        }

    def summary(self) -> dict[str, Any]:
        return super().summary() | {
            "lipschitz_ratio": self.lipschitz_ratio_,
            "lipschitz_ratio_median": self.lipschitz_ratio_median_,
            "share_above_bound": self.share_above_bound_,
        }


def distance_ratios(x: np.ndarray, rebuilt: np.ndarray) -> np.ndarray:
    """Distance after the autoencoder over distance before it, for each pair of distinct rows."""
    before, after = (pdist(rows.reshape(len(rows), -1), "sqeuclidean") for rows in (x, rebuilt))
    distinct = before > SQUARED_FLOOR
    return np.sqrt(after[distinct] / before[distinct])
