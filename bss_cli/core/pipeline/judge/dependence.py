"""How much is left in common between stems. Separate sources have nothing in common."""

from functools import cached_property

import numpy as np

from bss_cli.core.kernels.arrays import TINY, Array, cosines
from bss_cli.core.kernels.hermitian import adjoint
from bss_cli.core.signal.recording import ArrayRecording
from bss_cli.core.signal.smoothing import across_bins
from bss_cli.core.signal.stft import Stft

BAND_HZ = 150, 5000
MAX_LAG_SECONDS, MIN_LAG_SECONDS = 3, 0.1
TILE = 16  # bins, and frames


class Dependence:
    """Measures of stems `(stems, samples)`. Each is near 0 for separate sources, and 1 for copies of one."""

    def __init__(self, stems: Array, rate: int) -> None:
        self._stft, self._rate = Stft.lasting(64, rate, overlap=2), rate
        low, high = (self._stft.bin_at(hertz, rate) for hertz in BAND_HZ)
        stems = stems - stems.mean(1, keepdims=True)
        stems /= np.abs(stems).max() + np.finfo(stems.dtype).tiny
        self._spectra = self._stft.analyse(ArrayRecording(stems, rate), bins=high)[min(low, high // 2) :]
        self._magnitude = np.abs(self._spectra)
        self._weights = np.sqrt(np.einsum("fnt,fnt->n", self._magnitude, self._magnitude)) + TINY

    def coherence(self) -> float:
        """Between the waveforms in each bin. It shows a leak, and one source that a mask has split."""
        compressed = self._spectra * (self._magnitude + 1e-9) ** -0.3
        products = compressed @ adjoint(compressed)
        lengths = np.sqrt(np.einsum("fnn->fn", products).real)
        return self._with_nearest(np.abs(products).sum(0) / (lengths.T @ lengths + TINY))

    def envelopes(self) -> float:
        """The correlation between the spectrograms. It also shows one source and its echoes."""
        return self._with_nearest(self._envelopes)

    def most_alike(self) -> tuple[int, int]:
        """The two stems whose spectrograms are, in their order."""
        first, second = np.unravel_index(np.triu(self._envelopes + 1, 1).argmax(), self._envelopes.shape)
        return int(first), int(second)

    @cached_property
    def _envelopes(self) -> Array:
        envelopes = np.sqrt(self._magnitude)
        return cosines((envelopes - envelopes.mean(2, keepdims=True)).swapaxes(0, 1))

    def delayed(self) -> tuple[float, float]:
        """The highest correlation between two stems' harmonics at a lag, and that lag in seconds."""
        logs = np.log(self._magnitude + 0.03 * self._magnitude.mean(2, keepdims=True) + 1e-12)
        logs = (logs - across_bins(logs, 12))[: len(logs) // 2]
        logs -= logs.mean(2, keepdims=True)
        logs /= np.sqrt(np.einsum("fnt,fnt->n", logs, logs))[:, None] + TINY
        spectra = np.fft.rfft(logs, 2 * logs.shape[2], norm="ortho").transpose(2, 1, 0)
        correlation = np.fft.irfft(spectra @ adjoint(spectra), axis=0) * 2 * logs.shape[2]
        lags = np.arange(logs.shape[2]) * self._stft.hop / self._rate
        best = np.max(correlation[: len(lags)], (1, 2), initial=0, where=~np.eye(logs.shape[1], dtype=bool))
        if not lags[peak := best[lags <= MAX_LAG_SECONDS].argmax()] > MIN_LAG_SECONDS:
            return 0, 0
        return float(best[peak]), float(lags[peak])

    def contrast_db(self) -> float:
        """How far the level between the two most alike stems varies from tile to tile. Separating rests on that."""
        tiles = self._magnitude**2
        for axis in 0, 2:
            tiles = np.add.reduceat(tiles, np.arange(0, max(tiles.shape[axis] - TILE, 1), TILE), axis)
        levels = 10 * np.log10(tiles + TINY).swapaxes(0, 1).reshape(tiles.shape[1], -1)
        spread, loud = np.std(levels[:, None] - levels, 2), self._weights > 0.1 * self._weights.max()
        return float(np.min(spread, initial=np.inf, where=np.outer(loud, loud) & ~np.eye(len(loud), dtype=bool)))

    def _with_nearest(self, pairs: Array) -> float:
        """The mean over stems of each one's highest value. Stems that are nearly silent count for little."""
        nearest = np.max(pairs, 1, initial=0, where=~np.eye(len(pairs), dtype=bool))
        weights = np.minimum(self._weights, 0.3 * self._weights.max())
        partner = np.where(np.eye(len(pairs), dtype=bool), -np.inf, pairs).argmax(1)
        return float(nearest @ np.minimum(weights, 3 * weights[partner]) / weights.sum())
