"""The lowest part of a recording's band at a lower rate, and the way back up."""

from bss_cli.core.kernels.arrays import Array, ceil_div
from bss_cli.core.signal.recording import Derived, Recording, Window
from bss_cli.core.signal.stft import Stft

HOP = 128  # at the lower rate


class Decimated(Derived):
    reach = 2 * HOP  # samples that `raised` needs on each side

    def __init__(self, recording: Recording, top_hz: float) -> None:
        super().__init__(recording)
        self._recording, self.factor = recording, max(int(recording.rate / 2 / top_hz), 1)
        self.rate, self.samples = recording.rate // self.factor, ceil_div(recording.samples, self.factor)
        self._low, self._high = Stft(HOP, 2), Stft(HOP * self.factor, 2)

    def _read(self, start: int, stop: int) -> Array:
        if self.factor == 1:
            return self._recording.read(start, stop)
        frames = self._low.covering(start, stop)
        spectra = self._high.analyse(self._recording, frames, self._low.bins)
        return self._low.synthesise(spectra * self.factor**-0.5, frames, start, stop)

    def raised(self, low: Window, start: int, stop: int) -> Array:
        """A range at the full rate, of audio at this one."""
        if self.factor == 1:
            return low.read(start, stop)
        frames = self._high.covering(start, stop)
        return self._high.synthesise(self._low.analyse(low, frames) * self.factor**0.5, frames, start, stop)
