"""Whether a mixture has more classes than there are sources.

A spare class takes half of a source, or echoes, or noise. Half of a source shares the other half's direct path, and
rises and falls with it. Echoes come after the sound that makes them, so their class owns few onsets. Noise fills the
pauses, and has no direct path.
"""

from typing import NamedTuple

import numpy as np

from bss_cli.core.kernels.arrays import TINY, Array, cosines, percentile, power, unit_length
from bss_cli.core.signal.direct_path import are_weak, direct_path, path_similarity
from bss_cli.core.signal.levels import noise_floor, onsets, over_floor
from bss_cli.core.signal.smoothing import across_bins

MAX_HZ = 6000
MAX_MICS = 8
ENVELOPE_WEIGHT = 0.6
SAME_SOURCE = 0.75  # the similarity of two direct paths, plus the weighted correlation of the envelopes
MIN_ONSETS = 0.5  # a class's share of the onsets, over its share of all the sound
LEAD_FRAMES = 31  # two seconds
MAX_PAUSES = 1.4  # the same for the points at the noise floor


class Review(NamedTuple):
    diffuse: Array  # (classes,): whether each holds only echoes or noise
    excess: float  # over 0 if two classes are halves of one source; near 0 that is in doubt


class SpareClassTest:
    def __init__(self, spectra: Array, bin_hz: float) -> None:
        spectra = spectra[: int(MAX_HZ / bin_hz) + 1, :MAX_MICS]
        energy = power(spectra).sum(1)
        self._bin_hz, self._directions, self._magnitude = bin_hz, unit_length(spectra), np.sqrt(energy)[:, None]
        self._sound = over_floor(energy, noise_floor(energy)[0])
        self._onsets = self._sound * onsets(across_bins(energy[:, None], 0.7)[:, 0])

    def review(self, posteriors: Array) -> Review:
        """Of the classes in `posteriors` `(bins, classes, frames)`."""
        posteriors = posteriors[: len(self._sound)]
        weights = self._onsets + 0.1 * self._sound
        paths = [direct_path(self._directions, own * weights, self._bin_hz) for own in posteriors.swapaxes(0, 1)]
        sound, rises, pauses = (_shares(posteriors, each) for each in (self._sound, self._onsets, self._sound == 0))
        diffuse = (rises < MIN_ONSETS * sound) | (are_weak(paths) & (pauses > MAX_PAUSES * sound))

        low = slice(len(posteriors) * 2 // 3 + 1)
        envelopes = np.sqrt(across_bins(posteriors[low] * self._magnitude[low], 4)[::4])
        envelopes -= envelopes.mean(2, keepdims=True)
        likeness = path_similarity(paths) + ENVELOPE_WEIGHT * cosines(envelopes.swapaxes(0, 1))
        pairs = ~np.eye(len(paths), dtype=bool)
        return Review(diffuse, float(np.max(likeness, initial=-1, where=pairs)) - SAME_SOURCE)

    def lead(self, posteriors: Array) -> float:
        """The leading class's share of the onsets in the clearest quarter of the time. It is 1 if they take turns."""
        low = slice(len(self._onsets) * 2 // 3 + 1)
        rises = np.einsum("fkt,ft->kt", posteriors[low] ** 3, self._onsets[low])
        rises = np.add.reduceat(rises, np.arange(0, rises.shape[1], LEAD_FRAMES), 1) + TINY
        return float(percentile(rises.max(0) / rises.sum(0), 75))


def _shares(posteriors: Array, weights: Array) -> Array:
    totals = np.einsum("fkt,ft->k", posteriors, weights.astype(np.float32)) + TINY
    return totals / totals.sum()
