"""Warnings that the stems are probably not separated, each with the likely cause and what to try."""

from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.models.diarisation.activity import RoughStems
from bss_cli.core.models.instantaneous.counting import sources_under_gains
from bss_cli.core.pipeline.fit import Fitted
from bss_cli.core.pipeline.judge.dependence import Dependence
from bss_cli.core.pipeline.judge.movement import seems_to_move
from bss_cli.core.pipeline.judge.roles import is_unsuited, on_alike_tracks, on_doubt
from bss_cli.core.pipeline.survey.problem import Survey
from bss_cli.core.signal.excerpt import Excerpt
from bss_cli.wording import counted

MAX_DEPENDENCE = 0.62  # coherence plus the correlation of the envelopes
MAX_DEPENDENCE_KNOWN = 1.4  # the same with known filters, where the papers' methods leave more and still gain
# The dependence from which an explicit `method` is checked, by its kind of mixing. Gains never suit a room.
SUSPECT = {"gains": -np.inf, "close mics": 0.13, "room": MAX_DEPENDENCE, "filters": np.inf}
MAX_DELAYED, MAX_ECHO_SECONDS = 0.2, 1
MIN_CONTRAST_DB = 1.5
MAX_MUTED = 0.1  # the share of the time
MAX_CLIPPED = 0.02  # the share of a channel's samples


def judged_excerpt(survey: Survey) -> Excerpt:
    return survey.problem.passages.excerpt(18, piece=6)


def verdict(stems: Array, survey: Survey, fitted: Fitted) -> list[str]:
    """`stems` are the sources in the `judged_excerpt`, as `(sources, samples)`. Only the likeliest cause is named."""
    dependence = Dependence(stems, survey.recording.rate)
    alike = dependence.coherence() + dependence.envelopes()
    causes = chain(
        _on_clipping(survey),
        _on_muting(survey, fitted),
        _on_method(alike, fitted),
        on_doubt(fitted.roles),
        _on_movement(survey, fitted),
        _on_count(len(stems), survey, fitted),
        _on_stems(alike, dependence, survey, fitted),
    )
    return list(islice(causes, 1))


def _on_clipping(survey: Survey) -> Iterator[str]:
    audio = np.hstack([survey.recording.read(*span) for span in judged_excerpt(survey).ranges])[survey.channels.usable]
    peaks = np.stack([audio.max(1), audio.min(1)])[..., None]
    clipped = np.mean((audio / np.where(peaks, peaks, np.inf)).max(0) > 0.999, 1)
    if clipped.max() > MAX_CLIPPED:
        channel = survey.channels.usable[int(clipped.argmax())] + 1
        yield (
            f"{clipped.max():.0%} of channel {channel} is clipped, and that distortion leaks into every stem; "
            "use a take with less gain if there is one"
        )


def _on_muting(survey: Survey, fitted: Fitted) -> Iterator[str]:
    problem = survey.problem
    if fitted.method.mixing == "room" and not problem.absent and problem.passages.excerpt(64).muted > MAX_MUTED:
        yield (
            "a channel is silent for part of the time, and the stems are poor there; "
            "leave it out with `channels`, or keep to where all sound with `start` and `duration`"
        )


def _on_count(stems: int, survey: Survey, fitted: Fitted) -> Iterator[str]:
    problem, found = survey.problem, fitted.fit.counted
    if problem.filters is not None or fitted.method.stems == "per track" or fitted.activity:
        return
    if problem.asked is None:
        if stems == 1:
            yield "only one source was found, so nothing was separated; sources at one place cannot be told apart"
        return
    if fitted.method.stems == "up to channels":
        found = sources_under_gains(problem)
    if found in (None, problem.asked) or (fitted.method.mixing == "gains" and is_unsuited(fitted.roles)):
        return  # in a room, a count that assumes gains says nothing
    if found and found > problem.asked:
        yield (
            f"the recording seems to hold more than {counted(problem.asked, 'source')}, so some share a stem; "
            "bss separate counts them if you leave out `sources`"
        )
    else:
        yield (
            f"the recording seems to hold fewer than {counted(problem.asked, 'source')}, or has two at one place; "
            "bss separate counts them if you leave out `sources`"
        )


def _on_method(alike: float, fitted: Fitted) -> Iterator[str]:
    if alike >= SUSPECT[fitted.method.mixing] and is_unsuited(fitted.roles):
        yield f"{fitted.roles.method} does not suit this recording; try it with no `method`"


def _on_movement(survey: Survey, fitted: Fitted) -> Iterator[str]:
    # The SCMs of a conversation follow its talkers, but those of sources that sound at once are fixed.
    is_fixed = fitted.activity and fitted.activity.sources > 1 and isinstance(fitted.activity.heard, RoughStems)
    if is_fixed and seems_to_move(judged_excerpt(survey).points):
        yield (
            "the sources or the mics seem to move, or the channels' clocks drift; try a part in which all keep still "
            "(`start`, `duration`), or give each recorder's file with `tracks`"
        )


def _on_stems(alike: float, dependence: Dependence, survey: Survey, fitted: Fitted) -> Iterator[str]:
    if alike > (MAX_DEPENDENCE_KNOWN if fitted.method.mixing == "filters" else MAX_DEPENDENCE):
        cause = _likely_cause(dependence, survey, fitted)
        yield f"the stems are much alike, so they are probably not separated; {cause}"
    elif dependence.contrast_db() < MIN_CONTRAST_DB and survey.problem.filters is None:
        yield (
            "two stems are steady and have one spectrum, and no method here can part such sources; "
            "a part of the recording in which one of them changes or pauses would help"
        )
    elif fitted.method.stems == "per track" and not survey.timeline.alignments:
        likeness, seconds = dependence.delayed()
        is_echo = fitted.roles.channels("feed") and fitted.roles.channels("close") and seconds < MAX_ECHO_SECONDS
        if likeness > MAX_DELAYED and not is_echo:  # the late leak of a feed is cancelled where it is
            advice = (
                "leave out `sync=False`" if len(survey.timeline.groups) > 1 else "give each as a file with `tracks`"
            )
            yield f"the tracks share sound but are about {seconds:.1f} s out of step, so their bleed stays; {advice}"


def _likely_cause(dependence: Dependence, survey: Survey, fitted: Fitted) -> str:
    if survey.problem.filters is not None:
        return "the filters may not belong to this recording, so try it without `filters`"
    if fitted.method.stems == "per track":
        return on_alike_tracks(fitted.roles, dependence.most_alike())
    if survey.problem.asked:
        return "there may be fewer sources, or two at one place; bss separate counts them if you leave out `sources`"
    return "the sources may be at one place, or move about; try a part in which they keep still, with `start`"
