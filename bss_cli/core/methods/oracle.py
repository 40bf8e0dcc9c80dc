"""Winter et al.'s experiment E2: their MMSE estimator, given each true source's autocorrelation.

S. Winter, W. Kellermann, H. Sawada and S. Makino, "Underdetermined source separation by ICA and homomorphic signal
processing", International Workshop on Acoustic Echo and Noise Control (IWAENC), 2006.

It shows how well the estimator could do if its parameters were known, so it is a yardstick and not a separator.
"""

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.models.cepstral.framewise import FramewiseModel, read_frames, short_filters
from bss_cli.core.models.interface import Fit, Problem
from bss_cli.options.paper_methods import OracleOptions


def fit(problem: Problem, options: OracleOptions) -> Fit:
    """There is nothing to search for: each frame is solved as it is rendered."""
    filters, frame, sources = short_filters(problem, options.frame), options.frame, problem.true_sources
    assert sources

    def estimate(numbers: range) -> Array:
        correlations = autocorrelations(read_frames(sources, numbers, frame, margin=frame // 2))
        return mmse(read_frames(problem.centred, numbers, frame), filters, correlations, options.regulariser)

    return Fit(FramewiseModel(estimate, frame, (len(filters) * frame) ** 2), iterations=0)


def autocorrelations(passages: Array) -> Array:
    """The autocorrelation of each Hann-windowed passage, at lags under half its length.

    The estimate is the biased one, whose Toeplitz matrices are positive definite.
    """
    size = passages.shape[-1]
    window = np.hanning(size + 2)[1:-1]
    spectra = np.fft.rfft(passages * window / np.linalg.norm(window), 2 * size)
    return np.fft.irfft(spectra.real**2 + spectra.imag**2)[..., : size // 2]


def mmse(x: Array, filters: Array, correlations: Array, noise: float) -> Array:
    """Eq. 18 as R H' (sigma^2 I + H R H')^-1 X, for frames `(frames, mics, samples)`.

    The first samples at each mic hear the sources from before the frame, so they are not used.
    """
    (count, mics, frame), unused = x.shape, filters.shape[-1] - 1
    # At twice the frame's length, products of spectra are the Toeplitz products, with no wrap.
    h = np.fft.rfft(filters, 2 * frame)
    r = 2 * np.fft.rfft(correlations, 2 * frame).real - correlations[..., :1]
    lags = np.fft.irfft(np.einsum("qpf,rpf,npf->nqrf", h, h.conj(), r))
    lags[:, range(mics), range(mics), 0] += noise
    used = np.arange(frame - unused)
    covariance = lags[..., used[:, None] - used].swapaxes(2, 3).reshape(count, mics * len(used), -1)
    z = np.zeros((count, mics, 2 * frame))
    z[..., unused:frame] = np.linalg.solve(covariance, x[..., unused:].reshape(count, -1, 1)).reshape(count, mics, -1)
    return np.fft.irfft(r * np.einsum("qpf,nqf->npf", h.conj(), np.fft.rfft(z)))[..., :frame]
