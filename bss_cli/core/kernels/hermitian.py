"""Small Hermitian matrices at every time-frequency point.

A packed matrix is M*M real numbers: the diagonal, then the real and the imaginary parts of the upper triangle
times sqrt(2). Then tr(A B) is a dot product, so quadratic forms and weighted covariances are real matrix products.
Matrices at points are `(bins, M*M, frames)`; matrices per source are `(bins, sources, M*M)`.
"""

from functools import cache
from itertools import combinations
from math import isqrt

import numpy as np

from bss_cli.core.kernels.arrays import TINY, Array
from bss_cli.core.kernels.products import planar

ROOT_2 = 2**0.5
ADJUGATE_ORDER, ADJUGATE_SIGNS = np.array([1, 0, 2, 3]), np.array([1, 1, -1, -1], np.float32)


@cache
def _upper(mics: int) -> list[tuple[int, int]]:
    return list(combinations(range(mics), 2))


def outer(x: Array) -> Array:
    """x x^H, packed, at each point of the spectra x."""
    bins, mics, frames = x.shape
    pairs = _upper(mics)
    packed = planar((bins, mics * mics, frames), x.real.dtype)
    np.square(np.abs(x), out=packed[:, :mics])
    conjugate = x[:, 1:].conj() * ROOT_2
    for k, (i, j) in enumerate(pairs, mics):
        cross = x[:, i] * conjugate[:, j - 1]
        packed[:, k], packed[:, k + len(pairs)] = cross.real, cross.imag
    return packed


@cache
def _layout(mics: int) -> tuple[Array, Array]:
    """For the real and imaginary part of each entry of a matrix: where it is in the packed one, and its factor."""
    i, j = np.triu_indices(mics, 1)
    places, factors = np.zeros((mics, mics, 2), int), np.zeros((mics, mics, 2))
    places[i, j] = places[j, i] = mics + np.arange(2 * len(i)).reshape(2, -1).T
    factors[i, j], factors[j, i] = 1 / ROOT_2, (1 / ROOT_2, -1 / ROOT_2)
    places[range(mics), range(mics), 0], factors[range(mics), range(mics), 0] = range(mics), 1
    return places.ravel(), factors.ravel()


@cache
def _packing(mics: int) -> tuple[Array, Array]:
    """The other way: for each packed value, the first part that holds it, and its factor."""
    places, factors = _layout(mics)
    parts = np.array([np.argmax(places == k) for k in range(mics * mics)])
    return parts, 1 / factors[parts]


def pack(matrices: Array) -> Array:
    """`(..., M, M)` to `(..., M*M)`, in double precision."""
    parts, factors = _packing(matrices.shape[-1])
    flat = np.ascontiguousarray(matrices, complex).view(float).reshape(*matrices.shape[:-2], -1)
    return flat.take(parts, -1) * factors


def unpack(packed: Array) -> Array:
    """`(..., M*M)` to `(..., M, M)`, in double precision."""
    mics = isqrt(packed.shape[-1])
    places, factors = _layout(mics)
    return np.asarray(packed.take(places, -1) * factors).view(complex).reshape(*packed.shape[:-1], mics, mics)


def adjoint(matrices: Array) -> Array:
    return matrices.conj().swapaxes(-1, -2)


def trace(packed: Array) -> Array:
    """Of `(..., M*M)`, keeping that axis."""
    return np.einsum("...k->...", packed[..., : isqrt(packed.shape[-1])])[..., None]


def loaded(packed: Array, amount: float) -> Array:
    """`(..., M*M)` with `amount` times its trace added to the diagonal."""
    packed = packed.copy()
    packed[..., : isqrt(packed.shape[-1])] += amount * trace(packed) + TINY
    return packed


def adjugate(packed: Array) -> Array:
    """Of 2 by 2 matrices `(..., 4)`: the inverse times the determinant."""
    return packed.take(ADJUGATE_ORDER, -1) * ADJUGATE_SIGNS


def congruent_step(r: Array, g: Array) -> Array:
    """(I + R G) R (I + R G)^H, of `(..., M*M)`."""
    if r.shape[-1] == 4:
        return r + _sandwich(r, 2 * g + _sandwich(g, r))
    matrices = unpack(r)
    step = matrices @ unpack(g) + np.eye(matrices.shape[-1])
    return pack(step @ matrices @ adjoint(step))


def _sandwich(a: Array, b: Array) -> Array:
    """A B A, of 2 by 2 matrices."""
    product_trace, determinant = np.einsum("...k,...k", a, b), np.einsum("...k,...k", a, adjugate(a)) / 2
    return product_trace[..., None] * a - determinant[..., None] * adjugate(b)


def invert(packed: Array) -> tuple[Array, Array]:
    """Packed inverses and determinants of positive definite `(bins, M*M, frames)`."""
    if packed.shape[1] != 4:
        upper, determinant = _swept(packed)
        return _repacked(upper, packed), determinant
    a, d, real, imag = packed.swapaxes(0, 1)
    determinant = a * d - (real * real + imag * imag) / 2
    inverse = packed[:, ADJUGATE_ORDER]
    inverse[:, 2:] *= -1
    inverse /= determinant[:, None]
    return inverse, determinant


def solve(packed: Array, x: Array) -> tuple[Array, Array, Array]:
    """The packed inverse of C, C^-1 x and det C, at each point."""
    upper, determinant = _swept(packed)
    return _repacked(upper, packed), _times(upper, x), determinant


def inverse_times(packed: Array, x: Array) -> Array:
    """C^-1 x alone."""
    return _times(_swept(packed)[0], x)


def _times(upper: dict[tuple[int, int], Array], x: Array) -> Array:
    mics = x.shape[1]
    z = np.empty_like(x)
    for i in range(mics):
        np.multiply(upper[i, i], x[:, i], out=z[:, i])
    for i, j in _upper(mics):
        z[:, i] += upper[i, j] * x[:, j]
        z[:, j] += upper[i, j].conj() * x[:, i]
    return z


def _swept(packed: Array) -> tuple[dict[tuple[int, int], Array], Array]:
    """The inverse's upper triangle and the determinant, by bordering: grow the inverse a row at a time."""
    mics = isqrt(packed.shape[1])
    pairs = _upper(mics)
    cross = np.empty((len(pairs), *packed[:, 0].shape), np.result_type(packed, np.complex64))
    cross.real, cross.imag = np.split(packed[:, mics:].swapaxes(0, 1), 2)
    cross *= 1 / ROOT_2
    given = dict(zip(pairs, cross, strict=True))
    determinant = packed[:, 0].copy()
    inverse = {(0, 0): 1 / determinant}
    for k in range(1, mics):
        u = [inverse[i, i] * given[i, k] for i in range(k)]
        for i, j in _upper(k):
            u[i] += inverse[i, j] * given[j, k]
            u[j] += inverse[i, j].conj() * given[i, k]
        conjugate = [each.conj() for each in u]
        schur = packed[:, k] - sum((given[i, k] * conjugate[i]).real for i in range(k))
        schur = np.maximum(schur, packed[:, k] * 8 * np.finfo(packed.dtype).eps)
        determinant *= schur
        inverse[k, k] = 1 / schur
        for i in range(k):
            inverse[i, k] = u[i] * -inverse[k, k]
            inverse[i, i] -= (inverse[i, k] * conjugate[i]).real
        for i, j in _upper(k):
            inverse[i, j] -= inverse[i, k] * conjugate[j]
    return inverse, determinant


def _repacked(upper: dict[tuple[int, int], Array], like: Array) -> Array:
    mics = isqrt(like.shape[1])
    pairs, packed = _upper(mics), np.empty_like(like)
    for i in range(mics):
        packed[:, i] = upper[i, i]
    for k, pair in enumerate(pairs, mics):
        np.multiply(upper[pair].real, ROOT_2, out=packed[:, k])
        np.multiply(upper[pair].imag, ROOT_2, out=packed[:, k + len(pairs)])
    return packed
