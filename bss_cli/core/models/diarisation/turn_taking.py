"""Clusters of segments, for sources that take turns. The cost hardly depends on how many there are."""

from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from itertools import pairwise

import numpy as np

from bss_cli.core.kernels.arrays import Array, ceil_div, spans, spread
from bss_cli.core.models.diarisation.cluster_model import ClusterModel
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
STRIDE = 2  # neighbouring bins overlap, so every other one says nearly as much


class TurnTaking:
    """`known` has the clusters of each speaker in the user's `turns`."""

    def __init__(self, recording: Recording, turns: Sequence[Turn] = ()) -> None:
        self._stft, self._rate = short_frames(recording.rate), recording.rate
        total = ceil_div(recording.samples + self._stft.hop, SEGMENT * self._stft.hop)
        edges = SEGMENT * np.linspace(0, total, ceil_div(total, CHAPTER) + 1).astype(int)
        self._chapters = [range(*span) for span in pairwise(edges.tolist())]
        self._read = lru_cache(1)(partial(_read, recording))
        self.bin_hz = STRIDE * recording.rate / self._stft.size
        self._labels = Labels(turns, self._stft.hop / recording.rate, edges[-1])
        pool, clusters, speakers = self._clustered()
        self._model, self._speakers = ClusterModel.fit(pool, clusters), speakers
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
        for chapter in self._chapters:
            points, levels = self._read(chapter)
            voiced = listen(levels)
            yield from in_order(partial(self._piece, chapter, points, voiced), spans(len(chapter), PIECE))

    def _piece(self, chapter: range, points: Points, voiced: Voiced, span: tuple[int, int]) -> Clustered:
        part, voiced = points.during(frames := slice(*span)), Voiced(*(each[frames] for each in voiced))
        prior = self._labels.prior(chapter[frames], self._speakers, self._model.inverse.shape[1])
        posteriors = self._model.posteriors(part.directions, part.sound, prior)
        return Clustered(part, voiced, posteriors, chapter[frames], self._stft.hop / self._rate)


def _read(recording: Recording, frames: range) -> tuple[Points, Array]:
    """The points to cluster, and the bands that the speaker embedding hears."""
    whole = Points.of(recording, frames, MAX_MICS)
    # While a mic is muted, every talker would seem to be at a new place.
    spectra = whole.spectra[: int(MAX_HZ / whole.bin_hz) : STRIDE] * (whole.powers.max(0) > MUTED**2).all(0)
    return Points(spectra, STRIDE * whole.bin_hz), bands(whole.energy, whole.bin_hz)
