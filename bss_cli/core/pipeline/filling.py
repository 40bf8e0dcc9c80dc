"""Once the roles are known, the other mics stand in for one that is absent, so that each person keeps their stem."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from bss_cli.core.pipeline.align.timeline import Timeline
from bss_cli.core.pipeline.roles.tracks import Roles
from bss_cli.core.pipeline.survey.problem import Survey
from bss_cli.core.signal.absence import Absence
from bss_cli.core.signal.excerpt import Span
from bss_cli.options.methods import METHODS
from bss_cli.wording import clock

LAST_WORDS = 10  # seconds; recorders are stopped one after another, once the talk is over
MAX_TOLD = 3
STATES = {"not recording": "is not recording", "silent": "is silent", "noise": "has only noise"}


def fill_absences(timeline: Timeline, survey: Survey, roles: Roles) -> tuple[Timeline, Survey]:
    """The timeline keeps only the failures of mics: a feed, or a side of a panned mix, may well fall silent."""
    problem, usable, mixing = survey.problem, survey.channels.usable, METHODS[roles.method].mixing
    own = {usable[k]: track.role for track in problem.tracks for k in track.channels}
    mics = [k for k in usable if own.get(k) != "feed"] if mixing in ("room", "close mics") else []
    timeline = replace(
        timeline, absences=[each for each in timeline.absences if each.channel in mics or each.cause == "not recording"]
    )
    wanted = absences = timeline.absent(mics)
    if mixing == "close mics":
        wanted = [
            each for each in absences if own.get(each.channel) != "room" and not _is_start_or_stop(each, timeline)
        ]
    if not wanted:
        return timeline, survey
    from bss_cli.core.models.imputation.patches import filled

    def by_mic(some: Sequence[Absence]) -> dict[int, list[Span]]:
        rate = timeline.recording.rate
        return {
            usable.index(k): [(round(a.start * rate), round(a.stop * rate)) for a in some if a.channel == k]
            for k in mics
        }

    problem = filled(problem, by_mic(absences), by_mic(wanted), own_only=mixing == "close mics")
    return replace(timeline, repairs=[*timeline.repairs, *_notes(wanted, mics)]), replace(survey, problem=problem)


def _is_start_or_stop(absence: Absence, timeline: Timeline) -> bool:
    """Whether a close mic has not yet been switched on, or is switched off at the end."""
    is_last = absence.cause == "not recording" and absence.start > timeline.recording.seconds - LAST_WORDS
    return is_last or (absence.start == 0 and absence.cause != "noise")


def _notes(absences: Sequence[Absence], mics: Sequence[int]) -> Iterator[str]:
    for channel in sorted({each.channel for each in absences}):
        own = [each for each in absences if each.channel == channel]
        told = [f"{STATES[each.cause]} from {clock(round(each.start))} to {clock(round(each.stop))}" for each in own]
        told[MAX_TOLD:] = [f"is absent {len(own)} times in all"] * (len(own) > MAX_TOLD)
        yield f"channel {channel + 1} {' and '.join(told)}, so the other mics stand in for it"
    for each in absences:
        if len({other.channel for other in absences if other.start <= each.start < other.stop}) == len(mics) - 1:
            yield "where only one mic is left, people are told apart by their voices alone, and overlaps stay mixed"
            break
