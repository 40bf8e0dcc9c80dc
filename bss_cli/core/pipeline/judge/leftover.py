"""Whether the sound of every track is in some stem, over the whole recording. What is not is kept as the leftover."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bss_cli.core.kernels.arrays import Array, percentile, runs
from bss_cli.core.pipeline.align.timeline import Timeline
from bss_cli.core.pipeline.render import Output
from bss_cli.core.pipeline.roles.tracks import MIX, NOISE, NOT_ASKED, Roles
from bss_cli.core.signal.levels import FLOOR_PERCENTILE
from bss_cli.core.signal.meter import CELLS_PER_SECOND, Meter
from bss_cli.core.signal.recording import Derived, Recording
from bss_cli.core.signal.smoothing import dilated, ringing

OVER_FLOOR, UNDER_MEAN = 10, 0.03  # a channel's power counts as sound from this far over its floor, and under its mean
UNACCOUNTED = 30  # a channel's power over that of all the stems, each as a share of its own channel's mean
MIN_CELLS = 3  # so that a word counts, and a tap on one mic does not
FADE_SECONDS = 0.05


class Lost(NamedTuple):
    start: int  # in samples
    stop: int
    channel: int  # the one that has most of the sound


class Accounts:
    """The power of the stems over time, to set against that of the tracks."""

    def __init__(self, stems: Sequence[Output], recording: Recording, *, images: bool) -> None:
        rows = [(n, k if images else place) for n, stem in enumerate(stems) for place, k in enumerate(stem.own)]
        self._rows, self._shares = tuple(np.transpose(rows)), [share for stem in stems for share in stem.own.values()]
        self._meter = Meter(len(rows), recording.samples, recording.rate)

    def add(self, start: int, block: Array) -> None:
        """`block` is `(stems, channels, samples)`. Any thread may call this."""
        if self._shares:
            self._meter.add(start, block, self._rows)

    def leftover(self, timeline: Timeline, inputs: Meter, roles: Roles) -> "Leftover | None":
        """A track that was only inferred to be of no use is checked too. Stems made by known filters are not."""
        if not self._shares:
            return None
        channels = [k for t in roles.tracks if t.role != "unused" or t.cause not in ("", MIX) for k in t.channels]
        powers, stems = inputs.powers[channels], self._shares @ self._meter.powers
        powers /= powers[:, powers.any(0)].mean(1, keepdims=True) + np.finfo(float).tiny
        floors = np.array([[percentile(row[row >= 1e-9 * row.max()], FLOOR_PERCENTILE)] for row in powers])
        floors[np.isin(channels, [k for t in roles.tracks if t.cause == NOT_ASKED for k in t.channels])] = 0
        accounted = ringing(np.maximum(stems, np.roll(stems, -1)))  # another mic may hear a sound sooner, or for longer
        # A track that shares no sound with the others is accounted for by its own stem alone.
        apart = [k for track in roles.tracks if track.cause in (NOISE, NOT_ASKED) for k in track.channels]
        accounted = accounted * ~np.isin(channels, apart)[:, None]
        lost = powers > np.maximum(np.maximum(OVER_FLOOR * floors, UNDER_MEAN), UNACCOUNTED * accounted)
        for absence in timeline.absences:  # the crackle of a mic that has failed is nobody's sound
            cells = slice(int(absence.start * CELLS_PER_SECOND), int(absence.stop * CELLS_PER_SECOND) + 1)
            lost[np.equal(channels, absence.channel), cells] = False
        # Mics that hear one sound need only the best of them to be kept.
        groups = [*([channels.index(k)] for k in apart), [n for n, k in enumerate(channels) if k not in apart]]
        found = [
            Lost(
                start * inputs.cell,
                stop * inputs.cell,
                channels[rows[(powers * lost)[rows, start:stop].sum(1).argmax()]],
            )
            for rows in groups
            for start, stop in runs(dilated(lost[rows].any(0)[None], CELLS_PER_SECOND)[0]).tolist()
            if lost[rows, start:stop].any(0).sum() >= MIN_CELLS
        ]
        return Leftover(timeline.recording, found) if found else None


class Leftover(Derived):
    """One channel that holds the lost sound where it was, and silence elsewhere."""

    def __init__(self, recording: Recording, lost: Sequence[Lost]) -> None:
        super().__init__(recording)
        self._recording, self.channels = recording, 1
        self.lost = [each._replace(stop=min(each.stop, self.samples)) for each in lost]

    @property
    def times(self) -> list[list[float]]:
        """The start and stop in seconds of each stretch that holds sound."""
        merged: list[list[float]] = []
        for start, stop, _ in sorted(self.lost):
            if merged and start <= merged[-1][1]:
                merged[-1][1] = max(merged[-1][1], stop)
            else:
                merged.append([start, stop])
        return np.round(np.divide(merged, self.rate), 2).tolist()

    def _read(self, start: int, stop: int) -> Array:
        block = np.zeros((1, stop - start))
        for each in self.lost:
            if (first := max(start, each.start)) < (last := min(stop, each.stop)):
                inside = np.minimum(np.arange(first, last) - each.start, each.stop - np.arange(first, last))
                fade = np.minimum(inside / (FADE_SECONDS * self.rate), 1)
                block[0, first - start : last - start] += fade * self._recording.read(first, last)[each.channel]
        return block
