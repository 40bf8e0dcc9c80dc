"""Who sounds when in a room. A count or turns that the user gives hold the grouping to that."""

from collections.abc import Sequence

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.kernels.classifier import probability
from bss_cli.core.models.cacgmm.clustering import MAX_COUNTED, guided_posteriors
from bss_cli.core.models.diarisation.activity import Activity, Conversation, RoughStems
from bss_cli.core.models.diarisation.at_once import AtOnce, clustered_spectra, rough_stems
from bss_cli.core.models.diarisation.cues import Cues
from bss_cli.core.models.diarisation.doubt import count_chances, likeliest_count, weigh_count
from bss_cli.core.models.diarisation.evidence import CELL_SECONDS, Evidence
from bss_cli.core.models.diarisation.grouping import OVERLAP_WEIGHT, Odds, ceaseless_odds, groupings, overlap_odds
from bss_cli.core.models.diarisation.turn_taking import MIN_RATE, MIN_SECONDS, TurnTaking
from bss_cli.core.models.interface import Problem
from bss_cli.core.signal.turns import Turn
from bss_cli.errors import InputError
from bss_cli.options.limits import MAX_ROOM_SOURCES, over_limit

CLUSTERED_SECONDS, GUIDED_SECONDS = 24, 40
UNLIKELY = 0.1  # a way of clustering that is less probable than this is not tried
EVEN = OVERLAP_WEIGHT / (OVERLAP_WEIGHT + 1)  # an even chance of overlap, once the counts agree and nobody can be lost


def find_activity(problem: Problem, turns: Sequence[Turn] = ()) -> Activity:
    recording = problem.centred
    if recording.seconds < MIN_SECONDS or recording.rate < MIN_RATE:
        return _at_once(problem)
    activity, overlap = _taking_turns(problem, turns)
    if activity and overlap < UNLIKELY:
        return activity
    other = _at_once(problem)
    if not activity or activity.sources == other.sources:
        return activity if activity and (overlap < EVEN or isinstance(activity.heard, RoughStems)) else other
    if overlap > 0.5:
        return other

    def support(count: int) -> float:
        return (1 - overlap) * activity.chance_of(count) + overlap * other.chance_of(count)

    return max(activity, other, key=lambda each: support(each.sources))


def _taking_turns(problem: Problem, turns: Sequence[Turn]) -> tuple[Activity | None, float]:
    """The activity if segments can give it, and the probability that the sources overlap too much for them."""
    clustering, odds = TurnTaking(problem.centred, turns), Odds.shipped("turn_taking")
    cues = Cues(Evidence.of(clustering.pieces()), clustering.bin_hz, at_once=False)
    options = groupings(cues, odds, clustering.known)
    chances = count_chances(cues, odds, options)
    count = problem.asked or likeliest_count(chances, options)
    overlap = 0 if clustering.known or count > MAX_ROOM_SOURCES else float(probability(overlap_odds(cues, options)))
    if overlap > 1 - UNLIKELY or count not in options or (sources := options[count].sources) == [[cues.background]]:
        return None, 1
    heard: Conversation | RoughStems = (conversation := clustering.conversation(sources, cues))
    ceaseless = ceaseless_odds(cues, sources)
    if clustering.known:  # The user's turns say which source never stops.
        ceaseless = conversation.labelled.mean(1) - 0.9
    if 1 < count <= MAX_ROOM_SOURCES and ceaseless.max() > 0:
        shares = np.maximum(cues.shares(sources, 2), np.float32(0.25) * conversation.labelled)
        heard = _guided(problem, shares, conversation.cell_centres, int(ceaseless.argmax()))
        if not problem.asked and count < MAX_COUNTED:  # The more of the sound it has, the more it blurs the turns.
            sound = cues.members(sources) @ cues.evidence.sound
            overlap = max(overlap, min(2 * sound[ceaseless.argmax()] / sound.sum(), 1))
    times = conversation.cell_centres / problem.centred.rate
    return Activity(count, heard, weigh_count(cues, chances, options, cues.members(sources), times)), overlap


def _guided(problem: Problem, shares: Array, centres: Array, ceaseless: int) -> RoughStems:
    """Nobody is ever alone beside a source that never stops, but the others' turns can guide a cACGMM."""
    excerpt = problem.passages.excerpt(GUIDED_SECONDS)
    stft, spectra = clustered_spectra(excerpt)
    shares[ceaseless] = 0
    shares = (shares / (shares.max(0) + 0.1)) ** 2 + 0.003
    shares[ceaseless] = 0.5
    times = excerpt.origins(np.arange(spectra.shape[2]) * stft.hop)
    activity = np.array([np.interp(times, centres, row) for row in shares], np.float32)
    return rough_stems(excerpt, stft, spectra, guided_posteriors(spectra, activity))


def _at_once(problem: Problem) -> Activity:
    if (problem.asked or 0) > MAX_ROOM_SOURCES:
        limit = f"{MAX_ROOM_SOURCES} in a room, unless each is heard alone"
        raise InputError(over_limit(f"{problem.asked} sources", limit, "leave out `sources`"))
    excerpt = problem.passages.excerpt(CLUSTERED_SECONDS)
    clustering, odds = AtOnce(excerpt, problem.asked, problem.seed), Odds.shipped("at_once")
    cues = Cues(Evidence.of(clustering.pieces()), clustering.bin_hz, at_once=True)
    options = groupings(cues, odds)
    chances = count_chances(cues, odds, options)
    clusters, count = clustering.mixture.posteriors.copy(), problem.asked or likeliest_count(chances, options)
    posteriors = clustering.posteriors(count)
    cells = (np.arange(cues.evidence.activity.shape[1]) + 0.5) * CELL_SECONDS * excerpt.rate
    weighed = weigh_count(cues, chances, options, _held(posteriors, clusters), excerpt.origins(cells) / excerpt.rate)
    return Activity(count, rough_stems(excerpt, clustering.stft, clustering.spectra, posteriors), weighed)


def _held(posteriors: Array, clusters: Array) -> Array:
    """`(sources, clusters)`: the share of each cluster's points that each source has."""
    shared = (posteriors @ clusters.swapaxes(1, 2)).sum(0)
    return shared / (shared.sum(0) + 1e-12)
