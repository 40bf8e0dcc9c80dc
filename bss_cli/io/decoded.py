"""Compressed audio and the sound of videos, which PyAV decodes once into a temporary file."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.audio.stream import AudioStream
from av.container import InputContainer
from av.stream import Disposition

from bss_cli.core.kernels.arrays import Array
from bss_cli.errors import InputError
from bss_cli.io.containers import is_hole, open_container, origin, unreadable
from bss_cli.io.sizes import lacks_bytes
from bss_cli.io.stored import StoredAudio
from bss_cli.wording import counted

SAMPLE_TYPES = {"s16": np.int16, "s32": np.int32, "flt": np.float32, "dbl": np.float64}
LOSSY_JITTER, JITTER = 0.1, 0.03  # seconds by which timestamps may stray from the count of samples
MAX_PADDING = 4096  # samples with which an encoder fills its last frames
MAX_SHORTFALL = 0.5  # seconds by which a whole file may end before its stated length
STATE_THEIR_LENGTH = ("mov", "matroska")  # FFmpeg may guess that of the others
STATE_THEIR_SIZE = ("asf", "avi", "wav", "w64")
TAGS = (b"ID3", b"TAG", b"APETAGEX")  # these lie between MP3s that were joined


class DecodedAudio(StoredAudio):
    """One audio stream, at `rate` or else its own. Silence stands in for lost parts, so all stays in time."""

    def __init__(self, path: Path, rate: int | None = None, number: int | None = None) -> None:
        super().__init__(path)
        self.samples, self._last_frame, self._rate = 0, 0, rate
        self._lost: list[float] = []  # the times at which audio is missing
        self._cut_short = False
        self._reached = 0.0  # the latest time in any stream
        with open_container(path) as container:
            stream = self._choose_stream(container, number)
            try:
                self._file = tempfile.TemporaryFile()  # noqa: SIM115
                try:
                    self._decode(container, stream)
                    self._check_length(container, stream)
                except BaseException:
                    self._file.close()
                    raise
            except OSError as error:
                raise InputError(f"{path}: cannot be decoded into TMPDIR ({error.strerror})") from error
        if self._lost:
            others = f" and in {len(self._lost) - 1} more places" if len(self._lost) > 1 else ""
            self.warnings.append(
                f"{path.name} is damaged at {self._lost[0]:.2f} s{others}, and some audio is missing; "
                "listen there, or look for a better copy"
            )

    def _choose_stream(self, container: InputContainer, number: int | None) -> AudioStream:
        streams = dict(enumerate(container.streams.audio, 1))
        self.stream_count, decodable = len(streams), [k for k, stream in streams.items() if stream.codec_context]
        if not decodable:
            raise unreadable(self.path, "its codec is unknown" if streams else "it has no audio stream")
        flagged = [k for k in decodable if Disposition.default in streams[k].disposition]
        self.stream = number or (flagged or decodable)[0]
        if self.stream not in streams:
            raise InputError(f"{self.path}: has {counted(len(streams), 'audio stream')}, so no stream {number}")
        if self.stream not in decodable:
            raise unreadable(self.path, f"the codec of stream {number} is unknown")
        return streams[self.stream]

    def _decode(self, container: InputContainer, stream: AudioStream) -> None:
        frames = self._frames(container, stream)
        if (first := next(filter(None, frames), None)) is None:
            raise unreadable(self.path, "none of it decodes")
        converter = self._take_format(first, stream)
        start = origin(container)
        self._lead = 0.0 if start is None else self._passed(container, _time(first) - start)
        due = _time(first) + first.samples / first.rate  # the timestamp that the next frame should have
        self._add_silence(self._lead)
        self._add(converter.resample(first))
        jitter, after_loss = LOSSY_JITTER if self.lossy else JITTER, False
        for frame in frames:
            if frame is None:
                after_loss = True
                continue
            self._refuse_change(first, frame)
            gap = 0.0 if frame.pts is None else _time(frame) - due
            if gap <= -jitter or (gap > jitter and not self._passed(container, gap)):  # the clock starts again
                due, gap = due + gap, 0.0
            if after_loss or gap > jitter:
                self._lost.append(self.seconds)
                self._add_silence(gap)
                due += max(gap, 0.0)
            self._add(converter.resample(frame))
            due, after_loss = due + frame.samples / frame.rate, False
        self._add(converter.resample(None))
        self._cut_short = after_loss
        self._file.flush()

    def _passed(self, container: InputContainer, leap: float) -> float:
        """The seconds of silence that a leap in the timestamps stands for."""
        if is_hole(container, leap):
            return max(leap, 0.0)
        self.warnings.append(
            f"the clock of {self.path.name} leaps by {leap:.0f} s at {self.seconds:.2f} s, and the audio is joined "
            "there; if that time really passed, all that follows comes that much early"
        )
        return 0.0

    def _frames(self, container: InputContainer, stream: AudioStream) -> Iterator[av.AudioFrame | None]:
        """None stands for audio that cannot be read."""
        try:
            for packet in container.demux():
                if packet.pts is not None and packet.time_base:
                    end = (packet.pts + (packet.duration or 0)) * packet.time_base.numerator
                    self._reached = max(self._reached, end / packet.time_base.denominator)
                if packet.stream is stream:
                    try:
                        yield from stream.decode(packet)
                    except av.FFmpegError:
                        if not bytes(packet).startswith(TAGS):
                            yield None
        except av.FFmpegError:
            yield None

    def _take_format(self, first: av.AudioFrame, stream: AudioStream) -> av.AudioResampler:
        """Gives what turns each frame into interleaved samples."""
        self.rate, self.lossy = self._rate or first.rate, not stream.codec_context.codec.lossless
        kind = first.format.packed.name if first.format.packed.name in SAMPLE_TYPES else "flt"
        self._set_sample_type(np.dtype(SAMPLE_TYPES[kind]), first.layout.nb_channels)
        return av.AudioResampler(kind, rate=self.rate)

    def _set_sample_type(self, dtype: np.dtype[Any], channels: int) -> None:
        self._dtype, self.channels = dtype, channels
        self._frame_size = self.channels * self._dtype.itemsize
        self._scale = 2.0 ** (1 - 8 * self._dtype.itemsize) if self._dtype.kind == "i" else 1.0
        if self._dtype.kind == "i":
            self.resolution = max(self._scale, 2.0**-23)  # 24 bits are decoded as 32

    def _refuse_change(self, first: av.AudioFrame, frame: av.AudioFrame) -> None:
        if (frame.rate, frame.layout, frame.format.name) != (first.rate, first.layout, first.format.name):
            raise InputError(
                f"{self.path}: changes from {first.layout.name} at {first.rate} Hz to {frame.layout.name} at "
                f"{frame.rate} Hz after {self.seconds:.2f} s; split it there"
            )

    def _add(self, frames: list[av.AudioFrame]) -> None:
        for frame in frames:
            self._file.write(memoryview(frame.planes[0])[: frame.samples * self._frame_size])
            self.samples, self._last_frame = self.samples + frame.samples, frame.samples

    def _add_silence(self, seconds: float) -> None:
        self.samples += max(round(seconds * self.rate), 0)
        self._file.truncate(self._file.seek(self.samples * self._frame_size))

    def _check_length(self, container: InputContainer, stream: AudioStream) -> None:
        """Compare with the length that the file states: drop the encoder's padding, and warn of a missing end."""
        kind = container.format.name.split(",")[0]
        if kind == "mov" and stream.duration and stream.time_base:
            stated = round((self._lead + float(stream.duration * stream.time_base)) * self.rate)
            if 0 < self.samples - stated <= MAX_PADDING:
                self.samples = stated
        has_length = kind in STATE_THEIR_LENGTH or (kind == "mp3" and stream.start_time)  # from its Xing header
        missing = (container.duration or 0) / av.time_base - self._reached
        if kind == "caf":  # FFmpeg cuts its duration to fit the file, but not its count of samples
            has_length, missing = True, (stream.frames - self.samples) / self.rate
        lacks_time = has_length and missing > MAX_SHORTFALL
        if kind == "mp3" and lacks_time and not self._cut_short:  # its decoder makes noise of the frame that was cut
            self.samples = max(self.samples - self._last_frame, 0)
        if self._cut_short or lacks_time or (kind in STATE_THEIR_SIZE and lacks_bytes(self.path)):
            self.warn_cut_short()

    def _read(self, start: int, stop: int) -> Array:
        with self._lock:
            self._file.seek(start * self._frame_size)
            content = self._file.read((stop - start) * self._frame_size)
        frames = np.frombuffer(content, self._dtype).reshape(-1, self.channels)
        block: Array = np.multiply(frames.T, self._scale, dtype=float, order="C")
        return block


def _time(frame: av.AudioFrame) -> float:
    return frame.time or 0.0
