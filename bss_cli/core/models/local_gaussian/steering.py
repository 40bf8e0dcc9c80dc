"""SCMs of rank 1, for sources whose steering vector h is known in each bin: R = h h^H."""

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.kernels.hermitian import adjoint, loaded, pack
from bss_cli.core.models.local_gaussian.equations import LOADING
from bss_cli.core.signal.basis import Basis

NOISE = 1e-5  # as a share of the steering vectors' mean power; it bounds the gain where they have a null


def rank_one(responses: Array) -> tuple[Basis, Array, Array]:
    """For `responses` `(bins, mics, sources)`: the basis that whitens them, and the SCMs in it.

    The third result is h^H / |h|^2 in that basis, `(bins, sources, dimensions)`, which takes an image to its source.
    """
    directions, strengths, _ = np.linalg.svd(responses, full_matrices=False)
    roots = np.sqrt(strengths**2 + NOISE * np.mean(strengths**2))[:, None]
    whiten, colour = adjoint(directions / roots), directions * roots
    steering = (whiten @ responses).swapaxes(1, 2)
    inverse = steering.conj() / (np.sum(np.abs(steering) ** 2, -1, keepdims=True) + NOISE)
    scm = loaded(pack(steering[..., None] * inverse[..., None, :]), LOADING)
    basis = Basis(whiten.astype(np.complex64), colour.astype(np.complex64))
    return basis, scm.astype(np.float32), inverse.astype(np.complex64)
