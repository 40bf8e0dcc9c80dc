"""Winter's eq. 18 once the variances v_n are found: source n's image is v_n R_n C^-1 x, with C = sum_n v_n R_n."""

from collections.abc import Callable

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.kernels.hermitian import adjugate, inverse_times, product, unpack

ImageFilter = Callable[[slice, Array, Array], Array]  # some bins, their x and v, to `(bins, sources, outputs, frames)`


def weighted_mixture(x: Array, spatial: Array, v: Array) -> Array:
    """C^-1 x at each point."""
    return inverse_times(product(spatial.swapaxes(1, 2), v), x)


def masks(v: Array) -> Array:
    """`(bins, sources, 1, frames)`, summing to 1 over the sources."""
    return np.asarray(v / v.sum(1, keepdims=True))[:, :, None]


def image_filter(spatial: Array, pickup: Array) -> ImageFilter:
    """Images that sum to x, each through its own matrix in `pickup`, `(bins, sources, outputs, M)`."""
    if pickup.shape[-1] == 2:
        return _stereo_filter(spatial.astype(float), pickup)
    matrices = unpack(spatial).astype(np.complex64).reshape(len(spatial), -1, pickup.shape[-1])

    def heard(bins: slice, x: Array, v: Array) -> Array:
        images = product(matrices[bins], weighted_mixture(x, spatial[bins], v)).reshape(*v.shape[:2], *x.shape[1:])
        images *= v[:, :, None]
        images += masks(v) * (x - images.sum(1))[:, None]  # what rounding lost, where C is nearly singular
        return pickup[bins] @ images

    return heard


def _stereo_filter(spatial: Array, pickup: Array) -> ImageFilter:
    """C^-1 is sum_m v_m adj(R_m) / det C. Only R_n adj(R_m) nearly cancels, so only it needs double precision."""
    adjugates = adjugate(spatial)
    apart = (adjugates @ spatial.swapaxes(1, 2) / 2).astype(np.float32)
    readout = np.einsum("fnoc,fncd->fnod", pickup, unpack(spatial))
    terms = np.einsum("fnod,fmde->fenom", readout, unpack(adjugates), order="C").astype(np.complex64)

    def heard(bins: slice, x: Array, v: Array) -> Array:
        determinant = np.einsum("fnt,fnt->ft", v, product(apart[bins], v))[:, None]
        v = v.astype(np.complex64)
        parts = product(terms[bins].reshape(len(v), -1, v.shape[1]), v).reshape(*terms[bins].shape[:-1], -1)
        parts *= (x * (1 / determinant))[:, :, None, None]
        return (parts[:, 0] + parts[:, 1]) * v[:, :, None]

    return heard
