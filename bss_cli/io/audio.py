"""Audio files, read by range and written by block, through libsndfile."""

import os
import stat
import sys
import threading
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Self

import numpy as np
import soundfile as sf

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.runtime.threads import each
from bss_cli.core.signal.recording import Recording, require_finite
from bss_cli.errors import InputError
from bss_cli.options.limits import MAX_SOURCES

BITS = {"PCM_S8": 8, "PCM_U8": 8, "PCM_16": 16, "PCM_24": 24, "PCM_32": 32, "ALAW": 12, "ULAW": 13}  # finest step
COMPANDING_NOISE = 1e-3  # their steps grow with the signal, so two copies of one differ by up to this much power
FORMATS = {"float32": ("FLOAT", 32), "pcm24": ("PCM_24", 24), "pcm16": ("PCM_16", 16)}
WAV_LIMIT = 2**32 - 4096  # bytes of audio that leave room for a header
UNKNOWN_LENGTH = 2**63 - 1  # as in a FLAC saved from a pipe
SFC_SET_ADD_PEAK_CHUNK = 0x1050


class _SoundFile(sf.SoundFile):  # type: ignore[misc]
    def __init__(self, path: Path, *how: str | int, format: str | None = None) -> None:
        super().__init__(str(path) if sys.platform == "win32" else os.fsencode(path), *how, format=format)

    def seekable(self) -> bool:
        """Otherwise soundfile seeks after every read, which is slow and upsets the lossy decoders."""
        return False

    def flush(self) -> None:
        """Otherwise soundfile waits for the disk at every close."""


class AudioFile(Recording):
    """An open audio file; use it in a `with`.

    Lossy codecs misstate their length and seek to the wrong sample, so they are decoded once, to a temporary file.
    """

    def __init__(self, path: Path) -> None:
        self.path, self._lock = path, threading.Lock()
        with ExitStack() as stack:
            self._file = file = stack.enter_context(_open(path))
            self.rate, self.channels, self.samples = file.samplerate, file.channels, file.frames
            self.resolution = 2.0 ** (1 - BITS[file.subtype]) if file.subtype in BITS else 0.0
            self.relative_noise = COMPANDING_NOISE if file.subtype in ("ALAW", "ULAW") else 0.0
            self._dtype = "float64" if file.subtype in ("DOUBLE", "PCM_32", "ALAC_32") else "float32"
            if file.subtype not in (*BITS, "FLOAT", "DOUBLE") or file.frames == UNKNOWN_LENGTH:
                self._decode(stack)
            self._closing = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:  # after an error or Ctrl-C, another thread may still be reading
            self._closing.close()

    def _decode(self, stack: ExitStack) -> None:
        import tempfile

        self.samples = 0
        try:
            scratch = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            while len(frames := self._file.read(1 << 16, self._dtype)):
                scratch.write(frames)
                self.samples += len(frames)
            scratch.seek(0)
        except sf.LibsndfileError as error:
            raise self._damaged(self.samples) from error
        except OSError as error:
            raise InputError(f"{self.path}: cannot be decoded into TMPDIR ({error.strerror})") from error
        subtype = "FLOAT" if self._dtype == "float32" else "DOUBLE"
        decoded = sf.SoundFile(scratch.fileno(), "r", self.rate, self.channels, subtype, format="RAW", closefd=False)
        self._file = stack.enter_context(decoded)

    def _read(self, start: int, stop: int) -> Array:
        try:
            with self._lock:
                self._file.seek(start)
                frames = self._file.read(stop - start, self._dtype, always_2d=True)
        except sf.LibsndfileError as error:
            raise self._damaged(start) from error
        if len(frames) < stop - start:
            raise self._damaged(start + len(frames))
        return np.array(frames.T, float, order="C")

    def _damaged(self, sample: int) -> InputError:
        return InputError(f"{self.path}: damaged or cut short; it cannot be read on from {sample / self.rate:.1f} s")


def _open(path: Path) -> _SoundFile:
    try:
        status = path.stat()
        if not (stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode)):
            raise InputError(f"{path}: a pipe or a device cannot be read more than once; save it to a file")
        path.open("rb").close()  # libsndfile would only say "System error", so let Python name the cause
        return _SoundFile(path)
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror})") from error
    except (sf.LibsndfileError, TypeError) as error:  # soundfile wants the rate of a .raw file as an argument
        cause = getattr(error, "error_string", "it has no header").rstrip(".") if status.st_size else "it is empty"
        raise InputError(f"{path}: not audio that can be read ({cause}); convert it to WAV or FLAC") from error


class AudioWriter:
    """A WAV whose bytes depend on its audio alone; RF64 if `samples` would not fit. Use it in a `with`."""

    def __init__(self, path: Path, rate: int, channels: int, samples: int, encoding: str = "float32") -> None:
        subtype, self._bits = FORMATS[encoding]
        self._lock = threading.Lock()
        container = "WAV" if samples * channels * self._bits // 8 <= WAV_LIMIT else "RF64"
        try:
            self._file = _SoundFile(path, "w", rate, channels, subtype, format=container)
        except sf.LibsndfileError as error:
            raise _write_error() from error
        if container == "WAV":  # The PEAK chunk holds a timestamp. In RF64 this same call would add one.
            sf._snd.sf_command(self._file._file, SFC_SET_ADD_PEAK_CHUNK, sf._ffi.NULL, 0)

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
    """A block to each writer, on threads: a write is mostly the kernel's work, and files do not wait for each other."""
    each(lambda pair: pair[0].write(pair[1]), zip(writers, blocks, strict=True))


def _write_error() -> OSError:
    """libsndfile calls every failure "System error", but the system's own code is still there to read."""
    return OSError(sf._ffi.errno, os.strerror(sf._ffi.errno) if sf._ffi.errno else "the disk is full or failing")


def read_filters(paths: Sequence[Path]) -> tuple[Array, int]:
    """Impulse responses `(mics, sources, taps)` and their rate, from a file a source with a channel a mic."""
    if len(paths) > MAX_SOURCES:
        raise InputError(f"{paths[0].parent}: {len(paths)} filters is over the limit of {MAX_SOURCES} sources")
    responses, rates = [], []
    for path in paths:
        with AudioFile(path) as file:
            responses.append(file.read(0, file.samples))
            rates.append(file.rate)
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
