"""Finding the talkers of a conversation, and when each speaks from which place."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import compress, pairwise

import numpy as np

from bss_cli.core.kernels.arrays import TINY, Array, ceil_div, percentile, spread
from bss_cli.core.models.places.activity import PlaceModel, true_places
from bss_cli.core.models.places.linkage import average_linkage, candidate_places, signatures
from bss_cli.core.models.places.stretches import CELL, STRETCH, Stretches, frames_of
from bss_cli.core.models.places.talkers import SAME_SEAT, place_paths, place_similarity, place_voices, seat_similarity
from bss_cli.core.models.places.throughout import Pauses, listen_to_pauses, never_stopping
from bss_cli.core.models.places.voices import Voice
from bss_cli.core.signal.direct_path import are_weak
from bss_cli.core.signal.recording import Recording
from bss_cli.core.signal.smoothing import moving_mean

CHAPTER = 360  # stretches that are held at a time: about three minutes
CARRIED = 240  # stretches of earlier chapters that stand for their places
MAX_PLACES = 48
MIN_SECONDS, MIN_RATE = 18, 4000  # a shorter recording is clustered whole
TURN = 8  # cells to each side, about a second, in which one talker leads if people take turns
MIN_LEAD = 0.7  # the leader's mean share of that time


@dataclass(frozen=True)
class Conversation:
    cell: int  # samples
    activity: Array  # (places + 1, cells): the share of each cell that each place owns, and last the noise
    similarity: Array  # (places, places)
    voices: Sequence[Voice]  # per place
    pauses: Pauses
    never_stopping: int | None = None  # the source that sounds all the time: one of `talkers()`, or the one after them

    @property
    def places(self) -> int:
        return len(self.similarity)

    @cached_property
    def sources(self) -> int:
        return max(len(self.talkers()), (self.never_stopping or 0) + 1)

    @property
    def cell_centres(self) -> Array:
        """In samples. Frame t of a cell is centred on hop t."""
        return (np.arange(self.activity.shape[1]) + (CELL - 1) / (2 * CELL)) * self.cell

    def shares(self, talkers: Sequence[Array], half: int) -> Array:
        """`(talkers, cells)`: each one's share of the sound within `half` cells. It falls to 0 in pauses."""
        total = self.activity.sum(0, keepdims=True)
        own = np.array([self.activity[places].sum(0) for places in talkers])
        return moving_mean(own, half) / (moving_mean(total, half) + 0.2 * percentile(total, 75) + TINY)

    def rough_activity(self, times: Array) -> Array:
        """`(sources, times)`, from 0 to 1, at some samples. The one that never stops does not outweigh the others."""
        talkers, activity = [*self.talkers(), np.zeros(0, int)][: self.sources], self.activity.copy()
        assert self.never_stopping is not None
        activity[talkers[self.never_stopping]] = 0
        shares = replace(self, activity=activity).shares(talkers, 2)
        shares = (shares / (shares.max(0) + 0.1)) ** 2 + 0.003
        shares[self.never_stopping] = 0.5
        return np.array([np.interp(times, self.cell_centres, row) for row in shares], np.float32)

    def takes_turns(self, talkers: Sequence[Array]) -> bool:
        shares = self.shares(talkers, TURN)
        return bool(shares.max(0).sum() >= MIN_LEAD * shares.sum())

    def talkers(self, count: int | None = None) -> list[Array]:
        """The places of each talker. With a `count`, the most similar are joined until there are so many."""
        seats = average_linkage(self.similarity, SAME_SEAT)
        if count and count >= len(seats):
            return average_linkage(self.similarity, -np.inf, count)
        shares = self.shares(seats, TURN)
        voices = [Voice.pooled([self.voices[place] for place in places]) for places in seats]
        nearness = np.array([[self.similarity[np.ix_(a, b)].mean() for a in seats] for b in seats])
        similarity = seat_similarity((shares == shares.max(0)) & (shares > 0.3), voices, nearness)
        if count:  # If no voices match, the nearest seats are the likeliest to be one talker's.
            similarity += 0.1 * nearness
        joined = average_linkage(similarity, -np.inf if count else 1, count or 1)
        return [np.concatenate([seats[k] for k in group]) for group in joined]


def find_conversation(recording: Recording) -> Conversation | None:
    """None if no place stands out."""
    if recording.seconds < MIN_SECONDS or recording.rate < MIN_RATE:
        return None
    found = _search(recording, None)
    if found and found.pauses.unlike is not None:
        # A loud source that never stops makes all places look alike, so they are sought again without its points.
        again = _search(recording, found.pauses.unlike)
        if again and again.pauses.apart and len(again.talkers()) >= found.sources - (found.never_stopping is not None):
            return again
    return found


def _search(recording: Recording, unlike: Array | None) -> Conversation | None:
    read = partial(Stretches.read, recording, unlike=unlike)
    hop = frames_of(recording).hop
    total = ceil_div(recording.samples + hop, STRETCH * hop)
    edges = np.linspace(0, total, ceil_div(total, CHAPTER) + 1).astype(int).tolist()
    chapters = [range(*span) for span in pairwise(edges)]
    pool, signature, groups = _clustered(read, chapters)
    if not groups:
        return None
    model = PlaceModel.fit(pool, groups)
    if not (kept := true_places(model, pool, groups)):
        return None
    paths = place_paths(recording, pool, [groups[k] for k in kept])
    placed = ~are_weak(paths)  # the others are bursts of noise
    kept, paths = list(compress(kept, placed)), list(compress(paths, placed))
    model, groups = model.keeping(kept), [groups[k] for k in kept]
    similarity, voices = place_similarity(paths, signature, groups), place_voices(recording, pool, groups)
    everything = [pool] if len(chapters) == 1 else map(read, chapters)
    activity = np.hstack([model.activity(stretches) for stretches in everything])
    pauses = listen_to_pauses(recording, pool, paths)
    found = Conversation(CELL * hop, activity, similarity, voices, pauses)
    if pauses.apart:
        return replace(found, never_stopping=len(found.talkers())) if pauses.lively else found
    by_talker = [np.concatenate([groups[place] for place in places]) for places in found.talkers()]
    return replace(found, never_stopping=never_stopping(pool, by_talker))


def _clustered(read: Callable[[range], Stretches], chapters: list[range]) -> tuple[Stretches, Array, list[Array]]:
    """Stretches of every place, their signatures, and their clusters.

    Each chapter is clustered together with an equal share of every earlier cluster, so memory stays bounded and
    someone who speaks only once is still there at the end.
    """
    pool = read(chapters[0])
    for chapter in chapters[1:]:
        groups = _largest(candidate_places(signatures(pool)))
        carried = [spread(group, CARRIED // len(groups)) for group in groups]
        pool = pool.take(np.concatenate([np.zeros(0, int), *carried])).followed_by(read(chapter))
    signature = signatures(pool)
    return pool, signature, _largest(candidate_places(signature))


def _largest(groups: list[Array]) -> list[Array]:
    return sorted(groups, key=len, reverse=True)[:MAX_PLACES]
