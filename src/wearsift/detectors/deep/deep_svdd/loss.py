"""The parts of Deep SVDD's objective that both of its backends read."""

from typing import NamedTuple

import numpy as np

_WARM_UP_EPOCHS = 10
_LEAST_COORDINATE = 0.1


class Sphere(NamedTuple):
    weight_decay: float = 0.0
    soft: bool = False
    nu: float = 1.0

    @property
    def outside_weight(self) -> float:
        """The one-class loss is the soft boundary's, with a radius of 0 and a weight of 1."""
        return 1 / self.nu if self.soft else 1.0

    def moves_radius(self, epoch: int) -> bool:
        return self.soft and epoch > _WARM_UP_EPOCHS


def centre_of(codes: np.ndarray) -> np.ndarray:
    """The mean code, kept away from 0, which zero weights would reach."""
    mean = codes.mean(0, dtype=float)
    return np.copysign(np.maximum(np.abs(mean), _LEAST_COORDINATE), mean).astype(np.float32)
