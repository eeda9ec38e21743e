"""The constants of the Lipschitz autoencoder's loss, which both of its backends read."""

from typing import NamedTuple

KERNEL_SCALES = (0.2, 0.5, 1.0, 2.0, 5.0)  # each MMD kernel's width is 2 · latent · scale
SQUARED_FLOOR = 1e-4  # rows closer than its root count as equal


class Terms(NamedTuple):
    mmd_weight: float
    lipschitz_weight: float
    bound: float
