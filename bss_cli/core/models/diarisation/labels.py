"""The turns that a user gives. They may be loose, may miss short words, and may cover little of the recording."""

from collections.abc import Sequence

import numpy as np

from bss_cli.core.kernels.arrays import Array, percentile
from bss_cli.core.models.diarisation.activity import CELL
from bss_cli.core.models.diarisation.linkage import MIN_SEGMENTS
from bss_cli.core.models.diarisation.segments import SEGMENT, UNLABELLED, Segments
from bss_cli.core.signal.turns import Turn

MINORITY = 0.25  # of a cluster's labelled segments. Fewer are put down to loose turns and missed words.
FOR, AGAINST = 3, -1.5  # log-odds: for a speaker who is said to speak, and for the others meanwhile
SILENT = -6  # the log-odds of a speaker through most of the others' turns, at most


class Labels:
    def __init__(self, turns: Sequence[Turn], hop_seconds: float, frames: int) -> None:
        self._speaking = np.zeros((max((turn.source for turn in turns), default=0) + 1, frames), bool)
        for turn in turns:
            self._speaking[turn.source, int(turn.start / hop_seconds) : int(turn.stop / hop_seconds) + 1] = True

        if not (self._speaking & (self._speaking.sum(0) == 1)).any(1).all():
            self._speaking[:] = False  # Someone is never alone, so the labels cannot show which place is theirs.

    def alone(self, frames: range) -> Array:
        """Per frame, the one speaker, or else `UNLABELLED`."""
        speaking = self._speaking[:, frames.start : frames.stop]
        return np.where(speaking.sum(0) == 1, speaking.argmax(0), UNLABELLED)

    def by_cell(self, sources: int) -> Array:
        """`(sources, cells)`: whether each is said to speak."""
        return np.resize(self._speaking, (sources, self._speaking.shape[1])).reshape(sources, -1, CELL).sum(2) > 0


def leaning(labelled: Array, log_odds: Array) -> Array:
    """What the labels add to the `log_odds` that each speaker is heard in each cell.

    Someone who seems to be heard through most of the others' turns is only confused with them, so there the labels
    count for more.
    """
    silent = labelled.any(0) & ~labelled
    usual = [percentile(row[cells], 75) if cells.any() else 0 for row, cells in zip(log_odds, silent, strict=True)]
    return FOR * labelled + np.minimum(AGAINST, SILENT - np.array(usual))[:, None] * silent


def labelled_clusters(segments: Segments, clusters: list[Array]) -> tuple[list[Array], Array]:
    """The clusters with the labelled ones first, and the speaker of each of those.

    A cluster in which the labels show two speakers is split. A speaker who has no cluster gets one.
    """
    speakers = np.setdiff1d(segments.speakers, UNLABELLED)
    if not len(speakers):
        return clusters, speakers
    heard = segments.sound.mean(0)
    votes = np.array([np.sum(heard * (segments.speakers[0] == speaker), 1) for speaker in speakers])
    labels = np.where(votes.max(0) > np.maximum(heard.sum(1) / 2, 0.01 * SEGMENT), votes.argmax(0), UNLABELLED)
    named, unnamed = list[tuple[int, Array]](), []
    for cluster in clusters:
        counts = np.bincount(labels[cluster] + 1, minlength=len(speakers) + 1)[1:]
        plain = np.flatnonzero(counts >= max(MINORITY * counts.sum(), min(counts.max(), MIN_SEGMENTS), 2)).tolist()
        if not plain:
            unnamed.append(cluster)
        named += [(k, cluster if len(plain) == 1 else cluster[labels[cluster] == k]) for k in plain]
    for k in sorted(set(range(len(speakers))) - {k for k, _ in named}):
        named.append((k, np.flatnonzero(votes[k] >= votes[k].max() / 2)))
    return [cluster for _, cluster in named] + unnamed, speakers[[k for k, _ in named]]
