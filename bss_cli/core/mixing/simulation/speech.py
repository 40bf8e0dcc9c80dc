"""When people speak in a meeting, and how their voices vary.

The lengths of turns, gaps and short words follow six meetings of the AMI Meeting Corpus (Carletta et al., 2006,
CC BY 4.0), as set out by Landini et al. (2022). Each scene draws its own pace from a wider range than theirs.
"""

import numpy as np
from numpy.random import Generator
from scipy.signal import firwin2, oaconvolve

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.mixing.conversation import Schedule, Talker
from bss_cli.core.signal.recording import Recording

BREATH = 0.1  # seconds: one person's turns that lie closer are one turn
OCTAVES = 62.5 * 2.0 ** np.arange(8)  # the frequencies at which a voice's colour is drawn


def schedule_of(times: Array | list[tuple[float, float]], rate: int, samples: int) -> Schedule:
    """From starts and stops in seconds, which may overlap, or pass the end."""
    starts, stops = np.transpose(sorted(map(tuple, times)))
    stops = np.maximum.accumulate(stops)
    new = np.r_[True, starts[1:] > stops[:-1] + BREATH]
    first, last = (np.array([starts[new], stops[np.roll(new, -1)]]) * rate).clip(0, samples).astype(int)
    return Schedule(first[first < last], last[first < last], np.zeros(np.sum(first < last), int))


def meeting_turns(rng: Generator, talkers: int, seconds: float) -> list[list[tuple[float, float]]]:
    """Each talker's turns. Everyone has the floor at least once, and the others put in short words meanwhile."""
    slot = seconds / talkers
    typical, usual_gap, word_rate = rng.uniform(1.8, 5), rng.uniform(-0.9, 0.5), rng.uniform(0.05, 0.3)
    haste = min(1, slot / 10)  # a short scene has shorter turns and gaps
    floors, start = [], haste * rng.uniform(0, 1.5)
    while start < seconds:
        length = np.clip(haste * typical * rng.lognormal(0, 1), 0.3 * haste, min(30, 0.7 * slot))
        floors.append((start, min(start + length, seconds)))
        start += length + np.clip(haste * rng.laplace(usual_gap, 0.75), -length / 2, 0.15 * slot)
    shares = rng.dirichlet(np.full(talkers, rng.uniform(1, 6))) + 0.05 / talkers
    holders = [int(rng.integers(talkers))]
    for _ in floors[1:]:
        claims = shares * np.where(np.arange(talkers) == holders[-1], 0.4, 1)
        holders.append(int(rng.choice(talkers, p=claims / claims.sum())))
    longer = np.argsort(-np.diff(floors)[:, 0])[: max(talkers, len(floors) // 2)]
    for talker, floor in enumerate(rng.choice(longer, talkers, replace=False)):
        holders[floor] = talker
    turns: list[list[tuple[float, float]]] = [[] for _ in range(talkers)]
    for holder, (start, stop) in zip(holders, floors, strict=True):
        turns[holder].append((start, stop))
        for at in rng.uniform(start, stop, rng.poisson(word_rate * (stop - start)) if talkers > 1 else 0):
            listener = (holder + rng.integers(1, talkers)) % talkers
            turns[listener].append((at, at + np.clip(rng.lognormal(np.log(0.5), 0.75), 0.15, 3)))
    return turns


class Voice(Talker):
    """A talker whose colour is drawn, so that the mic of the dry recording is no cue to who they are.

    Colour and level also vary a little from turn to turn.
    """

    def __init__(self, rng: Generator, speech: Recording, schedule: Schedule, samples: int, gain: float) -> None:
        super().__init__(speech, schedule, samples)
        turns = len(schedule.starts)
        colours = rng.normal(0, 1) * np.arange(len(OCTAVES)) + rng.normal(0, 2.5, len(OCTAVES))
        colours = colours + rng.normal(0, 1, (turns, len(OCTAVES)))
        colours -= colours[:, 2:5].mean(axis=1, keepdims=True)  # the octaves that hold most of the power
        self._gains = gain * 10 ** ((colours + rng.normal(0, 2, (turns, 1)).clip(-5, 5)) / 20)

    def _spoken(self, turn: int, start: int, stop: int) -> Array:
        half, hertz = self.rate // 125, np.linspace(0, self.rate / 2, self.rate // 100)
        taps = firwin2(2 * half + 1, hertz, np.interp(hertz, OCTAVES, self._gains[turn]), fs=self.rate)
        return oaconvolve(
            self._speech.read(start - half, stop + half)[0].astype(np.float32), taps.astype(np.float32), "valid"
        )
