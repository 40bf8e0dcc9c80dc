"""Where a track lies on the common clock, and the room that this clock needs where the first recorder paused."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from bss_cli.core.pipeline.align.alignment import Gap
from bss_cli.core.signal.recording import Recording
from bss_cli.core.signal.warping import Piece, TimeMap

MAX_CUT = 0.1  # seconds of a track's sound that may be taken out, to keep the first track as it is
SAME_GAP = 5.0  # seconds within which two tracks put one pause
GLANCES, GLANCE = 32, 0.02  # that tell whether a passage is silent, and their seconds
SILENCE = 1e-3  # of the track's median power


@dataclass(frozen=True)
class Placement:
    root: int  # the first of the tracks that this one shares sound with, directly or not
    time_map: TimeMap | None = None  # from that track's clock; None if this one stays as it is
    seconds: float = 0.0  # of the match that it rests on
    inverted: bool = False


def gaps_of(time_map: TimeMap) -> Iterator[Gap]:
    for before, after in pairwise(time_map.pieces):
        yield Gap(float(before.stop), float(before.shift - after.shift) / time_map.speed)


def with_room_for_all_sound(tracks: Sequence[Recording], placements: list[Placement]) -> list[Placement]:
    """A long surplus that is not silence is sound that the other tracks lack. Give them a gap, and keep it."""
    for k, track in enumerate(tracks):
        while pause := _first_pause(track, placements[k].time_map):
            root = placements[k].root
            seconds = round(-pause.seconds * tracks[root].rate) / tracks[root].rate
            placements = [_opened(each, pause, seconds) if each.root == root else each for each in placements]
    return placements


def _first_pause(track: Recording, time_map: TimeMap | None) -> Gap | None:
    if time_map is None:
        return None
    for gap, pieces in zip(gaps_of(time_map), pairwise(time_map.pieces), strict=True):
        if gap.seconds < -MAX_CUT:
            start, stop = (float(time_map.position(gap.at_seconds, piece)) for piece in pieces)
            margin = min((stop - start) / 4, 0.2)  # A codec blurs the edges of a silence.
            inside, usual = _powers(track, start + margin, stop - margin), _powers(track, 0, track.seconds)
            if np.mean(inside) > SILENCE * np.median(usual):
                return gap
    return None


def _powers(track: Recording, start: float, stop: float) -> list[float]:
    starts = (np.linspace(start, stop - GLANCE, GLANCES) * track.rate).astype(int).tolist()
    return [float(track.read(first, first + round(GLANCE * track.rate)).var()) for first in starts]


def _opened(placement: Placement, pause: Gap, seconds: float) -> Placement:
    """A track with this surplus gets it back, and any other gets a gap."""
    time_map = placement.time_map or TimeMap.linear()
    for k, gap in enumerate(gaps_of(time_map)):
        if abs(gap.at_seconds - pause.at_seconds) < SAME_GAP and abs(gap.seconds - pause.seconds) < MAX_CUT / 2:
            opened = time_map.opened(gap.at_seconds, seconds)
            pieces = list(opened.pieces)
            pieces[k] = Piece(pieces[k].start, pieces[k + 1].start, pieces[k].shift)
            return replace(placement, time_map=replace(opened, pieces=tuple(pieces)))
    return replace(placement, time_map=time_map.opened(pause.at_seconds, seconds))
