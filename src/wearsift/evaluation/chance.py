"""What a score that knows nothing would get."""

import numpy as np
from scipy.special import digamma


def detection_chance(prevalence: float) -> dict[str, float]:
    """The metrics of a constant score, which random scores approach as the rows grow."""
    return {
        "auprc": prevalence,
        "auroc": 0.5,
        "best_f1": 2 * prevalence / (1 + prevalence),
        "recall_at_k": prevalence,
    }


def random_auprc(anomalies: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The exact mean AUPRC of random scores. On few rows it is well above the prevalence."""
    harmonic = digamma(rows + 1) + np.euler_gamma
    return (anomalies - 1 + (rows - anomalies) * harmonic / rows) / np.maximum(rows - 1, 1)
