"""Which channels are used, and which methods are tried on them."""

from dataclasses import replace

import numpy as np

from bss_cli.core.models.interface import Track
from bss_cli.core.pipeline.roles.close_mics import tracks_with_no_talker
from bss_cli.core.pipeline.roles.kinds import CLOSE_MICS, MATRIX, Candidate, candidates
from bss_cli.core.pipeline.roles.tracks import Roles
from bss_cli.core.pipeline.roles.trial import best_of
from bss_cli.core.pipeline.slots import require_enough_channels
from bss_cli.core.pipeline.survey.problem import Survey
from bss_cli.core.signal.delays import shares_sound
from bss_cli.core.signal.levels import is_steady
from bss_cli.options.limits import MAX_SOURCES
from bss_cli.options.methods import METHODS, SOS
from bss_cli.options.separate import Request, SeparateOptions


def assign_roles(survey: Survey, request: Request) -> tuple[Survey, Roles]:
    """The roles, and the survey of the channels that the method is given."""
    survey, tried = _candidates(survey, request)
    chosen, usable = best_of(tried, survey, request), survey.channels.usable
    tracks = [Track((k,), "close") for k in usable] if chosen.method == "bleed" else [Track(tuple(usable), "room")]
    return survey, Roles(tracks, *chosen)


def _candidates(survey: Survey, request: Request) -> tuple[Survey, list[Candidate]]:
    """The recording without any spare channel, and the methods to try."""
    options, named = request.options, METHODS.get(request.options.method)
    if survey.problem.filters is None and (not named or named.stems == "per track"):
        survey = _without_silent_guests(survey, options)
    if survey.problem.filters is not None or (named and named.stems == "per track"):
        return survey, [Candidate(options.method, None)] if named else suitable(survey, request)
    if request.command == SOS and options.sources:
        require_enough_channels(options.sources, survey.channels)
    spare = _spare_channels(survey)
    related = survey.without(spare, "shares no sound with the others", options) if spare else survey
    tried = [Candidate(options.method, None)] if named else suitable(related, request, len(spare))
    if spare and (tried == [CLOSE_MICS] or _are_sources(survey, spare, tried[0])):
        related = survey
    if request.command == SOS and len(related.channels.usable) == 2 and not options.sources and tried != [CLOSE_MICS]:
        related = replace(related, problem=replace(related.problem, asked=2, sources=2))
        tried = tried if named else suitable(related, request)
    return related, tried


def suitable(survey: Survey, request: Request, spare: int = 0) -> list[Candidate]:
    """What `auto` tries. Close mics give a stem per track, `spare` ones included, and have no reference mic."""
    options, tracks = request.options, len(survey.channels.usable) + spare
    per_track = options.sources in (None, tracks, len(survey.channels.chosen)) and tracks <= MAX_SOURCES
    problem = survey.problem
    if problem.asked and problem.asked == tracks:
        problem = replace(problem, asked=problem.asked - spare)
    return candidates(problem, tracks_allowed=per_track and not options.channel)


def _without_silent_guests(survey: Survey, options: SeparateOptions) -> Survey:
    """If `sources` is the number of people who speak into close mics, the other mics are not needed."""
    usable = survey.channels.usable
    if options.channel or not 1 < (options.sources or 0) < len(usable):
        return survey
    silent = [usable[k] for k in tracks_with_no_talker(survey.problem)]
    if len(usable) - len(silent) != options.sources:
        return survey
    return survey.without(silent, "has no talker of its own", options)


def _spare_channels(survey: Survey) -> list[int]:
    """Those that share nothing with the others, such as hiss or timecode, if at least two others are left."""
    if len(usable := survey.channels.usable) < 3:
        return []
    shared = shares_sound(survey.problem.passages.excerpt(24))
    return [k for k, shares in zip(usable, shared, strict=True) if not shares] if shared.any() else []


def _are_sources(survey: Survey, spare: list[int], candidate: Candidate) -> bool:
    """Under a matrix, a source may well be on one channel alone."""
    if METHODS[candidate.method].stems != METHODS[MATRIX.method].stems:
        return False
    if (asked := survey.problem.asked) and asked > len(survey.channels.usable) - len(spare):
        return True
    excerpt = survey.problem.passages.excerpt(24)
    signals = excerpt.read(0, excerpt.samples)[np.isin(survey.channels.usable, spare)]
    return not is_steady(signals, excerpt.rate).all()
