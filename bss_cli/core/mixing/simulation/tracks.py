"""What a recorder keeps of a mic or a feed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter

from bss_cli.core.kernels.arrays import TINY, Array
from bss_cli.core.mixing.simulation.acoustics import Mic

NOMINAL = 0.03  # the RMS of speech on a track whose gain is set well
FRAME = 0.005  # seconds between the gains of a compressor or gate


@dataclass(frozen=True)
class Dynamics:
    """A gain that follows a track's level. Levels are in dB over the nominal one, and gains are in dB."""

    levels: tuple[float, float]
    gains: tuple[float, float]  # at those two levels: a line between them, and flat outside
    attack: float  # seconds
    release: float  # dB per second

    @classmethod
    def automatic_gain(cls, rng: Generator) -> Self:
        lift, slope = rng.uniform(6, 15), rng.uniform(0.4, 0.8)
        return cls((6 - lift / slope, 36), (lift, -30 * slope), rng.uniform(0.02, 0.15), rng.uniform(3, 20))

    @classmethod
    def compressor(cls, rng: Generator) -> Self:
        threshold, slope = rng.uniform(-18, 0), 1 - 1 / rng.uniform(2, 6)
        return cls(
            (threshold, 36), (slope * (3 - threshold), -33 * slope), rng.uniform(0.003, 0.03), rng.uniform(20, 150)
        )

    @classmethod
    def gate(cls, rng: Generator) -> Self:
        threshold = rng.uniform(-22, -10)
        return cls((threshold - 8, threshold), (-rng.uniform(10, 50), 0), 0.004, rng.uniform(40, 150))


class Follower:
    """Runs `Dynamics` over consecutive blocks."""

    def __init__(self, dynamics: Dynamics, rate: int) -> None:
        self._dynamics, self._frame = dynamics, round(FRAME * rate)
        self._level, self._gain = -20.0, float(np.interp(-20, dynamics.levels, dynamics.gains))

    def follow(self, block: Array) -> Array:
        """The gains `(samples,)` for a block `(channels, samples)`."""
        dynamics, starts = self._dynamics, np.arange(0, block.shape[1], self._frame)
        power = np.add.reduceat(np.mean(block**2, axis=0), starts) / (self._frame * NOMINAL**2)
        fall = dynamics.release * FRAME * np.arange(len(starts) + 1)
        levels = np.maximum.accumulate(np.r_[self._level, 10 * np.log10(power + TINY)] + fall) - fall
        keep, wanted = np.exp(-FRAME / dynamics.attack), np.interp(levels[1:], dynamics.levels, dynamics.gains)
        gains = np.r_[self._gain, lfilter([1 - keep], [1, -keep], wanted, zi=[keep * self._gain])[0]]
        self._level, self._gain = levels[-1], gains[-1]
        return np.interp(np.arange(block.shape[1]), np.r_[starts, block.shape[1]], 10 ** (gains / 20)).astype(
            np.float32
        )


@dataclass(frozen=True)
class Input:
    """A track as it is wired: to `mics`, straight to its `source` if it is a feed, or to the recorder's own mix."""

    role: str  # close, feed, room or unused
    kind: str  # such as lavalier, camera, mix or dead
    trims: Array  # (channels,): factors on a well-set gain
    source: int | None = None  # whose close mic or feed it is
    mics: Sequence[Mic] = ()
    dynamics: Dynamics | None = None
    hiss: float = 0.0  # RMS, over the nominal level


@dataclass(frozen=True)
class Track:
    """The truth about some channels of a scene that belong together."""

    channels: tuple[int, ...]  # indices, from 0
    role: str  # close, feed, room or unused
    kind: str  # such as lavalier, camera, mix or dead
    source: int | None  # whose close mic or feed it is
