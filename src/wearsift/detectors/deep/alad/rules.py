"""The rules of ALAD's training that both of its backends follow."""

import numpy as np

LEAK = 0.2  # of the leaky ReLU
MOMENTUM = 0.5  # Adam's β₁


def average_decay(step: int) -> float:
    """Early on the average of the weights is shorter, or on small data it would never move."""
    return min(0.999, (1 + step) / (10 + step))


def dropout_mask(rows: int, width: int, rate: float, rng: np.random.Generator) -> np.ndarray:
    """0 with probability `rate`, and otherwise the factor that keeps the mean."""
    # Four draws from each raw word: several times faster than uniform floats.
    words = rng.bit_generator.random_raw((rows * width + 3) // 4)
    kept = words.view(np.uint16)[: rows * width] >= round(rate * 2**16)
    return (kept * np.float32(1 / (1 - rate))).reshape(rows, width)
