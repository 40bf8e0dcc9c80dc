"""Who spoke when, read off the levels of the stems."""

import numpy as np

from bss_cli.core.kernels.arrays import TINY, Array, ceil_div, runs
from bss_cli.core.signal.smoothing import moving_mean
from bss_cli.core.signal.turns import Turn

CELL_SECONDS = 0.02
SPEAKING = 0.005  # a stem's power, over its mean while it leads
NOT_LEAK = 0.02  # a stem's share of the power of all the stems
MAX_PAUSE_SECONDS, MIN_TURN_SECONDS = 0.5, 0.15


class StemLevels:
    """The energy of each stem in each cell of time, gathered block by block."""

    def __init__(self, stems: int, samples: int, rate: int) -> None:
        self._cell, self._rate, self._samples = max(round(CELL_SECONDS * rate), 1), rate, samples
        self._energy = np.zeros((stems, ceil_div(samples, self._cell)), np.float32)

    def add(self, start: int, block: Array) -> None:
        """`block` is `(stems, samples)`, at about unit level."""
        edges = np.arange(-(start % self._cell), block.shape[1], self._cell).clip(0)
        sums, squares = (np.add.reduceat(each, edges, 1) for each in (block, block * block))
        variation = squares - sums**2 / np.diff(edges, append=block.shape[1])  # a DC offset is no speech
        self._energy[:, start // self._cell :][:, : len(edges)] += variation.clip(0)

    def turns(self, sources: list[int], *, one_mic: bool) -> list[Turn]:
        """Of the stems `sources`, numbered by their place there. Levels compare only between stems of `one_mic`."""
        energy, seconds = moving_mean(self._energy[sources], 1), self._cell / self._rate
        total, turns = energy.sum(0) + TINY, []
        for number, own in enumerate(energy):
            usual = float(own**0.5 @ own / (np.sum(own**0.5) + TINY)) / 2  # pauses do not lower it
            speaking = own > SPEAKING * usual
            if one_mic:
                speaking &= own > NOT_LEAK * total
            elif usual < 1e-3 * total.mean():
                continue  # the track of someone who never speaks
            for start, stop in runs(~speaking):
                speaking[start:stop] = start > 0 and stop < len(own) and (stop - start) * seconds < MAX_PAUSE_SECONDS
            turns += [
                Turn(number, float(start * seconds), float(min(stop * seconds, self._samples / self._rate)))
                for start, stop in runs(speaking)
                if (stop - start) * seconds >= MIN_TURN_SECONDS
            ]
        return sorted(turns, key=lambda turn: turn.start)
