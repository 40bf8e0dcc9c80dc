"""How many sources a method is to find, which stems stay silent, and what cannot be asked of a recording."""

from dataclasses import dataclass, field

from bss_cli.core.models.instantaneous.counting import independent_sources
from bss_cli.core.pipeline.roles.tracks import Roles
from bss_cli.core.pipeline.survey.channels import Channels
from bss_cli.core.pipeline.survey.problem import Survey
from bss_cli.errors import InputError
from bss_cli.options.limits import MAX_SOURCES, over_limit
from bss_cli.options.methods import METHODS


@dataclass(frozen=True)
class Slots:
    sources: int  # for the method to find, unless it counts for itself
    silent: dict[int, int | None] = field(default_factory=dict)  # by stem number from 0, with any channel of its own
    notes: list[str] = field(default_factory=list)


def stem_slots(roles: Roles, survey: Survey) -> Slots:
    name = roles.method
    method, problem, found = METHODS[name], survey.problem, survey.channels
    if method.stereo_only and len(found.usable) != 2:
        raise InputError(f"{name} is for stereo, and there are {len(found.usable)} usable channels; use full-rank")
    if method.stems == "per track":
        return _track_slots(roles)
    if method.stems == "any":
        return Slots(problem.sources)
    if problem.asked is None:
        if (sources := independent_sources(problem)) > MAX_SOURCES:
            raise InputError(over_limit(f"{sources} independent sources", MAX_SOURCES, "say how many with `sources`"))
        return Slots(sources)
    require_enough_channels(problem.asked, found)
    if problem.asked <= found.rank:
        return Slots(problem.asked)
    note = f"the channels hold only {found.rank} independent sources, so the other stems are silent"
    return Slots(found.rank, dict.fromkeys(range(found.rank, problem.asked)), [note])


def require_enough_channels(sources: int, found: Channels) -> None:
    usable, channels = len(found.usable), len(found.chosen)
    if sources > usable:
        have = f"{channels} channels" if usable == channels else f"{usable} usable channels of {channels}"
        raise InputError(f"{sources} sources are more than the {have}; bss separate can find more, with `method=auto`")


def _track_slots(roles: Roles) -> Slots:
    """Stem k stays with track k, so an unused track keeps a silent stem, unless `sources` leaves it out too."""
    tracks, asked = roles.tracks, roles.sources
    used = [k for k, track in enumerate(tracks) if track.role != "unused"]
    if len(used) > MAX_SOURCES:
        raise InputError(over_limit(f"{len(used)} close mics", f"{MAX_SOURCES} sources"))
    if asked == len(used):
        return Slots(asked)
    if asked not in (None, len(tracks)):
        raise InputError(f"{roles.method} gives one stem per track, so {len(tracks)}, not {asked}; leave out `sources`")
    silent: dict[int, int | None] = {
        k: track.channels[0] for k, track in enumerate(tracks if asked else tracks[: used[-1]]) if k not in used
    }
    return Slots(len(used), silent, [f"source {k + 1} is silent, so the rest match their tracks" for k in silent])
