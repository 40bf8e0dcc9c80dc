"""Work on `(bins, channels, frames)` arrays in chunks of bins, which fit the cache and share out among threads."""

from collections.abc import Callable

import numpy as np

from bss_cli.core.kernels.arrays import Array, spans
from bss_cli.core.kernels.hermitian import product
from bss_cli.core.runtime.threads import each

CHUNK = 1 << 19  # values at a time: few enough for the cache, many enough that threads seldom wait for the GIL


def for_chunks(work: Callable[[slice], object], like: Array, weight: int = 1) -> None:
    """Call `work` on consecutive slices of the bins of `like`. It handles `weight` values for each one there."""
    pairs = max(round(like.size * weight / (2 * CHUNK)), 1)
    each(work, (slice(*span) for span in spans(len(like), -(-len(like) // (2 * pairs)))))


def transformed(matrices: Array, spectra: Array) -> Array:
    """`matrices @ spectra`, in the place of `spectra` if the matrices are square."""
    shape = (*matrices.shape[:2], spectra.shape[2])
    out = spectra if shape == spectra.shape else np.empty(shape, spectra.dtype)
    for_chunks(lambda chunk: np.copyto(out[chunk], product(matrices[chunk], spectra[chunk])), spectra, weight=4)
    return out
