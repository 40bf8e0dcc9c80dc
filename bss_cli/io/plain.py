"""Plain audio files, which libsndfile reads by range: PCM and floats in WAV, AIFF and their kin, and FLAC."""

import os
import re
import struct
import sys
from pathlib import Path

import numpy as np
import soundfile as sf

from bss_cli.core.kernels.arrays import Array
from bss_cli.errors import InputError
from bss_cli.io.sizes import is_overstated
from bss_cli.io.stored import StoredAudio

BITS = {"PCM_S8": 8, "PCM_U8": 8, "PCM_16": 16, "PCM_24": 24, "PCM_32": 32, "ALAW": 12, "ULAW": 13}  # finest step
BYTES = {name: bits // 8 for name, bits in BITS.items()} | {"FLOAT": 4, "DOUBLE": 8}  # per sample
COMPANDING_NOISE = 1e-3  # their steps grow with the signal, so two copies of one differ by up to this much power
UNKNOWN_LENGTH = 2**63 - 1  # as in a FLAC saved from a pipe
BYTE_ORDERS = {"WAV": "LITTLE", "WAVEX": "LITTLE", "RF64": "LITTLE", "AIFF": "BIG", "CAF": "BIG"}
METADATA = re.compile(rb"ID3|TAG|APETAGEX|[\w ]{4}(\0|...\0)", re.DOTALL)  # a tag, or a chunk's name and size
SMALL_HEADER = 100  # bytes
MAX_PADDING = 1 << 17  # bytes of zeros with which a recorder may fill its last block
OVERSTATED = re.compile(r"(?:RIF[FX]|FORM|[Rr]iff(?: size)?) : (\d+) \(should be (\d+)\)")  # in libsndfile's log

# From sndfile.h, for which soundfile has no calls.
SFC_SET_ADD_PEAK_CHUNK, SFC_SET_RAW_START_OFFSET = 0x1050, 0x1090
SFC_GET_BROADCAST_INFO, SFC_SET_BROADCAST_INFO = 0x10F0, 0x10F1
BROADCAST_INFO = struct.Struct("=340x2I516x")  # all blank but the low and high words of the time reference


class SoundFile(sf.SoundFile):  # type: ignore[misc]
    def __init__(self, path: Path, *how: str | int, format: str | None = None) -> None:
        super().__init__(str(path) if sys.platform == "win32" else os.fsencode(path), *how, format=format)

    def seekable(self) -> bool:
        """Otherwise soundfile seeks after every read, which is slow."""
        return False

    def flush(self) -> None:
        """Otherwise soundfile waits for the disk at every close."""

    def omit_peak_chunk(self) -> None:
        sf._snd.sf_command(self._file, SFC_SET_ADD_PEAK_CHUNK, sf._ffi.NULL, 0)

    def skip_header(self, size: int) -> None:
        self._command(SFC_SET_RAW_START_OFFSET, bytearray(struct.pack("=q", size)))

    def time_reference(self) -> int | None:
        if not self._command(SFC_GET_BROADCAST_INFO, info := bytearray(BROADCAST_INFO.size)):
            return None
        low, high = BROADCAST_INFO.unpack(info)
        return int(high << 32 | low)

    def set_time_reference(self, samples: int) -> None:
        high, low = divmod(samples, 2**32)
        self._command(SFC_SET_BROADCAST_INFO, bytearray(BROADCAST_INFO.pack(low, high)))

    def _command(self, command: int, data: bytearray) -> int:
        return int(sf._snd.sf_command(self._file, command, sf._ffi.from_buffer(data), len(data)))


def is_plain(file: SoundFile) -> bool:
    """libsndfile misjudges the length of lossy files and seeks badly in them, and takes floats in W64 for integers."""
    return file.subtype in BYTES and file.frames != UNKNOWN_LENGTH and (file.format, file.subtype) != ("W64", "PCM_32")


class PlainAudio(StoredAudio):
    def __init__(self, path: Path, file: SoundFile) -> None:
        super().__init__(path)
        self._file = file
        self.rate, self.channels, self.samples = file.samplerate, file.channels, file.frames
        self.resolution = 2.0 ** (1 - BITS[file.subtype]) if file.subtype in BITS else 0.0
        self.relative_noise = COMPANDING_NOISE if file.subtype in ("ALAW", "ULAW") else 0.0
        self.time_reference = file.time_reference()
        self._dtype = "float64" if file.subtype in ("DOUBLE", "PCM_32") else "float32"
        if _is_cut_short(file):
            self.warn_cut_short()
        elif file.format in BYTE_ORDERS:
            self._take_undeclared_audio()

    def _take_undeclared_audio(self) -> None:
        """A recorder that was cut off, or a pipe, leaves a header that counts only some of the samples after it."""
        file, frame_size = self._file, self.channels * BYTES[self._file.subtype]
        size = self.path.stat().st_size
        if size - self.samples * frame_size <= SMALL_HEADER:
            return
        with self.path.open("rb") as raw, sf.SoundFile(raw) as probe:
            probe.seek(0)  # libsndfile moves the file to its first sample, which shows the header's size
            header_size = raw.tell()
            raw.seek(header_size + self.samples * frame_size)
            after = raw.read(MAX_PADDING)
        if not _is_audio(after):
            return
        declared, self.samples = self.seconds, (size - header_size) // frame_size
        self.notes.append(f"{self.path.name} holds {self.seconds:.2f} s, though its header says {declared:.2f} s")
        order = BYTE_ORDERS[file.format] if file.endian == "FILE" else file.endian
        with file:
            self._file = SoundFile(self.path, "r", self.rate, self.channels, file.subtype, order, format="RAW")
        self._file.skip_header(header_size)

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


def _is_audio(after: bytes) -> bool:
    """Whether the bytes after the declared samples are neither padding nor metadata, which may follow a pad byte."""
    content = after.lstrip(b"\0")
    if len(after) < MAX_PADDING and (not content or len(after) <= SMALL_HEADER):
        return False
    return not (METADATA.match(content) or METADATA.match(after, 1))


def _is_cut_short(file: SoundFile) -> bool:
    sizes = OVERSTATED.search(file.extra_info)
    return bool(sizes and is_overstated(int(sizes[1]), int(sizes[2])))
