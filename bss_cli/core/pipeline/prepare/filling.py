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


def fill_absences(survey: Survey, roles: Roles) -> Survey:
    """A feed, or a side of a panned mix, may well fall silent, so the timeline no longer counts that."""
    problem, usable, mixing = survey.problem, survey.channels.usable, METHODS[roles.method].mixing
    own = {usable[k]: track.role for track in problem.tracks for k in track.channels}
    mics = [k for k in usable if own.get(k) != "feed"] if mixing in ("room", "close mics") else []
    counted = [each for each in survey.timeline.absences if each.channel in mics or each.cause != "silent"]
    timeline = replace(survey.timeline, absences=counted)
    wanted = absences = timeline.absent(mics)
    if mixing == "close mics":
        wanted = [
            each for each in absences if own.get(each.channel) != "room" and not _is_start_or_stop(each, timeline)
        ]
    muted = [each for each in timeline.absences if each.cause == "noise" and each not in wanted]
    notes = [*_notes(muted, "it is muted there"), *_notes(wanted, "the other mics stand in for it")]
    if any(len({b.channel for b in absences if b.start <= a.start < b.stop}) == len(mics) - 1 for a in wanted):
        notes.append("where only one mic is left, people are told apart by their voices alone, and overlaps stay mixed")
    timeline = replace(timeline, repairs=[*timeline.repairs, *notes])
    if not wanted:
        return replace(survey, timeline=timeline)
    from bss_cli.core.models.imputation.patches import filled

    def by_mic(some: Sequence[Absence]) -> dict[int, list[Span]]:
        rate = timeline.recording.rate
        return {
            usable.index(k): [(round(a.start * rate), round(a.stop * rate)) for a in some if a.channel == k]
            for k in mics
        }

    problem = filled(problem, by_mic(absences), by_mic(wanted), own_only=mixing == "close mics")
    return replace(survey, timeline=timeline, problem=problem)


def _is_start_or_stop(absence: Absence, timeline: Timeline) -> bool:
    """Whether a close mic has not yet been switched on, or is switched off at the end."""
    is_last = absence.cause == "not recording" and absence.start > timeline.recording.seconds - LAST_WORDS
    return is_last or (absence.start == 0 and absence.cause != "noise")


def _notes(absences: Sequence[Absence], remedy: str) -> Iterator[str]:
    for channel in sorted({each.channel for each in absences}):
        own = [each for each in absences if each.channel == channel]
        told = [f"{STATES[each.cause]} from {clock(round(each.start))} to {clock(round(each.stop))}" for each in own]
        told[MAX_TOLD:] = [f"is absent {len(own)} times in all"] * (len(own) > MAX_TOLD)
        yield f"channel {channel + 1} {' and '.join(told)}, so {remedy}"
