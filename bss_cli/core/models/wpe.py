"""Weighted prediction error (WPE): late echo is the part of a frame that earlier frames predict.

T. Nakatani, T. Yoshioka, K. Kinoshita, M. Miyoshi and B.-H. Juang, "Speech dereverberation based on variance-normalized
delayed linear prediction", IEEE Transactions on Audio, Speech, and Language Processing 18(7), 1717-1731, 2010.
T. Yoshioka and T. Nakatani, "Generalization of multi-channel linear prediction methods for blind MIMO impulse response
shortening", IEEE Transactions on Audio, Speech, and Language Processing 20(10), 2707-2720, 2012.

In each bin, x_t = d_t + G p_t, where p_t stacks earlier frames, and the dry sound d_t is Gaussian with a variance
that changes from frame to frame. G and the variances are estimated in turn. Spectra are `(bins, mics, frames)`.
"""

from dataclasses import dataclass

import numpy as np

from bss_cli.core.kernels.arrays import TINY, Array, power
from bss_cli.core.kernels.hermitian import adjoint


@dataclass(frozen=True)
class Wpe:
    """The papers' method has an `exponent` of 1, no `floor` and no `loading`, and predicts from every mic."""

    taps: int  # earlier frames that predict a frame
    delay: int  # frames back to the latest of them; the echo within that time stays
    predictors: int  # they come from this many of the first channels
    iterations: int = 3
    # The papers' weights let the pauses decide G, though its errors are loudest in speech. These two temper them.
    exponent: float = 0.75  # on the variances
    floor: float = 3e-3  # added to them, as a share of their mean
    loading: float = 1e-6  # added to the diagonal of the correlation matrix, as a share of its mean


def late_echo(x: Array, wpe: Wpe) -> Array:
    """G p_t for every frame of spectra at about unit power."""
    past = delayed(x[:, : wpe.predictors], wpe.taps, wpe.delay)
    parts = np.concatenate([x.real, past.real, x.imag, past.imag], axis=1)
    sounding = x.any(axis=1, keepdims=True)  # digital silence is an edit, which tells nothing of the room
    echo = np.zeros_like(x)
    for _ in range(wpe.iterations):
        weights = sounding * variances(x - echo, wpe.floor) ** -wpe.exponent
        echo = prediction_filter(weighted_correlation(parts, weights), x.shape[1], wpe.loading).astype(x.dtype) @ past
    return echo


def delayed(x: Array, taps: int, delay: int) -> Array:
    """p_t as `(bins, taps * mics, frames)`: the frames from t - delay back, and zeros before the first."""
    bins, mics, frames = x.shape
    past = np.zeros((bins, taps, mics, frames), x.dtype)
    for tap, lag in enumerate(range(delay, min(delay + taps, frames))):
        past[:, tap, :, lag:] = x[..., : frames - lag]
    return past.reshape(bins, taps * mics, frames)


def variances(dry: Array, floor: float) -> Array:
    """`(bins, 1, frames)`: the power of d_t, as a mean over the mics."""
    variance = power(dry).mean(axis=1, keepdims=True)
    return variance + (floor * variance.mean(axis=2, keepdims=True) + TINY)


def weighted_correlation(parts: Array, weights: Array) -> Array:
    """The sum of w_t z_t z_t^H, from the real parts of z above its imaginary parts.

    numpy sees that a real matrix times its own transpose is symmetric, and does half the work of a complex product.
    """
    scaled, size = parts * np.sqrt(weights), parts.shape[1] // 2
    products = scaled @ scaled.swapaxes(1, 2)
    correlation = np.empty((len(parts), size, size), complex)
    correlation.real = products[:, :size, :size] + products[:, size:, size:]
    correlation.imag = products[:, size:, :size] - products[:, :size, size:]
    return correlation


def prediction_filter(correlation: Array, mics: int, loading: float) -> Array:
    """The G, `(bins, mics, order)`, with the least sum of w_t |x_t - G p_t|^2, from the correlation of [x_t; p_t]."""
    of_past, cross = correlation[:, mics:, mics:], correlation[:, mics:, :mics]
    load = loading * np.einsum("fii->f", of_past).real / of_past.shape[1] + TINY
    return adjoint(np.linalg.solve(of_past + load[:, None, None] * np.eye(of_past.shape[1]), cross))


def principal_axes(x: Array, floor: float) -> tuple[Array, Array]:
    """Matrices `(bins, mics, mics)` to uncorrelated channels, the strongest first, and back.

    Each channel comes out at unit power, unless it is weaker than `floor` times the strongest.
    """
    precise = x.astype(complex)
    values, vectors = np.linalg.eigh(precise @ adjoint(precise) / x.shape[2])
    values, vectors = values[:, None, ::-1], vectors[..., ::-1]
    roots = np.sqrt(np.where(values[..., :1] > 0, values + floor * values[..., :1], 1))
    return adjoint(vectors / roots), vectors * roots
