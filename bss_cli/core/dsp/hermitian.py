"""Small Hermitian matrices at every time-frequency point.

A packed matrix is M*M real numbers: the diagonal, then the real and the imaginary parts of the upper triangle
times sqrt(2). Then tr(A B) is a dot product, so quadratic forms and weighted covariances are real matrix products.
Matrices at points are `(bins, M*M, frames)`; a matrix a source is `(bins, sources, M*M)`.
"""

from functools import cache
from itertools import combinations
from math import isqrt

import numpy as np

from bss_cli.core.recording import Array

ROOT_2 = 2**0.5


@cache
def _upper(mics: int) -> list[tuple[int, int]]:
    return list(combinations(range(mics), 2))


def outer(x: Array) -> Array:
    """x x^H, packed, at each point of the spectra x."""
    bins, mics, frames = x.shape
    pairs = _upper(mics)
    packed = np.empty((bins, mics * mics, frames), x.real.dtype)
    np.add(x.real**2, x.imag**2, out=packed[:, :mics])
    conjugate = x[:, 1:].conj() * ROOT_2
    for k, (i, j) in enumerate(pairs, mics):
        cross = x[:, i] * conjugate[:, j - 1]
        packed[:, k], packed[:, k + len(pairs)] = cross.real, cross.imag
    return packed


def pack(matrices: Array) -> Array:
    """`(..., M, M)` to `(..., M*M)`."""
    i, j = np.triu_indices(matrices.shape[-1], 1)
    cross = matrices[..., i, j] * ROOT_2
    return np.concatenate([np.einsum("...ii->...i", matrices).real, cross.real, cross.imag], -1)


def unpack(packed: Array) -> Array:
    """`(..., M*M)` to `(..., M, M)`, in double precision."""
    mics = isqrt(packed.shape[-1])
    i, j = np.triu_indices(mics, 1)
    matrices = np.empty((*packed.shape[:-1], mics, mics), complex)
    cross = (packed[..., mics : mics + len(i)] + 1j * packed[..., mics + len(i) :]) / ROOT_2
    matrices[..., i, j], matrices[..., j, i] = cross, cross.conj()
    matrices[..., range(mics), range(mics)] = packed[..., :mics]
    return matrices


def adjoint(matrices: Array) -> Array:
    return matrices.conj().swapaxes(-1, -2)


def trace(packed: Array) -> Array:
    """Of `(..., M*M)`, keeping that axis."""
    return np.asarray(packed[..., : isqrt(packed.shape[-1])].sum(-1, keepdims=True))


def loaded(packed: Array, amount: float) -> Array:
    """`(..., M*M)` with `amount` times its trace added to the diagonal."""
    on_diagonal = np.arange(packed.shape[-1]) < isqrt(packed.shape[-1])
    return np.asarray(packed + (amount * trace(packed) + 1e-20) * on_diagonal)


def adjugate(packed: Array) -> Array:
    """Of 2 by 2 matrices `(..., 4)`: the inverse times the determinant."""
    return np.asarray(packed[..., [1, 0, 2, 3]] * np.array([1, 1, -1, -1], packed.dtype))


def invert(packed: Array) -> tuple[Array, Array]:
    """Packed inverses and determinants of positive definite `(bins, M*M, frames)`."""
    if packed.shape[1] > 4:
        upper, determinant = _swept(packed)
        return _repacked(upper, packed), determinant
    a, d, real, imag = packed.swapaxes(0, 1)
    determinant = a * d - (real * real + imag * imag) / 2
    inverse = packed[:, [1, 0, 2, 3]]
    inverse[:, 2:] *= -1
    inverse /= determinant[:, None]
    return inverse, determinant


def solve(packed: Array, x: Array) -> tuple[Array, Array, Array]:
    """The packed inverse of C, C^-1 x and det C, at each point."""
    upper, determinant = _swept(packed)
    mics = x.shape[1]
    z = np.empty_like(x)
    for i in range(mics):
        np.multiply(upper[i, i], x[:, i], out=z[:, i])
    for i, j in _upper(mics):
        z[:, i] += upper[i, j] * x[:, j]
        z[:, j] += upper[i, j].conj() * x[:, i]
    return _repacked(upper, packed), z, determinant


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
