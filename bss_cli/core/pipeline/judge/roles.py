"""Warnings on the roles and the method. Each names one option to try, and a run with it gets no such warning."""

from collections.abc import Iterator, Mapping

from bss_cli.core.models.interface import Role
from bss_cli.core.pipeline.judge.leftover import Leftover
from bss_cli.core.pipeline.roles.tracks import NOISE, SURE, Assigned, Roles
from bss_cli.options.methods import METHODS
from bss_cli.wording import clock

PLAIN = 0.9  # a role that is less probable changes along with a doubtful one of its kind
MAX_TIMES = 3  # that a warning lists
DESCRIBED: dict[Role, str] = {"close": "a close mic", "feed": "a feed", "room": "a room mic", "unused": "of no use"}


def on_doubt(roles: Roles) -> Iterator[str]:
    if roles.reason is None:
        return
    unsure = [track for track in roles.tracks if track.probability < SURE and _matters(track, roles)]
    if unsure:
        track = min(unsure, key=lambda track: track.probability)
        alike = [each for each in roles.tracks if (each.role, _runner_up(each)) == (track.role, _runner_up(track))]
        doubtful = {each.channels: _runner_up(each) for each in (*unsure, *alike) if each.probability < PLAIN}
        yield (
            f"{track.name} may be {DESCRIBED[doubtful[track.channels]]}, and not {DESCRIBED[track.role]}; "
            f"if so, give {_roles_with(roles, doubtful)}"
        )
    elif roles.odds.get(roles.method, 1) < SURE:
        other = next(method for method in roles.odds if method != roles.method)
        yield f"it is not clear whether the channels differ by gains alone; if the stems are poor, try `method={other}`"


def is_unsuited(roles: Roles) -> bool:
    """Whether `auto` is sure of another kind of mixing than the method takes it to be."""
    mixing = METHODS[roles.method].mixing
    return sum(odds for method, odds in roles.odds.items() if METHODS[method].mixing != mixing) > SURE


def on_alike_tracks(roles: Roles, alike: tuple[int, int]) -> str:
    """`alike` are two places among the tracks in use."""
    groups = [list(track.channels) for track in roles.tracks if track.role != "unused"]
    if len(groups) == 2:
        rooms = _roles_with(roles, {tuple(group): "room" for group in groups})
        return f"the mics may be far from the talkers; if so, give {rooms}"
    groups[alike[0]] += groups.pop(alike[1])
    channels = ",".join("+".join(str(k + 1) for k in group) for group in groups)
    return f"two mics may be on one talker, and `channels={channels}` makes them one track"


def on_leftover(leftover: Leftover, roles: Roles) -> str:
    times = [f"{clock(start)} to {clock(stop)}" for start, stop in leftover.times]
    when = ", ".join(times[:MAX_TIMES]) + (f" and {len(times) - MAX_TIMES} more times" if times[MAX_TIMES:] else "")
    channel = max(leftover.lost, key=lambda each: each.stop - each.start).channel
    track, stems = next(track for track in roles.tracks if channel in track.channels), METHODS[roles.method].stems
    if track.cause not in ("", NOISE) or (
        stems == "up to channels" and 0 < (roles.sources or 0) < len(roles.channels("room"))
    ):
        advice = "leave out `sources`"
    elif track.cause or stems == "per track":
        advice = f"give {_roles_with(roles, {track.channels: 'feed'})}"
    else:
        advice = f"give `channel={channel + 1}`"
    return f"channel {channel + 1} has sound at {when} that is in no stem, so it is kept as leftover; {advice}"


def _matters(track: Assigned, roles: Roles) -> bool:
    """A track comes to no harm as a close mic. That is a risk only if it is what keeps a room from being separated."""
    is_settled = any(other.role == "close" and other.probability >= SURE for other in roles.tracks)
    return track.role != "close" or (
        _runner_up(track) == "room" and len(roles.channels("close", "room")) > 1 and not is_settled
    )


def _runner_up(track: Assigned) -> Role:
    return max((role for role in DESCRIBED if role != track.role), key=lambda role: track.odds.get(role, 0))


def _roles_with(roles: Roles, changes: Mapping[tuple[int, ...], str]) -> str:
    return f"`roles={','.join(changes.get(track.channels, track.role) for track in roles.tracks)}`"
