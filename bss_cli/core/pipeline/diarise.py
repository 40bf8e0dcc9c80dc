"""Who sounds when in a room. A count or turns that the user gives hold the grouping to that."""

from collections.abc import Sequence

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.models.cacgmm.clustering import guided_posteriors
from bss_cli.core.models.diarisation.activity import CELL, Activity, Conversation, RoughStems
from bss_cli.core.models.diarisation.at_once import AtOnce, clustered_spectra, rough_stems
from bss_cli.core.models.diarisation.cues import Cues, Groups
from bss_cli.core.models.diarisation.doubt import weigh_count
from bss_cli.core.models.diarisation.evidence import CELL_SECONDS, Evidence
from bss_cli.core.models.diarisation.grouping import Odds, count_cues, groupings, likeliest
from bss_cli.core.models.diarisation.turn_taking import MIN_RATE, MIN_SECONDS, TurnTaking
from bss_cli.core.models.interface import Problem
from bss_cli.core.signal.points import short_frames
from bss_cli.core.signal.turns import Turn
from bss_cli.errors import InputError
from bss_cli.options.limits import MAX_ROOM_SOURCES, MAX_SOURCES, over_limit

CLUSTERED_SECONDS, GUIDED_SECONDS = 24, 40


def diarise(problem: Problem, turns: Sequence[Turn] = ()) -> Activity:
    recording, odds = problem.centred, Odds.shipped()
    can_show_turns = recording.seconds >= MIN_SECONDS and recording.rate >= MIN_RATE
    return (can_show_turns and _taking_turns(problem, odds, turns)) or _at_once(problem, odds)


def _taking_turns(problem: Problem, odds: Odds, turns: Sequence[Turn]) -> Activity | None:
    """None if the sources overlap too much for that, or if there are fewer clusters than sources."""
    clustering = TurnTaking(problem.centred, turns)
    cues = Cues(Evidence.of(clustering.pieces()), clustering.bin_hz, at_once=False)
    options = groupings(cues, odds, clustering.known)
    count = problem.asked or min(likeliest(options), MAX_SOURCES)
    overlapping = count <= MAX_ROOM_SOURCES and odds.overlap.log_odds(count_cues(cues, options)) > 0
    if overlapping or count not in options or (sources := options[count].sources) == [[cues.background]]:
        return None
    cell = CELL * short_frames(problem.centred.rate).hop
    heard: Conversation | RoughStems = (conversation := _conversation(cues, sources, cell))
    ceaseless = [k for k, clusters in enumerate(sources) if cues.background in clusters]
    if ceaseless and 1 < count <= MAX_ROOM_SOURCES:
        heard = _guided(problem, conversation, ceaseless[0])
    times = conversation.cell_centres / problem.centred.rate
    return Activity(count, heard, weigh_count(cues, odds, options, cues.members(sources), times))


def _conversation(cues: Cues, sources: Groups, cell: int) -> Conversation:
    activity, kept = cues.evidence.activity, np.concatenate(sources)
    talkers = np.split(np.arange(len(kept)), np.cumsum([len(clusters) for clusters in sources])[:-1])
    return Conversation(cell, np.vstack([activity[kept], np.delete(activity, kept, 0).sum(0)]), talkers)


def _guided(problem: Problem, conversation: Conversation, ceaseless: int) -> RoughStems:
    """Nobody is ever alone beside a source that never stops, but the others' turns can guide a cACGMM."""
    excerpt = problem.passages.excerpt(GUIDED_SECONDS)
    stft, spectra = clustered_spectra(excerpt)
    shares = conversation.shares(2)
    shares[ceaseless] = 0
    shares = (shares / (shares.max(0) + 0.1)) ** 2 + 0.003
    shares[ceaseless] = 0.5
    times = excerpt.origins(np.arange(spectra.shape[2]) * stft.hop)
    activity = np.array([np.interp(times, conversation.cell_centres, row) for row in shares], np.float32)
    return rough_stems(excerpt, stft, spectra, guided_posteriors(spectra, activity))


def _at_once(problem: Problem, odds: Odds) -> Activity:
    if (problem.asked or 0) > MAX_ROOM_SOURCES:
        limit = f"{MAX_ROOM_SOURCES} in a room, unless each is heard alone"
        raise InputError(over_limit(f"{problem.asked} sources", limit, "leave out `sources`"))
    excerpt = problem.passages.excerpt(CLUSTERED_SECONDS)
    clustering = AtOnce(excerpt, problem.asked, problem.seed)
    cues = Cues(Evidence.of(clustering.pieces()), clustering.bin_hz, at_once=True)
    options = groupings(cues, odds)
    clusters, count = clustering.mixture.posteriors.copy(), problem.asked or likeliest(options)
    posteriors = clustering.posteriors(count)
    cells = (np.arange(cues.evidence.activity.shape[1]) + 0.5) * CELL_SECONDS * excerpt.rate
    weighed = weigh_count(cues, odds, options, _held(posteriors, clusters), excerpt.origins(cells) / excerpt.rate)
    return Activity(count, rough_stems(excerpt, clustering.stft, clustering.spectra, posteriors), weighed)


def _held(posteriors: Array, clusters: Array) -> Array:
    """`(sources, clusters)`: the share of each cluster's points that each source has."""
    shared = (posteriors @ clusters.swapaxes(1, 2)).sum(0)
    return shared / (shared.sum(0) + 1e-12)
