"""How much of a signal lies in the span of delayed references, from correlations alone.

BSS Eval is usually computed by solving one dense system of `signals * taps` unknowns and filtering the references.
Its scores need only the projections' energies, which the block Schur recursion gives in `taps` small steps: the
time grows with the square of `taps`, not the cube, and the system is never built.
"""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bss_cli.core.dsp.convolution import fast_length
from bss_cli.core.model import Progress, no_progress
from bss_cli.core.recording import Array, Recording, spans
from bss_cli.core.threads import in_order

BLOCK_VALUES = 1 << 19
LOADING = 1e-13  # white noise under each reference, 130 dB down, so that a panned or band-limited one has a solution


def correlate(signals: Recording, references: int, taps: int, progress: Progress = no_progress) -> tuple[Array, Array]:
    """`(references, taps, signals)` sums of x[p, t - lag] x[q, t], and each signal's energy. References come first."""
    size = fast_length(max(4 * taps, 256))
    hop = size - taps + 1

    def sums(span: tuple[int, int]) -> tuple[Array, Array]:
        length = -(-(span[1] - span[0]) // hop) * hop
        block = signals.read(span[0], span[0] + length + taps - 1)
        energy = np.einsum("qt,qt->q", block[:, :length], block[:, :length])
        if taps == 1:
            return (block[:references] @ block.T)[:, None], energy
        frames = sliding_window_view(block, size, axis=1)[:, ::hop]
        early = _by_bin(np.fft.rfft(frames[:references, :, :hop], size).conj())
        return early @ _by_bin(np.fft.rfft(frames)).mT, energy

    def blocks() -> Iterator[tuple[Array, Array]]:
        pieces = list(spans(signals.samples, hop * max(16, BLOCK_VALUES // (hop * signals.channels))))
        for number, part in enumerate(in_order(sums, pieces), 1):
            progress(number / len(pieces))
            yield part

    parts = blocks()
    total, energies = next(parts)
    for products, energy in parts:
        total += products
        energies += energy
    if taps > 1:
        total = np.stack([np.fft.irfft(row, size, axis=0)[:taps] for row in total.swapaxes(0, 1)])
    return total, energies


def _by_bin(spectra: Array) -> Array:
    return np.ascontiguousarray(spectra.transpose(2, 0, 1))


def projected_energy(correlations: Array) -> Array:
    """`(systems, estimates)` from `(systems, references, taps, references + estimates)`, as `correlate` lays it out.

    Each step extends the references' forward and backward prediction errors by one tap, holding only their
    correlations with every signal. The backward errors are orthonormal, so their shares of an estimate add up.
    """
    systems, count, taps, width = correlations.shape
    forward = backward = _whitened(correlations).reshape(systems, count, taps * width)
    energy = np.sum(backward[..., count:width] ** 2, axis=1)
    for _ in range(taps - 1):
        forward, backward = forward[..., :-width], backward[..., width:]
        reflection = np.linalg.solve(forward[..., :count].mT, backward[..., :count].mT)
        left, cosines, right = np.linalg.svd(reflection)
        cosines = np.minimum(cosines, 1 - LOADING / 4)[..., None]
        sines = np.sqrt((1 - cosines) * (1 + cosines))
        forward, backward = left.mT @ forward, right @ backward
        # A hyperbolic rotation, in the order that keeps it stable: the second line uses the first one's result.
        forward = (forward - cosines * backward) / sines
        backward = sines * backward - cosines * forward
        energy += np.sum(backward[..., count:width] ** 2, axis=1)
    return np.asarray(energy)


def _whitened(correlations: Array) -> Array:
    """The correlations of loaded references that span the same signals, and are orthonormal at lag 0."""
    count = correlations.shape[1]
    power = np.einsum("spp->sp", correlations[:, :, 0, :count])
    level = np.sqrt(np.where(power > 0, power, 1))[..., None]
    strengths, axes = np.linalg.eigh(correlations[:, :, 0, :count] / (level * level.mT))
    whitening = (axes / level).mT / np.sqrt(np.maximum(strengths, 0) + LOADING)[..., None]
    white = (whitening @ correlations.reshape(*power.shape, -1)).reshape(correlations.shape)
    white[..., :count] = white[..., :count] @ whitening.mT[:, None]
    white[:, :, 0, :count] = np.eye(count)
    return np.asarray(white)
