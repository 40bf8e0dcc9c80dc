"""The block Schur recursion, which lengthens the references' linear predictors by one tap at a time.

It holds only the correlations of the forward and backward prediction errors with every signal.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.signal.convolution import fast_length

LEAF_STEPS = 32  # where doubling stops halving


class IndefiniteError(ArithmeticError):
    """Rounding has outweighed the loading, which shows as a correlation of 1 or more."""


class Errors(NamedTuple):
    """Each `(systems, references, lags, signals)`. The references come first among the signals."""

    forward: Array
    backward: Array

    @property
    def references(self) -> int:
        return self.forward.shape[1]

    @property
    def lags(self) -> int:
        return self.forward.shape[2]

    @property
    def shares(self) -> Array:
        """`(systems, references, other signals)`: how much of each backward error the other signals hold."""
        return self.backward[:, :, 0, self.references :]


def steps(errors: Errors, count: int) -> Iterator[Errors]:
    """The errors after each of `count` steps. A step uses up one lag."""
    systems, references, _, signals = errors.forward.shape
    forward, backward = (each.reshape(systems, references, -1) for each in errors)
    shape = (systems, references, -1, signals)
    for _ in range(count):
        forward, backward = forward[..., :-signals], backward[..., signals:]
        if references == 1:
            cosines = backward[..., :1] / forward[..., :1]
        else:  # Turn both errors to their canonical axes, where each pair rotates alone.
            reflection = np.linalg.solve(forward[..., :references].mT, backward[..., :references].mT)
            left, cosines, right = np.linalg.svd(reflection)
            forward, backward, cosines = left.mT @ forward, right @ backward, cosines[..., None]
        squared_sines = (1 - cosines) * (1 + cosines)
        if squared_sines.min() <= 0:
            raise IndefiniteError
        sines = np.sqrt(squared_sines)
        # A hyperbolic rotation, in the order that keeps it stable: the second line uses the first one's result.
        forward = (forward - cosines * backward) / sines
        backward = sines * backward - cosines * forward
        yield Errors(forward.reshape(shape), backward.reshape(shape))


def doubling(errors: Errors) -> Array:
    """The shares of all remaining steps, `(systems, references * steps, other signals)`, in near-linear time.

    A run of steps is one matrix filter along the lags, and the first lags alone decide it. So the first half of the
    steps runs on half of the lags, and its filter is applied to the rest by FFT (Ammar and Gragg's superfast form).
    """
    return _halves(np.concatenate(errors, axis=1))[0]


def _halves(errors: Array) -> tuple[Array, Array]:
    """For forward errors above backward ones: the shares of every step, and the filter that those steps make."""
    count = errors.shape[2] - 1
    if count <= LEAF_STEPS:
        return _leaf(errors)
    early_shares, early = _halves(errors[:, :, : count // 2 + 1])
    late_shares, late = _halves(_convolved(early, errors)[:, :, count // 2 : count + 1])
    return np.concatenate([early_shares, late_shares], axis=1), _convolved(late, early)


def _leaf(errors: Array) -> tuple[Array, Array]:
    """By single steps. Added columns that hold an impulse come out holding the steps' filter."""
    systems, rows, lags, signals = errors.shape
    extended = np.zeros((systems, rows, 2 * lags - 1, signals + rows))
    extended[:, :, :lags, :signals] = errors
    extended[:, :, lags - 1, signals:] = np.eye(rows)
    taken = list(steps(Errors(extended[:, : rows // 2], extended[:, rows // 2 :]), lags - 1))
    shares = np.concatenate([step.shares for step in taken], axis=1)
    return shares[..., :-rows], np.concatenate(taken[-1], axis=1)[..., signals:]


def _convolved(left: Array, right: Array) -> Array:
    """The product of matrix polynomials `(systems, rows, lags, columns)`."""
    length = left.shape[2] + right.shape[2] - 1
    size = fast_length(length)
    left, right = (np.fft.rfft(each.swapaxes(1, 2), size, axis=1) for each in (left, right))
    return np.fft.irfft(left @ right, size, axis=1)[:, :length].swapaxes(1, 2)
