"""Deep support vector data description."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from wearsift.detectors.deep.deep_svdd.compiled import CompiledSVDD
from wearsift.detectors.deep.deep_svdd.loss import Sphere
from wearsift.detectors.deep.early_stopped import EarlyStopped, dense_sizes
from wearsift.detectors.parameters import NonNegative, Trial
from wearsift.networks.compiled import dense_output, in_float64
from wearsift.networks.training import Layout, Learner, Subset


class DeepSVDD(EarlyStopped):
    """A network that maps the training rows close to one point; the score is the distance from it.

    Ruff et al., "Deep One-Class Classification", ICML 2018.
    """

    scaler: str = "symmetric"
    objective: Literal["one-class", "soft-boundary"] = "one-class"
    nu: Annotated[float, Field(gt=0, le=1)] = 0.1  # the share of rows left outside a soft boundary
    weight_decay: NonNegative = 1e-3
    bias: bool = False  # with biases, a constant network can reach the centre

    def _layout(self, shape: tuple[int, ...]) -> Layout:
        if len(shape) == 1:
            # A narrow code is blind in most directions.
            hidden, latent = dense_sizes(shape[0])[0], 32
        else:
            hidden, latent = (8, 32) if shape[1] == 32 else (64, 64)
        # There is no decoder; `output` gives large images the range that LCAE sees them in.
        output: Any = "tanh" if shape[1:] == (64, 64) else "linear"
        sizes = int(self.hidden or hidden), int(self.latent or latent)
        return Layout(shape, *sizes, bias=bool(self.bias), output=output)

    def _learner(self, train: Subset, rng: np.random.Generator) -> Learner:
        sphere = Sphere(float(self.weight_decay), self.objective == "soft-boundary", float(self.nu))
        if self._is_compiled():
            return CompiledSVDD(self.layout_, sphere, self.learning_rate, train, rng)
        from wearsift.detectors.deep.deep_svdd.torch_learner import SVDDNetwork
        from wearsift.networks.torch_learner import TorchLearner

        network = SVDDNetwork.fresh(self.layout_, rng, self.device, sphere=sphere)
        network.place_centre(train)
        return TorchLearner(network, self.learning_rate, self.bfloat16)

    def _score(self, X: np.ndarray) -> np.ndarray:
        """The squared distance from the centre."""
        weights = self.outcome_.weights
        if not self.layout_.images:
            codes = in_float64(lambda x: dense_output(weights, "encoder", x), X)
            return np.square(codes - weights["centre"]).sum(1)
        from wearsift.detectors.deep.deep_svdd.torch_learner import SVDDNetwork

        network = SVDDNetwork.restored(self.layout_, weights, self.device)
        return network.map(network.scores, X)

    def search_space(self, trial: Trial, width: int) -> dict[str, Any]:
        space = super().search_space(trial, width) | {
            "weight_decay": trial.suggest_float("weight_decay", 1e-7, 1e-2, log=True),
            "objective": trial.suggest_categorical("objective", ["one-class", "soft-boundary"]),
        }
        return space | {"nu": trial.suggest_float("nu", 0.01, 0.5, log=True)}
