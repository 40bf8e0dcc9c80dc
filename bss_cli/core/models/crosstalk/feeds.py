"""Echo cancelling: a feed is its source alone, so its leak into each mic is a plain regression."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bss_cli.core.kernels.arrays import TINY, Array, spans, spread
from bss_cli.core.kernels.hermitian import adjoint
from bss_cli.core.models.crosstalk.demixing import regressed
from bss_cli.core.signal.excerpt import Span
from bss_cli.core.signal.recording import Recording, Window
from bss_cli.core.signal.stft import Stft

PIECE_SECONDS, PIECES = 4, 30  # that a feed's filters are fitted on
PLAYING = 0.003  # a piece's power over that of the feed's loudest
MAX_LAG_MS = 1000
CLEAR_PEAK = 100  # its power over the mean: up to 60 by chance in a short clip, and thousands for a leak
FRAMES, FRAME_MS = 16, (128, 2048)  # frame lengths of sound that a filter needs, and the limits of that length


class Delayed(Recording):
    """Some channels of a recording, each later by its own number of samples."""

    def __init__(self, recording: Recording, channels: list[int], lags: Array | None = None) -> None:
        self._recording, self._channels = recording, channels
        self._lags = np.zeros(len(channels), int) if lags is None else lags
        self.rate, self.channels, self.samples = recording.rate, len(channels), recording.samples

    def _read(self, start: int, stop: int) -> Array:
        latest = self._lags.max()
        audio = self._recording.read(start - latest, stop - self._lags.min())
        rows = zip(self._channels, latest - self._lags, strict=True)
        return np.array([audio[channel, first : first + stop - start] for channel, first in rows])


def pieces_played(feed: Recording) -> list[Span]:
    """A bounded number of the pieces in which a feed plays, however seldom that is."""
    pieces = list(spans(feed.samples, PIECE_SECONDS * feed.rate))
    energy = np.array([np.sum(feed.read(*piece) ** 2) for piece in pieces])
    return [pieces[k] for k in spread(np.flatnonzero(energy >= PLAYING * energy.max()), PIECES)]


def leak_lag(recording: Recording, feed: int, mics: Array, pieces: list[Span]) -> int | None:
    """The samples by which the mics hear a feed late: the peak of their cross-correlations (GCC-PHAT).

    None if no peak stands out, so that they do not hear it.
    """
    stft = Stft.lasting(4 * MAX_LAG_MS, recording.rate, overlap=2)
    x = _spectra(recording, stft, pieces)
    x /= np.sqrt(np.abs(x)) + 1e-6  # so that one loud moment does not decide
    cross = np.sum(x[:, mics] * x[:, feed, None].conj(), 2)
    strength = np.sum(np.fft.irfft(cross / (np.abs(cross) + TINY), axis=0) ** 2, 1)
    lags = np.arange(-stft.size // 4, stft.size // 4)
    return int(lags[strength[lags].argmax()]) if strength[lags].max() > CLEAR_PEAK * strength[lags].mean() else None


@dataclass(frozen=True)
class EchoCanceller:
    stft: Stft
    feed: Array  # its channels
    mics: Array
    filters: Array  # (bins, mics, the feed's channels)

    @classmethod
    def fit(cls, recording: Recording, feed: Array, mics: Array, pieces: list[Span]) -> Self:
        """For a recording in which the feed is in step with its leak."""
        milliseconds = 1000 * sum(stop - start for start, stop in pieces) / recording.rate
        stft = Stft.lasting(float(np.clip(milliseconds / FRAMES, *FRAME_MS)), recording.rate)
        x = _spectra(recording, stft, pieces)
        # The two sides of a stereo feed are much alike, and their principal components are not.
        components = adjoint(np.linalg.eigh(x[:, feed] @ adjoint(x[:, feed]))[1])
        every = np.ones((len(mics), len(feed)), bool)
        filters = regressed(x[:, mics], components @ x[:, feed], every, recording.rate / stft.size)
        return cls(stft, feed, mics, filters @ components)

    def __call__(self, tracks: Window) -> Window:
        feed = Window(tracks.audio[self.feed], tracks.rate, tracks.start)
        audio = tracks.audio.copy()
        audio[self.mics] -= self.stft.restore(self.filters @ self.stft.spectra(feed), feed).audio
        return Window(audio, tracks.rate, tracks.start)


def _spectra(recording: Recording, stft: Stft, pieces: list[Span]) -> Array:
    """The frames that end in the pieces."""
    frames = (range(start // stft.hop, max(stop // stft.hop, start // stft.hop + 1)) for start, stop in pieces)
    return np.concatenate([stft.analyse(recording, some) for some in frames], 2)
