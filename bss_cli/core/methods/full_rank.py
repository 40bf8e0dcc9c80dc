"""Any number of sources in a room, fully blind: what Winter et al. leave as future work.

Each source has a full-rank spatial covariance (SCM) in each bin, which has room for its echoes. The SCMs live on
frames long enough to hold the room's response, and the multichannel Wiener filter gives the stems.

Where talkers take turns, each is often alone, so the SCM of every place that they speak from can simply be measured.
Where sources sound at once, their SCMs are learnt, starting from the diariser's rough stems.
"""

from dataclasses import replace

import numpy as np

from bss_cli.core.models.cacgmm.clustering import DIMENSIONS
from bss_cli.core.models.diarisation.activity import Conversation, RoughStems
from bss_cli.core.models.diarisation.at_once import CLUSTERED_HZ
from bss_cli.core.models.interface import Fit, Problem, has_settled
from bss_cli.core.models.local_gaussian.background import Background, measure_background
from bss_cli.core.models.local_gaussian.learning import TOLERANCE, learn_scms, masked_covariances
from bss_cli.core.models.local_gaussian.moving import MovingTalkers
from bss_cli.core.models.local_gaussian.rendering import StillSources, WienerModel
from bss_cli.core.models.local_gaussian.variances import Smoothing
from bss_cli.core.runtime.progress import part_of
from bss_cli.core.signal.levels import VOICE_HZ
from bss_cli.core.signal.stft import Stft
from bss_cli.options.methods import FullRankOptions

LEARNT_SECONDS = 64
FRAME_MS, CROWDED_FRAME_MS, PLACE_FRAME_MS = 576, 384, 480  # for 10 s of sound
STEPS, MOMENTA = (6, 9), (0, 0.5)  # in each block, for 10 s and for 50 s of sound
PLACE_STEPS = 4
SELDOM = 0.05  # a place that is used less, beside its talker's main one, does not shorten the frame


def fit(problem: Problem, options: FullRankOptions) -> Fit:
    assert problem.activity
    if isinstance(heard := problem.activity.heard, Conversation):
        return _measured(problem, options, heard)
    return _learnt(problem, options, heard)


def _measured(problem: Problem, options: FullRankOptions, conversation: Conversation) -> Fit:
    background = _background(problem, pauses=True)
    used = sum(np.sum(own > SELDOM * own.max()) for own in (places.sum(1) for places in conversation.places))
    frame_ms = options.frame_ms or _frame_ms(PLACE_FRAME_MS, problem.centred.seconds / max(used, 1))
    stft = Stft.lasting(frame_ms, problem.centred.rate)
    spatial = MovingTalkers(problem, stft, conversation, background)
    smoothing = replace(_smoothing(stft, problem.centred.rate), momentum=MOMENTA[1])
    model = WienerModel(problem, stft, spatial, smoothing, PLACE_STEPS, spatial.power)
    model.block = max(model.block, spatial.block)
    return Fit(model, 0, resolved={"frame_ms": frame_ms})


def _learnt(problem: Problem, options: FullRankOptions, heard: RoughStems) -> Fit:
    (clustered, rough), learnt = heard, problem.passages.excerpt(LEARNT_SECONDS)
    sources = rough.channels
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
    return Fit(model, len(cost), has_settled(cost, TOLERANCE), cost, {"frame_ms": frame_ms})


def _background(problem: Problem, *, pauses: bool) -> Background | None:
    return measure_background(problem.passages.excerpt(LEARNT_SECONDS), pauses=pauses) if problem.noise else None


def _frame_ms(usual: float, seconds: float) -> float:
    """A longer frame holds more of the room, but leaves fewer frames to learn from, and more sources in each point."""
    return float(round(usual * (min(seconds, LEARNT_SECONDS) / 10) ** 0.45))


def _smoothing(stft: Stft, rate: int) -> Smoothing:
    return Smoothing(3 * max(2 * stft.size / rate, 1), 0.05, stft.bin_at(VOICE_HZ, rate), pull=0.07)
