"""A recording at another sample rate, readable by range."""

from math import gcd

import numpy as np

from bss_cli.core.kernels.arrays import Array, ceil_div
from bss_cli.core.signal.convolution import fast_length
from bss_cli.core.signal.recording import Derived, Recording

# A low-pass whose edge is a tanh: flat to 90% of the lower Nyquist frequency, and 120 dB down at it.
CUTOFF, EDGE = 0.95, 0.007
REACH = 512  # samples at the lower rate after which its impulse response is under 1e-9


class Resampled(Derived):
    """Each range is cut with a margin, at instants that both rates share, and resampled in the frequency domain."""

    def __init__(self, recording: Recording, rate: int) -> None:
        super().__init__(recording)
        self._recording, shared = recording, gcd(rate, recording.rate)
        self._up, self._down = rate // shared, recording.rate // shared
        self.rate, self.samples = rate, ceil_div(recording.samples * self._up, self._down)

    def _read(self, start: int, stop: int) -> Array:
        up, down = self._up, self._down
        margin = ceil_div(REACH, min(up, down))
        first = start // up - margin
        periods = fast_length(ceil_div(stop, up) + margin - first)
        spectrum = np.fft.rfft(self._recording.read(first * down, (first + periods) * down))
        frequencies = 2 * np.fft.rfftfreq(periods * min(up, down))
        gain = (1 - np.tanh((frequencies - CUTOFF) / EDGE)) / 2 * up / down
        resampled = np.fft.irfft(spectrum[:, : len(gain)] * gain, periods * up)
        return resampled[:, start - first * up : stop - first * up]
