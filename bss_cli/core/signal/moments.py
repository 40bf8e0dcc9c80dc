"""The mean and covariance of a recording's channels, in one pass."""

import numpy as np

from bss_cli.core.kernels.arrays import Array, spans
from bss_cli.core.runtime.progress import Progress, no_progress
from bss_cli.core.runtime.threads import in_order
from bss_cli.core.signal.meter import Meter
from bss_cli.core.signal.recording import Recording, require_finite


def moments(recording: Recording, progress: Progress = no_progress, meter: Meter | None = None) -> tuple[Array, Array]:
    """Over the samples that are not digital silence. It refuses NaN and infinity, and feeds any `meter`."""

    def sums(span: tuple[int, int]) -> tuple[Array, Array, int]:
        block = recording.read(*span)
        require_finite(block, span[0], recording.rate)
        if meter:
            meter.add(span[0], block)
        # `@` would hold the GIL for so small a result
        return np.dot(block, block.T), block.sum(1), int(np.count_nonzero(block.any(0)))

    products, total, sounding = np.zeros((recording.channels,) * 2), np.zeros(recording.channels), 0
    pieces = list(spans(recording.samples, recording.piece))
    for done, part in enumerate(in_order(sums, pieces), 1):
        products, total, sounding = products + part[0], total + part[1], sounding + part[2]
        progress(done / len(pieces))
    mean = total / max(sounding, 1)
    return mean, products / max(sounding, 1) - np.outer(mean, mean)
