"""What is known of each cluster: where its sound comes from, whose voice it is, and when it sounds."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from functools import reduce
from typing import NamedTuple, Self

import numpy as np

from bss_cli.core.kernels.arrays import TINY, Array, spread, unit_length
from bss_cli.core.kernels.hermitian import outer
from bss_cli.core.models.voice.network import Voiced
from bss_cli.core.signal.points import Points

MAX_MICS = 4  # that are compared
BAND_HZ = 250  # of the envelopes
CELL_SECONDS = 0.128


class Clustered(NamedTuple):
    """Some frames of a recording, shared out among the clusters."""

    points: Points
    voiced: Voiced  # with a first axis, for each cluster or for all alike
    posteriors: Array  # (bins, clusters, frames)
    frames: range  # their numbers
    hop_seconds: float


@dataclass(frozen=True)
class Evidence:
    """Sums over time, so a recording of any length is taken in piece by piece. The first axis is the cluster."""

    scatter: Array  # (clusters, bins, M*M): of the directions of its sound
    onset_scatter: Array  # the same where sounds begin, and so have no echo yet
    sound: Array  # its share of the points over the noise floor, in seconds
    onsets: Array
    pauses: Array  # the same for the points at the floor
    energy: Array
    voice: Array  # (clusters, dimensions): the speaker embedding of the frames that it leads
    voice_lengths: Array  # the sum of those embeddings' lengths, which two voices in one cluster would exceed
    lead: Array  # how long it leads, in seconds
    speech: Array  # the log-odds that those frames are speech, times that
    envelopes: Array  # (clusters, clusters): the covariance of their levels in bands
    confusion: Array  # (clusters, clusters): how much they claim the same points
    activity: Array  # (clusters, cells): its share of the points of each cell. Cells are joined, and not summed.

    @classmethod
    def of(cls, pieces: Iterable[Clustered]) -> Self:
        return reduce(cls.followed_by, map(cls.of_piece, pieces))

    @classmethod
    def of_piece(cls, piece: Clustered) -> Self:
        points, voiced, posteriors, _, hop = piece
        directions = outer(unit_length(points.spectra[:, spread(np.arange(points.spectra.shape[1]), MAX_MICS)]))
        sound, onsets = (posteriors * weights[:, None] for weights in (points.sound, points.onsets))
        scatter, onset_scatter = ((each @ directions.swapaxes(1, 2)).swapaxes(0, 1) for each in (sound, onsets))
        activity, energy = sound.mean(0), posteriors * points.energy[:, None]
        lead = (activity / (activity.sum(0) + TINY)) ** 3 * np.minimum(5 * activity.sum(0), 1) * hop
        bands = _pooled(energy, max(round(BAND_HZ / points.bin_hz), 1)) ** 0.25
        bands = (bands - bands.mean(2, keepdims=True)).swapaxes(0, 1).reshape(len(activity), -1)
        return cls(
            scatter,
            onset_scatter + 0.03 * scatter,  # a steady sound has no onsets
            activity.sum(1) * hop,
            onsets.mean(0).sum(1) * hop,
            np.einsum("fkt,ft->k", posteriors, points.quiet.astype(np.float32)) * hop / len(posteriors),
            energy.sum((0, 2)),
            (lead[:, None] @ voiced.embeddings)[:, 0],
            np.sum(lead * np.linalg.norm(voiced.embeddings, axis=2), 1),
            lead.sum(1),
            np.sum(lead * voiced.speech.clip(-6, 6), 1),
            bands @ bands.T,
            (sound @ posteriors.swapaxes(1, 2)).mean(0) * hop,
            _pooled(activity.T, max(round(CELL_SECONDS / hop), 1)).T,
        )

    def followed_by(self, later: Self) -> Self:
        sums = (getattr(self, each.name) + getattr(later, each.name) for each in fields(self)[:-1])
        return type(self)(*sums, np.hstack([self.activity, later.activity]))  # type: ignore[call-arg]


def _pooled(values: Array, size: int) -> Array:
    """The mean of each so many along the first axis."""
    size = min(size, len(values))
    return values[: len(values) // size * size].reshape(-1, size, *values.shape[1:]).mean(1)
