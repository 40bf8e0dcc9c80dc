"""The equations of the local Gaussian model, for any number of mics M.

Each time-frequency point is x ~ N(0, C), with C = sum_n v_n R_n. Source n has a spatial covariance (SCM) R_n in each
bin, and a variance v_n at each point. The stems depend only on the ratios between the variances, so each point gets
the overall level that fits it best, level = x^H C^-1 x / M. Both updates are written in z = C^-1 x / sqrt(level).

Shapes: x is `(bins, M, frames)`, v is `(bins, sources, frames)`, and `scm` is `(bins, sources, M*M)`, packed as in
`kernels/hermitian.py`.
"""

from math import isqrt
from typing import NamedTuple

import numpy as np

from bss_cli.core.kernels.arrays import Array, at_least
from bss_cli.core.kernels.hermitian import congruent_step, inverse_times, loaded, outer, solve, trace, unpack
from bss_cli.core.kernels.products import inner_products, product

MIN_RATIO = 0.01  # added to each ratio, so that no variance reaches 0
MIN_LEVEL = 1e-9  # of a point of unit length; digital silence has none
LOADING = 1e-5  # of an SCM's diagonal, as a share of its trace


class Statistics(NamedTuple):
    """What both updates need to know about each point."""

    observed: Array  # (bins, M*M, frames): z z^H
    expected: Array  # (bins, M*M, frames): C^-1, which is the mean of `observed` if the model is right
    level: Array  # (bins, 1, frames)
    determinant: Array  # (bins, frames): det C


def mixture_covariance(scm: Array, v: Array) -> Array:
    """C = sum_n v_n R_n, packed as `(bins, M*M, frames)`."""
    return product(scm.swapaxes(1, 2), v)


def statistics(x: Array, scm: Array, v: Array) -> Statistics:
    inverse, z, determinant = solve(mixture_covariance(scm, v), x)
    level = at_least(MIN_LEVEL, (x.conj() * z).real.sum(1, keepdims=True) / x.shape[1])
    observed = outer(z)
    observed /= level
    return Statistics(observed, inverse, level, determinant)


def cost(points: Statistics) -> Array:
    """`(bins,)`: the negative log-likelihood per frame, M log(level) + log det C."""
    mics = isqrt(points.observed.shape[1])
    return np.mean(mics * np.log(points.level[:, 0]) + np.log(at_least(1e-37, points.determinant)), 1)


def update_variances(v: Array, scm: Array, points: Statistics) -> Array:
    """v_n <- v_n (z^H R_n z) / tr(R_n C^-1), the multiplicative update of Fevotte and Idier (2011)."""
    return v * (at_least(0, product(scm, points.observed)) / at_least(1e-6, product(scm, points.expected)) + MIN_RATIO)


def scm_gradient(v: Array, points: Statistics) -> Array:
    """G_n = mean_t v_n (z z^H - C^-1), the gradient of the log-likelihood in R_n."""
    return inner_products(v, points.observed - points.expected) / v.shape[2]


def update_scm(scm: Array, gradient: Array) -> tuple[Array, Array]:
    """R <- (I + RG) R (I + RG)^H. This is about twice the step of Duong's EM, and it keeps R positive definite.

    Returns the new SCMs at a trace of M, and the scale `(bins, sources, 1)` that the variances must take over.
    """
    r, g = scm.astype(float), gradient.astype(float)
    moved = loaded(congruent_step(r, g), LOADING)
    scale = trace(moved) / isqrt(r.shape[-1])
    return (moved / scale).astype(scm.dtype), scale.astype(scm.dtype)


def readouts(scm: Array, pickup: Array) -> Array:
    """P R_n, as `(bins, sources, outputs, M)`. `pickup` P weighs the mics into outputs, for each source or for all."""
    return np.einsum("fnoc,fncd->fnod", pickup, unpack(scm))


def wiener_filter(x: Array, scm: Array, v: Array, readout: Array) -> Array:
    """The multichannel Wiener filter (MWF): source n's image is v_n R_n C^-1 x, and the images sum to x.

    Given the `readouts`, the result is `(bins, sources, outputs, frames)`.
    """
    z = inverse_times(mixture_covariance(scm, v), x)
    return product(readout.reshape(len(x), -1, x.shape[1]), z).reshape(*v.shape[:2], -1, v.shape[2]) * v[:, :, None]


def ratio_masks(v: Array) -> Array:
    """v_n / sum_m v_m, as `(bins, sources, 1, frames)`: the Wiener filter where directions tell nothing."""
    return (v / v.sum(1, keepdims=True))[:, :, None]
