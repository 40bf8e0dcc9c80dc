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
        bins, frames = self.stft.bin_at(MAX_HZ, self.excerpt.rate), range(self.spectra.shape[2])
        points, posteriors = Points(self.spectra[:bins], self.bin_hz), self.mixture.posteriors[:bins]
        yield Clustered(points, self._voices(), posteriors, frames, self.stft.hop / self.excerpt.rate)

    def _voices(self) -> Voiced:
        """Of each cluster through its mask. The embedding hears shorter frames than these."""
        short, masks = self.excerpt.points, self.mixture.posteriors
        ratio = self.stft.hop / short_frames(self.excerpt.rate).hop
        for axis, scale in (0, ratio), (2, 1 / ratio):
            masks = _nearest(masks, short.spectra.shape[axis], scale, axis)
        heard = [listen(bands(short.energy * mask, short.bin_hz)) for mask in masks.swapaxes(0, 1)]
        return Voiced(*(_nearest(np.array(each), self.spectra.shape[2], ratio, 1) for each in zip(*heard, strict=True)))


def _nearest(values: Array, count: int, step: float, axis: int) -> Array:
    return values.take(np.round(np.arange(count) * step).astype(int), axis, mode="clip")
