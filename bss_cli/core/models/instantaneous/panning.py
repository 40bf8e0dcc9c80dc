"""Pan angles of a stereo mix, from the time-frequency points where one source is alone.

An angle is in radians, with gains (cos, sin). A source and its negative are the same, so angles wrap at pi.
"""

from typing import NamedTuple

import numpy as np

from bss_cli.core.kernels.arrays import TINY, Array
from bss_cli.core.kernels.hermitian import ROOT_2, outer
from bss_cli.core.signal.recording import Recording
from bss_cli.core.signal.smoothing import across_bins, across_frames
from bss_cli.core.signal.stft import Stft
from bss_cli.options.limits import MAX_SOURCES

STEPS = 720
ALONE = 0.995  # how nearly real and of rank 1 a lone source's local covariance is
PLAIN = 0.03  # a peak with this share of the tallest one's prominence may be a source
NEAR = 8  # steps to each side of a peak that are its own
TWIN = 18  # steps within which a codec splits one peak in two
MIN_POWER = 0.002  # of the recording's, at the points where a source is alone
AUDIBLE, MIN_FRAMES = 0.03, 8  # a source alone holds this share of a frame's power, in so many frames


class PanPeaks(NamedTuple):
    angles: Array  # the commonest, with those of sources first, and then the most prominent
    sources: int
    alone: float  # the share of a frame's power that is at points where one source is alone


def pan_peaks(recording: Recording) -> PanPeaks:
    stft = Stft.lasting(64, recording.rate, overlap=2)
    spectra = stft.analyse(recording, bins=stft.bin_at(8000, recording.rate))
    left, right, cross, _ = across_frames(across_bins(outer(spectra), 0.7), 0.25).swapaxes(0, 1)
    level, difference, cross = left + right, left - right, ROOT_2 * cross
    purity = np.sqrt(difference * difference + cross * cross) / (level + TINY)
    alone = purity > ALONE
    steps = np.arctan2(cross[alone], difference[alone]) * (STEPS / 2 / np.pi)
    weights = level[alone] ** 0.25 / (1 - np.minimum(purity[alone], 1) + 5e-4)
    histogram = np.bincount(np.round(steps).astype(int) % STEPS, weights, STEPS)
    votes = np.convolve(np.pad(histogram, 4, "wrap"), np.hanning(9), "valid")
    prominence = _prominences(votes)
    peaks = np.argsort(-prominence, kind="stable")[: np.clip(np.count_nonzero(prominence), 1, 2 * MAX_SOURCES)]
    frames, shares = np.nonzero(alone)[1], (level / (level.sum(0) + TINY))[alone]

    def is_source(peak: int) -> bool:
        """A bump on a mic or a codec's rounding makes a peak too, but it is brief or faint."""
        near = np.abs(_apart(steps, peak)) < NEAR
        lasting = np.sum(np.bincount(frames[near], shares[near]) > AUDIBLE) >= min(MIN_FRAMES, level.shape[1] / 5)
        return bool(lasting and level[alone][near].sum() > MIN_POWER * level.sum())

    sources: list[int] = []
    for peak in peaks[prominence[peaks] > PLAIN * prominence.max()]:
        if np.all(np.abs(_apart(np.array(sources), peak)) > TWIN) and is_source(peak):
            sources.append(peak)
    peaks = np.array(list(dict.fromkeys([*sources, *peaks]))[:MAX_SOURCES])
    angles = np.array([_centre(peak, steps, weights) * np.pi / STEPS for peak in peaks])
    return PanPeaks(angles, len(sources), float(shares.sum() / level.shape[1]))


def _apart(steps: Array, peak: int) -> Array:
    return (steps - float(peak) + STEPS / 2) % STEPS - STEPS / 2


def _prominences(votes: Array) -> Array:
    """How far each peak on the circle stands over the higher of the two dips that part it from taller ground."""
    prominence = np.zeros_like(votes)
    for peak in np.flatnonzero((votes > np.roll(votes, 1)) & (votes >= np.roll(votes, -1))):
        onward = np.roll(votes, -peak)[1:]
        dips = (side[np.cumprod(side <= votes[peak], dtype=bool)].min() for side in (onward, onward[::-1]))
        prominence[peak] = votes[peak] - max(dips)
    return prominence


def _centre(peak: int, steps: Array, weights: Array) -> float:
    """The mean of the votes near a peak, which is finer than the histogram."""
    apart = _apart(steps, peak)
    near = weights * np.maximum(1 - np.abs(apart) / 4, 0)
    return float(peak + near @ apart / (near.sum() + TINY))
