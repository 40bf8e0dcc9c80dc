"""Any number of sources in a room, fully blind: what Winter et al. leave as future work.

Each source has a full-rank spatial covariance (SCM) in each bin, which has room for its echoes. The SCMs live on
frames long enough to hold the room's response, and the multichannel Wiener filter gives the stems.

Where talkers take turns, each is often alone, so the SCM of every place that they speak from can simply be measured.
Where sources sound at once, a cACGMM on short frames says who is who, and their SCMs are learnt from that start.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.models.cacgmm.clustering import DIMENSIONS, blind_posteriors, count_sources
from bss_cli.core.models.interface import Fit, Problem, has_settled
from bss_cli.core.models.local_gaussian.background import Background, measure_background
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

COUNTED_SECONDS, CLUSTERED_SECONDS, LEARNT_SECONDS = 16, 24, 64
CLUSTERED_HZ = 8000
FRAME_MS, CROWDED_FRAME_MS, PLACE_FRAME_MS = 576, 384, 480  # for 10 s of sound
STEPS, MOMENTA = (6, 9), (0, 0.5)  # in each block, from the least sound to learn on to the most
PLACE_STEPS = 6


def fit(problem: Problem, options: FullRankOptions) -> Fit:
    background = measure_background(problem.passages.excerpt(LEARNT_SECONDS)) if problem.noise else None
    conversation = find_conversation(problem.centred)
    problem.progress(0.2)
    talkers = conversation.talkers() if conversation else []
    if conversation and len(talkers) > 1 and conversation.takes_turns(talkers):
        sources = problem.asked or min(len(talkers), MAX_SOURCES)
    else:
        sources = problem.asked or _count(problem)
        conversation = conversation if sources == len(talkers) == 1 else None
    if conversation and sources <= conversation.places:
        fitted = _fit_conversation(problem, options, conversation, conversation.talkers(sources), background)
    else:
        fitted = _fit_still(problem, options, sources, background if background and background.diffuse else None)
    return replace(fitted, apparent=len(talkers)) if conversation else fitted


def _fit_conversation(
    problem: Problem,
    options: FullRankOptions,
    conversation: Conversation,
    talkers: Sequence[Array],
    background: Background | None,
) -> Fit:
    frame_ms = options.frame_ms or _frame_ms(PLACE_FRAME_MS, problem.centred.seconds / conversation.places)
    stft = Stft.lasting(frame_ms, problem.centred.rate)
    spatial = MovingTalkers(problem, stft, conversation, talkers, background)
    smoothing = replace(_smoothing(stft, problem.centred.rate), momentum=MOMENTA[1])
    model = WienerModel(problem, stft, spatial, smoothing, PLACE_STEPS, spatial.power)
    return Fit(model, 0, resolved={"frame_ms": frame_ms})


def _fit_still(problem: Problem, options: FullRankOptions, sources: int, background: Background | None) -> Fit:
    if sources > MAX_ROOM_SOURCES:
        raise InputError(over_limit(f"{sources} sources", f"{MAX_ROOM_SOURCES} in a room, unless they take turns"))
    clustered, learnt = problem.passages.excerpt(CLUSTERED_SECONDS), problem.passages.excerpt(LEARNT_SECONDS)
    rough, apparent = _rough_stems(clustered, sources, problem.seed)

    frame_ms = options.frame_ms or _frame_ms(
        CROWDED_FRAME_MS if sources > learnt.channels else FRAME_MS, learnt.seconds
    )
    stft = Stft.lasting(frame_ms, learnt.rate)
    bins, rough_bins = (stft.bin_at(hertz, learnt.rate) for hertz in (learnt.top_hz, CLUSTERED_HZ))
    covariances = masked_covariances(stft.analyse(clustered, bins=bins), stft.analyse(rough, bins=rough_bins))
    start = covariances, background.at(stft, bins) if background else None
    dimensions = min(max(DIMENSIONS, sources), max(problem.rank, 2))
    smoothing, progress = _smoothing(stft, learnt.rate), part_of(problem.progress, 0.4, 1)
    scms, cost = learn_scms(learnt.spectra(stft), start, dimensions, smoothing, options.iterations, progress)

    # Going further silences a talker who has paused, but trusts the SCMs more than a short clip allows.
    steps, momentum = (np.interp(learnt.seconds, (10, 50), ends) for ends in (STEPS, MOMENTA))
    power = np.ones((len(scms.stems), learnt.channels))
    power[:sources] = np.einsum("fnii->ni", covariances).real
    spatial = StillSources(scms, len(stft.covering(0, problem.centred.samples)))
    model = WienerModel(problem, stft, spatial, replace(smoothing, momentum=float(momentum)), round(steps), power)
    return Fit(model, len(cost), has_settled(cost, TOLERANCE), cost, {"frame_ms": frame_ms}, apparent=apparent)


def _frame_ms(usual: float, seconds: float) -> float:
    """A longer frame holds more of the room, but leaves fewer frames to learn from, and more sources in each point."""
    return float(round(usual * (min(seconds, LEARNT_SECONDS) / 10) ** 0.45))


def _smoothing(stft: Stft, rate: int) -> Smoothing:
    return Smoothing(3 * max(2 * stft.size / rate, 1), 0.05, stft.bin_at(VOICE_HZ, rate), pull=0.07)


def _short_spectra(excerpt: Excerpt) -> tuple[Stft, Array]:
    """On frames so short that one source owns each point."""
    stft = Stft.lasting(min(128, 50 * excerpt.seconds + 8), excerpt.rate, overlap=2)
    return stft, stft.analyse(excerpt, bins=stft.bin_at(CLUSTERED_HZ, excerpt.rate))


def _count(problem: Problem) -> int:
    stft, spectra = _short_spectra(problem.passages.excerpt(COUNTED_SECONDS))
    return count_sources(spectra, problem.centred.rate / stft.size, problem.seed)


def _rough_stems(excerpt: Excerpt, sources: int, seed: int) -> tuple[Window, int | None]:
    """The first mic through blind masks, and the count if it is plainly another. Only their levels are used."""
    stft, spectra = _short_spectra(excerpt)
    posteriors, apparent = blind_posteriors(spectra, excerpt.rate / stft.size, sources, seed)
    audio = stft.synthesise(posteriors * spectra[:, :1], range(spectra.shape[2]), 0, excerpt.samples)
    return Window(audio, excerpt.rate), apparent
