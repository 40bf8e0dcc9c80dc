"""Any number of sources in a room, fully blind: what Winter et al. leave as future work.

Each source has a full-rank spatial covariance (SCM) in each bin, which has room for its echoes. The SCMs live on
frames long enough to hold the room's response, and the multichannel Wiener filter gives the stems.

Where talkers take turns, each is often alone, so the SCM of every place that they speak from can simply be measured.
Where sources sound at once, a cACGMM on short frames says who is who, and their SCMs are learnt from that start.
A conversation beside a radio is of the second kind, though its turns guide the cACGMM.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.models.cacgmm.clustering import DIMENSIONS, Census, cluster, count_sources, guided_posteriors
from bss_cli.core.models.interface import Fit, Problem, has_settled
from bss_cli.core.models.local_gaussian.background import AUDIBLE, Background, measure_background
from bss_cli.core.models.local_gaussian.learning import TOLERANCE, learn_scms, masked_covariances
from bss_cli.core.models.local_gaussian.rendering import StillSources, WienerModel
from bss_cli.core.models.local_gaussian.variances import Smoothing
from bss_cli.core.models.places.conversation import Conversation, find_conversation
from bss_cli.core.models.places.moving import MovingTalkers
from bss_cli.core.runtime.progress import part_of
from bss_cli.core.signal.excerpt import Excerpt
from bss_cli.core.signal.levels import VOICE_HZ
from bss_cli.core.signal.recording import Window
from bss_cli.core.signal.stft import Stft
from bss_cli.errors import InputError
from bss_cli.options.limits import MAX_ROOM_SOURCES, MAX_SOURCES, over_limit
from bss_cli.options.methods import FullRankOptions

COUNTED_SECONDS, CLUSTERED_SECONDS, GUIDED_SECONDS, LEARNT_SECONDS = 16, 24, 40, 64
CLUSTERED_HZ = 8000
FRAME_MS, CROWDED_FRAME_MS, PLACE_FRAME_MS = 576, 384, 480  # for 10 s of sound
STEPS, MOMENTA = (6, 9), (0, 0.5)  # in each block, for 10 s and for 50 s of sound
PLACE_STEPS = 4
MAX_RECHECKED = 4  # talkers; a cACGMM on a short excerpt would miss some of a larger group
MIN_LEAD, MIN_LEAD_OVER_SOUND = 0.85, 0.975  # of talkers who take turns; the second if a source is audible in pauses


class _Reading(NamedTuple):
    """What kind of recording it is."""

    conversation: Conversation | None  # if the sources take turns, but for one that may never stop
    sources: int | None  # if their number came out on the way


def fit(problem: Problem, options: FullRankOptions) -> Fit:
    conversation, counted = _read(problem)
    problem.progress(0.2)
    sources = problem.asked or min(counted or _census(problem).sources, MAX_SOURCES)
    if not conversation:
        return _fit_still(problem, options, sources)
    if conversation.never_stopping is not None and conversation.sources <= sources <= MAX_ROOM_SOURCES:
        fitted = _fit_still(problem, options, sources, guide=conversation if sources == counted else None)
    elif sources <= conversation.places:
        fitted = _fit_conversation(problem, options, conversation, conversation.talkers(sources))
    else:
        fitted = _fit_still(problem, options, sources)
    return replace(fitted, counted=counted)


def _read(problem: Problem) -> _Reading:
    """Sources that never stop look like one place, or like part of every place. Where that may be, a cACGMM decides."""
    if not (conversation := find_conversation(problem.centred)):
        return _Reading(None, None)
    talkers = conversation.talkers()
    if conversation.sources > MAX_ROOM_SOURCES:
        return _Reading(conversation, len(talkers))
    if conversation.pauses.apart and len(talkers) > 1 and conversation.takes_turns(talkers):
        return _Reading(conversation, conversation.sources)
    if conversation.never_stopping is not None:
        census = _census(problem)
        if census.lead < MIN_LEAD:  # It is so loud that it hides the turns.
            return _Reading(None, max(census.sources, len(talkers)))
        return _Reading(conversation, conversation.sources)
    is_plain = len(talkers) > 1 and conversation.takes_turns(talkers) and not conversation.pauses.placed
    if not is_plain and len(talkers) <= MAX_RECHECKED:
        census = _census(problem)
        needed = MIN_LEAD_OVER_SOUND if conversation.pauses.placed > AUDIBLE else MIN_LEAD
        if census.lead < needed and (census.sources >= len(talkers) or not conversation.takes_turns(talkers)):
            return _Reading(None, census.sources)
    return _Reading(conversation, len(talkers))


def _fit_conversation(
    problem: Problem,
    options: FullRankOptions,
    conversation: Conversation,
    talkers: Sequence[Array],
) -> Fit:
    background = _background(problem, pauses=True)
    frame_ms = options.frame_ms or _frame_ms(PLACE_FRAME_MS, problem.centred.seconds / conversation.places)
    stft = Stft.lasting(frame_ms, problem.centred.rate)
    spatial = MovingTalkers(problem, stft, conversation, talkers, background)
    smoothing = replace(_smoothing(stft, problem.centred.rate), momentum=MOMENTA[1])
    model = WienerModel(problem, stft, spatial, smoothing, PLACE_STEPS, spatial.power)
    model.block = max(model.block, spatial.block)
    return Fit(model, 0, resolved={"frame_ms": frame_ms})


def _fit_still(problem: Problem, options: FullRankOptions, sources: int, guide: Conversation | None = None) -> Fit:
    if sources > MAX_ROOM_SOURCES:
        limit = f"{MAX_ROOM_SOURCES} in a room, unless each is heard alone"
        raise InputError(over_limit(f"{sources} sources", limit, "leave out `sources`"))
    clustered, learnt = map(problem.passages.excerpt, (GUIDED_SECONDS if guide else CLUSTERED_SECONDS, LEARNT_SECONDS))
    rough, counted = _rough_stems(clustered, sources, problem.seed, guide)

    frame_ms = options.frame_ms or _frame_ms(
        CROWDED_FRAME_MS if sources > learnt.channels else FRAME_MS, learnt.seconds
    )
    stft = Stft.lasting(frame_ms, learnt.rate)
    bins, rough_bins = (stft.bin_at(hertz, learnt.rate) for hertz in (learnt.top_hz, CLUSTERED_HZ))
    covariances = masked_covariances(stft.analyse(clustered, bins=bins), stft.analyse(rough, bins=rough_bins))
    background = _background(problem, pauses=False)  # one with a place of its own is among the clusters
    start = covariances, background.at(stft, bins) if background and background.diffuse else None
    # In noise, a direction that holds no source does more harm than the echoes in it do good.
    wanted = DIMENSIONS if start[1] is None else min(DIMENSIONS, sources + 1)
    dimensions = min(max(wanted, sources), max(problem.rank, 2))
    smoothing, progress = _smoothing(stft, learnt.rate), part_of(problem.progress, 0.4, 1)
    scms, cost = learn_scms(learnt.spectra(stft), start, dimensions, smoothing, options.iterations, progress)

    # More steps and momentum silence a talker who has paused, but trust the SCMs more than a short clip allows.
    steps, momentum = (np.interp(learnt.seconds, (10, 50), ends) for ends in (STEPS, MOMENTA))
    power = np.ones((len(scms.stems), learnt.channels))
    power[:sources] = np.einsum("fnii->ni", covariances).real
    spatial = StillSources(scms, len(stft.covering(0, problem.centred.samples)))
    model = WienerModel(problem, stft, spatial, replace(smoothing, momentum=float(momentum)), round(steps), power)
    return Fit(model, len(cost), has_settled(cost, TOLERANCE), cost, {"frame_ms": frame_ms}, counted=counted)


def _background(problem: Problem, *, pauses: bool) -> Background | None:
    return measure_background(problem.passages.excerpt(LEARNT_SECONDS), pauses=pauses) if problem.noise else None


def _frame_ms(usual: float, seconds: float) -> float:
    """A longer frame holds more of the room, but leaves fewer frames to learn from, and more sources in each point."""
    return float(round(usual * (min(seconds, LEARNT_SECONDS) / 10) ** 0.45))


def _smoothing(stft: Stft, rate: int) -> Smoothing:
    return Smoothing(3 * max(2 * stft.size / rate, 1), 0.05, stft.bin_at(VOICE_HZ, rate), pull=0.07)


def _short_spectra(excerpt: Excerpt) -> tuple[Stft, Array]:
    """On frames so short that one source owns each point."""
    stft = Stft.lasting(min(128, 50 * excerpt.seconds + 8), excerpt.rate, overlap=2)
    return stft, stft.analyse(excerpt, bins=stft.bin_at(CLUSTERED_HZ, excerpt.rate))


def _census(problem: Problem) -> Census:
    stft, spectra = _short_spectra(problem.passages.excerpt(COUNTED_SECONDS))
    return count_sources(spectra, problem.centred.rate / stft.size, problem.seed)


def _rough_stems(excerpt: Excerpt, sources: int, seed: int, guide: Conversation | None) -> tuple[Window, int | None]:
    """The first mic through the posteriors of a cACGMM. Only the levels of these stems are used.

    Also returns the number of sources, if it is plainly another.
    """
    stft, spectra = _short_spectra(excerpt)
    if guide:
        activity = guide.rough_activity(excerpt.origins(np.arange(spectra.shape[2]) * stft.hop))
        posteriors, counted = guided_posteriors(spectra, activity), None
    else:
        posteriors, counted = cluster(spectra, excerpt.rate / stft.size, sources, seed)
    audio = stft.synthesise(posteriors * spectra[:, :1], range(spectra.shape[2]), 0, excerpt.samples)
    return Window(audio, excerpt.rate), counted
