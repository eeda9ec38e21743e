import numpy as np


def noise_variances(steps: int) -> np.ndarray:
    """After each step of a diffusion whose β rises evenly from 0.0001 to 0.01."""
    return 1 - np.cumprod(1 - np.linspace(1e-4, 1e-2, steps))
