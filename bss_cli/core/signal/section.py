"""Views of part of a recording: a stretch of time, or some of its channels."""

from collections.abc import Sequence

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.signal.recording import Derived, Recording
from bss_cli.errors import InputError


class Section(Derived):
    """Samples `start` to `stop` of a recording, counted from 0 again, on its `channels` or else on all."""

    def __init__(self, whole: Recording, start: int, stop: int, channels: Sequence[int] | None = None) -> None:
        super().__init__(whole)
        self._whole, self.start = whole, start
        self._channels = list(channels) if channels else slice(None)
        self.samples, self.channels = stop - start, len(channels or range(whole.channels))

    def _read(self, start: int, stop: int) -> Array:
        return self._whole.read(self.start + start, self.start + stop)[self._channels]


def section(recording: Recording, start: float | None, duration: float | None) -> Recording:
    """The part from `start` that lasts `duration`, in seconds, or up to the end if that comes first."""
    first = round((start or 0) * recording.rate)
    if first >= max(recording.samples, 1):
        raise InputError(f"`start` is at {start:g} s, but the recording lasts {recording.seconds:.2f} s")
    last = recording.samples if duration is None else min(first + round(duration * recording.rate), recording.samples)
    return recording if (first, last) == (0, recording.samples) else Section(recording, first, last)
