"""FFT convolution on numpy alone: importing scipy.signal takes longer than separating a short clip."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bss_cli.core.kernels.arrays import Array, ceil_div


def fast_length(at_least: int) -> int:
    """A length no shorter, with only small prime factors."""
    return min(odd << (ceil_div(at_least, odd) - 1).bit_length() for odd in (1, 3, 5, 9, 15, 25, 45, 75))


def convolve(signals: Array, filters: Array) -> Array:
    """Full convolution along the last axis; the other axes broadcast."""
    if filters.shape[-1] == 1:
        return signals * filters
    length = signals.shape[-1] + filters.shape[-1] - 1
    size = fast_length(length)
    return np.fft.irfft(np.fft.rfft(signals, size) * np.fft.rfft(filters, size), size)[..., :length]


def correlate(signals: Array, patterns: Array) -> Array:
    """The cross-correlation along the last axis, at each lag at which the pattern lies within the signal."""
    size, lags = fast_length(signals.shape[-1]), signals.shape[-1] - patterns.shape[-1] + 1
    cross = np.fft.rfft(signals, size, norm="ortho") * np.fft.rfft(patterns, size, norm="ortho").conj()
    return np.fft.irfft(cross, size)[..., :lags] * size


def filtered(signals: Array, filters: Array) -> Array:
    """`convolve`, cut to the signals' length. By overlap-save, since short transforms stay in the cache."""
    samples, tail = signals.shape[-1], filters.shape[-1] - 1
    size = fast_length(max(8 * tail, 2048))
    if not tail or size >= samples:
        return convolve(signals, filters)[..., :samples]
    padded = np.pad(signals, [(0, 0)] * (signals.ndim - 1) + [(tail, -samples % (size - tail))])
    frames = sliding_window_view(padded, size, -1)[..., :: size - tail, :]
    pieces = np.fft.irfft(np.fft.rfft(frames) * np.fft.rfft(filters, size)[..., None, :], size)[..., tail:]
    return pieces.reshape(*pieces.shape[:-2], -1)[..., :samples]
