"""A recording with its mishaps undone."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.pipeline.align.links import weighted_quantile
from bss_cli.core.signal.absence import Absence
from bss_cli.core.signal.recording import Derived, Recording
from bss_cli.core.signal.section import Section
from bss_cli.core.signal.warping import TimeMap, Warped

RAMP = 0.02  # seconds over which a gain changes


class GainStep(NamedTuple):
    channel: int
    seconds: float
    db: float


class Mended(Derived):
    """Some channels are read along a time map, at other gains, or muted. The rest are untouched."""

    def __init__(
        self,
        recording: Recording,
        absences: Sequence[Absence] = (),
        time_maps: Mapping[int, TimeMap] | None = None,
        steps: Sequence[GainStep] = (),
    ) -> None:
        super().__init__(recording)
        self._recording, self._absences = recording, absences
        self._moved = {
            k: Warped(Section(recording, 0, self.samples, [k]), time_map, self.rate)
            for k, time_map in (time_maps or {}).items()
        }
        self._gains = {k: self._course([each for each in steps if each.channel == k]) for k, _, _ in steps}

    def _course(self, steps: Sequence[GainStep]) -> tuple[Array, Array]:
        """Samples, and the gains at them that keep a channel at its median level."""
        times, levels = np.array([step.seconds for step in steps]), np.cumsum([0, *(step.db for step in steps)])
        usual = weighted_quantile(levels, np.diff(times, prepend=0, append=self.seconds))
        gains = 10 ** ((usual - levels) / 20)
        return np.add.outer(times, [-RAMP / 2, RAMP / 2]).ravel() * self.rate, gains.repeat(2)[1:-1]

    def _read(self, start: int, stop: int) -> Array:
        audio = np.array(self._recording.read(start, stop))
        for k, moved in self._moved.items():
            audio[k] = moved.read(start, stop)[0]
        for k, course in self._gains.items():
            audio[k] *= np.interp(np.arange(start, stop), *course)
        for each in self._absences:
            first, last = (max(round(seconds * self.rate) - start, 0) for seconds in (each.start, each.stop))
            audio[each.channel, first:last] = 0
        return audio
