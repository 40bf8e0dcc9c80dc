"""Linear cancelling in each bin: take from each track what it shares with another, judged where it is itself quiet."""

import numpy as np

from bss_cli.core.kernels.arrays import Array, power
from bss_cli.core.kernels.chunks import for_chunks
from bss_cli.core.signal.smoothing import across_bins, band_mean

PRIOR = 2  # the inverse variance of a filter between levelled tracks, which keeps it at zero where nothing is heard
LOCAL_VARIANCE, MOST_LOCAL_VARIANCE = 50, 0.2  # of a local filter: in times the leak that is left, and at most


def steer(y: Array, demixing: Array, variance: Array, gains: Array, *, first: bool) -> None:
    """One sweep of iterative source steering (Scheibler and Ono, 2020), on `y = demixing @ x`, both in place.

    `gains` level the tracks. The `first` sweep skips a leak that is louder than its cause: it is the other way round.
    """

    def sweep(chunk: slice) -> None:
        outputs, rows, weights = y[chunk], demixing[chunk], 1 / variance[chunk]
        for j in range(y.shape[1]):
            source = outputs[:, j, None]
            leak = (outputs * weights) @ source.conj().swapaxes(1, 2)
            louder = (gains / gains[j])[:, None]
            leak /= weights @ power(source).swapaxes(1, 2) + PRIOR * louder
            if first:
                leak *= power(leak) * louder <= 1
            leak[:, j] = 0
            outputs -= leak * source
            rows -= leak * rows[:, j, None]

    for_chunks(sweep, y)


def shrunk(demixing: Array, heard: Array, variance: Array, half: int) -> Array:
    """Each filter scaled down by how much of it is estimation noise, judged against the band around it."""
    own = np.einsum("fkk->fk", demixing)[..., None]
    relative, noise = demixing / own, 2 / ((1 / variance) @ heard.swapaxes(1, 2) + 1e-6) / power(own)
    expected = np.maximum(band_mean(power(relative) / noise - 1, half) / band_mean(1 / noise, half), 0)
    kept = np.maximum(expected / (expected + noise), np.eye(own.shape[1], dtype=np.float32))
    return relative * kept


def cancel_locally(y: Array, sources: Array, reach: int, left: Array) -> None:
    """The same regression on estimates of the other `sources`, anew at each frame from those near it; in place.

    `left` is the power of each leak in `y`, as `(bins, tracks, sources)`. Where there is none, nothing is changed.
    """
    apart = np.abs(np.subtract.outer(*[np.arange(y.shape[2], dtype=np.float32)] * 2))
    memory = np.maximum(1 - apart / (reach + 1), 0) * (apart > 0)  # a frame that fitted itself would cancel its talker
    heard, prior = power(sources), 1 / np.clip(LOCAL_VARIANCE * left, 1e-12, MOST_LOCAL_VARIANCE)
    variance = across_bins(heard + 0.1 * power(y), 1) + 1e-12

    def sweep(chunk: slice) -> None:
        outputs, weights = y[chunk], 1 / variance[chunk]
        weighted = outputs * weights
        for j in range(y.shape[1]):
            source = sources[chunk, j, None]
            shared = (weighted * source.conj()).reshape(-1, len(memory)) @ memory
            evidence = (weights * heard[chunk, j, None]).reshape(-1, len(memory)) @ memory
            leak = (shared * (1 / (evidence + prior[chunk, :, j].reshape(-1, 1)))).reshape(outputs.shape)
            leak[:, j] = 0
            outputs -= leak * source

    for_chunks(sweep, y)
