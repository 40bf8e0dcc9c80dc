"""The forms in which tracks are compared: one channel, at a low rate, and whitened."""

import numpy as np

from bss_cli.core.kernels.arrays import TINY, Array, at_least, percentile, power
from bss_cli.core.signal.held import held
from bss_cli.core.signal.recording import Derived, Recording, Window
from bss_cli.core.signal.stft import Stft
from bss_cli.core.signal.warping import TimeMap, Warped

RATE = 8000
LOW_HZ, HIGH_HZ = 100, 3400  # clear of rumble and hum, and kept by every codec
CROSSINGS = 20  # enough for that band
HELD = 64 * RATE  # of a longer view, often only a few blocks are read
FLOOR = 5  # times the power of a bin's quiet moments, under which there is only noise or hum
GLANCES, GLANCE = 16, 4096  # passages from which the channels' weights are set, and their samples


class Mono(Derived):
    """The sum of a recording's channels, with signs such that they do not cancel."""

    def __init__(self, recording: Recording) -> None:
        super().__init__(recording)
        self._recording, self.channels = recording, 1
        self._signs = np.ones((1, recording.channels))
        if recording.channels > 1:
            starts = np.linspace(0, max(recording.samples - GLANCE, 0), GLANCES, dtype=int).tolist()
            audio = np.diff(np.hstack([self._finite(start, start + GLANCE) for start in starts]))
            self._signs[0, audio @ audio[audio.std(1).argmax()] < 0] = -1

    def _finite(self, start: int, stop: int) -> Array:
        """It is for the survey to refuse samples that are not finite."""
        audio = self._recording.read(start, stop)
        return audio if np.isfinite(audio).all() else np.nan_to_num(audio, posinf=0, neginf=0)

    def _read(self, start: int, stop: int) -> Array:
        audio = self._finite(start, stop)
        return audio if len(audio) == 1 else self._signs @ audio


def low_view(mono: Recording, time_map: TimeMap | None = None) -> Recording:
    """In two steps, since lowering the rate by a fixed ratio takes few matrices, and drift at that rate small ones."""
    low = mono if mono.rate == RATE else held(Warped(mono, TimeMap.linear(), RATE, CROSSINGS), HELD)
    return held(Warped(low, time_map, RATE, CROSSINGS), HELD) if time_map else low


def samples_of(view: Recording, start: int, count: int) -> Array:
    return view.read(start, start + count)[0].astype(np.float32)


def band(stft: Stft) -> slice:
    """The bins that are compared."""
    return slice(stft.bin_at(LOW_HZ, RATE), stft.bin_at(HIGH_HZ, RATE) - 1)


def phases(spectra: Array, stft: Stft) -> Array:
    """The phase transform (PHAT) of `(..., bins)`: unit size in the band, and zero outside it or in silence."""
    kept, unit = band(stft), np.zeros_like(spectra)
    unit[..., kept] = spectra[..., kept] * (1 / (np.abs(spectra[..., kept]) + TINY))
    return unit


def whitened(signal: Array, frame: int) -> Array:
    """Equally loud wherever it rises above its noise, so that gain, colouring and a loud talker count for nothing."""
    stft, window = Stft(frame // 2, 2, exponent=0.5), Window(signal[None], RATE)
    spectra = stft.spectra(window)[:, 0].T
    heard = power(spectra)
    above = at_least(0, heard - FLOOR * percentile(heard.T, 20)) / (heard + TINY)
    return stft.restore((phases(spectra, stft) * above).T[:, None], window).audio[0]
