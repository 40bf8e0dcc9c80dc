"""Agglomerative clustering of the segments whose sound comes from one place."""

import numpy as np

from bss_cli.core.kernels.arrays import Array, cosines, percentile, unit_length
from bss_cli.core.kernels.chunks import for_chunks
from bss_cli.core.kernels.hermitian import adjoint
from bss_cli.core.models.diarisation.segments import SEGMENT, Segments
from bss_cli.core.signal.basis import Basis

FAINT = 0.4  # a segment whose signature is shorter than this share of a clear one's is a pause
SAME_PLACE = 0.5  # mean similarity
CLUSTERS = 1.4  # at least, times the root of the number of segments
MIN_SEGMENTS, MAX_CLUSTERS = 3, 48


def whitening(segments: Segments, dimensions: int) -> Array:
    """`(bins, dimensions, mics)`: spreads the sound's directions evenly, which close mics would otherwise bunch."""
    directions, sound, _ = segments.points()
    return Basis.of(directions[..., ::2] * np.sqrt(sound[:, None, ::2] + 0.01), dimensions).whiten


def signatures(segments: Segments) -> Array:
    """`(segments, bins, M*M)`: the mean whitened z z^H of each segment's sound, less its trace."""
    directions, sound, _ = segments.points()
    bins, mics, _ = directions.shape
    whiten, result = whitening(segments, mics), np.empty((len(segments), bins, mics * mics), np.float32)

    def describe(chunk: slice) -> None:
        z = unit_length(whiten[chunk] @ directions[chunk]) * np.sqrt(sound[chunk, None])
        z = z.reshape(len(z), mics, -1, SEGMENT).transpose(2, 0, 1, 3)
        scatter = z @ adjoint(z)
        # The symmetric real part and the antisymmetric imaginary part are orthogonal, so their sum keeps both.
        result[:, chunk] = (scatter.real + scatter.imag).reshape(len(z), -1, mics * mics)

    for_chunks(describe, directions)
    diagonal = result[..., :: mics + 1]
    diagonal -= diagonal.mean(2, keepdims=True)
    return result


def cluster_segments(segments: Segments) -> list[Array]:
    """The numbers of the segments in each cluster, largest first. Some clusters are overlaps or noise."""
    from scipy.cluster.hierarchy import fcluster, linkage

    signature = signatures(segments)
    lengths = np.sqrt(np.einsum("sfk,sfk->s", signature, signature))
    clear = np.flatnonzero(lengths > FAINT * percentile(lengths, 90))
    if len(clear) <= MIN_SEGMENTS:
        return []
    # Echoes blur the higher bins as soon as a head turns, so the lowest ones count twice.
    similarity = np.mean(
        [_similarity(part[clear]) for part in (signature, signature[:, : signature.shape[1] // 5 + 1])], 0
    )
    tree = linkage(1 - similarity[np.triu_indices(len(clear), 1)], "average")
    # Two clusters of one talker can be joined later, but one cluster of two talkers cannot be split.
    count = max(np.sum(tree[:, 2] > 1 - SAME_PLACE) + 1, round(CLUSTERS * len(clear) ** 0.5))
    numbers = fcluster(tree, count, "maxclust")
    clusters = sorted((clear[numbers == number] for number in range(1, numbers.max() + 1)), key=len, reverse=True)
    return [cluster for cluster in clusters[:MAX_CLUSTERS] if len(cluster) >= MIN_SEGMENTS]


def places(echoes: Array, least: float) -> list[Array]:
    """Flags for each set of a talker's clusters whose `echoes` have at `least` this mean likeness."""
    from scipy.cluster.hierarchy import fcluster, linkage

    distances = (1 - echoes[np.triu_indices(len(echoes), 1)]).clip(0)
    numbers = fcluster(linkage(distances, "average"), 1 - least, "distance") if len(distances) else np.ones(1)
    return [numbers == number for number in np.unique(numbers)]


def _similarity(signature: Array) -> Array:
    """A noisy segment is like no other, so each cosine is measured against those to the nearest neighbours."""
    similarity = cosines(signature)
    np.fill_diagonal(similarity, 0)
    reliability = np.sqrt(np.sort(similarity)[:, -MIN_SEGMENTS:].mean(1).clip(0.05))
    return (similarity / np.outer(reliability, reliability)).clip(-1, 1)
