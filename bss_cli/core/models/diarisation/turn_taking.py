"""Clusters of segments, for sources that take turns. The cost hardly depends on how many there are."""

from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from itertools import pairwise

import numpy as np

from bss_cli.core.kernels.arrays import Array, ceil_div, spans, spread
from bss_cli.core.models.diarisation.activity import CELL, Conversation
from bss_cli.core.models.diarisation.cluster_model import ClusterModel, blends
from bss_cli.core.models.diarisation.cues import Cues, Groups
from bss_cli.core.models.diarisation.evidence import Clustered
from bss_cli.core.models.diarisation.labels import Labels, labelled_clusters
from bss_cli.core.models.diarisation.linkage import cluster_segments, places
from bss_cli.core.models.diarisation.segments import SEGMENT, UNLABELLED, Segments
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
# Left to itself, EM would explain one talker's echoes by a blend of everyone. But too sparse, it misses overlaps.
SPARSITY, OVERLAP_SPARSITY = 1.25, 1.1
SAME_ECHOES, NEAR_ECHOES = 0.7, 0.2  # the likeness of clusters from one place, and that of an overlap to its talker's
STILL = 0.7  # the share of a talker's sound that comes from one place
STRIDE = 2  # neighbouring bins overlap, so every other one says nearly as much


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
        speakers = self._owners(self.known)
        for chapter in self._chapters:
            voiced = listen(self._read(chapter)[1])
            for frames, part, posteriors in self._shared_out(chapter, self._model, speakers, SPARSITY):
                heard = Voiced(*(each[None, frames] for each in voiced))
                yield Clustered(part, heard, posteriors, chapter[frames], self._hop / self._rate)

    def conversation(self, sources: Groups, cues: Cues) -> Conversation:
        """The activity of these sources.

        A cluster of an overlap would hide one of its talkers, so the recording is shared out again without those.
        Any turns from the user then bear on all of a speaker's clusters.
        """
        activity, echoes, is_array = cues.evidence.activity, cues.likeness["echoes"], self._model.whiten.shape[1] > 2
        sound, tested = activity.sum(1), list[int]()
        for group in map(np.array, sources):
            main = max(
                (group[place] for place in places(echoes[np.ix_(group, group)], NEAR_ECHOES)),
                key=lambda own: sound[own].sum(),
            )
            # On two mics any place looks much like a blend, so only someone who keeps still can be tested.
            if is_array or sound[main].sum() > STILL * sound[group].sum():
                tested += sorted(group, key=sound.__getitem__)[:-1]
        tested = [k for k in tested if k != cues.background and len(self._clusters[k]) > 1]
        classes = np.delete(np.arange(len(activity)), blends(self._model, self._pool, self._clusters, tested))
        owners = self._owners(sources)[classes]
        if len(classes) < len(activity) or is_array or self.known:
            speakers = np.where(bool(self.known), owners, UNLABELLED)
            activity = self._activity(classes, speakers, OVERLAP_SPARSITY if is_array else SPARSITY)
        rows, talkers = list[Array](), []
        for own in (np.flatnonzero(owners == n) for n in range(len(sources))):
            merged = [
                activity[own[place]].sum(0) for place in places(echoes[np.ix_(classes[own], classes[own])], SAME_ECHOES)
            ]
            talkers.append(len(rows) + np.arange(len(merged)))
            rows += merged
        activity = np.array([*rows, activity[owners == UNLABELLED].sum(0)])
        return Conversation(CELL * self._hop, activity, talkers, self._labels.by_cell(len(sources)))

    def _activity(self, classes: Array, speakers: Array, sparsity: float) -> Array:
        """`(classes, cells)`, with the sound shared out among these alone."""
        model = self._model.keeping(classes[:-1].tolist())
        pieces = (each for chapter in self._chapters for each in self._shared_out(chapter, model, speakers, sparsity))
        by_frame = (np.einsum("fkt,ft->kt", shares, part.sound) / len(shares) for _, part, shares in pieces)
        return np.hstack([each.reshape(len(classes), -1, CELL).mean(2) for each in by_frame])

    def _owners(self, groups: Groups) -> Array:
        """The group of each class, or else `UNLABELLED`."""
        owners = np.full(len(self._clusters) + 1, UNLABELLED)
        for number, group in enumerate(groups):
            owners[list(group)] = number
        return owners

    def _shared_out(
        self, chapter: range, model: ClusterModel, speakers: Array, sparsity: float
    ) -> Iterator[tuple[slice, Points, Array]]:
        """A chapter in pieces: their frames, their points, and the posteriors of the model's classes."""
        points = self._read(chapter)[0]

        def piece(span: tuple[int, int]) -> tuple[slice, Points, Array]:
            part = points.during(frames := slice(*span))
            prior = self._labels.prior(chapter[frames], speakers)
            return frames, part, model.posteriors(part.directions, part.sound, sparsity, prior)

        return in_order(piece, spans(len(chapter), PIECE))


def _read(recording: Recording, frames: range) -> tuple[Points, Array]:
    """The points to cluster, and the bands that the speaker embedding hears."""
    whole = Points.of(recording, frames, MAX_MICS)
    # While a mic is muted, every talker would seem to be at a new place.
    spectra = whole.spectra[: int(MAX_HZ / whole.bin_hz) : STRIDE] * (whole.powers.max(0) > MUTED**2).all(0)
    return Points(spectra, STRIDE * whole.bin_hz), bands(whole.energy, whole.bin_hz)
