"""Clusters of segments, for sources that take turns. The cost hardly depends on how many there are."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import pairwise
from typing import TypeVar

import numpy as np

from bss_cli.core.kernels.arrays import TINY, Array, ceil_div, spans, spread
from bss_cli.core.models.diarisation.activity import CELL, Conversation
from bss_cli.core.models.diarisation.cluster_model import ClusterModel
from bss_cli.core.models.diarisation.cues import Cues, Groups
from bss_cli.core.models.diarisation.evidence import Clustered
from bss_cli.core.models.diarisation.labels import Labels, labelled_clusters
from bss_cli.core.models.diarisation.linkage import cluster_segments, places
from bss_cli.core.models.diarisation.presence import Heard, Listener, presence
from bss_cli.core.models.diarisation.segments import SEGMENT, Segments
from bss_cli.core.models.voice.network import Voiced, bands, listen
from bss_cli.core.runtime.threads import in_order
from bss_cli.core.signal.levels import MUTED
from bss_cli.core.signal.points import Points, short_frames
from bss_cli.core.signal.recording import Recording
from bss_cli.core.signal.turns import Turn

CHAPTER = 360  # segments that are held at a time: about three minutes
CARRIED = 240  # segments of earlier chapters that stand for their clusters
PIECE = 16 * SEGMENT  # frames that a thread works on
MIN_SECONDS, MIN_RATE = 18, 4000  # of a recording that can show turns
MAX_MICS, MAX_HZ = 8, 5000
SAME_ECHOES = 0.7  # the likeness of clusters from one place
LEAST_TRUST = 0.015  # so that a walker keeps a place for which no other can stand in
STRIDE = 2  # neighbouring bins overlap, so every other one says nearly as much

T = TypeVar("T")


class TurnTaking:
    """`known` has the clusters of each speaker in the user's `turns`."""

    def __init__(self, recording: Recording, turns: Sequence[Turn] = ()) -> None:
        self._hop, self._rate = short_frames(recording.rate).hop, recording.rate
        total = ceil_div(recording.samples + self._hop, SEGMENT * self._hop)
        edges = SEGMENT * np.linspace(0, total, ceil_div(total, CHAPTER) + 1).astype(int)
        self._chapters = [range(*span) for span in pairwise(edges.tolist())]
        self._read = lru_cache(1)(partial(_read, recording))
        self.bin_hz = STRIDE * recording.rate / (2 * self._hop)
        self._labels = Labels(turns, self._hop / recording.rate, edges[-1])
        self._pool, self._clusters, speakers = self._clustered()
        self._model = ClusterModel.fit(self._pool, self._clusters)
        self.known = [np.flatnonzero(speakers == speaker).tolist() for speaker in np.unique(speakers)]

    def _clustered(self) -> tuple[Segments, list[Array], Array]:
        """Each chapter is clustered together with an equal share of every earlier cluster.

        So memory stays bounded, and someone who speaks only once is still there at the end.
        """
        pool = self._segments(self._chapters[0])
        for chapter in self._chapters[1:]:
            clusters, _ = labelled_clusters(pool, cluster_segments(pool))
            carried = np.concatenate([np.zeros(0, int), *(spread(each, CARRIED // len(clusters)) for each in clusters)])
            pool = pool.take(carried).followed_by(self._segments(chapter))
        return pool, *labelled_clusters(pool, cluster_segments(pool))

    def _segments(self, frames: range) -> Segments:
        return Segments.of(self._read(frames)[0], self._labels.alone(frames))

    def pieces(self) -> Iterator[Clustered]:
        def shared_out(points: Points, voiced: Voiced, frames: range) -> Clustered:
            posteriors = self._model.posteriors(points.directions, points.sound)
            voiced = Voiced(*(each[None] for each in voiced))
            return Clustered(points, voiced, posteriors, frames, self._hop / self._rate)

        return self._piece_by_piece(shared_out)

    def heard(self, sources: Groups, cues: Cues) -> Heard:
        listener = Listener(cues, sources, self.bin_hz)
        parts = self._piece_by_piece(
            lambda points, voiced, _: listener(points, voiced, self._model.density(points.directions))
        )
        return Heard(*(np.concatenate(each, -1) for each in zip(*parts, strict=True)))

    def conversation(self, sources: Groups, cues: Cues) -> Conversation:
        heard, labelled, echoes = self.heard(sources, cues), self._labels.by_cell(len(sources)), cues.likeness["echoes"]
        usage = [
            np.array(
                [heard.weights[group[place]].sum(0) for place in places(echoes[np.ix_(group, group)], SAME_ECHOES)]
            )
            for group in map(np.array, sources)
        ]
        present, alone = presence(heard, labelled)
        return Conversation(CELL * self._hop, present, alone, list(map(_trusted, usage, alone)), labelled)

    def _piece_by_piece(self, work: Callable[[Points, Voiced, range], T]) -> Iterator[T]:
        def piece(chapter: range, points: Points, voiced: Voiced, span: tuple[int, int]) -> T:
            frames = slice(*span)
            return work(points.during(frames), Voiced(*(each[frames] for each in voiced)), chapter[frames])

        for chapter in self._chapters:
            points, levels = self._read(chapter)
            yield from in_order(partial(piece, chapter, points, listen(levels)), spans(len(chapter), PIECE))


def _trusted(usage: Array, alone: Array) -> Array:
    """A talker's places `(places, cells)`, less trusted where they are seldom `alone`, since those may be overlaps."""
    leading = usage**4 / (np.sum(usage**3, 0) + TINY)
    purity = leading @ alone / (leading.sum(1) + TINY)
    return usage * np.maximum(purity**4, LEAST_TRUST)[:, None]


def _read(recording: Recording, frames: range) -> tuple[Points, Array]:
    """The points to cluster, and the bands that the speaker embedding hears."""
    whole = Points.of(recording, frames, MAX_MICS)
    # While a mic is muted, every talker would seem to be at a new place.
    spectra = whole.spectra[: int(MAX_HZ / whole.bin_hz) : STRIDE] * (whole.powers.max(0) > MUTED**2).all(0)
    return Points(spectra, STRIDE * whole.bin_hz), bands(whole.energy, whole.bin_hz)
