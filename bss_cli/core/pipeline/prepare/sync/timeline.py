"""Place all tracks on the first one's clock, each by way of the track that it shares the most with."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import ceil

from bss_cli.core.pipeline.prepare.sync.alignment import Aligned, Alignment, Gap
from bss_cli.core.pipeline.prepare.sync.matching import Track, match
from bss_cli.core.runtime.progress import Progress, no_progress, part_of
from bss_cli.core.signal.recording import Recording, Stacked
from bss_cli.core.signal.warping import TimeMap, Warped

ENOUGH = 0.8  # the share of a track that a match must cover, or other tracks are tried too


@dataclass(frozen=True)
class _Place:
    time_map: TimeMap | None = None  # from the first track's clock; None if the track stays as it is
    seconds: float = 0.0  # of the match that it rests on
    matched: bool = True
    inverted: bool = False


def align(tracks: Sequence[Recording], progress: Progress = no_progress) -> Aligned:
    """Find each track's offset, drift and dropouts. The channels of one track share a clock."""
    places = _places(tracks, progress)
    progress(1)
    return _assembled(tracks, places)


def as_aligned(tracks: Sequence[Recording]) -> Aligned:
    """Take the tracks to be in step, and only bring them to one rate."""
    return _assembled(tracks, [_Place()] * len(tracks))


def _places(recordings: Sequence[Recording], progress: Progress) -> list[_Place]:
    """Grow a spanning tree from the first track. A track that matches none starts a tree of its own."""
    waiting = {k: Track(recording) for k, recording in enumerate(recordings)}
    places = {0: _Place()} | {k: _Place(matched=False) for k in range(1, len(recordings))}
    done, share = 0.0, 0.9 / max(len(recordings) - 1, 1)
    while len(waiting) > 1:
        newest = max(waiting, key=lambda k: (places[k].matched, places[k].seconds))
        reference, place, start = waiting.pop(newest), places[newest], 0.0
        wanting = [k for k in waiting if places[k].seconds < ENOUGH * recordings[k].seconds]
        if wanting and place.time_map:
            start = place.time_map.span(recordings[newest].seconds)[0]
            reference = Track(recordings[newest], place.time_map.delayed(-start))
        for k in wanting:
            step = min(share, (1 - done) * 0.9)  # Each track is usually matched once, but may be more often.
            found = match(reference, waiting[k], part_of(progress, done, done + step))
            progress(done := done + step)
            if found and found.seconds > places[k].seconds:
                time_map = found.time_map or (TimeMap.linear() if place.time_map else None)
                moved = time_map.delayed(start) if time_map else None
                places[k] = _Place(moved, found.seconds, True, found.inverted != place.inverted)
    return list(places.values())


def _assembled(tracks: Sequence[Recording], places: Sequence[_Place]) -> Aligned:
    rate, pairs = max(track.rate for track in tracks), list(zip(tracks, places, strict=True))
    alignments = tuple(_alignment(track, place) for track, place in pairs)
    lead = ceil(-min(alignment.offset_seconds for alignment in alignments) * rate - 1e-4) / rate
    parts = [
        Warped(track, (place.time_map or TimeMap.linear()).delayed(lead), rate)
        if place.time_map or lead or track.rate != rate
        else track
        for track, place in pairs
    ]
    return Aligned(Stacked(parts), lead, alignments)


def _alignment(track: Recording, place: _Place) -> Alignment:
    if (time_map := place.time_map) is None:
        return Alignment(matched=place.matched, inverted=place.inverted)
    gaps = tuple(
        Gap(float(before.stop), float(before.shift - after.shift) / time_map.speed)
        for before, after in pairwise(time_map.pieces)
    )
    return Alignment(time_map.span(track.seconds)[0], (time_map.speed - 1) * 1e6, gaps, True, place.inverted)
