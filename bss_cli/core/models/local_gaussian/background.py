"""The steady background of a room, measured at the points where nothing else sounds."""

from dataclasses import dataclass

import numpy as np

from bss_cli.core.kernels.arrays import TINY, Array, percentile, power
from bss_cli.core.kernels.hermitian import adjoint
from bss_cli.core.signal.excerpt import Excerpt
from bss_cli.core.signal.points import short_frames
from bss_cli.core.signal.smoothing import across_bins, band_mean
from bss_cli.core.signal.stft import Stft

MIN_SECONDS = 3  # a shorter recording has too few pauses to show a floor
QUIET = 3  # a point under this many times the floor is background
BAND_HZ = 120  # to each side of a bin, over which the floor must be steady
STEADY_DB = 1.0, 2.0  # the gap between two low percentiles of a band, under noise and under dying echoes
AUDIBLE = 10**-2.8  # the least share of the recording's power that is worth a stem
EVERYTHING = 0.55  # with more, there is nothing for it to be the background of
DIFFUSE_HZ = 3000  # above this, diffuse sound is incoherent between mics a few centimetres apart
MAX_COHERENCE = 0.3
MIN_SHARE, MAX_SHARE = 1.5, 200  # of a point, in times the floor; pauses understate the noise, and clatter exceeds it


@dataclass(frozen=True)
class Background:
    stft: Stft
    covariance: Array  # (bins, mics, mics)
    diffuse: bool  # otherwise it has a place, and may be one of the sources

    def at(self, stft: Stft, bins: int) -> Array:
        """The covariance in the lowest `bins` of another frame length."""
        nearest = np.round(np.arange(bins) * self.stft.size / stft.size).astype(int)
        return self.covariance[np.minimum(nearest, len(self.covariance) - 1)]


def measure_background(excerpt: Excerpt, *, pauses: bool) -> Background | None:
    """None if there is too little of it to matter, or little else.

    Unless the recording has `pauses`, its quietest points may be the sources' echoes, so only a steady floor counts.
    """
    if excerpt.seconds < MIN_SECONDS:
        return None
    stft, points = short_frames(excerpt.rate), excerpt.points
    x, energy, floor, smoothed = points.spectra, points.energy, points.floor, points.smoothed
    quiet = (smoothed < QUIET * floor) & (energy > 0)
    steady = 1 if pauses else _steadiness(smoothed / (floor + TINY), stft.bin_at(BAND_HZ, excerpt.rate))
    weights = quiet * ((steady + 0.01) / (quiet.sum(1) + 1))[:, None]
    if not AUDIBLE < np.sum(weights * energy) / (energy.mean(1).sum() + TINY) < EVERYTHING:
        return None
    covariance = (x * weights[:, None].astype(np.float32)) @ adjoint(x)
    top = covariance[min(stft.bin_at(DIFFUSE_HZ, excerpt.rate), len(x) // 2) :]
    return Background(stft, covariance, _coherence(top) < MAX_COHERENCE)


def noise_odds(x: Array, noise_power: Array) -> tuple[Array, Array]:
    """The least and the most that the noise's variance may be at each point of x, over the sum of the sources'.

    `noise_power` is `(bins,)`. Without these bounds a diffuse class takes the talkers' echoes, and misses noise.
    """
    share = noise_power[:, None] / (across_bins(power(x).sum(1, keepdims=True), 2)[:, 0] + TINY)
    least, most = np.minimum(MIN_SHARE * share, 0.9), np.minimum(MAX_SHARE * share, 0.999)
    return least / (1 - least), most / (1 - most)


def _steadiness(level: Array, half: int) -> Array:
    """`(bins,)` from 0 to 1. Noise gives a band a hard floor, while the echoes in a clean recording die ever lower."""
    bands = band_mean(level[:, None], half)[:, 0] + TINY
    gap_db = 10 * np.log10(percentile(bands, 5) / percentile(bands, 1))
    return np.interp(band_mean(gap_db[:, None, None], 2 * half).ravel(), STEADY_DB, (1, 0))


def _coherence(covariance: Array) -> float:
    """The magnitude-squared coherence, as a mean over bins and pairs of mics."""
    heard = np.einsum("fii->fi", covariance).real.astype(float)
    i, j = np.triu_indices(heard.shape[1], 1)
    return float(np.mean(power(covariance[:, i, j].astype(complex)) / (heard[:, i] * heard[:, j] + TINY)))
