"""Places all tracks on the first one's clock, each by way of the track that it shares the most with."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import ceil

import numpy as np

from bss_cli.core.pipeline.align.alignment import Alignment
from bss_cli.core.pipeline.align.matching import Views, match
from bss_cli.core.pipeline.align.placement import Placement, gaps_of, with_room_for_all_sound
from bss_cli.core.pipeline.align.timeline import Timeline, channel_groups
from bss_cli.core.runtime.progress import Progress, no_progress, part_of
from bss_cli.core.signal.absence import MIN_ABSENCE, Absence
from bss_cli.core.signal.held import MAX_VALUES, held
from bss_cli.core.signal.recording import Recording, Stacked
from bss_cli.core.signal.warping import CROSSINGS, TimeMap, Warped

MIN_GAP = 1e-4  # seconds; less is what rounding leaves of a gap that was filled
ENOUGH = 0.8  # the share of a track that a match must cover, or other tracks are tried too
# What resampling takes from the top of one track's band cannot be cancelled in the others. From this rate on, that is
# beyond hearing. Under it, a longer kernel keeps 98% of the band.
FULL_BAND_RATE, NARROW_BAND_CROSSINGS = 44_100, 256


def align(tracks: Sequence[Recording], progress: Progress = no_progress) -> Timeline:
    """Find each track's offset, drift and dropouts. The channels of one track share a clock."""
    placements = with_room_for_all_sound(tracks, _placements(tracks, progress))
    progress(1)
    return _assembled(tracks, placements)


def as_aligned(tracks: Sequence[Recording]) -> Timeline:
    """Take the tracks to be in step, and only bring them to one rate."""
    return replace(_assembled(tracks, [Placement(root=0)] * len(tracks)), alignments=())


def _placements(recordings: Sequence[Recording], progress: Progress) -> list[Placement]:
    """Grow a spanning tree from the first track. A track that matches none starts a tree of its own."""
    waiting = {k: Views(recording) for k, recording in enumerate(recordings)}
    placements = {k: Placement(root=k) for k in waiting}
    done, share = 0.0, 0.9 / max(len(recordings) - 1, 1)
    while len(waiting) > 1:
        newest = max(waiting, key=lambda k: placements[k].seconds)
        reference, placement, start = waiting.pop(newest), placements[newest], 0.0
        wanting = [k for k in waiting if placements[k].seconds < ENOUGH * recordings[k].seconds]
        if wanting and placement.time_map:
            start = placement.time_map.span(recordings[newest].seconds)[0]
            reference = Views(reference.low, placement.time_map.delayed(-start))
        for k in wanting:
            step = min(share, (1 - done) * 0.9)  # Each track is usually matched once, but may be more often.
            found = match(reference, waiting[k], part_of(progress, done, done + step))
            progress(done := done + step)
            if found and found.seconds > placements[k].seconds:
                time_map = found.time_map or (TimeMap.linear() if placement.time_map else None)
                moved = time_map.delayed(start) if time_map else None
                placements[k] = Placement(placement.root, moved, found.seconds, found.inverted != placement.inverted)
    return list(placements.values())


def _assembled(tracks: Sequence[Recording], placements: Sequence[Placement]) -> Timeline:
    rate, pairs = max(track.rate for track in tracks), list(zip(tracks, placements, strict=True))
    alignments = tuple(_alignment(track, placement, k) for k, (track, placement) in enumerate(pairs))
    lead = ceil(-min(alignment.offset_seconds for alignment in alignments) * rate - 1e-4) / rate
    time_maps = [(placement.time_map or TimeMap.linear()).delayed(lead) for placement in placements]
    parts = [
        held(Warped(track, time_map, rate, _crossings(track)), MAX_VALUES // len(tracks))
        if placement.time_map or lead or track.rate != rate
        else track
        for (track, placement), time_map in zip(pairs, time_maps, strict=True)
    ]
    recording, groups = Stacked(parts), channel_groups(parts)
    absences = [
        Absence(channel, start, stop, "not recording")
        for track, time_map, group in zip(tracks, time_maps, groups, strict=True)
        for start, stop in _unrecorded(time_map, track.seconds, recording.seconds)
        for channel in group
    ]
    return Timeline(recording, groups, range(len(tracks)), alignments, lead, absences)


def _unrecorded(time_map: TimeMap, seconds: float, total: float) -> Iterator[tuple[float, float]]:
    """The times up to `total` that a track of so many `seconds` does not cover."""
    edges = np.clip([piece[:2] for piece in time_map.pieces], *time_map.span(seconds)).ravel().tolist()
    for start, stop in zip([0.0, *edges[1::2]], [*edges[::2], total], strict=True):
        if stop - start >= MIN_ABSENCE:
            yield start, stop


def _crossings(track: Recording) -> int:
    return CROSSINGS if track.rate >= FULL_BAND_RATE else NARROW_BAND_CROSSINGS


def _alignment(track: Recording, placement: Placement, index: int) -> Alignment:
    matched = index == 0 or placement.root != index
    if (time_map := placement.time_map) is None:
        return Alignment(matched=matched, inverted=placement.inverted)
    start, stop = time_map.span(track.seconds)
    gaps = tuple(gap for gap in gaps_of(time_map) if start < gap.at_seconds < stop and abs(gap.seconds) > MIN_GAP)
    return Alignment(start, (time_map.speed - 1) * 1e6, gaps, matched, placement.inverted)
