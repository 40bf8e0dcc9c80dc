"""Audio files, read by range and written by block, through libsndfile."""

import os
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
import soundfile as sf

from bss_cli.core.recording import Array, Recording, require_finite
from bss_cli.errors import InputError

BITS = {"PCM_S8": 8, "PCM_U8": 8, "PCM_16": 16, "PCM_24": 24, "PCM_32": 32}
FORMATS = {"float32": ("FLOAT", 32), "pcm24": ("PCM_24", 24), "pcm16": ("PCM_16", 16)}
WAV_LIMIT = 2**32 - 4096  # bytes of audio that leave room for a header
SFC_SET_ADD_PEAK_CHUNK = 0x1050


class AudioFile(Recording):
    """An open audio file; use it in a `with`."""

    def __init__(self, path: Path) -> None:
        self.path, self._lock = path, threading.Lock()
        try:
            # libsndfile reports every failure to open as "System error", so let Python name the cause.
            path.open("rb").close()
            self._file = sf.SoundFile(os.fsencode(path))
        except OSError as error:
            raise InputError(f"{path}: cannot be read ({error.strerror})") from error
        except sf.LibsndfileError as error:
            raise InputError(f"{path}: not audio that can be read ({error.error_string.rstrip('.')})") from error
        self.rate, self.channels, self.samples = self._file.samplerate, self._file.channels, self._file.frames
        self.resolution = 2.0 ** (1 - BITS[self._file.subtype]) if self._file.subtype in BITS else 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def _read(self, start: int, stop: int) -> Array:
        try:
            with self._lock:
                self._file.seek(start)
                frames = self._file.read(stop - start, always_2d=True, fill_value=0)
        except sf.LibsndfileError as error:
            raise InputError(f"{self.path}: damaged after {start / self.rate:.1f} s ({error.error_string})") from error
        return np.ascontiguousarray(frames.T)


class AudioWriter:
    """A WAV whose bytes depend on its audio alone; RF64 if `samples` would not fit. Use it in a `with`."""

    def __init__(self, path: Path, rate: int, channels: int, samples: int, encoding: str = "float32") -> None:
        subtype, self._bits = FORMATS[encoding]
        container = "WAV" if samples * channels * self._bits // 8 <= WAV_LIMIT else "RF64"
        try:
            self._file = sf.SoundFile(os.fsencode(path), "w", rate, channels, subtype, format=container)
        except sf.LibsndfileError as error:
            raise OSError(error.error_string) from error
        if container == "WAV":  # The PEAK chunk holds a timestamp. In RF64 this same call would add one.
            sf._snd.sf_command(self._file._file, SFC_SET_ADD_PEAK_CHUNK, sf._ffi.NULL, 0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def write(self, block: Array) -> None:
        """Append `(channels, samples)`, which for an integer encoding must lie within full scale."""
        if self._file.subtype == "FLOAT":
            frames: Array = np.ascontiguousarray(block.T, np.float32)
        else:  # libsndfile would floor, so round here.
            scale = 2.0 ** (self._bits - 1)
            frames = np.rint(block.T * scale).clip(-scale, scale - 1).astype(np.int32) << (32 - self._bits)
        try:
            self._file.write(frames)
        except (sf.LibsndfileError, AssertionError) as error:  # soundfile asserts on a short write
            raise OSError("the disk is full or failing") from error


def read_filters(paths: Sequence[Path]) -> tuple[Array, int]:
    """Impulse responses `(mics, sources, taps)` and their rate, from a file a source with a channel a mic."""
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
