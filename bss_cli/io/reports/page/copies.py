"""Small copies of a long recording and of its mics, since a browser plays neither one channel nor aligned tracks."""

from collections.abc import Sequence
from pathlib import Path

import av
import numpy as np

from bss_cli.core.kernels.arrays import spans
from bss_cli.core.runtime.threads import each
from bss_cli.io.reports.page.listening import Lane, Reader, readers_of

RATES = (16_000, 24_000, 32_000)
BITS_PER_SAMPLE = 2  # a constant bit rate, at which a browser seeks exactly
BLOCK = 1 << 18


def write_copies(lanes: Sequence[Lane], samples: int, rate: int, folder: Path) -> None:
    """Each under the name of its lane's link. They are MP3, which every browser plays."""
    names = [lane.link.name for lane in lanes if lane.link]
    with readers_of(lanes, rate) as readers:
        each(lambda pair: _write_mp3(folder / pair[0], pair[1], samples, rate), zip(names, readers, strict=True))


def _write_mp3(path: Path, read: Reader, samples: int, rate: int) -> None:
    coded = next((choice for choice in RATES if choice >= rate), RATES[-1])
    with path.open("wb") as file, av.open(file, "w", "mp3") as container:
        stream = container.add_stream("libmp3lame", coded, {"compression_level": "7"}, layout="mono")
        stream.codec_context.bit_rate = BITS_PER_SAMPLE * coded
        for start, stop in spans(samples, BLOCK):
            block = read(start, stop).mean(0, keepdims=True).clip(-1, 1).astype(np.float32)
            frame = av.AudioFrame.from_ndarray(block, "fltp", "mono")
            frame.sample_rate, frame.pts = rate, start
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
