"""Known filters as long as a room's, which no gain a bin can stand for.

Two things are known of the sources: through the filters they give the mixture exactly, and their spectra are
sparse. The method takes turns at each (after Kowalski, Vincent and Gribonval, 2010): a Wiener gain under a falling
threshold, then the smallest change that restores H s = x.
"""

import numpy as np

from bss_cli.core.kernels.arrays import Array, power
from bss_cli.core.kernels.hermitian import adjoint
from bss_cli.core.models.interface import DryModel, Fit, Problem
from bss_cli.core.signal.convolution import fast_length
from bss_cli.core.signal.recording import Recording, Window
from bss_cli.core.signal.smoothing import across_bins, across_frames, band_mean
from bss_cli.core.signal.stft import Stft
from bss_cli.options.methods import WidebandOptions

THRESHOLDS = 3.0, 0.02  # the first and the last, over the level around a point
MOMENTUM = 0.9
BAND_HZ, PULL = 1000, 0.3  # a source that leads in the band around a point is favoured at the point, by this power
NOISE = 1e-4  # under the filters' mean power; it bounds the gain where they have a null
VALUES = 1 << 24  # in the filters' spectra, at most


def fit(problem: Problem, options: WidebandOptions) -> Fit:
    assert problem.filters is not None
    stft = Stft.lasting(options.frame_ms, problem.centred.rate, overlap=4)
    return Fit(_Model(problem.centred, problem.filters, stft, options.iterations), options.iterations)


class _Model(DryModel):
    def __init__(self, recording: Recording, filters: Array, stft: Stft, steps: int) -> None:
        self._recording, self._filters, self._stft, self._steps = recording, filters, stft, steps
        mics, sources, taps = filters.shape
        self._margin = taps + 8 * stft.size
        self.block = max(min(1 << 19, VALUES // (mics * sources)), 2 * self._margin)

    def dry(self, start: int, stop: int) -> Array:
        first = (start - self._margin) // self._stft.hop * self._stft.hop
        size = fast_length(stop + self._margin - first)
        mixing = _Mixing(self._filters, self._recording.read(first, first + size))
        frames = self._stft.covering(0, size)
        sources = previous = mixing.consistent(np.zeros((self._filters.shape[1], size), np.float32))
        level = _level_around(self._spectra(sources))
        for threshold in np.geomspace(*THRESHOLDS, self._steps, dtype=np.float32):
            spectra = self._spectra(sources + MOMENTUM * (sources - previous))
            energy = across_frames(power(spectra), 0.2)
            around = band_mean(energy / level**2, self._stft.bin_at(BAND_HZ, self._recording.rate)) + 1e-12
            energy *= (around / around.mean(1, keepdims=True)) ** PULL
            spectra *= energy / (energy + threshold * level)
            previous, sources = sources, mixing.consistent(self._stft.synthesise(spectra, frames, 0, size))
        return sources[:, start - first : stop - first]

    def _spectra(self, sources: Array) -> Array:
        return self._stft.analyse(Window(sources, self._recording.rate))


class _Mixing:
    """H s = x around a circle. Cutting the filters' tails instead would leave no projection, and can diverge."""

    def __init__(self, filters: Array, mixture: Array) -> None:
        self._size = mixture.shape[1]
        self._x = np.fft.rfft(mixture.astype(np.float32), norm="ortho")
        self._h = np.fft.rfft(filters.astype(np.float32), self._size, norm="ortho") * self._size**0.5
        h = self._h.transpose(2, 0, 1)
        gram = h @ adjoint(h) + np.float32(NOISE * np.sum(filters**2)) * np.eye(len(filters), dtype=np.float32)
        self._back = np.ascontiguousarray(np.linalg.solve(gram, h).conj().T)

    def consistent(self, sources: Array) -> Array:
        s = np.fft.rfft(sources, norm="ortho")
        s += (self._back * (self._x - (self._h * s).sum(1))).sum(1)
        return np.fft.irfft(s, self._size, norm="ortho")


def _level_around(spectra: Array) -> Array:
    """Halfway in dB from the power near each point to the recording's, which is 1. Quiet points are separated too."""
    near = across_bins(power(spectra).mean(1, keepdims=True), 5)
    return np.sqrt(across_bins(near.T, 5).T) + 1e-10
