"""A Wiener gain on short frames, against the leak between tracks that a linear filter leaves."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bss_cli.core.kernels.arrays import TINY, Array, percentile, power
from bss_cli.core.kernels.chunks import for_chunks
from bss_cli.core.models.crosstalk.layout import Layout
from bss_cli.core.signal.levels import VOICE_HZ
from bss_cli.core.signal.recording import Window
from bss_cli.core.signal.smoothing import across_frames, band_mean, ringing
from bss_cli.core.signal.stft import Stft

TYPICAL = 10  # a leak is at most this many times its low percentile; what is louder is the track's own talker
STRICTNESS = 6
ALIKE = 0.6  # the correlation of two spectrograms at which the one is surely the other's leak
PRESENT = 6  # power over the leak, across the voice band, at which a talker counts as talking


@dataclass(frozen=True)
class Gate:
    stft: Stft
    leak: Array  # (bins, tracks, tracks): the power in a track, over that of another's talker and their echo

    @classmethod
    def fit(cls, tracks: Window, layout: Layout) -> Self:
        """Measures each leak in the frames where the one track leads and the other is at its quietest."""
        stft = Stft.lasting(64, tracks.rate, overlap=2)
        energy = power(stft.spectra(tracks))
        echoing = ringing(energy)
        total, rung = energy.sum(0), echoing.sum(0) + TINY
        feed, room = layout.has_role("feed"), layout.has_role("room")
        leading = total >= total[layout.leaks.any(0)].max(0, initial=0)
        leading &= total > 0.05 * np.where(feed, total.mean(1), percentile(total, 90))[:, None]
        alone = np.zeros((tracks.channels, *total.shape), np.float32)
        for k, j in np.argwhere(layout.leaks):
            if leading[j].any():
                ratio = total[k] / rung[j]
                alone[k, j] = leading[j] & (ratio <= TYPICAL * percentile(ratio[leading[j]], 30))
        leaked = energy.swapaxes(0, 1) @ alone.swapaxes(1, 2)
        caused = echoing.swapaxes(0, 1) @ alone.transpose(1, 2, 0)
        leak = band_mean(leaked.swapaxes(0, 1) / (caused.transpose(1, 2, 0) + TINY), 4)
        voice = stft.bin_at(VOICE_HZ, tracks.rate)
        for k, j in np.argwhere(alone.any(2) & ~room[:, None]):
            frames = alone[k, j] > 0
            depth = float(total[k].mean() / (total[k, frames].mean() + TINY))
            leak[:, k, j] *= _trust(energy[:voice, k, frames], echoing[:voice, j, frames], depth)
        return cls(stft, leak)

    def leak_at(self, stft: Stft, bins: int) -> Array:
        """`leak` at the bins of another frame length."""
        return self.leak[np.minimum(np.arange(bins) * self.stft.size // stft.size, len(self.leak) - 1)]

    @property
    def reach(self) -> int:
        """The samples to either side that one depends on."""
        return 11 * self.stft.hop

    def __call__(self, tracks: Window) -> Window:
        spectra = self.stft.spectra(tracks)
        own, leaked = np.empty((2, *spectra.shape), np.float32)

        def measure(chunk: slice) -> None:
            energy = power(spectra[chunk])
            own[chunk], leaked[chunk] = across_frames(energy, 0.2) + TINY, self.leak[chunk] @ ringing(energy)

        for_chunks(measure, spectra)
        # A track that holds little more than the leak, over the whole voice band, has no talker at that moment.
        voice = self.stft.bin_at(VOICE_HZ, tracks.rate)
        above = across_frames(own[:voice].sum(0) / (leaked[:voice].sum(0) + 1e-12), 0.2)
        strictness = STRICTNESS * (0.5 + (PRESENT / (above + 1e-3)) ** 2)

        def turn_down(chunk: slice) -> None:
            spectra[chunk] *= own[chunk] / (own[chunk] + strictness * leaked[chunk])

        for_chunks(turn_down, spectra)
        return self.stft.restore(spectra, tracks)


def _trust(quiet: Array, leading: Array, depth: float) -> float:
    """How much of a track's quietest sound is leak. In a band that never pauses, it is the track's own player.

    A leak shares the fine pattern of the `leading` track, and lies far under its own track's mean, by `depth`.
    """
    patterns = np.log(np.array([quiet, leading], float) + TINY)
    patterns -= patterns.mean(1, keepdims=True)
    patterns -= patterns.mean(2, keepdims=True)
    (own, shared), (_, other) = np.einsum("aft,bft->ab", patterns, patterns)
    correlation = max(shared, 0) / np.sqrt(own * other + TINY)
    return float(min((correlation / ALIKE) ** 12 * depth**2, 1))
