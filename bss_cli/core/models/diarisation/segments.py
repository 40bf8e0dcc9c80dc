"""A recording as segments of half a second. Where people take turns, most of them hold one voice."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bss_cli.core.kernels.arrays import TINY, Array, percentile
from bss_cli.core.models.diarisation.activity import CELL
from bss_cli.core.signal.points import Points
from bss_cli.core.signal.smoothing import across_frames

SEGMENT = 4 * CELL  # frames
UNLABELLED = -1


@dataclass(frozen=True)
class Segments:
    directions: Array  # (bins, mics, segments, SEGMENT): unit vectors
    sound: Array  # (bins, segments, SEGMENT): from 0 at the noise floor to 1 far over it
    pauses: Array  # the same shape: 1 where nobody speaks, so that a point holds noise or a source that never stops
    speakers: Array  # (1, segments, SEGMENT): who alone speaks by the user's turns, or else `UNLABELLED`

    @classmethod
    def of(cls, points: Points, speakers: Array) -> Self:
        levels, sounding = across_frames(np.log(points.energy + TINY).mean(0), 0.25), points.energy.any(0)
        quietest = sounding & (levels <= percentile(levels[sounding], 8)) if sounding.any() else sounding
        parts = points.directions, points.sound, (points.quiet | quietest).astype(np.float32), speakers[None]
        return cls(*(each.reshape(*each.shape[:-1], -1, SEGMENT) for each in parts))

    def __len__(self) -> int:
        return self.sound.shape[1]

    def take(self, numbers: Array) -> "Segments":
        return Segments(*(each.take(numbers, -2) for each in vars(self).values()))

    def followed_by(self, other: "Segments") -> "Segments":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Segments(*(np.concatenate(pair, -2) for pair in pairs))

    def points(self) -> tuple[Array, Array, Array]:
        """`directions`, `sound` and `pauses`, with the segments end to end."""
        directions, sound, pauses, _ = (each.reshape(*each.shape[:-2], -1) for each in vars(self).values())
        return directions, sound, pauses
