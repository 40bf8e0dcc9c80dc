"""A small matrix product in every bin. This is the only place that works around BLAS."""

from contextlib import nullcontext
from threading import Lock

import numpy as np
from numpy.typing import DTypeLike

from bss_cli.core.kernels.arrays import Array

SMALL = 2048  # multiplications per bin

_turn = Lock()


def planar(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """An empty `(bins, entries, frames)` with each entry in one piece, so that numpy's inner loops are long."""
    return np.empty((shape[1], shape[0], shape[2]), dtype).swapaxes(0, 1)


def product(matrices: Array, points: Array, out: Array | None = None) -> Array:
    """`matrices @ points`, laid out as by `planar`.

    OpenBLAS takes a lock for each bin. Two threads that fight over it are slower than one, so they take turns at
    small products.
    """
    if out is None:
        out = planar((*matrices.shape[:2], points.shape[2]), np.result_type(matrices, points))
    with _turn if out[0].size * points.shape[1] <= SMALL else nullcontext():
        return np.matmul(matrices, points, out=out)


def inner_products(a: Array, b: Array) -> Array:
    """`(bins, rows of a, rows of b)`: each row of `a` times each row of `b`, summed over their last axis."""
    return product(a, b.swapaxes(1, 2), np.empty((len(a), a.shape[1], b.shape[1]), np.result_type(a, b)))
