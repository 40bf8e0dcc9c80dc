"""Tracks that follow each other on one mic, because its recorder began a new file or was stopped and started."""

from collections.abc import Sequence

import numpy as np

from bss_cli.core.pipeline.align.links import MAX_TRAVEL, weighted_quantile
from bss_cli.core.pipeline.align.signatures import BLOCK, measure
from bss_cli.core.pipeline.align.timeline import Timeline
from bss_cli.core.pipeline.align.views import RATE, Mono, low_view
from bss_cli.core.signal.recording import Recording
from bss_cli.core.signal.section import Section

SEAMLESS = 2 * MAX_TRAVEL  # seconds between two files, which is the doubt in their offsets
BLOCKS, WITNESSES = 30, 2  # that are compared on each side of a pause, and the other tracks that they are compared with
SAME_MIC = 0.4  # how well the echoes match across the pause, against how well they do on one side of it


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
        match = max((_echo_match(timeline, (k, before, after), ends) for k in witnesses[:WITNESSES]), default=0)
        return match + 1 if pause < SEAMLESS else match - SAME_MIC  # Two recorders do not meet so closely by chance.

    chains: list[list[int]] = []
    for k in sorted(range(len(tracks)), key=starts.__getitem__):
        scores = [likeness(chain[-1], k) for chain in chains]
        if max(scores, default=0) > 0:
            chains[np.argmax(scores)].append(k)
        else:
            chains.append([k])
    return sorted(chains, key=min)


def _echo_match(timeline: Timeline, tracks: Sequence[int], ends: Sequence[float]) -> float:
    """How well the room's echoes between a witness and one track come back with the next. A step away, they do not."""
    whole, groups = timeline.recording, [timeline.groups[k] for k in tracks]
    witness, both = (Section(whole, 0, whole.samples, channels) for channels in (groups[0], groups[1] + groups[2]))
    first, stop, start, last = (int(seconds * RATE) for seconds in ends)
    sides = range(stop - BLOCK, first, -BLOCK), range(start, last - BLOCK, BLOCK)
    blocks = sorted(block for side in sides for block in side[:BLOCKS])
    evidence = measure(low_view(Mono(witness)), low_view(Mono(both)), [(block, [0]) for block in blocks])
    across = (evidence.times[evidence.earlier] < ends[1]) & (evidence.times[evidence.later] > ends[1])
    over, beside = (weighted_quantile(evidence.echo_similarity, 1.0 * links, 0.9) for links in (across, ~across))
    return over / beside if beside else 0
