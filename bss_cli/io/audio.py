"""Audio files, read by range and written by block."""

import os
import stat
import threading
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

import numpy as np
import soundfile as sf

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.runtime.threads import each
from bss_cli.core.signal.recording import Recording, require_finite
from bss_cli.errors import InputError
from bss_cli.io.plain import PlainAudio, SoundFile, is_plain
from bss_cli.io.stored import StoredAudio
from bss_cli.options.limits import MAX_SOURCES, over_limit

FORMATS = {"float32": ("FLOAT", 32), "pcm24": ("PCM_24", 24), "pcm16": ("PCM_16", 16), "flac": ("PCM_24", 24)}
WAV_LIMIT = 2**32 - 4096  # bytes of audio that leave room for a header
UNFINISHED_OGG = "Last page lacks an end-of-stream bit"  # in libsndfile's log; FFmpeg does not notice


class AudioFile(Recording):
    """An open audio file of any format; use it in a `with`. `warnings` tell of damage, and `notes` of the rest.

    It reads one audio stream: `stream`, from 1, or else the file's default.
    """

    def __init__(self, path: Path, stream: int | None = None) -> None:
        self._stored = stored = _open(path, stream)
        self.stream, self.stream_count = stored.stream, stored.stream_count
        self.label = stream_label(path, self.stream if self.stream_count > 1 else None)
        if stream is None and self.stream_count > 1:
            stored.notes.append(f"{path.name} has {self.stream_count} audio streams, and stream {self.stream} is used")
        self.path, self.notes, self.warnings = path, stored.notes, stored.warnings
        self.rate, self.channels, self.samples = stored.rate, stored.channels, stored.samples
        self.resolution, self.relative_noise, self.lossy = stored.resolution, stored.relative_noise, stored.lossy
        self.time_reference = stored.time_reference

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stored.close()

    def _read(self, start: int, stop: int) -> Array:
        return self._stored.read(start, stop)


def stream_label(path: Path, stream: int | None) -> str:
    return f"stream {stream} of {path.name}" if stream else path.name


def _open(path: Path, stream: int | None) -> StoredAudio:
    """libsndfile keeps the files that it reads rightly by range, and PyAV decodes the rest."""
    _require_readable(path)
    rate, unfinished, opus_seconds = None, False, None
    if path.suffix.lower() != ".mp3" and (stream or 1) == 1:  # libsndfile's MP3 decoder prints its complaints
        with suppress(sf.LibsndfileError, TypeError):  # soundfile wants the rate of a .raw file as an argument
            file = SoundFile(path)
            if is_plain(file):
                return PlainAudio(path, file)
            with file:
                rate = file.samplerate  # Opus states the rate that went into it, which FFmpeg ignores
                unfinished = UNFINISHED_OGG in file.extra_info
                opus_seconds = file.frames / rate if file.subtype == "OPUS" else None

    from bss_cli.io.decoded import DecodedAudio
    from bss_cli.io.opus import OpusAudio, is_unbroken

    whole_opus = opus_seconds and is_unbroken(path, opus_seconds)
    decoded = OpusAudio(path) if whole_opus else DecodedAudio(path, rate, stream)
    if unfinished and not decoded.warnings:
        decoded.warn_cut_short()
    return decoded


def _require_readable(path: Path) -> None:
    """The libraries would name no cause, so let Python find it."""
    try:
        status = path.stat()
        if not (stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode)):
            raise InputError(f"{path}: a pipe or a device cannot be read more than once; save it to a file")
        path.open("rb").close()
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror})") from error
    if status.st_size == 0:
        raise InputError(f"{path}: not audio that can be read (it is empty)")


class AudioWriter:
    """A FLAC or WAV whose bytes depend on its audio alone; RF64 if `samples` would not fit. Use it in a `with`."""

    def __init__(
        self,
        path: Path,
        rate: int,
        channels: int,
        samples: int,
        encoding: str = "float32",
        time_reference: int | None = None,
    ) -> None:
        subtype, self._bits = FORMATS[encoding]
        self._lock = threading.Lock()
        fits = samples * channels * self._bits // 8 <= WAV_LIMIT
        container = "FLAC" if encoding == "flac" else "WAV" if fits else "RF64"
        try:
            self._file = SoundFile(path, "w", rate, channels, subtype, format=container)
        except sf.LibsndfileError as error:
            raise _write_error() from error
        if container == "WAV":  # The PEAK chunk holds a timestamp. In RF64 this same call would add one.
            self._file.omit_peak_chunk()
        if time_reference is not None and container != "FLAC":
            self._file.set_time_reference(time_reference)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            with self._lock:  # after an error or Ctrl-C, another thread may still be writing
                self._file.close()
        except sf.LibsndfileError as error:
            raise _write_error() from error

    def write(self, block: Array) -> None:
        """Append `(channels, samples)`, which for an integer encoding must lie within full scale."""
        if self._file.subtype == "FLOAT":
            frames: Array = np.ascontiguousarray(block.T, np.float32)
        else:  # libsndfile would floor, so round here.
            scale = 2.0 ** (self._bits - 1)
            frames = np.rint(block.T * scale).clip(-scale, scale - 1).astype(np.int32) << (32 - self._bits)
        try:
            with self._lock:
                self._file.write(frames)
        except (sf.LibsndfileError, AssertionError) as error:  # soundfile asserts on a short write
            raise _write_error() from error


def write_together(writers: Sequence[AudioWriter], blocks: Iterable[Array]) -> None:
    """Give each writer its block, on threads, since a write is mostly the kernel's work."""
    each(lambda pair: pair[0].write(pair[1]), zip(writers, blocks, strict=True))


def _write_error() -> OSError:
    """libsndfile calls every failure "System error", but the system's own code is still there to read."""
    return OSError(sf._ffi.errno, os.strerror(sf._ffi.errno) if sf._ffi.errno else "the disk is full or failing")


def read_filters(paths: Sequence[Path], warnings: list[str] | None = None) -> tuple[Array, int]:
    """Impulse responses `(mics, sources, taps)` and their rate, from one file per source with one channel per mic.

    `warnings` gets those of the files.
    """
    if len(paths) > MAX_SOURCES:
        raise InputError(over_limit(f"{paths[0].parent}: {len(paths)} filters", f"{MAX_SOURCES} sources"))
    responses, rates = [], []
    for path in paths:
        with AudioFile(path) as file:
            responses.append(file.read(0, file.samples))
            rates.append(file.rate)
        if warnings is not None:
            warnings += file.warnings
        if file.samples == 0:
            raise InputError(f"{path}: the filter has no samples")
        require_finite(responses[-1], 0, file.rate, str(path))
        if (file.channels, file.rate) != (len(responses[0]), rates[0]):
            raise InputError(
                f"{path} has {file.channels} channels at {file.rate} Hz, "
                f"but {paths[0]} has {len(responses[0])} at {rates[0]} Hz"
            )
    taps = max(response.shape[1] for response in responses)
    return np.stack([np.pad(h, ((0, 0), (0, taps - h.shape[1]))) for h in responses], axis=1), rates[0]


class ClosedFile(Recording):
    """An audio file that is open only while it is read, for when there are more than a process may hold open."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with AudioFile(path) as file:
            self.rate, self.channels, self.samples = file.rate, file.channels, file.samples

    def _read(self, start: int, stop: int) -> Array:
        with AudioFile(self.path) as file:
            block = file.read(start, stop)
        require_finite(block, start, self.rate, str(self.path))
        return block
