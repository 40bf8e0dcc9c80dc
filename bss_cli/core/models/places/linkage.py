"""Grouping stretches whose sound comes from the same place, by agglomerative clustering."""

import numpy as np

from bss_cli.core.kernels.arrays import Array, cosines, percentile, unit_length
from bss_cli.core.kernels.chunks import for_chunks
from bss_cli.core.kernels.hermitian import adjoint
from bss_cli.core.models.places.stretches import STRETCH, Stretches
from bss_cli.core.signal.basis import Basis

FAINT = 0.4  # a stretch whose signature is shorter than this share of a clear one's is a pause
NEIGHBOURS = 3  # the most similar stretches show how reliable a stretch is
SAME_PLACE = 0.5  # mean similarity
MIN_STRETCHES = 3


def whitening(stretches: Stretches, dimensions: int) -> Array:
    """`(bins, dimensions, mics)`: spreads the sound's directions evenly, which close mics would otherwise bunch."""
    directions, sound, _ = stretches.points()
    return Basis.of(directions[..., ::2] * np.sqrt(sound[:, None, ::2] + 0.01), dimensions).whiten


def signatures(stretches: Stretches) -> Array:
    """`(stretches, bins, M*M)`: the mean whitened z z^H of each stretch's sound, less its trace."""
    directions, sound, _ = stretches.points()
    bins, mics, _ = directions.shape
    whiten, result = whitening(stretches, mics), np.empty((len(stretches), bins, mics * mics), np.float32)

    def describe(chunk: slice) -> None:
        z = unit_length(whiten[chunk] @ directions[chunk]) * np.sqrt(sound[chunk, None])
        z = z.reshape(len(z), mics, -1, STRETCH).transpose(2, 0, 1, 3)
        scatter = z @ adjoint(z)
        # The symmetric real part and the antisymmetric imaginary part are orthogonal, so their sum keeps both.
        result[:, chunk] = (scatter.real + scatter.imag).reshape(len(z), -1, mics * mics)

    for_chunks(describe, directions)
    diagonal = result[..., :: mics + 1]
    diagonal -= diagonal.mean(2, keepdims=True)
    return result


def average_linkage(similarity: Array, threshold: float, count: int = 1) -> list[Array]:
    """Joins the two most similar groups while their mean similarity is over `threshold`, down to `count` groups.

    Importing scipy's takes longer than this does on a few hundred rows.
    """
    between, groups = similarity.astype(float), [[k] for k in range(len(similarity))]
    np.fill_diagonal(between, -np.inf)
    for _ in range(len(groups) - count):
        i, j = divmod(int(between.argmax()), len(between))
        if between[i, j] <= threshold:
            break
        sizes = np.array([len(groups[i]), len(groups[j])])
        between[i] = between[:, i] = sizes @ between[[i, j]] / sizes.sum()
        between[j] = between[:, j] = -np.inf
        groups[i], groups[j] = groups[i] + groups[j], []
    return [np.sort(group) for group in groups if group]


def candidate_places(signature: Array) -> list[Array]:
    """The numbers of the stretches in each cluster. Some clusters are overlaps or noise, and no places."""
    lengths = np.sqrt(np.einsum("sfk,sfk->s", signature, signature))
    clear = np.flatnonzero(lengths > FAINT * percentile(lengths, 90))
    if len(clear) <= NEIGHBOURS:
        return []
    similarity = cosines(signature)[np.ix_(clear, clear)]
    np.fill_diagonal(similarity, 0)
    reliability = np.sqrt(np.sort(similarity)[:, -NEIGHBOURS:].mean(1).clip(0.05))
    groups = average_linkage((similarity / np.outer(reliability, reliability)).clip(-1, 1), SAME_PLACE)
    return [clear[group] for group in groups if len(group) >= MIN_STRETCHES]
