"""Whitening in each bin."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.kernels.chunks import for_chunks
from bss_cli.core.kernels.hermitian import adjoint


@dataclass(frozen=True)
class Basis:
    """For each bin, the strongest directions among the mics, at unit power."""

    whiten: Array  # (bins, dimensions, mics)
    colour: Array  # (bins, mics, dimensions): the way back

    @classmethod
    def of(cls, spectra: Array, dimensions: int) -> Self:
        bins, mics, frames = spectra.shape
        whiten = np.empty((bins, min(dimensions, mics), mics), np.complex64)
        colour = np.empty_like(whiten.swapaxes(1, 2), order="C")

        def find(chunk: slice) -> None:
            x = spectra[chunk].astype(complex)
            values, vectors = np.linalg.eigh(x @ adjoint(x) / frames)
            roots = np.sqrt(np.maximum(values, 1e-7 * values[:, -1:] + 1e-16))[:, None, -dimensions:]
            whiten[chunk], colour[chunk] = (
                adjoint(vectors[..., -dimensions:] / roots),
                vectors[..., -dimensions:] * roots,
            )

        for_chunks(find, spectra)
        return cls(whiten, colour)
