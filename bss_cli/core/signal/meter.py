"""The power of some signals over the whole of a recording, an eighth of a second at a time."""

from threading import Lock

import numpy as np

from bss_cli.core.kernels.arrays import Array, ceil_div

CELLS_PER_SECOND = 8
SAMPLED_HZ = 4000  # a power needs only some of the samples


class Meter:
    """Any thread may add a block, in any order."""

    def __init__(self, signals: int, samples: int, rate: int) -> None:
        self._step, self._lock = max(rate // SAMPLED_HZ, 1), Lock()
        self._taken = max(rate // CELLS_PER_SECOND // self._step, 1)
        self.cell = self._taken * self._step  # in samples
        self._sums = np.zeros((2, signals, ceil_div(samples, self.cell)))
        self._counts = np.diff(np.arange(self._sums.shape[2]) * self._taken, append=ceil_div(samples, self._step))

    def add(self, start: int, block: Array, rows: tuple[Array, ...] = ()) -> None:
        """`block` begins at sample `start`. It is `(signals, samples)`, or is that once indexed by `rows`."""
        first, values = ceil_div(start, self._step), block[..., -start % self._step :: self._step][rows].astype(float)
        if values.size:
            edges = np.arange(-(first % self._taken), values.shape[1], self._taken).clip(0)
            sums = [np.add.reduceat(each, edges, 1) for each in (values, values * values)]
            with self._lock:
                self._sums[..., first // self._taken :][..., : len(edges)] += sums

    @property
    def powers(self) -> Array:
        """`(signals, cells)`, without any DC offset."""
        mean, square = self._sums / self._counts
        return np.maximum(square - mean**2, 0)
