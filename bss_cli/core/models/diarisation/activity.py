"""What diarising finds: who sounds when and from where, and how sure the count is."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.signal.excerpt import Excerpt
from bss_cli.core.signal.recording import Window

CELL = 4  # short frames in a cell, which is the step of a source's activity


@dataclass(frozen=True)
class Conversation:
    """Sources that take turns, so that each is often heard alone."""

    cell: int  # samples
    present: Array  # (talkers, cells): the probability that each is heard
    alone: Array  # the same that nobody else is
    places: list[Array]  # per talker, `(places, cells)`: how much of the sound comes from each
    labelled: Array  # (talkers, cells): whether the user's turns say that each speaks

    @property
    def cell_centres(self) -> Array:
        """In samples. Frame t is centred on hop t."""
        return (np.arange(self.present.shape[1]) + (CELL - 1) / (2 * CELL)) * self.cell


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
