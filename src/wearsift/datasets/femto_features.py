"""Twelve features of a vibration burst: six in time, two of the envelope, four of the spectrum."""

import numpy as np

SAMPLE_RATE = 25_600
SEGMENT = 512  # samples per Welch segment
HIGH_BAND = 5_000  # Hz
FEATURES = (
    "rms",
    "peak_to_peak",
    "skewness",
    "kurtosis",
    "crest_factor",
    "shape_factor",
    "envelope_std",
    "envelope_kurtosis",
    "spectral_centroid",
    "spectral_spread",
    "spectral_entropy",
    "high_band_share",
)


def burst_features(bursts: np.ndarray) -> np.ndarray:
    """Replace the last axis, of samples, by `FEATURES`. A flat burst has NaN for its ratios."""
    shifted = bursts - bursts[..., :1]  # so that a flat burst becomes exactly 0
    signal = shifted - shifted.mean(axis=-1, keepdims=True)
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.stack([*_time(signal), *_envelope(signal), *_spectrum(signal)], axis=-1)


def _moments(centred: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Standard deviation, skewness and kurtosis (3 for a Gaussian), with no bias correction."""
    squares = centred * centred
    variance, count = squares.mean(axis=-1), centred.shape[-1]
    third, fourth = np.vecdot(squares, centred) / count, np.vecdot(squares, squares) / count
    return np.sqrt(variance), third / variance**1.5, fourth / variance**2


def _time(signal: np.ndarray) -> list[np.ndarray]:
    rms, skewness, kurtosis = _moments(signal)
    size = np.abs(signal)
    crest, shape = size.max(axis=-1) / rms, rms / size.mean(axis=-1)
    return [rms, np.ptp(signal, axis=-1), skewness, kurtosis, crest, shape]


def _envelope(signal: np.ndarray) -> list[np.ndarray]:
    from scipy.signal import hilbert

    envelope = np.abs(hilbert(signal))
    deviation, _, kurtosis = _moments(envelope - envelope.mean(axis=-1, keepdims=True))
    return [deviation, kurtosis]


def _spectrum(signal: np.ndarray) -> list[np.ndarray]:
    from scipy.signal import welch
    from scipy.special import entr

    frequency, power = welch(signal, SAMPLE_RATE, nperseg=SEGMENT)
    share = power / power.sum(axis=-1, keepdims=True)
    centroid = share @ frequency
    spread = np.sqrt(np.vecdot(share, (frequency - centroid[..., None]) ** 2))
    entropy = entr(share).sum(axis=-1) / np.log(len(frequency))
    return [centroid, spread, entropy, share[..., frequency > HIGH_BAND].sum(axis=-1)]
