"""A short recording that is read many times is worked out once, and kept in memory."""

from threading import Lock

import numpy as np

from bss_cli.core.kernels.arrays import Array, spans
from bss_cli.core.runtime.threads import each
from bss_cli.core.signal.recording import Derived, Recording

MAX_VALUES = 6_000_000  # samples over all channels


def held(recording: Recording, max_values: int = MAX_VALUES) -> Recording:
    """A longer one stays as it is."""
    return _Held(recording) if recording.channels * recording.samples <= max_values else recording


class _Held(Derived):
    def __init__(self, recording: Recording) -> None:
        super().__init__(recording)
        self._recording, self._lock = recording, Lock()
        self._audio: Array | None = None

    def _read(self, start: int, stop: int) -> Array:
        with self._lock:
            if self._audio is None:
                self._audio = self._whole()
        return self._audio[:, start:stop]

    def _whole(self) -> Array:
        audio = np.empty((self.channels, self.samples))
        each(
            lambda span: np.copyto(audio[:, slice(*span)], self._recording.read(*span)), spans(self.samples, self.piece)
        )
        return audio
