"""Finds the mishaps of a timeline, mutes what has failed, and undoes the steps."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.pipeline.align.mishaps.envelopes import Envelopes
from bss_cli.core.pipeline.align.mishaps.failures import failures
from bss_cli.core.pipeline.align.mishaps.gains import gain_steps
from bss_cli.core.pipeline.align.mishaps.mended import GainStep, Mended
from bss_cli.core.pipeline.align.mishaps.slips import slips
from bss_cli.core.pipeline.align.placement import gaps_of
from bss_cli.core.pipeline.align.timeline import Timeline
from bss_cli.core.pipeline.survey.channels import chosen_channels
from bss_cli.core.signal.absence import Absence
from bss_cli.core.signal.section import Section
from bss_cli.core.signal.warping import Piece, TimeMap
from bss_cli.options.separate import SeparateOptions
from bss_cli.wording import clock

MIN_SECONDS = 3


def mended(timeline: Timeline, options: SeparateOptions) -> Timeline:
    """Only the channels that the user chose are looked at."""
    whole = timeline.recording
    chosen = chosen_channels(whole, options.channel_numbers)
    if whole.seconds < MIN_SECONDS:
        return timeline
    recording = Section(whole, 0, whole.samples, chosen) if len(chosen) < whole.channels else whole
    envelopes = Envelopes.of(recording)
    if np.isnan(envelopes.powers).any():  # The survey names that sample.
        return timeline
    unrecorded = [replace(each, channel=chosen.index(each.channel)) for each in timeline.absent(chosen)]
    recorded = _outside(unrecorded, envelopes)

    time_maps = dict[int, TimeMap]()
    for group in timeline.groups if timeline.movable else ():
        # The first channel that has some sound in common with another sets the time.
        members = sorted((chosen.index(k) for k in group if k in chosen), key=lambda k: not envelopes.partners(k))
        time_maps |= slips(recording, envelopes, recorded, members) if len(members) > 1 else {}
    if time_maps:
        recording = Mended(recording, time_maps=time_maps)
        envelopes = Envelopes.of(recording)
    failed = list(failures(recording, envelopes, recorded))
    steps = gain_steps(recording, envelopes, recorded & _outside(failed, envelopes) & (envelopes.powers > 0))
    if not (failed or time_maps or steps):
        return timeline

    failed = [replace(each, channel=chosen[each.channel]) for each in failed]
    steps = [step._replace(channel=chosen[step.channel]) for step in steps]
    time_maps = {chosen[k]: time_map for k, time_map in time_maps.items()}
    return replace(
        timeline,
        recording=Mended(whole, failed, time_maps, steps),
        absences=[*timeline.absences, *failed],
        slips=time_maps,
        unmended=whole,
        repairs=list(_notes(time_maps, steps)),
    )


def _outside(absences: Sequence[Absence], envelopes: Envelopes) -> Array:
    flags = np.ones(envelopes.powers.shape, bool)
    for each in absences:
        flags[each.channel, envelopes.frames(each.start, each.stop)] = False
    return flags


def _notes(time_maps: dict[int, TimeMap], steps: Sequence[GainStep]) -> Iterator[str]:
    for k, time_map in time_maps.items():
        if late := 1000 * float(time_map.position(0, Piece())):
            yield f"channel {k + 1} is {abs(late):.0f} ms {'late' if late > 0 else 'early'}, so it is put in step"
        for gap in gaps_of(time_map):
            size = f"{1000 * abs(gap.seconds):.1f} ms"
            yield f"channel {k + 1} slips by {size} at {clock(gap.at_seconds)}, so it is put back in step"
    for k, seconds, db in steps:
        change = f"{'rises' if db > 0 else 'falls'} by {abs(db):.1f} dB"
        yield f"the gain of channel {k + 1} {change} at {clock(seconds)}, which is undone"
