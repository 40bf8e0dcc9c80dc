"""A Wiener gain on short frames, against the leak between tracks that a linear filter leaves."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bss_cli.core.kernels.arrays import TINY, Array, percentile, power
from bss_cli.core.kernels.chunks import for_chunks
from bss_cli.core.models.crosstalk.layout import Layout
from bss_cli.core.signal.levels import VOICE_HZ
from bss_cli.core.signal.points import short_frames
from bss_cli.core.signal.smoothing import across_frames, band_mean, ringing
from bss_cli.core.signal.stft import Stft

TYPICAL = 10  # a leak is at most this many times its low percentile; what is louder is the track's own talker
STRICTNESS = 6
ALIKE = 0.6  # the correlation of two spectrograms at which the one is surely the other's leak
PRESENT = 6  # power over the leak, across the voice band, at which a talker counts as talking


@dataclass(frozen=True)
class Leaks:
    """The frames that show each leak: those where the one track leads and the other is at its quietest."""

    echoing: Array  # (bins, tracks, frames): each talker's power, with its decay
    leading: Array  # (tracks, frames)
    alone: Array  # (tracks, talkers, frames)

    @classmethod
    def find(cls, energy: Array, layout: Layout) -> Self:
        """From the power of the tracks after the linear filter."""
        echoing = ringing(energy)
        total, rung = energy.sum(0), echoing.sum(0) + TINY
        leading = total >= total[layout.leaks.any(0)].max(0, initial=0)
        leading &= total > 0.05 * np.where(layout.has_role("feed"), total.mean(1), percentile(total, 90))[:, None]
        alone = np.zeros((len(total), *total.shape), np.float32)
        for k, j in np.argwhere(layout.leaks & leading.any(1)):
            ratio = total[k] / rung[j]
            alone[k, j] = leading[j] & (ratio <= TYPICAL * percentile(ratio[leading[j]], 30))
        return cls(echoing, leading, alone)

    def of(self, energy: Array) -> Array:
        """`(bins, tracks, talkers)`: the `energy` of each track in those frames, over that of the talker."""
        leaked = energy.swapaxes(0, 1) @ self.alone.swapaxes(1, 2)
        caused = self.echoing.swapaxes(0, 1) @ self.alone.transpose(1, 2, 0)
        return band_mean(leaked.swapaxes(0, 1) / (caused.transpose(1, 2, 0) + TINY), 4)


@dataclass(frozen=True)
class Gate:
    stft: Stft
    leak: Array  # (bins, tracks, tracks): the power in a track, over that of another's talker and their echo
    voice: int  # bins

    @classmethod
    def fit(cls, energy: Array, leaks: Leaks, layout: Layout, rate: int) -> Self:
        stft, leak, total = short_frames(rate), leaks.of(energy), energy.sum(0)
        voice = stft.bin_at(VOICE_HZ, rate)
        for k, j in np.argwhere(leaks.alone.any(2) & ~layout.has_role("room")[:, None]):
            frames = leaks.alone[k, j] > 0
            depth = float(total[k].mean() / (total[k, frames].mean() + TINY))
            leak[:, k, j] *= _trust(energy[:voice, k, frames], leaks.echoing[:voice, j, frames], depth)
        return cls(stft, leak, voice)

    def leak_at(self, stft: Stft, bins: int) -> Array:
        """`leak` at the bins of another frame length."""
        return self.leak[np.minimum(np.arange(bins) * self.stft.size // stft.size, len(self.leak) - 1)]

    @property
    def reach(self) -> int:
        """The samples to either side that one depends on."""
        return 11 * self.stft.hop

    def __call__(self, spectra: Array) -> tuple[Array, Array, Array]:
        """The gated spectra, the power of the talkers with its decay, and the leak that is expected from that."""
        gated, (own, echoing, leaked) = np.empty_like(spectra), (np.empty(spectra.shape, np.float32) for _ in range(3))

        def measure(chunk: slice) -> None:
            energy = power(spectra[chunk])
            own[chunk], echoing[chunk] = across_frames(energy, 0.2) + TINY, ringing(energy)
            np.matmul(self.leak[chunk], echoing[chunk], out=leaked[chunk])

        for_chunks(measure, spectra)
        # A track that holds little more than the leak, over the whole voice band, has no talker at that moment.
        above = across_frames(own[: self.voice].sum(0) / (leaked[: self.voice].sum(0) + 1e-12), 0.2)
        strictness = STRICTNESS * (0.5 + (PRESENT / (above + 1e-3)) ** 2)

        def turn_down(chunk: slice) -> None:
            np.multiply(spectra[chunk], own[chunk] / (own[chunk] + strictness * leaked[chunk]), out=gated[chunk])

        for_chunks(turn_down, spectra)
        return gated, echoing, leaked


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
