"""Each fast kernel against its plain version."""

import numpy as np
import pytest

from bss_cli.core.kernels import hermitian
from bss_cli.core.kernels.chunks import transformed
from bss_cli.core.kernels.logarithms import rough_exp, rough_log
from bss_cli.core.kernels.products import product
from tests.draws import close, complex_normal, definite


@pytest.mark.parametrize("mics", [1, 2, 3, 8])
def test_hermitian_kernels(rng, mics):
    a, b, x = definite(rng, 4, 5, mics=mics), definite(rng, 4, 5, mics=mics), complex_normal(rng, 4, mics, 5)
    packed, columns = hermitian.pack(a), x.swapaxes(1, 2)[..., None]
    close(hermitian.unpack(packed), a, atol=1e-12)
    close(np.sum(packed * hermitian.pack(b), -1), np.einsum("...ij,...ji", a, b).real)
    close(hermitian.unpack(hermitian.outer(x).swapaxes(1, 2)), columns @ hermitian.adjoint(columns))
    step = np.eye(mics) + a @ b
    close(hermitian.unpack(hermitian.congruent_step(packed, hermitian.pack(b))), step @ a @ hermitian.adjoint(step))
    inverse, z, determinant = hermitian.solve(packed.swapaxes(1, 2), x)
    close(hermitian.unpack(inverse.swapaxes(1, 2)), np.linalg.inv(a))
    close(z.swapaxes(1, 2), np.linalg.solve(a, columns)[..., 0])
    close(hermitian.inverse_times(packed.swapaxes(1, 2), x), z)
    close(determinant, np.linalg.det(a).real)
    close(hermitian.invert(packed.swapaxes(1, 2))[0], inverse)


@pytest.mark.parametrize(("rows", "frames"), [(2, 9), (3, 9), (3, 300), (8, 9)])
def test_a_matrix_per_bin(rng, rows, frames):
    matrices, x = complex_normal(rng, 5, rows, 3), complex_normal(rng, 5, 3, frames)
    close(product(matrices, x), matrices @ x)
    close(transformed(matrices, x.copy()), matrices @ x)


def test_the_rough_logarithm_is_near_the_true_one_and_inverts():
    values, logs = np.geomspace(1e-30, 1, 999, dtype=np.float32), np.empty(999, np.float32)
    rough_log(values, out=logs)
    close(logs / 2**23, np.log2(values) - 0.043, atol=0.044)
    close(rough_exp(logs), values, rtol=1e-5)
    assert rough_exp(np.float32([-1e12, 0])).tolist() == [0, 1]
