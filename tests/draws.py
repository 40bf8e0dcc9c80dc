"""Random arrays for the tests of equations."""

import numpy as np

from bss_cli.core.kernels import hermitian

close = np.testing.assert_allclose


def complex_normal(rng, *shape):
    return rng.standard_normal(shape) + 1j * rng.standard_normal(shape)


def definite(rng, *shape, mics):
    root = complex_normal(rng, *shape, mics, mics + 2)
    return root @ hermitian.adjoint(root)
