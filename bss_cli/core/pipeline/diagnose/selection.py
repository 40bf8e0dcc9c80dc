"""Which method runs and on how many sources: what `auto` picks and why, and what cannot be asked of a recording."""

from dataclasses import dataclass

from bss_cli.core.models.crosstalk.balance import track_balance
from bss_cli.core.models.instantaneous.panning import pan_peaks
from bss_cli.core.models.interface import Problem
from bss_cli.core.pipeline.diagnose.delays import has_delays
from bss_cli.core.pipeline.prepare.survey import Survey
from bss_cli.errors import InputError
from bss_cli.options.limits import MAX_ROOM_SOURCES, MAX_SOURCES
from bss_cli.options.methods import METHODS, SOS
from bss_cli.options.separate import Request

HEARD_SECONDS = 24
SHORT_FILTERS_MS = 8  # an eighth of narrowband's frame
CLOSE_DB = 7  # mics on a head or a table lead each other by up to 6 dB, and close mics by more


@dataclass(frozen=True)
class Choice:
    method: str
    sources: int  # for the method to find
    slots: list[int | None]  # for each stem, which of those it is; None for a silent stem
    reason: str | None
    notes: list[str]


def choose(problem: Problem, request: Request, found: Survey) -> Choice:
    method, reason, notes = request.options.method, None, list[str]()
    if problem.filters is not None:
        if method == "auto":
            method, reason = _for_filters(1000 * problem.filters.shape[-1] / problem.recording.rate)
        return Choice(method, problem.sources, list(range(problem.sources)), reason, notes)
    if request.command == SOS and method != "bleed":
        _require_enough_channels(problem.sources, found)
    if method == "auto":
        method, reason = _blind(problem, request, found)
    elif METHODS[method].assumes == "matrix" and has_delays(problem.passages.excerpt(HEARD_SECONDS)):
        notes.append(
            f"{method} cannot undo the delays and echoes in this recording, so its stems will not be separated; "
            f"--method {_for_room(problem, request, found)[0]} will work"
        )
    slots = _slots(method, problem.sources, request, found, notes)
    return Choice(method, sum(slot is not None for slot in slots), slots, reason, notes)


def _for_filters(milliseconds: float) -> tuple[str, str]:
    if milliseconds <= SHORT_FILTERS_MS:
        return "narrowband", f"the known filters last {milliseconds:.2g} ms, far less than a frame"
    return "wideband", f"the known filters last {milliseconds:.0f} ms, too long for one gain a bin"


def _blind(problem: Problem, request: Request, found: Survey) -> tuple[str, str]:
    heard = problem.passages.excerpt(HEARD_SECONDS)
    if has_delays(heard):
        return _for_room(problem, request, found)
    if problem.sources > heard.channels == 2:
        return "panned", "a stereo mix with no delays between its channels, and more sources than channels"
    if problem.sources > heard.channels:
        return "full-rank", "more sources than channels, and too many channels for panned"
    two_by_default = request.command == SOS or request.options.sources is None
    if heard.channels == 2 and two_by_default and (count := pan_peaks(heard, 0)[1]) > 2:
        raise InputError(
            f"this is a panned mix of at least {count} sources, more than its 2 channels; "
            f"use separate-underdetermined -n {count}"
        )
    return "spectral", "no delays between the channels, so one matrix unmixes them"


def _for_room(problem: Problem, request: Request, found: Survey) -> tuple[str, str]:
    if not request.options.channel and request.options.sources in (None, len(found.usable), len(found.offset)):
        lead = track_balance(problem.passages.excerpt(HEARD_SECONDS))[1].min()
        if lead >= CLOSE_DB and problem.sources <= len(found.usable):
            return "bleed", f"each channel is close to a talker of its own, and leads the rest by {lead:.0f} dB or more"
    return "full-rank", "the channels differ by delays and echoes, as in a room"


def _require_enough_channels(sources: int, found: Survey) -> None:
    usable, channels = len(found.usable), len(found.offset)
    if sources > usable:
        have = f"{channels} channels" if usable == channels else f"{usable} usable channels of {channels}"
        raise InputError(f"{sources} sources are more than the {have}; use separate-underdetermined")


def _slots(method: str, sources: int, request: Request, found: Survey, notes: list[str]) -> list[int | None]:
    asked, usable = request.options.sources, found.usable
    if method == "bleed":
        return _track_slots(asked, found, notes)
    if method == "full-rank":
        if asked is None and len(usable) > 2:
            raise InputError(f"this is a room recording on {len(usable)} mics; say how many sources it has, as in -n 2")
        if sources > MAX_ROOM_SOURCES:
            raise InputError(f"{sources} sources is over the limit of {MAX_ROOM_SOURCES} in a room")
    if sources > MAX_SOURCES:
        raise InputError(f"a source a channel is {sources}, over the limit of {MAX_SOURCES}; say how many with -n")
    if method in ("full-rank", "panned"):
        return list(range(sources))
    _require_enough_channels(sources, found)
    if found.rank < (asked or len(usable)):
        silent = ", so the other stems are silent" if asked else ""
        notes.append(f"the {len(usable)} channels hold only {found.rank} independent sources{silent}")
    return [n if n < found.rank else None for n in range(sources)]


def _track_slots(asked: int | None, found: Survey, notes: list[str]) -> list[int | None]:
    """Stem k stays with mic k, so a track that is left out keeps a silent stem, unless -n leaves it out too."""
    usable, channels = found.usable, len(found.offset)
    if len(usable) > MAX_SOURCES:
        raise InputError(f"{len(usable)} close mics is over the limit of {MAX_SOURCES} sources")
    if asked == len(usable):
        return list(range(asked))
    if asked not in (None, channels):
        way_out = "use separate-underdetermined" if asked > channels else "leave out -n, or use full-rank"
        raise InputError(f"bleed gives a stem a mic, so {channels}, not {asked}; {way_out}")
    slots = [usable.index(k) if k in usable else None for k in range(asked or usable[-1] + 1)]
    notes += [f"source {k} is silent, so the rest match their mics" for k, n in enumerate(slots, 1) if n is None]
    return slots
