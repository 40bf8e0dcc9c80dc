"""Winter's Gaussian model of a frame, computed exactly in the frequency domain.

Eq. 19 makes each source's covariance R circulant. The mixture's covariance, sigma^2 I + H R H', is then a
block-circulant matrix with a few rows and columns struck out: those of the first samples at each mic, which
hear the sources from before the frame. The whole matrix has an inverse P that is one small matrix per bin. With m
for the missing samples,

    C = P - P[:, m] P[m, m]^-1 P[m, :]        log det C^-1 = log det P^-1 + log det P[m, m]

so the paper's set-up inverts 20 rows in place of 236. Spectra here are `(frames, channels, bins)` and orthonormal.
"""

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.kernels.hermitian import invert, outer, unpack


class Mixing:
    """H and sigma^2, for frames that end a circle of `frame + gap` samples."""

    def __init__(self, filters: Array, noise: float, frame: int, gap: int = 0) -> None:
        self.noise, self.gap, self.size = noise, gap, frame + gap
        self.missing = gap + max(filters.shape[-1] - 1, 1)
        self.h = np.fft.rfft(filters, self.size)  # (mics, sources, bins)
        self.products = outer(self.h.transpose(2, 0, 1))
        self.copies = np.r_[1, np.full(self.size // 2 - 1, 2), 1]  # how often each bin is in the two-sided spectrum
        mic, time = np.divmod(np.arange(len(filters) * self.missing), self.missing)
        # Where each entry of P[m, m] lies among the lags of P, `(mics, mics, size)` flattened.
        self.corner_lags = (mic[:, None] * len(filters) + mic) * self.size + (time[:, None] - time) % self.size

    def spectra(self, frames: Array) -> Array:
        """X: each frame's spectrum around the circle, with zeros for the missing samples."""
        circle = np.zeros((*frames.shape[:-1], self.size))
        circle[..., self.missing :] = frames[..., self.missing - self.gap :]
        return np.fft.rfft(circle, norm="ortho")

    def frames(self, spectra: Array) -> Array:
        """Back to samples, without the gap."""
        return np.fft.irfft(spectra, norm="ortho")[..., self.gap :]

    def forward(self, sources: Array) -> Array:
        """H S."""
        return np.einsum("qpf,npf->nqf", self.h, sources)

    def back(self, mixture: Array) -> Array:
        """H' X."""
        return np.einsum("qpf,nqf->npf", self.h.conj(), mixture)

    def total(self, values: Array) -> Array:
        """A frame's sum over channels and bins."""
        return values.sum(1) @ self.copies


class Precision:
    """C of eq. 23 in each frame, for sources with the power spectra `power`: the eigenvalues of R."""

    def __init__(self, mixing: Mixing, power: Array) -> None:
        self._mixing, mics = mixing, len(mixing.h)
        packed = mixing.products @ power.transpose(2, 1, 0)
        packed[:, :mics] += mixing.noise
        inverse, log_det = _inverse_and_log_det(packed)
        self._p = np.ascontiguousarray(inverse.transpose(1, 2, 3, 0))
        corner = np.fft.irfft(self._p).reshape(len(power), -1).take(mixing.corner_lags, axis=1)  # P[m, m]
        self._corner_inverse = np.linalg.inv(corner)
        self.log_det = -(mixing.copies @ log_det) - np.linalg.slogdet(corner)[1]

    def times(self, x: Array) -> Array:
        """C X."""
        size, missing = self._mixing.size, self._mixing.missing
        z = np.einsum("nqrf,nrf->nqf", self._p, x)
        fill = self._corner_inverse @ np.fft.irfft(z)[..., :missing].reshape(len(x), -1, 1)
        return z - np.einsum("nqrf,nrf->nqf", self._p, np.fft.rfft(fill.reshape(len(x), -1, missing), size))

    def diagonal(self) -> Array:
        """The diagonal of H' C H in the Fourier basis. R is diagonal there, so a gradient needs no more."""
        h, size = self._mixing.h, self._mixing.size
        # Summing P[m, m]^-1 along its diagonals gives the spectrum of the correction.
        places = self._mixing.corner_lags.ravel()
        lags = np.array([np.bincount(places, each.ravel(), len(h) ** 2 * size) for each in self._corner_inverse])
        correction = np.fft.rfft(lags.reshape(-1, len(h), len(h), size)) / size
        steered = np.einsum("nqrf,rpf->nqpf", self._p, h)
        corrected = h - np.einsum("nqrf,nrpf->nqpf", correction, steered)
        return (steered.conj() * corrected).real.sum(1)


def _inverse_and_log_det(packed: Array) -> tuple[Array, Array]:
    """`(bins, frames, mics, mics)` and `(bins, frames)`, of packed matrices `(bins, mics**2, frames)`."""
    if packed.shape[1] <= 4:
        inverse, determinant = invert(packed)
        return unpack(inverse.swapaxes(1, 2)), np.log(determinant)
    # With more mics than sources only sigma^2 keeps these from singular, and `invert` would lose every digit.
    matrices = unpack(packed.swapaxes(1, 2))
    return np.linalg.inv(matrices), np.linalg.slogdet(matrices)[1]
