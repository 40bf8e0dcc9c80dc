"""What a recogniser is given: one speaker's turns end to end, without the silence and the leaks between them.

Whisper takes 30 s at a time, whatever it is given. Packed turns cost it the least work, and lend a short word context.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bss_cli.core.kernels.arrays import TINY, Array, spans
from bss_cli.core.pipeline.turns import StemLevels
from bss_cli.core.signal.recording import Derived, Recording, Stacked
from bss_cli.core.signal.resampling import Resampled
from bss_cli.core.signal.turns import Turn

RATE = 16_000
MAX_SAMPLES = 28 * RATE
MARGIN = RATE // 5  # kept to each side of a turn, for its soft start and its decay
PAUSE = 3 * RATE // 10  # put after each turn
CUT = RATE // 5  # the length of the quiet moment in which a long turn is cut
LEVEL = 0.05  # the RMS of a passage, since voice detection and Whisper both depend on it

Span = tuple[int, int]  # samples


class Speech(Derived):
    """A stem as a recogniser hears it: at 16 kHz, and by the channel that is loudest in each range."""

    def __init__(self, stem: Recording) -> None:
        self._stem = stem if stem.rate == RATE else Resampled(stem, RATE)
        super().__init__(self._stem)
        self.channels = 1

    def _read(self, start: int, stop: int) -> Array:
        audio = self._stem.read(start, stop)
        return audio[None, audio.var(1).argmax()]


@dataclass(frozen=True)
class Passage:
    speech: Speech
    source: int
    spans: Sequence[Span]

    @property
    def edges(self) -> Array:
        """`(spans, 2)`: where each span lies in the audio, in seconds."""
        lengths = np.diff(self.spans)[:, 0]
        stops = np.cumsum(lengths + PAUSE) - PAUSE
        return np.transpose([stops - lengths, stops]) / RATE

    def audio(self) -> Array:
        parts = (self.speech.read(*span)[0] for span in self.spans)
        audio = np.hstack([np.pad(part - part.mean(), (0, PAUSE)) for part in parts])
        return (audio * (LEVEL / (audio.std() + TINY))).astype(np.float32)


def pack(speech: Speech, source: int, turns: Iterable[Turn]) -> list[Passage]:
    """The passages of one source, in order of time."""
    packed, room = list[list[Span]](), 0
    for whole in _with_margins([turn for turn in turns if turn.source == source], speech.samples):
        for start, stop in _cut_to_fit(speech, *whole):
            if stop - start > room:
                packed.append([])
                room = MAX_SAMPLES
            packed[-1].append((start, stop))
            room -= stop - start + PAUSE
    return [Passage(speech, source, each) for each in packed]


def _with_margins(turns: Iterable[Turn], samples: int) -> list[Span]:
    merged: list[Span] = []
    for turn in sorted(turns, key=lambda turn: turn.start):
        start, stop = max(round(turn.start * RATE) - MARGIN, 0), min(round(turn.stop * RATE) + MARGIN, samples)
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(stop, merged[-1][1])
        elif start < stop:
            merged.append((start, stop))
    return merged


def _cut_to_fit(speech: Speech, start: int, stop: int) -> Iterator[Span]:
    while stop - start > MAX_SAMPLES:
        first, last = start + MAX_SAMPLES // 2, min(start + MAX_SAMPLES, stop - RATE)
        energy = np.cumsum(np.diff(speech.read(first, last)[0]) ** 2)
        cut = first + int(np.argmin(energy[CUT:] - energy[:-CUT])) + CUT // 2
        yield start, cut
        start = cut
    yield start, stop


def find_turns(stems: Sequence[Speech], *, one_mic: bool) -> list[Turn]:
    """For the stems of a method that gives no turns."""
    together = Stacked(stems)
    pieces = list(spans(together.samples, together.piece))
    level = np.sqrt(np.mean([together.read(*span).var(1).sum() for span in pieces])) + TINY
    levels = StemLevels(len(stems), together.samples, RATE)
    for start, stop in pieces:
        levels.add(start, levels.measure(start, (together.read(start, stop) / level).astype(np.float32)))
    return levels.turns(list(range(len(stems))), one_mic=one_mic)
