"""The short-time Fourier transform, on one grid of frames for the whole recording."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bss_cli.core.kernels.arrays import Array, ceil_div, spans
from bss_cli.core.runtime.threads import each
from bss_cli.core.signal.convolution import fast_length
from bss_cli.core.signal.recording import Recording, Window

BLOCK = 1 << 22  # values in the spectra of one block, where its margins allow
BATCH = 1 << 20  # samples transformed at once, over all channels; numpy plans the transform anew at each call


@dataclass(frozen=True)
class Stft:
    """Hann frames of `overlap` hops. Frame t ends at sample `(t + 1) * hop`; spectra are `(bins, channels, frames)`."""

    hop: int
    overlap: int = 3
    exponent: float = 1  # of the window; a half makes the same window serve both ways, which suits masks

    @classmethod
    def lasting(cls, milliseconds: float, rate: int, overlap: int = 3) -> Self:
        return cls(2 * fast_length(max(round(milliseconds * rate / 2000 / overlap), 2)), overlap)

    @property
    def size(self) -> int:
        return self.hop * self.overlap

    @property
    def bins(self) -> int:
        return self.size // 2 + 1

    @cached_property
    def window(self) -> Array:
        """Scaled so that white noise keeps its variance in every bin."""
        hann = np.hanning(self.size + 1)[:-1] ** self.exponent
        return np.asarray(hann / np.sqrt(np.mean(hann**2)), np.float32)

    @cached_property
    def _dual_window(self) -> Array:
        return self.window / np.tile(np.sum(self.window.reshape(self.overlap, -1) ** 2, 0), self.overlap)

    def _batch(self, channels: int) -> int:
        return max(BATCH // (self.size * channels), 8)

    def covering(self, start: int, stop: int) -> range:
        """The frames that touch a range of samples."""
        return range(start // self.hop, ceil_div(stop, self.hop) + self.overlap - 1)

    def around(self, frames: range, margin: int, recording: Recording) -> tuple[range, slice]:
        """Up to `margin` more of a recording's frames on each side, and where `frames` are among them."""
        wider = range(
            max(frames.start - margin, 0), min(frames.stop + margin, self.covering(0, recording.samples).stop)
        )
        return wider, slice(frames.start - wider.start, frames.stop - wider.start)

    def extent(self, frames: range) -> tuple[int, int]:
        """The samples that some frames touch."""
        return (frames.start + 1) * self.hop - self.size, frames.stop * self.hop

    def block(self, signals: int, margin: int) -> int:
        """The samples to work on at a time, for spectra of so many signals and a `margin` of frames on each side."""
        repeated = margin + self.overlap  # frames that the next block works on again
        return self.hop * int(np.clip(BLOCK // (self.bins * signals), 4 * repeated, 32 * repeated))

    def bin_at(self, hertz: float, rate: int) -> int:
        """How many bins lie at or under a frequency."""
        return min(int(hertz * self.size / rate) + 1, self.bins)

    def transform(self, audio: Array) -> Array:
        """`(..., frames, bins)` of the frames that lie wholly within `(..., samples)`."""
        pieces = sliding_window_view(audio.astype(np.float32, copy=False), self.size, -1)[..., :: self.hop, :]
        # Any other norm sends numpy through double precision, at ten times the cost.
        return np.fft.rfft(pieces * self.window, norm="ortho")

    def analyse(self, recording: Recording, frames: range | None = None, bins: int | None = None) -> Array:
        """The lowest `bins` of some frames; by default, all of both."""
        frames = frames or self.covering(0, recording.samples)
        spectra = np.empty((bins or self.bins, recording.channels, len(frames)), np.complex64)

        def fill(span: tuple[int, int]) -> None:
            batch = self.transform(recording.read(*self.extent(frames[slice(*span)])))
            spectra[..., slice(*span)] = batch[..., :bins].transpose(2, 0, 1)

        each(fill, spans(len(frames), self._batch(recording.channels)))
        return spectra

    def spectra(self, window: Window, bins: int | None = None) -> Array:
        """Every frame that touches a window."""
        return self.analyse(window, self.covering(window.start, window.samples), bins)

    def restore(self, spectra: Array, like: Window) -> Window:
        """The inverse of `spectra`."""
        frames = self.covering(like.start, like.samples)
        return Window(self.synthesise(spectra, frames, like.start, like.samples), like.rate, like.start)

    def synthesise(self, spectra: Array, frames: range, start: int, stop: int) -> Array:
        """Samples `start` to `stop` by overlap-add, from the spectra of `frames`. Missing top bins are zero."""
        _, channels, count = spectra.shape
        audio = np.zeros((channels, count + self.overlap - 1, self.hop), np.float32)

        def overlap_add(channel: int) -> None:
            for first, last in spans(count, self._batch(1)):
                batch = np.ascontiguousarray(spectra[:, channel, first:last].T)
                pieces = np.fft.irfft(batch, self.size, norm="ortho")
                pieces *= self._dual_window
                for k, part in enumerate(np.split(pieces, self.overlap, 1)):
                    audio[channel, first + k : last + k] += part

        each(overlap_add, range(channels))
        origin = self.extent(frames)[0]
        return audio.reshape(channels, -1)[:, start - origin : stop - origin]
