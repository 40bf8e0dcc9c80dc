"""`equations.py` in closed form for two mics, which is several times as fast. The tests hold the two to each other.

For 2 by 2 matrices the adjugate is linear, so C^-1 = sum_m v_m adj(R_m) / det C, and no point needs an inverse.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bss_cli.core.kernels.arrays import TINY, Array, at_least
from bss_cli.core.kernels.hermitian import adjugate, outer, unpack
from bss_cli.core.kernels.products import inner_products, product
from bss_cli.core.models.local_gaussian.equations import MIN_LEVEL, MIN_RATIO


class Geometry(NamedTuple):
    """The terms that do not depend on the variances."""

    between: Array  # (bins, sources, sources): tr(adj(R_n) R_m)
    off_axis: Array  # (bins, sources, frames): x^H adj(R_n) x


def unit_outer(x: Array) -> Array:
    """x x^H / |x|^2, packed."""
    points = outer(x)
    points /= points[:, :1] + points[:, 1:2] + TINY
    return points


def geometry(points: Array, scm: Array) -> Geometry:
    adjugates = adjugate(scm)
    return Geometry(inner_products(adjugates, scm), product(adjugates, points))


def update_variances(v: Array, terms: Geometry) -> tuple[Array, Array, Array]:
    """The new variances, with x^H adj(C) x and 2 det C, each `(bins, 1, frames)`."""
    expected = product(terms.between, v)
    determinant = np.einsum("fnt,fnt->ft", v, expected)[:, None]
    level = at_least(MIN_LEVEL, np.einsum("fnt,fnt->ft", v, terms.off_axis)[:, None])
    ratio = np.divide(terms.off_axis, expected, out=expected)
    ratio *= determinant / level
    ratio = at_least(MIN_RATIO, np.subtract(2 + MIN_RATIO, ratio, out=ratio))
    return np.multiply(ratio, v, out=ratio), level, determinant


def cost(level: Array, determinant: Array) -> Array:
    return np.log(level * level / (2 * determinant))[:, 0].mean(1)


def scm_gradient(points: Array, scm: Array, v: Array, level: Array, determinant: Array) -> Array:
    gradient = product(inner_products(v / determinant, v), scm) - inner_products(v / level, points)
    return adjugate(gradient) * (2 / v.shape[2])


def wiener_filters(x: Array, scm: Array, variances: Sequence[Array], readout: Array) -> list[Array]:
    """The terms that do not depend on the variances cost most, so several sets of them share those."""
    scm = scm.astype(float)  # R_n adj(R_m) nearly cancels, so it needs double precision
    adjugates = adjugate(scm)
    between = (inner_products(adjugates, scm) / 2).astype(variances[0].dtype)
    terms = np.einsum("fnod,fmde->fenom", readout, unpack(adjugates), order="C").astype(x.dtype)

    def images(v: Array) -> Array:
        determinant = np.einsum("fnt,fnt->ft", v, product(between, v))[:, None]
        v = v.astype(x.dtype)
        parts = product(terms.reshape(len(v), -1, v.shape[1]), v).reshape(*terms.shape[:-1], -1)
        parts *= (x * (1 / determinant))[:, :, None, None]
        return (parts[:, 0] + parts[:, 1]) * v[:, :, None]

    return list(map(images, variances))
