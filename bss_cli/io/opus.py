"""Ogg Opus through libsndfile, which has the reference decoder, and runs it at the rate that the file states.

FFmpeg's own decoder works at 48 kHz alone, and delays speech frames differently. Its samples are 10 to 30 dB from
these, and a recipe must give the same audio in every release.
"""

from pathlib import Path

import av
import numpy as np
import soundfile as sf
from av.audio.stream import AudioStream
from av.container import InputContainer

from bss_cli.errors import InputError
from bss_cli.io.containers import open_container
from bss_cli.io.decoded import DecodedAudio
from bss_cli.io.plain import SoundFile

OPUS_RATE = 48_000  # packets count their samples at this rate
MAX_MISMATCH = 0.02  # seconds
BLOCK = 1 << 16
# For each count of surround channels, where those of a WAV lie in an Ogg (RFC 7845, section 5.1.1.2).
WAV_ORDER = {
    3: [0, 2, 1],
    5: [0, 2, 1, 3, 4],
    6: [0, 2, 1, 5, 3, 4],
    7: [0, 2, 1, 6, 5, 3, 4],
    8: [0, 2, 1, 7, 5, 6, 3, 4],
}


class OpusAudio(DecodedAudio):
    def _decode(self, container: InputContainer, stream: AudioStream) -> None:
        self._set_sample_type(np.dtype(np.float32), stream.codec_context.layout.nb_channels)
        surround = stream.codec_context.layout.channels[0].name == "FL"
        order = WAV_ORDER.get(self.channels) if surround else None
        try:
            with SoundFile(self.path) as file:
                self.rate, self.lossy = file.samplerate, True
                while len(frames := file.read(BLOCK, "float32")):
                    self._file.write(frames.take(order, 1) if order else frames)
                    self.samples += len(frames)
        except sf.LibsndfileError as error:
            raise InputError(f"{self.path}: damaged; it cannot be read on from {self.seconds:.1f} s") from error
        self._file.flush()


def is_unbroken(path: Path, seconds: float) -> bool:
    """Whether the packets add up to `seconds`. libsndfile would stop after a chain's first link, and close up holes."""
    with open_container(path) as container:
        stream, *others = container.streams.audio
        if others:
            return False
        try:
            samples = sum(packet.duration or 0 for packet in container.demux(stream)) - stream.codec_context.delay
        except av.FFmpegError:
            return False
    return bool(abs(samples / OPUS_RATE - seconds) < MAX_MISMATCH)
