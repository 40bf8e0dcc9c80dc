"""What the stage gives: each track with its role, and the one method that suits them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from bss_cli.core.models.interface import Role, Track

MIX, NOISE = "is a mix of the others", "shares no sound with the others"
NO_TALKER, NOT_ASKED = "has no talker of its own", "is not among the sources that were asked for"
SURE = 0.75  # a choice that is less probable gets a warning


@dataclass(frozen=True)
class Assigned(Track):
    odds: Mapping[Role, float] = field(default_factory=dict)  # the probability of each role, if it was inferred
    cause: str = ""  # why it is unused, unless the survey or the user said so

    @property
    def probability(self) -> float:
        return self.odds.get(self.role, 1.0)

    @property
    def name(self) -> str:
        return f"channel{'s' * (len(self.channels) > 1)} {'+'.join(str(k + 1) for k in self.channels)}"


@dataclass(frozen=True)
class Roles:
    tracks: Sequence[Assigned]  # in the order of their channels, which have the recording's own numbers
    method: str
    reason: str | None  # why `auto` chose the method
    sources: int | None  # for the method to find, if that is given
    odds: Mapping[str, float] = field(default_factory=dict)  # of each method that `auto` weighed for these tracks

    def channels(self, *roles: Role) -> list[int]:
        return channels_of(self.tracks, *roles)


def channels_of(tracks: Sequence[Track], *roles: Role) -> list[int]:
    return sorted(channel for track in tracks if track.role in roles for channel in track.channels)


def has_stem_per_track(tracks: Sequence[Track]) -> bool:
    """Room mics give a stem per source, but only if they are two or more, and have no close mic beside them."""
    return bool(channels_of(tracks, "close")) or len(channels_of(tracks, "room")) < 2
