"""Clusters of segments, for sources that take turns. The cost hardly depends on how many there are."""

from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from itertools import pairwise

import numpy as np

from bss_cli.core.kernels.arrays import Array, ceil_div, spans, spread
from bss_cli.core.models.diarisation.activity import CELL, Conversation
from bss_cli.core.models.diarisation.cluster_model import ClusterModel, blends
from bss_cli.core.models.diarisation.cues import Groups
from bss_cli.core.models.diarisation.evidence import Clustered
from bss_cli.core.models.diarisation.labels import Labels, labelled_clusters
from bss_cli.core.models.diarisation.linkage import cluster_segments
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
# Left to itself, EM would explain one talker's echoes by a blend of everyone. But too sparse, it misses overlaps.
SPARSITY, OVERLAP_SPARSITY = 1.25, 1.1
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
        self._model, self._speakers = ClusterModel.fit(self._pool, self._clusters), speakers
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
        every = list(range(len(self._clusters)))
        for chapter in self._chapters:
            points, levels = self._read(chapter)
            voiced, parts = listen(levels), [slice(*span) for span in spans(len(chapter), PIECE)]
            shared = in_order(partial(self._shared_out, chapter, points, every, SPARSITY), parts)
            for frames, (part, posteriors) in zip(parts, shared, strict=True):
                heard = Voiced(*(each[None, frames] for each in voiced))
                yield Clustered(part, heard, posteriors, chapter[frames], self._hop / self._rate)

    def conversation(self, sources: Groups, activity: Array) -> Conversation:
        """Of these sources, given the `activity` `(clusters + 1, cells)` of every class.

        A cluster of an overlap would hide one of its talkers, so the recording is shared out again without those.
        """
        classes = list(range(len(activity)))
        if self._model.whiten.shape[1] > 2:  # On two mics, any place looks much like a blend of others.
            by_size = [sorted(group, key=lambda k: activity[k].sum()) for group in sources]
            tested = [k for group in by_size for k in group[:-1] if k != classes[-1] and len(self._clusters[k]) > 1]
            dropped = blends(self._model, self._pool, self._clusters, tested)
            classes = [k for k in classes if k not in dropped]
            activity = np.hstack([part for chapter in self._chapters for part in self._activity(chapter, classes[:-1])])
        rows = [[classes.index(k) for k in group if k in classes] for group in sources]
        kept = np.concatenate(rows)
        talkers = np.split(np.arange(len(kept)), np.cumsum([len(own) for own in rows])[:-1])
        activity = np.vstack([activity[kept], np.delete(activity, kept, 0).sum(0)])
        return Conversation(CELL * self._hop, activity, talkers, self._labels.by_cell(len(sources)))

    def _activity(self, chapter: range, clusters: list[int]) -> Iterator[Array]:
        share_out = partial(self._shared_out, chapter, self._read(chapter)[0], clusters, OVERLAP_SPARSITY)
        for part, posteriors in in_order(share_out, [slice(*span) for span in spans(len(chapter), PIECE)]):
            yield np.einsum("fkt,ft->kt", posteriors, part.sound).reshape(len(clusters) + 1, -1, CELL).mean(2) / len(
                posteriors
            )

    def _shared_out(
        self, chapter: range, points: Points, clusters: list[int], sparsity: float, frames: slice
    ) -> tuple[Points, Array]:
        """Some frames of a chapter, and their posteriors among these clusters and the background."""
        part, speakers = points.during(frames), self._speakers[[k for k in clusters if k < len(self._speakers)]]
        prior = self._labels.prior(chapter[frames], speakers, len(clusters) + 1)
        return part, self._model.keeping(clusters).posteriors(part.directions, part.sound, sparsity, prior)


def _read(recording: Recording, frames: range) -> tuple[Points, Array]:
    """The points to cluster, and the bands that the speaker embedding hears."""
    whole = Points.of(recording, frames, MAX_MICS)
    # While a mic is muted, every talker would seem to be at a new place.
    spectra = whole.spectra[: int(MAX_HZ / whole.bin_hz) : STRIDE] * (whole.powers.max(0) > MUTED**2).all(0)
    return Points(spectra, STRIDE * whole.bin_hz), bands(whole.energy, whole.bin_hz)
