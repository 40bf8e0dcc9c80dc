"""The direct path of a source, as the peak of its cross-correlation between each pair of mics.

Echoes change with every centimetre, but the direct path changes slowly. So it shows whether two clusters of
time-frequency points come from one source, with no knowledge of where the mics are.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bss_cli.core.kernels.arrays import TINY, Array, cosines
from bss_cli.core.kernels.hermitian import adjoint

LAG_RATE = 32_000  # steps of the cross-correlation per second
MIN_HZ = 900  # lower bins only widen the peak
LEVEL_DB = 6  # a change in the balance between two mics that brings the similarity down to 1/e


class DirectPath(NamedTuple):
    peaks: Array  # (pairs, lags): the sharpened cross-correlations, each of unit length
    levels: Array  # (mics,) in dB
    strength: float  # the height of the peaks, which is 1 with no echo and near 0 for diffuse sound

    @property
    def delays(self) -> Array:
        """`(pairs,)`, in seconds."""
        lags = self.peaks.shape[1]
        return ((self.peaks.argmax(1) + lags // 2) % lags - lags // 2) / LAG_RATE


def direct_path(directions: Array, weights: Array, bin_hz: float) -> DirectPath:
    """Of unit vectors `(bins, mics, frames)` with `weights` `(bins, frames)`."""
    return scatter_path(weighted_scatter(directions, weights), bin_hz)


def weighted_scatter(directions: Array, weights: Array) -> Array:
    """`(bins, mics, mics)`."""
    return (directions * weights[:, None]) @ adjoint(directions)


def scatter_path(scatter: Array, bin_hz: float) -> DirectPath:
    coherence, energy = pair_coherence(scatter)
    lowest = min(round(MIN_HZ / bin_hz), len(coherence) // 2)
    coherence[:lowest] = 0
    coherence[lowest:] *= np.hanning(len(coherence) - lowest + 2)[1:-1, None] ** 0.3
    lags = 2 * round(LAG_RATE / bin_hz / 2)
    correlation = np.fft.irfft(coherence.T, lags) * lags / 2 / (len(coherence) - lowest)
    peaks = np.maximum(correlation, 0) ** 3
    peaks += 0.7 * (np.roll(peaks, 1, 1) + np.roll(peaks, -1, 1))
    peaks /= np.linalg.norm(peaks, axis=1, keepdims=True) + TINY
    return DirectPath(peaks, 10 * np.log10(energy.sum(0) + TINY), float(correlation.max(1).mean()))


def pair_coherence(scatter: Array) -> tuple[Array, Array]:
    """The complex coherence `(bins, pairs)`, and the power `(bins, mics)`."""
    energy = np.einsum("fii->fi", scatter).real
    i, j = np.triu_indices(energy.shape[1], 1)
    return scatter[:, i, j] / (np.sqrt(energy[:, i] * energy[:, j]) + 1), energy


def path_similarity(paths: Sequence[DirectPath]) -> Array:
    """`(paths, paths)`, from 0 to 1. Levels count too, since they alone tell sources apart on coincident mics."""
    peaks, levels, _ = map(np.array, zip(*paths, strict=True))
    return cosines(peaks) * np.exp(-np.var(levels[:, None] - levels, 2) * (2 / LEVEL_DB) ** 2)
