"""The value of the first stage: one recording, the tracks that it was made from, and where each was absent."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise
from typing import Self

from bss_cli.core.pipeline.align.alignment import Alignment
from bss_cli.core.signal.absence import Absence
from bss_cli.core.signal.recording import Recording
from bss_cli.core.signal.section import section
from bss_cli.core.signal.warping import TimeMap


@dataclass(frozen=True)
class Timeline:
    """Channels and inputs are numbered from 0. An input is a file, a stream or an array."""

    recording: Recording  # all channels on one clock, from the earliest start to the latest end
    groups: Sequence[tuple[int, ...]]  # the channels that each recorder wrote together
    inputs: Sequence[int]  # the input that each group comes from, or the first of its parts
    alignments: Sequence[Alignment] = ()  # one per input, or none if no aligning was tried
    lead_seconds: float = 0.0  # how long before the first input's start the recording begins
    absences: Sequence[Absence] = ()  # on the recording's clock, which is also that of the stems
    notes: Sequence[str] = ()
    movable: bool = True  # False if the user wants every channel to stay where it is in time
    repairs: Sequence[str] = ()  # a note on each step that was undone
    slips: Mapping[int, TimeMap] = field(default_factory=dict)  # where the instants lay in channels that were moved
    unmended: Recording | None = None  # as it was given, if any mishap has been undone

    @classmethod
    def of(cls, recording: Recording) -> Self:
        """Of a single input."""
        return cls(recording, channel_groups([recording]), [0])

    @property
    def moved(self) -> bool:
        return any(each.offset_seconds or each.ppm or each.gaps for each in self.alignments)

    def absent(self, channels: Sequence[int]) -> list[Absence]:
        """The absences of any of these channels, in order of time."""
        return sorted((each for each in self.absences if each.channel in channels), key=lambda each: each.start)

    def cut(self, start: float | None, duration: float | None) -> Self:
        """The part from `start` that lasts `duration`, in seconds."""
        recording, start = section(self.recording, start, duration), start or 0
        absences = [
            replace(each, start=max(each.start - start, 0), stop=min(each.stop - start, recording.seconds))
            for each in self.absences
            if start < each.stop and each.start < start + recording.seconds
        ]
        return replace(self, recording=recording, lead_seconds=self.lead_seconds - start, absences=absences)


def channel_groups(recordings: Sequence[Recording]) -> list[tuple[int, ...]]:
    """The channels that each recording has when they are stacked."""
    return [tuple(range(*ends)) for ends in pairwise(accumulate((each.channels for each in recordings), initial=0))]
