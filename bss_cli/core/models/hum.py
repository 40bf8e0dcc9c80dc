"""Mains hum: sinusoids at multiples of 50 or 60 Hz, whose frequency and strength wander only slowly.

Hum comes from no place, and a talker's covariance that is measured over it takes it in. But it is deterministic, so it
can be fitted between the words and subtracted from under them.
"""

import numpy as np

from bss_cli.core.kernels.arrays import TINY, Array, ceil_div, percentile, power
from bss_cli.core.runtime.threads import each
from bss_cli.core.signal.recording import Derived, Recording
from bss_cli.core.signal.stft import Stft

MAINS_HZ, TOP_HZ = (50, 60), 2000
MIN_SECONDS = 6
SOUGHT = 8  # harmonics that tell whether there is hum
BESIDE = np.r_[-7:-2, 3:8]  # bins of 2 Hz near a line, which it does not reach
PROMINENT = 8  # a line's floor over the floor beside it
AUDIBLE = 1e-3  # the least share of the recording's power that is worth a stem
FRAME_SECONDS, FRAMES = 0.1, 40  # a frame holds whole periods of either mains; this many lie between two fits
DEVIATIONS_HZ = np.linspace(-0.2, 0.2, 201)  # of the mains from its nominal frequency
TABLE = 8192  # samples of one period


def find_mains(excerpt: Recording) -> int | None:
    """In Hz, if its first harmonics stand out in the quietest moments of channels at unit variance."""
    if excerpt.seconds < MIN_SECONDS or excerpt.rate < 2 * TOP_HZ:
        return None
    stft = Stft.lasting(500, excerpt.rate, overlap=1)
    floor = percentile(power(stft.analyse(excerpt, bins=stft.bin_at(TOP_HZ, excerpt.rate))).mean(1), 15)

    def share(mains: int) -> float:
        bins = np.round(np.arange(1, SOUGHT + 1) * mains * stft.size / excerpt.rate).astype(int)
        lines = floor[bins] > PROMINENT * percentile(floor[bins[:, None] + BESIDE], 50)
        lines &= 1.5 * floor[bins] > np.maximum(floor[bins - 1], floor[bins + 1])
        is_series = lines[0] or lines.sum() > 1  # one line higher up may be a held note
        return float(is_series * floor[bins[lines]].sum() * 3 / stft.size)

    mains = max(MAINS_HZ, key=share)
    return mains if share(mains) > AUDIBLE else None


class Hum(Derived):
    """The hum of a recording. It is fitted every few seconds, and one fit fades into the next."""

    def __init__(self, recording: Recording, mains: int) -> None:
        super().__init__(recording)
        self._recording, self._mains, self._harmonics = recording, mains, np.arange(1, TOP_HZ // mains)
        self._frame = round(FRAME_SECONDS * self.rate)
        self._step, time = FRAMES * self._frame, np.arange(self._frame) / self.rate
        window = np.hanning(self._frame + 1)[:-1]
        self._analysis = 2 * (window / window.sum())[:, None] * _turned(-mains * np.outer(time, self._harmonics))
        middles = (np.arange(-FRAMES, FRAMES) + 0.5) * self._frame / self.rate
        self._wander = _turned(-self._harmonics[:, None, None] * np.outer(DEVIATIONS_HZ, middles))
        self._fits = each(self._fit, range(ceil_div(self.samples, self._step) + 1))

    def _fit(self, number: int) -> tuple[float, Array]:
        """The frequency around a multiple of the step, and the amplitudes `(channels, lines)` at that moment."""
        mains, harmonics = self._mains, self._harmonics
        audio = self._recording.read((number - 1) * self._step, (number + 1) * self._step)
        frames = audio.reshape(self.channels, -1, self._frame)
        starts = (np.arange(2 * FRAMES) - FRAMES) * self._frame / self.rate
        seen = (frames @ self._analysis.view(float)).view(complex) * _turned(-mains * np.outer(starts, harmonics))
        whole, left = np.mean(frames != 0, 2, keepdims=True) > 0.9, seen  # frames with no digital silence
        taper, rank = np.hanning(2 * FRAMES + 2)[1:-1, None], whole.sum(1, keepdims=True) // 3
        for _ in range(3):  # Reweighted least squares: a frame counts by how little else it holds.
            other = np.where(whole, power(left), np.inf)
            weights = taper / (other + np.take_along_axis(np.sort(other, 1), rank, 1) + TINY)
            total = weights.sum(1) + TINY
            sums = self._wander @ (weights * seen).T
            best = np.sum(power(sums) / total.T[:, None], (0, 2)).argmax()
            amplitudes = sums[:, best].T / total
            left = seen - amplitudes[:, None] * self._wander[:, best].T.conj()
        # Where the hum has stopped, what is fitted is no larger than its own error.
        error = np.sum(weights**2 * power(left), 1) / total**2
        return mains + DEVIATIONS_HZ[best], amplitudes * np.maximum(1 - 3 * error / (power(amplitudes) + TINY), 0)

    def _read(self, start: int, stop: int) -> Array:
        hum = np.zeros((self.channels, stop - start))
        for number in range(start // self._step, (stop - 1) // self._step + 2):
            (hertz, amplitudes), middle = self._fits[number], number * self._step
            first, last = max(start, middle - self._step), min(stop, middle + self._step)
            spectrum = np.zeros((self.channels, TABLE // 2 + 1), complex)
            spectrum[:, self._harmonics] = amplitudes * TABLE / 2
            time = np.arange(first - middle, last - middle)
            wave = np.fft.irfft(spectrum).take(np.rint(time * (hertz * TABLE / self.rate)).astype(int) % TABLE, 1)
            hum[:, first - start : last - start] += wave * (1 - np.abs(time) / self._step)
        return hum * (self._recording.read(start, stop) != 0)  # digital silence has none


def _turned(cycles: Array) -> Array:
    return np.exp(2j * np.pi * cycles)
