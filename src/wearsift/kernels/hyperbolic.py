"""sinh and arcsinh of float32 arrays, in place. NumPy has vector code for them on AVX-512 only."""

import numpy as np

from wearsift.kernels.jit import compiled

_F = np.float32
_LOG_2 = _F(np.log(2))
_BATCH = 1024  # values, which stay in the cache between the passes


@compiled
def arcsinh(values: np.ndarray) -> None:
    """Within 1e-6. Sizes must be below 1e19, or NaN."""
    flat, sums = values.reshape(-1), np.empty(_BATCH, _F)
    bits, powers = sums.view(np.int32), np.empty(_BATCH, _F)
    for start in range(0, len(flat), _BATCH):
        x = flat[start : start + _BATCH]
        for i in range(len(x)):
            sums[i] = abs(x[i]) + np.sqrt(x[i] * x[i] + _F(1))
        for i in range(len(x)):  # as a power of 2, times a factor between √½ and √2
            power = np.int32(bits[i] - np.int32(0x3F3504F3)) >> np.int32(23)
            powers[i], bits[i] = power, bits[i] - (power << np.int32(23))
        for i in range(len(x)):
            t = (sums[i] - _F(1)) / (sums[i] + _F(1))
            s = t * t
            log = powers[i] * _LOG_2 + t * (
                _F(2) + s * (_F(2 / 3) + s * (_F(2 / 5) + s * _F(2 / 7)))
            )
            x[i] = log if x[i] > 0 else -log if x[i] < 0 else x[i]


@compiled
def sinh(values: np.ndarray) -> None:
    """Within 1e-6 of the result, or of 1. Sizes must be below 80, or NaN."""
    flat, bits = values.reshape(-1), np.empty(_BATCH, np.int32)
    powers, rests = bits.view(_F), np.empty(_BATCH, _F)
    for start in range(0, len(flat), _BATCH):
        x = flat[start : start + _BATCH]
        for i in range(len(x)):
            size = abs(x[i]) if abs(x[i]) < 80 else _F(80)
            power = np.int32(size / _LOG_2 + _F(0.5))
            bits[i], rests[i] = (power + np.int32(127)) << np.int32(23), size - _F(power) * _LOG_2
        for i in range(len(x)):
            r = rests[i]
            series = _F(1 / 6) + r * (_F(1 / 24) + r * (_F(1 / 120) + r * _F(1 / 720)))
            grown = powers[i] * (_F(1) + r * (_F(1) + r * (_F(1 / 2) + r * series)))
            half = (grown - _F(1) / grown) * _F(0.5)
            x[i] = half if x[i] > 0 else -half if x[i] < 0 else x[i]
