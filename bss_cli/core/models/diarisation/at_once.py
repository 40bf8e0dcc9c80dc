"""Clusters of time-frequency points, for sources that sound at once and for clips too short to show turns."""

from collections.abc import Iterator

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.models.cacgmm.clustering import Mixture
from bss_cli.core.models.cacgmm.permutations import align_bass
from bss_cli.core.models.diarisation.activity import RoughStems
from bss_cli.core.models.diarisation.evidence import Clustered
from bss_cli.core.models.voice.network import Voiced, bands, listen
from bss_cli.core.signal.excerpt import Excerpt
from bss_cli.core.signal.points import MAX_HZ, Points, short_frames
from bss_cli.core.signal.recording import Window
from bss_cli.core.signal.stft import Stft

CLUSTERED_HZ = 8000


def clustered_spectra(excerpt: Excerpt) -> tuple[Stft, Array]:
    """On frames that hold much of the echo, and are still so short that one source owns each point."""
    stft = Stft.lasting(min(128, 50 * excerpt.seconds + 8), excerpt.rate, overlap=2)
    return stft, stft.analyse(excerpt, bins=stft.bin_at(CLUSTERED_HZ, excerpt.rate))


def rough_stems(excerpt: Excerpt, stft: Stft, spectra: Array, posteriors: Array) -> RoughStems:
    audio = stft.synthesise(posteriors * spectra[:, :1], range(spectra.shape[2]), 0, excerpt.samples)
    return RoughStems(excerpt, Window(audio, excerpt.rate))


class AtOnce:
    """A blind cACGMM with classes to spare, for so many `sources` or for any number."""

    def __init__(self, excerpt: Excerpt, sources: int | None, seed: int) -> None:
        self.excerpt, (self.stft, self.spectra) = excerpt, clustered_spectra(excerpt)
        self.bin_hz = excerpt.rate / self.stft.size
        self.mixture = Mixture.blind(self.spectra, sources, seed)

    def posteriors(self, sources: int) -> Array:
        """`(bins, sources, frames)`. This uses the mixture up."""
        return align_bass(self.mixture.narrowed(sources), self.spectra, self.bin_hz)

    def pieces(self) -> Iterator[Clustered]:
        short, frames = self.excerpt.points, range(self.spectra.shape[2])
        nearest = np.round(np.array(frames) * self.stft.hop / short_frames(self.excerpt.rate).hop).astype(int)
        voiced = Voiced(*(each.take(nearest, 0, mode="clip") for each in listen(bands(short.energy, short.bin_hz))))
        bins = self.stft.bin_at(MAX_HZ, self.excerpt.rate)
        points, posteriors = Points(self.spectra[:bins], self.bin_hz), self.mixture.posteriors[:bins]
        yield Clustered(points, voiced, posteriors, frames, self.stft.hop / self.excerpt.rate)
