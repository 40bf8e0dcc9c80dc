"""Work on `(bins, channels, frames)` arrays in chunks of bins, which fit the cache and share out among threads."""

from collections.abc import Callable
from math import prod

import numpy as np

from bss_cli.core.kernels.arrays import Array, ceil_div, spans
from bss_cli.core.kernels.products import product
from bss_cli.core.runtime.threads import each

CHUNK = 1 << 19  # values at a time: few enough for the cache, many enough that threads seldom wait for the GIL


def chunks(shape: tuple[int, ...], weight: int = 1) -> list[slice]:
    """An even number of slices of the first axis, for work that handles `weight` values per element of `shape`."""
    pairs = max(round(prod(shape) * weight / (2 * CHUNK)), 1)
    return [slice(*span) for span in spans(shape[0], ceil_div(shape[0], 2 * pairs))]


def for_chunks(work: Callable[[slice], object], like: Array, weight: int = 1) -> None:
    each(work, chunks(like.shape, weight))


def transformed(matrices: Array, spectra: Array) -> Array:
    """`matrices @ spectra`, in the place of `spectra` if the matrices are square."""
    shape = (*matrices.shape[:2], spectra.shape[2])
    out = spectra if shape == spectra.shape else np.empty(shape, spectra.dtype)
    for_chunks(lambda chunk: np.copyto(out[chunk], product(matrices[chunk], spectra[chunk])), spectra, weight=4)
    return out
