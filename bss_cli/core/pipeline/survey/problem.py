"""From a recording and the user's options to the problem that a method is given."""

from dataclasses import dataclass, replace

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.models.interface import Problem
from bss_cli.core.pipeline.align.timeline import Timeline
from bss_cli.core.pipeline.survey.channels import Channels, CleanView, check_channels, chosen_channels
from bss_cli.core.pipeline.survey.known import Known, known_problem
from bss_cli.core.runtime.progress import Progress, no_progress, part_of
from bss_cli.core.signal.excerpt import Passages
from bss_cli.core.signal.held import held
from bss_cli.core.signal.recording import Derived, Recording
from bss_cli.options.separate import SeparateOptions


@dataclass(frozen=True)
class Survey:
    """What every later stage knows of the recording."""

    timeline: Timeline
    recording: Recording  # the timeline's, without the channels that the user left out, or its echo if so asked
    channels: Channels
    problem: Problem
    known: Known | None
    options: SeparateOptions
    hum: Recording | None = None  # that has been taken out of the problem

    def of(self, channels: list[int]) -> "Survey":
        """Of only some of the usable channels."""
        if channels == self.channels.usable:
            return self
        found = self.channels.of(channels)
        return replace(self, channels=found, problem=_posed(self.recording, found, self.options, self.known))


def take_survey(
    timeline: Timeline, options: SeparateOptions, known: Known | None = None, progress: Progress = no_progress
) -> Survey:
    recording = timeline.recording
    chosen = chosen_channels(recording, options.channel_numbers)
    if len(chosen) < recording.channels:
        recording = _Muted(recording, chosen)
    found = check_channels(recording, chosen, part_of(progress, 0, 0.1) if options.dereverb else progress)
    if options.dereverb:
        from bss_cli.core.pipeline.survey.dereverberation import dereverberated

        recording = dereverberated(recording, part_of(progress, 0.1, 0.9))
        found = check_channels(recording, chosen, part_of(progress, 0.9, 1))
    return Survey(timeline, recording, found, _posed(recording, found, options, known), known, options)


def _posed(recording: Recording, found: Channels, options: SeparateOptions, known: Known | None) -> Problem:
    centred = held(CleanView(recording, found, centred=True))
    problem = Problem(
        recording=CleanView(recording, found),
        centred=centred,
        passages=Passages(centred),
        covariance=found.correlation,
        levels=found.levels,
        offset=found.offset[found.usable] / found.levels,
        rank=found.rank,
        sources=options.sources or found.rank,
        asked=options.sources,
        noise=options.noise,
        seed=options.seed,
    )
    return known_problem(problem, known, found) if known else problem


class _Muted(Derived):
    """Silent but for some channels, so that those keep their numbers."""

    def __init__(self, whole: Recording, kept: list[int]) -> None:
        super().__init__(whole)
        self._whole, self._kept = whole, np.isin(np.arange(whole.channels), kept)[:, None]

    def _read(self, start: int, stop: int) -> Array:
        return np.where(self._kept, self._whole.read(start, stop), 0)
