"""Who speaks when, read off the finished stems."""

import numpy as np

from bss_cli.core.kernels.arrays import TINY, Array, ceil_div, runs
from bss_cli.core.models.voice.network import bands, listen
from bss_cli.core.runtime.threads import each
from bss_cli.core.signal.points import Points, short_frames
from bss_cli.core.signal.recording import Window
from bss_cli.core.signal.smoothing import dilated, moving_mean
from bss_cli.core.signal.turns import GivenTurns, Turn

CELL_SECONDS = 0.02
SPEAKING = 0.005  # a stem's power, over its mean while it leads
NOT_LEAK = 0.02  # a stem's share of the power of all the stems
MAX_PAUSE_SECONDS, MIN_TURN_SECONDS = 0.5, 0.15
JUDGED_SECONDS = 0.5  # to each side, over which a sound is judged to be speech or not
MIN_SPEECH = 0.2  # the share of a source's sound that is speech, if it is a talker


class StemLevels:
    """The energy of each stem in each cell of time, and how much it sounds like speech, gathered block by block."""

    def __init__(self, stems: int, samples: int, rate: int) -> None:
        self._cell, self._rate, self._samples = max(round(CELL_SECONDS * rate), 1), rate, samples
        self._energy, self._speech = np.zeros((2, stems, ceil_div(samples, self._cell)), np.float32)

    def measure(self, start: int, block: Array) -> Array:
        """What `add` takes, of a `block` `(stems, samples)` at about unit level. Any thread may call this."""
        edges = np.arange(-(start % self._cell), block.shape[1], self._cell).clip(0)
        sums, squares = (np.add.reduceat(values, edges, 1) for values in (block, block * block))
        energy = (squares - sums**2 / np.diff(edges, append=block.shape[1])).clip(0)  # a DC offset is no speech
        speech, hop = np.zeros_like(energy), short_frames(self._rate).hop
        louder = dilated(energy > NOT_LEAK * energy.sum(0), 4)

        def judge(n: int) -> None:
            """A stem's louder cells are judged end to end, and the rest stay in doubt."""
            kept = louder[n].repeat(np.diff(edges, append=block.shape[1]))
            points = Points.of(Window(block[n][kept][None], self._rate))
            odds, cells = listen(bands(points.energy, points.bin_hz)).speech, np.arange(louder[n].sum()) + 0.5
            speech[n, louder[n]] = np.interp(cells * self._cell / hop, range(len(odds)), odds)

        each(judge, np.flatnonzero(louder.any(1)).tolist())
        return np.array([energy, speech])

    def add(self, start: int, measured: Array) -> None:
        cells = slice(start // self._cell, start // self._cell + measured.shape[2])
        self._energy[:, cells] += measured[0]
        self._speech[:, cells] = measured[1]

    def turns(self, sources: list[int], *, one_mic: bool) -> list[Turn]:
        """Of the stems `sources`, numbered by their place there. Levels compare only between stems of `one_mic`."""
        energy, seconds = moving_mean(self._energy[sources], 1), self._cell / self._rate
        total, turns = energy.sum(0) + TINY, []
        for number, (own, speech) in enumerate(zip(energy, self._speech[sources], strict=True)):
            usual = float(own**0.5 @ own / (np.sum(own**0.5) + TINY)) / 2  # pauses do not lower it
            sounding = own > SPEAKING * usual
            if one_mic:
                sounding &= own > NOT_LEAK * total
            elif usual < 1e-3 * total.mean():
                continue  # the track of someone who never speaks
            speaking = _speech_among(sounding, speech, own, round(JUDGED_SECONDS / seconds))
            for start, stop in runs(~speaking):
                speaking[start:stop] = start > 0 and stop < len(own) and (stop - start) * seconds < MAX_PAUSE_SECONDS
            turns += [
                Turn(number, float(start * seconds), float(min(stop * seconds, self._samples / self._rate)))
                for start, stop in runs(speaking)
                if (stop - start) * seconds >= MIN_TURN_SECONDS
            ]
        return sorted(turns, key=lambda turn: turn.start)

    def stems_of(self, given: GivenTurns) -> list[int]:
        """For each of the given speakers, the stem that has most of its sound in their turns."""
        from scipy.optimize import linear_sum_assignment

        speaking, seconds = np.zeros((len(given.names), self._energy.shape[1]), np.float32), self._cell / self._rate
        for turn in given.turns:
            speaking[turn.source, int(turn.start / seconds) : int(turn.stop / seconds) + 1] = 1
        levels = np.sqrt(self._energy)
        shared = speaking @ (levels / (levels.sum(0) + 0.1 * levels.mean() + TINY)).T
        return linear_sum_assignment(np.log(shared + 1e-3), maximize=True)[1].tolist()


def _speech_among(sounding: Array, log_odds: Array, energy: Array, half: int) -> Array:
    """Music, ringing and knocks are nobody's turn. But a source that never speaks is active whenever it sounds."""
    weights = np.sqrt(energy) * sounding
    evidence = moving_mean(np.array([weights * log_odds.clip(-6, 6)]), half)[0]
    speaking = sounding & (evidence >= 0)
    return speaking if speaking.sum() >= MIN_SPEECH * sounding.sum() else sounding
