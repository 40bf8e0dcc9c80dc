"""What the user gives in place of the inferred roles: the roles themselves, or a method or count that implies them."""

from collections.abc import Sequence
from typing import cast

from bss_cli.core.models.interface import Role
from bss_cli.core.pipeline.roles.tracks import (
    NO_TALKER,
    NOISE,
    NOT_ASKED,
    Assigned,
    channels_of,
    has_stem_per_track,
)
from bss_cli.errors import InputError
from bss_cli.options.separate import SeparateOptions
from bss_cli.wording import counted

Tracks = list[Assigned]
USED: tuple[Role, ...] = "close", "feed", "room"
BEYOND_COUNT = 0.95  # the probability of a close mic that outweighs a count which leaves it out


def with_roles(inferred: Tracks, files: Sequence[Sequence[int]], options: SeparateOptions) -> Tracks:
    """There is a role per track. Unless `channels` says what the tracks are, it may also be per file or per channel."""
    roles, chosen = cast(Sequence[Role], options.roles), channels_of(inferred, *USED, "unused")
    typed = [k - 1 for k in options.channel_numbers] or chosen
    by_file = [[k for k in file if k in chosen] for file in files if set(file) & set(chosen)]
    by_track = [list(track.channels) for track in inferred]
    layouts = [options.groups] if options.groups else [by_track, by_file, [[k] for k in chosen]]
    if not (layout := next((each for each in layouts if len(each) == len(roles)), None)):
        names = ", ".join(track.name for track in inferred)
        raise InputError(f"`roles` has {counted(len(roles), 'role')}, but the tracks are {names}; give one for each")
    left_out = [track for track in inferred if _is_left_out(track)]
    tracks: dict[object, Assigned] = {}
    for group, role in zip(sorted(layout, key=lambda group: min(map(typed.index, group))), roles, strict=True):
        if not (live := sorted(set(group) - set(channels_of(left_out, "unused")))):
            continue
        # Given channel by channel, the two sides of a stereo feed or camera stay together, and close mics do not.
        whole = next(track.channels for track in inferred if live[0] in track.channels)
        key = (whole, role) if len(layout) == len(chosen) and role != "close" and not options.groups else live[0]
        tracks[key] = Assigned(tuple(sorted([*live, *(tracks[key].channels if key in tracks else ())])), role)
    if len(channels_of(list(tracks.values()), *USED)) < 2:
        raise InputError("`roles` leaves fewer than two channels in use, and separating needs two")
    return [*tracks.values(), *left_out]


def as_asked(inferred: Tracks, options: SeparateOptions) -> Tracks:
    """The likeliest reading of the tracks that agrees with any `method`, `channel` and `sources`."""
    asked, is_blind = options.sources, options.channel or options.method not in ("auto", "bleed")
    if not is_blind and (has_stem_per_track(inferred) or options.method == "bleed"):
        readings = [
            inferred,
            _changed(inferred, NOISE, "feed"),
            _changed(inferred, "room", "unused", NO_TALKER),
            _closest(inferred, asked or 0),
            _each_close(inferred, options),
        ]
        for tracks in readings:
            counts = None, sum(track.role in USED for track in tracks), len(tracks)
            if has_stem_per_track(tracks) and len(channels_of(tracks, *USED)) > 1 and asked in counts:
                return tracks
        if options.method == "bleed":
            return inferred if has_stem_per_track(inferred) else readings[-1]
    feeds, mics = sum(track.role == "feed" for track in inferred), channels_of(inferred, "close", "room")
    if feeds and not is_blind and len(mics) > 1 and (not asked or asked > feeds):
        return _changed(inferred, "close", "room")
    # Under a matrix, any channel may be a mix of the others, and a steady source may be on one channel alone.
    spare = [track for track in inferred if _is_left_out(track) or track.cause == NOISE]
    rest = [k for track in inferred if track not in spare for k in track.channels]
    if len(rest) < 2 or len(rest) < (asked or 0) == len(rest) + sum(t.cause == NOISE for t in spare):
        spare = [track for track in inferred if _is_left_out(track)]
    if all(track.role == "room" for track in inferred if track not in spare):
        return inferred
    return [Assigned(tuple(sorted(k for t in inferred if t not in spare for k in t.channels)), "room"), *spare]


def _changed(tracks: Tracks, which: str, role: Role, cause: str = "") -> Tracks:
    """`which` is a role or a cause."""
    return [Assigned(t.channels, role, cause=cause) if which in (t.role, t.cause) else t for t in tracks]


def _closest(tracks: Tracks, count: int) -> Tracks:
    """Only so many of the tracks that are most probably close mics, and any more that surely are."""
    ranked = sorted((t for t in tracks if t.role in USED), key=lambda t: -t.odds.get("close", 0))
    spare = [track for track in ranked[count:] if track.odds.get("close", 0) < BEYOND_COUNT]
    causes = {t.channels: NOT_ASKED if t.odds["feed"] > t.odds["room"] else NO_TALKER for t in spare}
    return [Assigned(t.channels, "unused", cause=causes[t.channels]) if t in spare else t for t in tracks]


def _each_close(tracks: Tracks, options: SeparateOptions) -> Tracks:
    groups = (t.channels if options.groups else (k,) for t in tracks if not _is_left_out(t) for k in t.channels)
    return [*(Assigned(group, "close") for group in dict.fromkeys(groups)), *filter(_is_left_out, tracks)]


def _is_left_out(track: Assigned) -> bool:
    """By the survey, as dead or doubled."""
    return track.role == "unused" and not track.cause
