"""Writing a stream of blocks as one file per source."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from bss_cli.core.kernels.arrays import Array, spans
from bss_cli.core.runtime.threads import each
from bss_cli.core.signal.recording import Recording
from bss_cli.io.audio import FORMATS, AudioFile, AudioWriter, write_together


def write_stems(
    paths: Sequence[Path],
    blocks: Iterable[Array],
    rate: int,
    widths: Sequence[int],
    samples: int,
    encoding: str,
    time_reference: int | None = None,
) -> tuple[float, float]:
    """Write blocks `(sources, channels, samples)`, of whose channels each stem has the first `widths`.

    Gives the gain that kept integers from clipping, and their peak. The gain is known only after the last block,
    so integer stems are written as floats first.
    """
    peak = 0.0
    with ExitStack() as stack:
        writers = [
            stack.enter_context(AudioWriter(path, rate, width, samples, time_reference=time_reference))
            for path, width in zip(paths, widths, strict=True)
        ]
        for block in blocks:
            write_together(writers, [stem[:width] for stem, width in zip(block, widths, strict=True)])
            if encoding != "float32":
                peak = max(peak, float(np.abs(block).max()))
    if encoding == "float32":
        return 1.0, peak
    full_scale = 1 - 2.0 ** (1 - FORMATS[encoding][1])
    gain = full_scale / max(peak, full_scale)
    each(lambda path: _quantise(path, gain, encoding), paths)
    return gain, peak


def _quantise(path: Path, gain: float, encoding: str) -> None:
    floats = path.replace(path.with_suffix(".float"))
    with AudioFile(floats) as stem:
        write_copy(path, stem, encoding, gain, stem.time_reference)
    floats.unlink()


def write_copy(
    path: Path, audio: Recording, encoding: str = "float32", gain: float = 1.0, time_reference: int | None = None
) -> Path:
    with AudioWriter(path, audio.rate, audio.channels, audio.samples, encoding, time_reference) as writer:
        for span in spans(audio.samples, audio.piece):
            writer.write(gain * audio.read(*span))
    return path
