"""How much of a signal lies in the span of delayed references, from correlations alone.

BSS Eval is usually computed by solving one dense system of `signals * taps` unknowns and filtering the references.
Its scores need only the projections' energies, which the block Schur recursion gives in `taps` small steps: the
time grows with the square of `taps`, not the cube, and the system is never built.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bss_cli.core.kernels.arrays import Array, spans
from bss_cli.core.runtime.progress import Progress, no_progress
from bss_cli.core.runtime.threads import in_order
from bss_cli.core.signal.convolution import fast_length
from bss_cli.core.signal.recording import Recording

BLOCK_VALUES = 1 << 18
THREADED_VALUES = 1 << 22
ROUNDING = 1e-15  # of the norm; for speech that is about 130 dB under the reference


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

    blocks = list(spans(signals.samples, hop * max(16, BLOCK_VALUES // (hop * signals.channels))))
    # Each thread holds sums of its own, which with very many channels would multiply the memory.
    parts = (in_order if size * references * signals.channels <= THREADED_VALUES else map)(sums, blocks)
    total, energies = next(parts)
    for number, (products, energy) in enumerate(parts, 2):
        total += products
        energies += energy
        progress(number / len(blocks))
    if taps > 1:
        total = np.stack([np.fft.irfft(row, size, axis=0)[:taps] for row in total.swapaxes(0, 1)])
    return total, energies


def _by_bin(spectra: Array) -> Array:
    return np.ascontiguousarray(spectra.transpose(2, 0, 1))


def projected_energy(correlations: Array) -> Array:
    """`(systems, estimates)` from `(systems, references, taps, references + estimates)`, as `correlate` lays it out.

    Panned or band-limited references are singular, so each gets white noise that is just above rounding.
    """
    count = correlations.shape[1]
    power = np.einsum("spp->sp", correlations[:, :, 0, :count])
    level = np.sqrt(np.where(power > 0, power, 1))[..., None, None]
    unit = correlations / level
    unit[..., :count] /= level.swapaxes(1, 3)
    sizes = np.abs(unit[..., :count]).sum(2)
    loading = ROUNDING * max((sizes.sum(1) + sizes.sum(2)).max(), 1)  # The sums bound the whole system's norm.
    while (energy := _schur(_whitened(unit, loading))) is None:
        loading *= 10
    return energy


def _schur(white: Array) -> Array | None:
    """None if rounding has outweighed the loading, which shows as a correlation of more than 1.

    Each step extends the references' forward and backward prediction errors by one tap, holding only their
    correlations with every signal. The backward errors are orthonormal, so their shares of an estimate add up.
    """
    systems, count, taps, width = white.shape
    forward = backward = white.reshape(systems, count, taps * width)
    energy: Array = np.sum(backward[..., count:width] ** 2, axis=1)
    for _ in range(taps - 1):
        forward, backward = forward[..., :-width], backward[..., width:]
        left, cosines, right = np.linalg.svd(np.linalg.solve(forward[..., :count].mT, backward[..., :count].mT))
        if cosines.max() >= 1:
            return None
        cosines = cosines[..., None]
        sines = np.sqrt((1 - cosines) * (1 + cosines))
        forward, backward = left.mT @ forward, right @ backward
        # A hyperbolic rotation, in the order that keeps it stable: the second line uses the first one's result.
        forward = (forward - cosines * backward) / sines
        backward = sines * backward - cosines * forward
        energy += np.sum(backward[..., count:width] ** 2, axis=1)
    return energy


def _whitened(unit: Array, loading: float) -> Array:
    """The correlations of loaded references that span the same signals, and are orthonormal at lag 0."""
    systems, count = unit.shape[:2]
    strengths, axes = np.linalg.eigh(unit[:, :, 0, :count])
    whitening = axes.mT / np.sqrt(np.maximum(strengths, 0) + loading)[..., None]
    white: Array = (whitening @ unit.reshape(systems, count, -1)).reshape(unit.shape)
    white[..., :count] = white[..., :count] @ whitening.mT[:, None]
    white[:, :, 0, :count] = np.eye(count)
    return white
