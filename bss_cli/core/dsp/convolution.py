"""FFT convolution on numpy alone: importing scipy.signal takes longer than separating a short clip."""

import numpy as np

from bss_cli.core.recording import Array


def fast_length(at_least: int) -> int:
    """A length no shorter, with only small prime factors."""
    return min(odd << (-(-at_least // odd) - 1).bit_length() for odd in (1, 3, 5, 9, 15, 25, 45, 75))


def convolve(signals: Array, filters: Array) -> Array:
    """Full convolution along the last axis; the other axes broadcast."""
    if filters.shape[-1] == 1:
        return np.asarray(signals * filters)
    length = signals.shape[-1] + filters.shape[-1] - 1
    size = fast_length(length)
    return np.fft.irfft(np.fft.rfft(signals, size) * np.fft.rfft(filters, size), size)[..., :length]
