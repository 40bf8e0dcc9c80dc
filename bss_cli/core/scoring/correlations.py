"""The correlations of references with every signal, summed block by block so that memory stays flat."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bss_cli.core.kernels.arrays import Array, ceil_div, spans
from bss_cli.core.runtime.progress import Progress, no_progress
from bss_cli.core.runtime.threads import in_order
from bss_cli.core.signal.convolution import fast_length
from bss_cli.core.signal.recording import Recording

BLOCK_VALUES = 1 << 18
MAX_THREADED_VALUES = 1 << 22


def correlate(signals: Recording, references: int, taps: int, progress: Progress = no_progress) -> tuple[Array, Array]:
    """`(references, taps, signals)` sums of x[p, t - lag] x[q, t], and each signal's energy. References come first."""
    size = fast_length(max(4 * taps, 256))
    hop = size - taps + 1

    def sums(span: tuple[int, int]) -> tuple[Array, Array]:
        length = ceil_div(span[1] - span[0], hop) * hop
        block = signals.read(span[0], span[0] + length + taps - 1)
        energy = np.einsum("qt,qt->q", block[:, :length], block[:, :length])
        if taps == 1:
            return (block[:references] @ block.T)[:, None], energy
        frames = sliding_window_view(block, size, axis=1)[:, ::hop]
        early = _by_bin(padded_spectra(frames[:references, :, :hop], size).conj())
        return early @ _by_bin(np.fft.rfft(frames)).mT, energy

    blocks = list(spans(signals.samples, hop * max(16, BLOCK_VALUES // (hop * signals.channels))))
    # Each thread holds sums of its own, which with very many channels would multiply the memory.
    threaded = size * references * signals.channels <= MAX_THREADED_VALUES
    parts = in_order(sums, blocks) if threaded else map(sums, blocks)
    total, energies = next(parts)
    for number, (products, energy) in enumerate(parts, 2):
        total += products
        energies += energy
        progress(number / len(blocks))
    if taps > 1:
        total = np.stack([np.fft.irfft(row, size, axis=0)[:taps] for row in total.swapaxes(0, 1)])
    return total, energies


def padded_spectra(signals: Array, size: int) -> Array:
    """`rfft(signals, size)`. numpy transforms several rows at once only if it need not pad them itself."""
    padded = np.zeros((*signals.shape[:-1], size))
    padded[..., : signals.shape[-1]] = signals
    return np.fft.rfft(padded)


def _by_bin(spectra: Array) -> Array:
    return np.ascontiguousarray(spectra.transpose(2, 0, 1))
