"""Whether a mixture has more classes than there are sources.

A spare class takes half of a source, or its echoes. Half of a source shares the other half's direct path and rises
and falls with it. Echoes come after the sound that makes them, so their class owns few onsets.
"""

import numpy as np

from bss_cli.core.kernels.arrays import TINY, Array, cosines, power, unit_length
from bss_cli.core.signal.direct_path import direct_path, path_similarity
from bss_cli.core.signal.levels import noise_floor, over_floor
from bss_cli.core.signal.smoothing import across_bins

MAX_HZ = 6000
MAX_MICS = 8
ENVELOPE_WEIGHT = 0.6
SAME_SOURCE = 0.75  # the similarity of two direct paths, plus the weighted correlation of the envelopes
MIN_ONSETS = 0.5  # a class's share of the onsets, over its share of all the sound


class SpareClassTest:
    def __init__(self, spectra: Array, bin_hz: float) -> None:
        spectra = spectra[: int(MAX_HZ / bin_hz) + 1, :MAX_MICS]
        energy = power(spectra).sum(1)
        self._bin_hz, self._directions, self._magnitude = bin_hz, unit_length(spectra), np.sqrt(energy)[:, None]
        self._sound = over_floor(energy, noise_floor(energy)[0])
        energy = across_bins(energy[:, None], 0.7)[:, 0]
        before = np.pad(energy, ((0, 0), (2, 0)), "edge")
        rise = 1 - np.maximum(2 * before[:, :-2], before[:, 1:-1]) / (energy + TINY)
        self._onsets = self._sound * np.maximum(rise, 0) ** 2

    def excess(self, posteriors: Array) -> float:
        """Over 0 if one of the classes in `posteriors` `(bins, classes, frames)` is spare. Near 0 it is in doubt."""
        posteriors = posteriors[: len(self._sound)]
        return max(self._likeness(posteriors) - SAME_SOURCE, MIN_ONSETS - self._onset_share(posteriors))

    def _likeness(self, posteriors: Array) -> float:
        """Of the two classes that are most alike."""
        weights = self._onsets + 0.1 * self._sound
        paths = [direct_path(self._directions, own * weights, self._bin_hz) for own in posteriors.swapaxes(0, 1)]
        low = slice(len(posteriors) * 2 // 3 + 1)
        envelopes = np.sqrt(across_bins(posteriors[low] * self._magnitude[low], 4)[::4])
        envelopes -= envelopes.mean(2, keepdims=True)
        likeness = path_similarity(paths) + ENVELOPE_WEIGHT * cosines(envelopes.swapaxes(0, 1))
        return float(np.max(likeness, initial=-1, where=~np.eye(len(paths), dtype=bool)))

    def _onset_share(self, posteriors: Array) -> float:
        """Of the class that owns the fewest."""
        onsets, sound = (np.einsum("fkt,ft->k", posteriors, weights) + TINY for weights in (self._onsets, self._sound))
        return float(np.min(onsets / onsets.sum() / (sound / sound.sum())))
