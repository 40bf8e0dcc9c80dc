"""Tracks that follow each other on one mic, because its recorder began a new file or was stopped and started."""

from collections.abc import Sequence

import numpy as np

from bss_cli.core.pipeline.align.junction import MIN_LIKENESS, SAME_GAIN_DB, junction
from bss_cli.core.pipeline.align.links import MAX_TRAVEL
from bss_cli.core.pipeline.align.timeline import Timeline
from bss_cli.core.signal.recording import Recording
from bss_cli.core.signal.section import Section

SEAMLESS = 2 * MAX_TRAVEL  # seconds between two files, which is the doubt in their offsets
WITNESSES = 2  # other tracks that two are compared with


def consecutive(tracks: Sequence[Recording], timeline: Timeline) -> list[list[int]]:
    """The tracks of each mic, in order of time. The mics keep the order in which they were given."""
    starts = [each.offset_seconds + timeline.lead_seconds for each in timeline.alignments]
    stops = [
        each.after_gaps(each.offset_seconds + track.seconds / (1 + 1e-6 * each.ppm)) + timeline.lead_seconds
        for track, each in zip(tracks, timeline.alignments, strict=True)
    ]

    def likeness(before: int, after: int) -> float:
        """Over zero if one track goes on from the other."""
        ends, pause = (starts[before], stops[before], starts[after], stops[after]), starts[after] - stops[before]
        same_form = len({(tracks[k].rate, tracks[k].channels) for k in (before, after)}) == 1
        if not same_form or pause < -SEAMLESS or starts[after] < starts[before] + SEAMLESS:
            return 0
        witnesses = [k for k in range(len(tracks)) if starts[k] < ends[1] - SEAMLESS and ends[2] + SEAMLESS < stops[k]]
        match = max((_likeness(timeline, (k, before, after), ends) for k in witnesses[:WITNESSES]), default=0)
        return (
            match + 1 if pause < SEAMLESS else match - MIN_LIKENESS
        )  # Two recorders do not meet so closely by chance.

    chains: list[list[int]] = []
    for k in sorted(range(len(tracks)), key=starts.__getitem__):
        scores = [likeness(chain[-1], k) for chain in chains]
        if max(scores, default=0) > 0:
            chains[np.argmax(scores)].append(k)
        else:
            chains.append([k])
    return sorted(chains, key=min)


def _likeness(timeline: Timeline, tracks: Sequence[int], ends: Sequence[float]) -> float:
    """How well the sound between a witness and one track comes back with the next."""
    whole, groups = timeline.recording, [timeline.groups[k] for k in tracks]
    witness, both = (Section(whole, 0, whole.samples, channels) for channels in (groups[0], groups[1] + groups[2]))
    found = junction(witness, both, (ends[0], ends[1]), (ends[2], ends[3]))
    return found.likeness if abs(found.gain_db) + found.scatter_db < SAME_GAIN_DB else 0
