"""Audio that is read by range, so that nothing needs a whole file in memory."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from bss_cli.core.kernels.arrays import Array, spans
from bss_cli.errors import InputError

PIECE = 1 << 19  # samples over all channels that a thread reads at a time; with fewer, threads queue for the GIL


class Recording(ABC):
    """`channels` signals of `samples` each. Any thread may read it."""

    rate: int
    channels: int
    samples: int
    resolution = 0.0  # the quantisation step, or 0 for floating point
    relative_noise = 0.0  # quantisation noise over signal power, where the step grows with the level (A-law)
    lossy = False  # whether it went through a codec such as MP3, whose noise can make two copies of a signal differ

    @property
    def seconds(self) -> float:
        return self.samples / self.rate

    @property
    def piece(self) -> int:
        """The samples to read at a time in a pass over the whole recording."""
        return PIECE // self.channels

    def read(self, start: int, stop: int) -> Array:
        """Floats `(channels, stop - start)`, zero where the range passes either end. Not to be written to."""
        first, last = max(start, 0), min(stop, self.samples)
        if first == start and last == stop and start < stop:
            return self._read(start, stop)
        padded = np.zeros((self.channels, stop - start))
        if first < last:
            padded[:, first - start : last - start] = self._read(first, last)
        return padded

    def window(self, start: int, stop: int) -> "Window":
        """The part of a range that lies inside the recording, held in memory."""
        start, stop = max(start, 0), min(stop, self.samples)
        audio = np.empty((self.channels, stop - start), np.float32)
        for first, last in spans(stop - start, self.piece):
            audio[:, first:last] = self.read(start + first, start + last)
        return Window(audio, self.rate, start)

    @abstractmethod
    def _read(self, start: int, stop: int) -> Array:
        """A range that lies inside the recording."""


class Derived(Recording):
    """A recording that is made from another. It has that one's shape and flags, until it sets its own."""

    def __init__(self, like: Recording) -> None:
        self.rate, self.channels, self.samples = like.rate, like.channels, like.samples
        self.resolution, self.relative_noise, self.lossy = like.resolution, like.relative_noise, like.lossy


class Combined(Derived):
    """A recording that is made from several at one rate, and so is as coarse as the coarsest."""

    def __init__(self, parts: Sequence[Recording]) -> None:
        super().__init__(parts[0])
        self._parts = parts
        self.resolution = max(part.resolution for part in parts)
        self.relative_noise = max(part.relative_noise for part in parts)
        self.lossy = any(part.lossy for part in parts)


class ArrayRecording(Recording):
    def __init__(self, audio: Array, rate: int) -> None:
        self.rate, self._audio = rate, audio
        self.channels, self.samples = audio.shape
        self.resolution = float(audio.dtype.kind in "iu")

    def _read(self, start: int, stop: int) -> Array:
        return np.asarray(self._audio[:, start:stop], float)


class Window(Recording):
    """Single-precision `audio` that keeps its place in time, from sample `start`, with silence around it."""

    def __init__(self, audio: Array, rate: int, start: int = 0) -> None:
        self.audio, self.rate, self.start = audio, rate, start
        self.channels, self.samples = len(audio), start + audio.shape[1]

    def read(self, start: int, stop: int) -> Array:
        first, last = max(start, self.start), min(stop, self.samples)
        if first == start and last == stop:
            return self._read(start, stop)
        block = np.zeros((self.channels, stop - start), np.float32)
        if first < last:
            block[:, first - start : last - start] = self._read(first, last)
        return block

    def _read(self, start: int, stop: int) -> Array:
        return self.audio[:, start - self.start : stop - self.start]

    def minus(self, other: "Window") -> "Window":
        return Window(self.audio - other.audio, self.rate, self.start)


class Stacked(Combined):
    """Recordings at one rate as the channels of one, the shorter ones padded at the end."""

    def __init__(self, parts: Sequence[Recording]) -> None:
        super().__init__(parts)
        self.channels = sum(part.channels for part in parts)
        self.samples = max(part.samples for part in parts)

    def _read(self, start: int, stop: int) -> Array:
        return np.concatenate([part.read(start, stop) for part in self._parts])


class Joined(Combined):
    """Recordings with one rate and one number of channels, end to end."""

    def __init__(self, parts: Sequence[Recording]) -> None:
        super().__init__(parts)
        self._edges = [0, *accumulate(part.samples for part in parts)]
        self.samples = self._edges[-1]

    def _read(self, start: int, stop: int) -> Array:
        pieces = [
            part.read(max(start, first) - first, min(stop, last) - first)
            for part, (first, last) in zip(self._parts, pairwise(self._edges), strict=True)
            if start < last and first < stop
        ]
        return pieces[0] if len(pieces) == 1 else np.hstack(pieces)


def require_finite(block: Array, start: int, rate: int, subject: str = "") -> None:
    """Refuse NaN or infinity in a block that begins at sample `start`, naming the time."""
    if not np.isfinite(block).all():
        sample, channel = np.argwhere(~np.isfinite(block.T))[0]
        what = "NaN" if np.isnan(block[channel, sample]) else "infinity"
        where = f"{what} in channel {channel + 1} at {(start + sample) / rate:.3f} s; repair or cut that part"
        raise InputError(f"{subject}: {where}" if subject else where)
