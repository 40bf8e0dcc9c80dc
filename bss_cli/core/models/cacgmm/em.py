"""EM for a mixture of complex angular central Gaussians (cACGMM).

N. Ito, S. Araki and T. Nakatani, "Complex angular central Gaussian mixture model for directional statistics in
mask-based microphone array signal processing", EUSIPCO 2016.

Under a class with the shape matrix B, a unit vector z has the density 1 / (det B (z^H B^-1 z)^M). `directions` are
z z^H, packed as `(..., M*M, points)`. `shapes` are `(..., classes, M*M)`, at any scale.
"""

from math import isqrt

import numpy as np

from bss_cli.core.kernels.arrays import TINY, Array, at_least
from bss_cli.core.kernels.hermitian import adjugate, loaded, pack, unpack

MIN_QUADRATIC_FORM = 1e-4  # digital silence has no direction


def inverse_shapes(shapes: Array, loading: float) -> Array:
    """B^-1, scaled to a determinant of 1 so that the density is a power of the quadratic form."""
    shapes = loaded(shapes.astype(float), loading)
    if (mics := isqrt(shapes.shape[-1])) == 2:
        inverse = adjugate(shapes)
        return (inverse * np.sqrt(2 / np.vecdot(inverse, shapes))[..., None]).astype(np.float32)
    matrices = unpack(shapes)
    return (pack(np.linalg.inv(matrices)) * np.linalg.det(matrices).real[..., None] ** (1 / mics)).astype(np.float32)


def densities(inverse: Array, directions: Array) -> tuple[Array, Array]:
    """The closeness 1 / (z^H B^-1 z), and the density, which is its Mth power. Each is `(..., classes, points)`."""
    closeness = inverse @ directions
    np.divide(1, at_least(MIN_QUADRATIC_FORM, closeness), out=closeness)
    density = closeness * closeness
    for _ in range(isqrt(inverse.shape[-1]) - 2):
        density *= closeness
    return closeness, density


def e_step(density: Array, prior: Array | float) -> Array:
    """The posterior of each class at each point. It overwrites `density`."""
    density *= prior
    density /= density.sum(-2, keepdims=True)
    return density


def m_step(posterior: Array, closeness: Array, directions: Array) -> Array:
    """B <- sum_t posterior z z^H / (z^H B^-1 z). It overwrites `closeness`."""
    closeness *= posterior
    return closeness @ directions.swapaxes(-1, -2)


def em_step(shapes: Array, directions: Array, prior: Array | float, loading: float) -> tuple[Array, Array]:
    """The posteriors under `shapes`, and the new shapes."""
    closeness, density = densities(inverse_shapes(shapes, loading), directions)
    posterior = e_step(density, prior)
    return posterior, m_step(posterior, closeness, directions)


def mixture_weights(
    density: Array, importance: Array, steps: int, sparsity: float = 1, start: Array | None = None
) -> Array:
    """EM on the mixture weights alone, for groups of points that share them.

    `density` is `(groups, classes, points)`, and `importance` is `(groups, points)`. Returns `(groups, classes)`.
    They begin equal, or as in `start`. Each step raises them to the power `sparsity`.
    """
    first = np.ones((len(density), 1, density.shape[1]), np.float32) if start is None else start[:, None]
    weights = first.copy()
    for _ in range(steps):
        weights *= (importance[:, None] / (weights @ density)) @ density.swapaxes(1, 2)
        weights **= sparsity
        weights /= weights.sum(2, keepdims=True) + TINY
        weights += 1e-6 * first
    return weights[:, 0]
