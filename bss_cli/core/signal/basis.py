"""Whitening in each bin."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.kernels.chunks import chunks
from bss_cli.core.kernels.hermitian import adjoint
from bss_cli.core.runtime.threads import each


@dataclass(frozen=True)
class Basis:
    """For each bin, the strongest directions among the mics, at unit power."""

    whiten: Array  # (bins, dimensions, mics)
    colour: Array  # (bins, mics, dimensions): the way back

    @classmethod
    def of(cls, spectra: Array, dimensions: int) -> Self:
        def part(chunk: slice) -> Basis:
            x = spectra[chunk].astype(complex)
            return cls.of_covariance(x @ adjoint(x) / x.shape[2], dimensions)

        parts = each(part, chunks(spectra.shape))
        return cls(np.concatenate([some.whiten for some in parts]), np.concatenate([some.colour for some in parts]))

    @classmethod
    def of_covariance(cls, covariance: Array, dimensions: int) -> Self:
        values, vectors = np.linalg.eigh(covariance)
        roots = np.sqrt(np.maximum(values, 1e-7 * values[:, -1:] + 1e-16))[:, None, -dimensions:]
        whiten, colour = adjoint(vectors[..., -dimensions:] / roots), vectors[..., -dimensions:] * roots
        return cls(whiten.astype(np.complex64, order="C"), colour.astype(np.complex64, order="C"))
