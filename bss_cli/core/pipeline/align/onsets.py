"""Where a passage of one track may lie in another, judged by when their bands grow louder and softer."""

from functools import cached_property

import numpy as np

from bss_cli.core.kernels.arrays import TINY, Array, power, spans
from bss_cli.core.pipeline.align.views import RATE, samples_of
from bss_cli.core.runtime.threads import in_order
from bss_cli.core.signal.convolution import correlate
from bss_cli.core.signal.recording import Recording
from bss_cli.core.signal.stft import Stft

HOP = 160
FRAME_RATE = RATE // HOP
BAND_EDGES = np.array([5, 11, 18, 27, 38, 53, 73, 100, 136])  # in bins of 25 Hz
MAX_CHANGE_DB = 4  # a track's own talker starts far more sharply than the bleed that it shares, and must not prevail
STEPS_PER_DB = 30  # for storing a change in a byte
FRAMES_AT_A_TIME = 1024
PREFERENCE, NEAR = 0.3, 10 * FRAME_RATE
MIN_APART = 10  # frames between two candidates


class Onsets:
    """The changes of level in a low view. They take 1.4 MB per hour, and are measured when first needed."""

    def __init__(self, view: Recording) -> None:
        self._view, self.frames = view, view.samples // HOP

    @cached_property
    def changes(self) -> Array:
        """`(bands, frames)`."""
        return np.hstack(list(in_order(self._measured, spans(max(self.frames, 1), FRAMES_AT_A_TIME))))

    def _measured(self, span: tuple[int, int]) -> Array:
        signal = samples_of(self._view, (span[0] - 2) * HOP, (span[1] - span[0] + 3) * HOP)
        bands = np.add.reduceat(power(Stft(HOP, 2).transform(signal)), BAND_EDGES, axis=1)[:, :-1]
        levels = 10 * np.log10(bands.T + TINY)
        return (STEPS_PER_DB * np.clip(levels[:, 2:] - levels[:, :-2], -MAX_CHANGE_DB, MAX_CHANGE_DB)).astype(np.int8)


def candidates(passage: Array, changes: Array, count: int, expected: int) -> list[tuple[int, float]]:
    """The best frames of `changes` for `passage` to start at, each with its score in standard deviations.

    The passage may hang over either end. Of equal matches, as in a loop, the nearest to `expected` wins.
    """
    length, pattern = passage.shape[1], (passage - passage.mean(1, keepdims=True)).astype(np.float32)
    padded, found = np.pad(changes, ((0, 0), (length, length - 1))), []
    pieces = (padded[:, start : stop + length - 1] for start, stop in spans(changes.shape[1] + length, 7 * length))
    scores = np.hstack([correlate(piece.astype(np.float32), pattern).sum(0) for piece in pieces])
    scores /= scores.std() + TINY
    scores *= 1 + PREFERENCE / (1 + np.abs(np.arange(len(scores), dtype=np.float32) - length - expected) / NEAR)
    for _ in range(count):
        best = int(scores.argmax())
        found.append((best - length, float(scores[best])))
        scores[max(best - MIN_APART, 0) : best + MIN_APART] = 0
    return found
