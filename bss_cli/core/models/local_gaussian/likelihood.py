"""What each time-frequency point says about the sources' variances v_n and covariances R_n, under C = sum_n v_n R_n.

The ratio is the power that a point shows along R_n, over the power that C predicts there. A point's own level
drops out of it, so only directions are kept.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bss_cli.core.kernels.arrays import Array, at_least, unit_length
from bss_cli.core.kernels.chunks import for_chunks
from bss_cli.core.kernels.hermitian import adjugate, outer, planar, product, solve

LEAST_RATIO = 0.01  # bounds one step


@dataclass(frozen=True)
class Evidence:
    ratio: Array  # (bins, sources, frames)
    gradient: Array  # (bins, sources, M*M): of the log-likelihood a frame, for R_n
    cost: Array  # (bins,): minus that log-likelihood


def directions(x: Array) -> Array:
    """Of the spectra x, in the form that `evidence` takes: packed x x^H for two mics, and x for more."""
    stereo = x.shape[1] == 2
    points = planar((len(x), 4, x.shape[2]), x.real.dtype) if stereo else planar(x.shape, x.dtype)

    def fill(chunk: slice) -> None:
        points[chunk] = _unit_outer(x[chunk]) if stereo else unit_length(x[chunk])

    for_chunks(fill, x)
    return points


def evidence(points: Array, spatial: Array, v: Array) -> Evidence:
    """For packed covariances `(bins, sources, M*M)`, and variances `(bins, sources, frames)`."""
    frames = v.shape[2]
    if np.iscomplexobj(points):
        ratio, shown, inverse, level, determinant = _weighed(points, spatial, v)
        shown -= inverse
        cost = points.shape[1] * np.log(level[:, 0]) + np.log(at_least(1e-37, determinant))
        return Evidence(ratio, v @ shown.swapaxes(1, 2) / frames, cost.mean(1))
    adjugates = adjugate(spatial)
    ratio, level, determinant = _weighed_stereo(_dots(adjugates, spatial), product(adjugates, points), v)
    gradient = _dots(_dots(v / determinant, v), spatial.swapaxes(1, 2)) - _dots(v / level, points)
    cost = np.log(level * level / (2 * determinant))[:, 0]
    return Evidence(ratio, adjugate(gradient) * (2 / frames), cost.mean(1))


def ratios(x: Array, spatial: Array) -> Callable[[slice, Array], Array]:
    """The ratio in some bins, given their variances. What depends on the covariances alone is worked out once."""
    if x.shape[1] != 2:
        points = directions(x)
        return lambda bins, v: _weighed(points[bins], spatial[bins], v)[0]
    adjugates = adjugate(spatial)
    apart = _dots(adjugates, spatial)
    off_axis = planar((*spatial.shape[:2], x.shape[2]), x.real.dtype)
    for_chunks(lambda bins: product(adjugates[bins], _unit_outer(x[bins]), out=off_axis[bins]), off_axis)
    return lambda bins, v: _weighed_stereo(apart[bins], off_axis[bins], v)[0]


def _weighed(x: Array, spatial: Array, v: Array) -> tuple[Array, Array, Array, Array, Array]:
    """The ratio; z z^H over the level, for z = C^-1 x; C^-1; the level x^H z / M; and det C."""
    inverse, z, determinant = solve(product(spatial.swapaxes(1, 2), v), x)
    level = at_least(1e-9, (x.conj() * z).real.sum(1, keepdims=True) / x.shape[1])
    shown = outer(z)
    shown /= level
    ratio = at_least(0, product(spatial, shown)) / at_least(1e-6, product(spatial, inverse)) + LEAST_RATIO
    return ratio, shown, inverse, level, determinant


def _weighed_stereo(apart: Array, off_axis: Array, v: Array) -> tuple[Array, Array, Array]:
    """The ratio, x^H adj(C) x and twice det C, from tr(adj(R_n) R_m) and x^H adj(R_n) x.

    For two mics adj(C) is linear in C, so no point needs an inverse.
    """
    predicted = product(apart, v)
    determinant = np.einsum("fnt,fnt->ft", v, predicted)[:, None]
    level = at_least(1e-9, np.einsum("fnt,fnt->ft", v, off_axis)[:, None])
    ratio = np.divide(off_axis, predicted, out=predicted)
    ratio *= determinant / level
    return at_least(LEAST_RATIO, np.subtract(2 + LEAST_RATIO, ratio, out=ratio)), level, determinant


def _dots(a: Array, b: Array) -> Array:
    """a b^T in each bin. With `@`, threads would queue for BLAS's lock at every one of these small products."""
    return np.einsum("fnk,fmk->fnm", a, b)


def _unit_outer(x: Array) -> Array:
    points = outer(x)
    points /= points[:, :1] + points[:, 1:2] + 1e-20
    return points
