"""Talkers who take turns: when each has the floor, what they say then, and when they can really be heard."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from bss_cli.core.kernels.arrays import Array, ceil_div, spans
from bss_cli.core.mixing.drawing import stream
from bss_cli.core.signal.recording import Recording
from bss_cli.core.signal.turns import Turn
from bss_cli.errors import OptionError
from bss_cli.options.mix import MixOptions
from bss_cli.options.shapes import Range

FADE = 0.01  # seconds at each end of a turn, so that the cut does not click
PLACES = 5  # that a talker who sways speaks from; the first is the seat
FRAME = 0.01  # seconds in which speech is either heard or not
SILENCE_DB = -25  # a frame this far under the talker's level is silent
MIN_PAUSE = 0.5  # seconds of silence that part two stretches of speech


@dataclass(frozen=True)
class Schedule:
    """One talker's turns, in order."""

    starts: Array  # (turns,), in samples
    stops: Array
    places: Array  # which place each is spoken from, for a talker who sways

    @property
    def samples(self) -> int:
        return int(np.sum(self.stops - self.starts))

    def during(self, start: int, stop: int) -> range:
        """The turns that touch a range of samples."""
        return range(np.searchsorted(self.stops, start, "right"), np.searchsorted(self.starts, stop))

    def place_at(self, start: int, stop: int) -> Array:
        """For each sample of a range, the place of the latest turn."""
        return self.places[np.searchsorted(self.starts, np.arange(start, stop), "right") - 1]


def draw_schedules(settled: MixOptions, talkers: int, samples: int, rate: int) -> list[Schedule]:
    """Everyone speaks once, and then the floor tends to go to whoever is furthest behind their share."""
    rng = stream(settled.seed, "turns")
    lengths, gaps = Range.of(settled.turns or 0), Range.of(settled.gaps or 0)
    shares = np.array(settled.shares or np.ones(talkers))
    turns: list[list[tuple[int, int]]] = [[] for _ in range(talkers)]
    spoken, busy_until = np.zeros((2, talkers), int)
    start = 0
    while True:
        claims = spoken * shares.max() / shares + rng.uniform(0, lengths.low + lengths.high, talkers) * rate
        talker = np.argmin(claims if spoken.all() else np.where(spoken > 0, np.inf, claims))
        start = max(start, busy_until[talker])
        if start + 2 * FADE * rate > samples:
            break
        stop = min(start + round(rng.uniform(lengths.low, lengths.high) * rate), samples)
        turns[talker].append((start, stop))
        spoken[talker] += stop - start
        busy_until[talker] = stop
        if stop == samples and spoken.all():
            break
        start = max(stop + round(rng.uniform(gaps.low, gaps.high) * rate), (start + stop) // 2)
    if not spoken.all():
        raise OptionError(
            "turns",
            f"only {np.count_nonzero(spoken)} of {talkers} talkers get a turn in {samples / rate:g} s; "
            "shorten the turns, or lengthen `duration`",
        )
    return [
        Schedule(starts, stops, stream(settled.seed, f"places {k}").integers(PLACES, size=len(starts)))
        for k, (starts, stops) in enumerate(map(np.transpose, turns))
    ]


class Talker(Recording):
    """`speech` cut into turns. Each turn goes on where the last one stopped."""

    def __init__(self, speech: Recording, schedule: Schedule, samples: int) -> None:
        self.rate, self.channels, self.samples = speech.rate, speech.channels, samples
        self._speech, self.schedule = speech, schedule
        self._delays = schedule.stops - np.cumsum(schedule.stops - schedule.starts)  # of each turn, behind `speech`

    def _read(self, start: int, stop: int) -> Array:
        block = np.zeros((self.channels, stop - start))
        for turn in self.schedule.during(start, stop):
            begin, end, delay = int(self.schedule.starts[turn]), int(self.schedule.stops[turn]), int(self._delays[turn])
            first, last = max(begin, start), min(end, stop)
            times = np.arange(first, last)
            fade = np.minimum(np.minimum(times - begin + 1, end - times) / (FADE * self.rate), 1)
            block[:, first - start : last - start] = fade * self._spoken(turn, first - delay, last - delay)
        return block

    def _spoken(self, turn: int, start: int, stop: int) -> Array:
        return self._speech.read(start, stop)


def audible_turns(talkers: list[Talker], levels: Array) -> list[Turn]:
    """The scheduled turns without their silences, by start. `levels` is each talker's RMS while they have the floor."""
    rate, frame = talkers[0].rate, round(FRAME * talkers[0].rate)
    turns = []
    for k, talker in enumerate(talkers):
        for start, stop in zip(talker.schedule.starts.tolist(), talker.schedule.stops.tolist(), strict=True):
            pieces = spans(ceil_div(stop - start, frame) * frame, 1024 * frame)
            rms = np.hstack([talker.read(start + a, start + b).reshape(-1, frame).std(axis=1) for a, b in pieces])
            heard = np.flatnonzero(rms > levels[k] * 10 ** (SILENCE_DB / 20))
            for first, last in _stretches(heard, MIN_PAUSE / FRAME):
                turns.append(Turn(k, (start + first * frame) / rate, min(start + last * frame, stop) / rate))
    return sorted(turns, key=lambda turn: turn.start)


def _stretches(frames: Array, pause: float) -> list[tuple[int, int]]:
    """`(start, stop)` of the runs in rising frame numbers. Only a gap of `pause` frames or more ends a run."""
    edges = [*np.flatnonzero(np.diff(frames, prepend=-np.inf) > pause), len(frames)]
    return [(int(frames[first]), int(frames[last - 1]) + 1) for first, last in pairwise(edges)]
