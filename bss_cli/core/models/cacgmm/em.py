"""The complex angular central Gaussian, as a model of a source's directions (Ito, Araki and Nakatani, 2016).

A unit vector z has the density 1 / (det B (z^H B^-1 z)^M). Directions are packed z z^H, `(..., M*M, points)`.
"""

from math import isqrt

import numpy as np

from bss_cli.core.kernels.arrays import Array, at_least
from bss_cli.core.kernels.hermitian import adjugate, loaded, pack, trace, unpack


def inverse_shapes(scatter: Array, loading: float) -> Array:
    """B^-1 for `(..., classes, M*M)`, at a determinant of 1, so that the density is a power of the quadratic form."""
    shapes = loaded(scatter / (trace(scatter) + 1e-20), loading).astype(float)
    if (mics := isqrt(shapes.shape[-1])) == 2:
        inverse = adjugate(shapes)
        return np.asarray(inverse * np.sqrt(2 / np.vecdot(inverse, shapes))[..., None], np.float32)
    matrices = unpack(shapes)
    return np.asarray(pack(np.linalg.inv(matrices)) * np.linalg.det(matrices).real[..., None] ** (1 / mics), np.float32)


def densities(inverse: Array, directions: Array) -> tuple[Array, Array]:
    """1 / (z^H B^-1 z), and its Mth power."""
    closeness = inverse @ directions
    np.divide(1, at_least(1e-4, closeness), out=closeness)
    density = closeness * closeness
    for _ in range(isqrt(inverse.shape[-1]) - 2):
        density *= closeness
    return closeness, density


def em_step(scatter: Array, directions: Array, prior: Array | float, loading: float) -> tuple[Array, Array]:
    """The chance that each class owns each point, and the classes' new scatter matrices."""
    closeness, masks = densities(inverse_shapes(scatter, loading), directions)
    masks *= prior
    masks /= masks.sum(-2, keepdims=True)
    closeness *= masks
    return masks, closeness @ directions.swapaxes(-1, -2)
