"""Linear cancelling in each bin: take from each track what it shares with another, judged where it is itself quiet."""

import numpy as np

from bss_cli.core.dsp.bins import across_bins, for_chunks, power
from bss_cli.core.recording import Array

PRIOR = 5  # the inverse variance of a local filter, which keeps it at zero where nothing is heard


def steer(y: Array, demixing: Array, variance: Array) -> None:
    """One sweep of iterative source steering (Scheibler and Ono, 2020), on `y = demixing @ x`, both in place."""

    def sweep(chunk: slice) -> None:
        outputs, rows, weights = y[chunk], demixing[chunk], 1 / variance[chunk]
        for j in range(y.shape[1]):
            source = outputs[:, j, None]
            leak = (outputs * weights) @ source.conj().swapaxes(1, 2)
            leak /= weights @ power(source).swapaxes(1, 2) + 1e-6
            leak[:, j] = 0
            outputs -= leak * source
            rows -= leak * rows[:, j, None]

    for_chunks(sweep, y)


def cancel_locally(y: Array, sources: Array, reach: int) -> None:
    """The same regression on estimates of the other `sources`, anew at each frame from those near it; in place."""
    apart = np.abs(np.subtract.outer(*[np.arange(y.shape[2], dtype=np.float32)] * 2))
    memory = np.maximum(1 - apart / (reach + 1), 0) * (apart > 0)  # a frame that fitted itself would cancel its talker
    heard = power(sources)
    variance = across_bins(heard + 0.1 * power(y), 1) + 1e-12

    def sweep(chunk: slice) -> None:
        outputs, weights = y[chunk], 1 / variance[chunk]
        weighted = outputs * weights
        for j in range(y.shape[1]):
            source = sources[chunk, j, None]
            shared = (weighted * source.conj()).reshape(-1, len(memory)) @ memory
            evidence = (weights * heard[chunk, j, None]).reshape(-1, len(memory)) @ memory
            leak = (shared * (1 / (evidence + PRIOR))).reshape(outputs.shape)
            leak[:, j] = 0
            outputs -= leak * source

    for_chunks(sweep, y)
