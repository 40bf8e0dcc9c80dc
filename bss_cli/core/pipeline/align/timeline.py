"""Place all tracks on the first one's clock, each by way of the track that it shares the most with."""

from collections.abc import Sequence
from math import ceil

from bss_cli.core.pipeline.align.alignment import Aligned, Alignment
from bss_cli.core.pipeline.align.matching import Track, match
from bss_cli.core.pipeline.align.places import Place, gaps_of, with_room_for_all_sound
from bss_cli.core.runtime.progress import Progress, no_progress, part_of
from bss_cli.core.signal.recording import Recording, Stacked
from bss_cli.core.signal.warping import CROSSINGS, TimeMap, Warped

MIN_GAP = 1e-4  # seconds; less is what rounding leaves of a gap that was filled
ENOUGH = 0.8  # the share of a track that a match must cover, or other tracks are tried too
# What resampling takes from the top of one track's band cannot be cancelled in the others. From this rate on, that is
# beyond hearing. Under it, a longer kernel keeps 98% of the band.
FULL_BAND_RATE, NARROW_BAND_CROSSINGS = 44_100, 256


def align(tracks: Sequence[Recording], progress: Progress = no_progress) -> Aligned:
    """Find each track's offset, drift and dropouts. The channels of one track share a clock."""
    places = with_room_for_all_sound(tracks, _places(tracks, progress))
    progress(1)
    return _assembled(tracks, places)


def as_aligned(tracks: Sequence[Recording]) -> Aligned:
    """Take the tracks to be in step, and only bring them to one rate."""
    return _assembled(tracks, [Place(root=0)] * len(tracks))


def _places(recordings: Sequence[Recording], progress: Progress) -> list[Place]:
    """Grow a spanning tree from the first track. A track that matches none starts a tree of its own."""
    waiting = {k: Track(recording) for k, recording in enumerate(recordings)}
    places = {k: Place(root=k) for k in waiting}
    done, share = 0.0, 0.9 / max(len(recordings) - 1, 1)
    while len(waiting) > 1:
        newest = max(waiting, key=lambda k: places[k].seconds)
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
                places[k] = Place(place.root, moved, found.seconds, found.inverted != place.inverted)
    return list(places.values())


def _assembled(tracks: Sequence[Recording], places: Sequence[Place]) -> Aligned:
    rate, pairs = max(track.rate for track in tracks), list(zip(tracks, places, strict=True))
    alignments = tuple(_alignment(track, place, k) for k, (track, place) in enumerate(pairs))
    lead = ceil(-min(alignment.offset_seconds for alignment in alignments) * rate - 1e-4) / rate
    parts = [
        Warped(track, (place.time_map or TimeMap.linear()).delayed(lead), rate, _crossings(track))
        if place.time_map or lead or track.rate != rate
        else track
        for track, place in pairs
    ]
    return Aligned(Stacked(parts), lead, alignments)


def _crossings(track: Recording) -> int:
    return CROSSINGS if track.rate >= FULL_BAND_RATE else NARROW_BAND_CROSSINGS


def _alignment(track: Recording, place: Place, index: int) -> Alignment:
    matched = index == 0 or place.root != index
    if (time_map := place.time_map) is None:
        return Alignment(matched=matched, inverted=place.inverted)
    start, stop = time_map.span(track.seconds)
    gaps = tuple(gap for gap in gaps_of(time_map) if start < gap.at_seconds < stop and abs(gap.seconds) > MIN_GAP)
    return Alignment(start, (time_map.speed - 1) * 1e6, gaps, matched, place.inverted)
