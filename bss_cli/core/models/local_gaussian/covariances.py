"""First SCMs, from covariances that were measured at the mics."""

import numpy as np

from bss_cli.core.kernels.arrays import TINY, Array
from bss_cli.core.kernels.hermitian import adjoint, loaded, pack, trace
from bss_cli.core.signal.basis import Basis

LOADING = 1e-4
ROUNDING = 3e-7  # of a covariance in single precision, which whitening would magnify until it is indefinite


def normalised(scatter: Array, dimensions: int) -> Array:
    """Packed matrices as SCMs: positive definite, with a trace of `dimensions`."""
    return loaded(scatter * dimensions / (trace(scatter) + TINY), LOADING).astype(np.float32)


def scms_in_basis(sources: Array, noise: Array | None, basis: Basis) -> tuple[Array, Array | None]:
    """The SCMs of `sources` `(bins, sources, mics, mics)` and then of any `noise`, with the noise's power per bin."""
    covariances = sources if noise is None else np.concatenate([sources, noise[:, None]], 1)
    whiten, mics = basis.whiten.astype(complex), covariances.shape[-1]
    rounding = ROUNDING * np.einsum("fnii->fn", covariances).real[..., None] + TINY
    coloured = (covariances.reshape(len(whiten), -1, mics) @ adjoint(whiten)).reshape(*covariances.shape[:3], -1)
    scatter = pack(whiten[:, None] @ coloured) + rounding * pack(whiten @ adjoint(whiten))[:, None]
    noise_power = None if noise is None else trace(scatter[:, -1])[:, 0].astype(np.float32)
    return normalised(scatter, whiten.shape[1]), noise_power
