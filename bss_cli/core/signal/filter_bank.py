"""A short-time Fourier transform that is taken from the spectrum of a whole block, and not from its samples.

A band is a stretch of that spectrum under a sine window, and its inverse transform is the band's course in time. Work
that goes back and forth between long filters and short frames then needs no long transform, and can leave bands out.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bss_cli.core.kernels.arrays import Array


@dataclass(frozen=True)
class FilterBank:
    """Bands that are a `hop` of bins apart and two hops wide. A band has as many frames as it has bins."""

    hop: int

    @cached_property
    def _window(self) -> Array:
        """Scaled so that white noise keeps its variance in every band."""
        return (2**0.5 * np.sin(np.pi * np.arange(2 * self.hop) / (2 * self.hop))).astype(np.complex64)

    def analyse(self, spectra: Array) -> Array:
        """`(channels, bins)`, in whole hops, to `(bands, channels, frames)`."""
        bands = sliding_window_view(spectra, 2 * self.hop, -1)[:, :: self.hop] * self._window
        return np.fft.ifft(bands, norm="ortho", out=bands).swapaxes(0, 1)

    def synthesise(self, bands: Array) -> Array:
        """The inverse, without the first and last hop, which only one band covers. It overwrites `bands`."""
        pieces = np.fft.fft(bands, norm="ortho", out=bands).swapaxes(0, 1)
        pieces *= self._window / 2
        return (pieces[:, :-1, self.hop :] + pieces[:, 1:, : self.hop]).reshape(len(pieces), -1)
