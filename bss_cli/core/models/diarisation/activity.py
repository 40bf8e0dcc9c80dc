"""What diarising finds: who sounds when and from where, and how sure the count is."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bss_cli.core.kernels.arrays import TINY, Array, percentile
from bss_cli.core.signal.excerpt import Excerpt
from bss_cli.core.signal.recording import Window
from bss_cli.core.signal.smoothing import moving_mean

CELL = 4  # short frames in a cell, which is the step of a source's activity


@dataclass(frozen=True)
class Conversation:
    """Sources that take turns, so that each is often heard alone."""

    cell: int  # samples
    activity: Array  # (places + 1, cells): the share of each cell that each place owns, and last the noise
    talkers: list[Array]  # the places of each
    labelled: Array  # (talkers, cells): whether the user's turns say that each speaks

    @property
    def cell_centres(self) -> Array:
        """In samples. Frame t is centred on hop t."""
        return (np.arange(self.activity.shape[1]) + (CELL - 1) / (2 * CELL)) * self.cell

    def shares(self, half: int) -> Array:
        """Of each talker. One who is said to speak is taken to be heard, even under a louder one."""
        own = np.array([self.activity[places].sum(0) for places in self.talkers])
        return np.maximum(sound_shares(own, self.activity, half), np.float32(0.25) * self.labelled)


def sound_shares(own: Array, every: Array, half: int) -> Array:
    """The share of all the activity that each row of `own` has within `half` cells. It falls to 0 in pauses."""
    total = every.sum(0, keepdims=True)
    return moving_mean(own, half) / (moving_mean(total, half) + 0.2 * percentile(total, 75) + TINY)


class RoughStems(NamedTuple):
    """Sources that sound at once, as the first mic through their masks. Only their levels are of use."""

    excerpt: Excerpt
    stems: Window


class Rival(NamedTuple):
    """The likeliest grouping with one source fewer or one more, and where it differs. Stems count from 0."""

    probability: float
    stem: int | None  # that would go, or that would be split; None if the new source is now taken for noise
    other: int | None  # that the stem would be joined to, if it is not noise
    seconds: float  # when the sound in question is plainest


@dataclass(frozen=True)
class Count:
    """How sure the number of stems is."""

    probability: float  # that there are just as many sources as stems
    likeliest: int
    fewer: Rival | None
    more: Rival


@dataclass(frozen=True)
class Activity:
    """The value of the diarising stage."""

    sources: int
    heard: Conversation | RoughStems
    count: Count

    def chance_of(self, sources: int) -> float:
        """That there are so many sources or, if that is not this count, that the truth lies on that side of it."""
        rival = self.count.fewer if sources < self.sources else self.count.more
        return self.count.probability if sources == self.sources else rival.probability if rival else 0
