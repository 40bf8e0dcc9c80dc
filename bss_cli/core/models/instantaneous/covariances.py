"""Short-time covariances of a whitened recording, in memory that does not grow with its length."""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bss_cli.core.kernels.arrays import Array, ceil_div, spans
from bss_cli.core.models.instantaneous.whitening import Whitening
from bss_cli.core.models.interface import Problem
from bss_cli.core.runtime.threads import in_order

MAX_BLOCKS = 1 << 16
MAX_VALUES = 1 << 22
READING = 0.8  # share of a matrix method's time, on a recording long enough to show progress
GOLDEN = (5**0.5 - 1) / 2  # its multiples spread evenly over (0, 1)

Blocks = tuple[Array, Array]  # (blocks, ...) and each block's power, which is 1 on average


def sampled_blocks(
    problem: Problem, white: Whitening, size: int, hop: int, describe: Callable[[Array], Blocks]
) -> tuple[Array, Array]:
    """What `describe` makes of the frames `(frames, sources, size)`, or a sample of it, with each block's number.

    This is priority sampling: a block's chance goes with 1 + its power. Whitening gives every source the same
    total power, so one that sounds for a moment has as large a share as one that never stops. Silence has none.
    """
    recording, limit = problem.centred, min(MAX_BLOCKS, MAX_VALUES // problem.sources**2)
    frames = ceil_div(recording.samples, hop)

    def read(span: tuple[int, int]) -> tuple[Array, Array, Array]:
        signals = white.matrix @ recording.read(span[0] * hop, (span[1] - 1) * hop + size)
        blocks, power = describe(sliding_window_view(signals, size, 1)[:, ::hop].swapaxes(0, 1))
        numbers = np.arange(len(power)) + span[0] * len(power) // (span[1] - span[0])
        turns = (numbers + 1) * GOLDEN
        return blocks, numbers, (1 + power) * (power > 0) / (turns - np.floor(turns) + 1e-12)

    pieces = list(spans(frames, max(recording.piece // size, 4)))
    kept: list[tuple[Array, ...]] = []
    bar = 0.0
    for done, (blocks, numbers, priority) in enumerate(in_order(read, pieces), 1):
        wanted = np.flatnonzero(priority > bar)
        kept.append((blocks.take(wanted, 0), numbers[wanted], priority[wanted]))  # indexing would hold the GIL
        if sum(len(part[0]) for part in kept) > 1.5 * limit:
            kept = [_highest(kept, limit)]
            bar = kept[0][2].min()
        problem.progress(READING * done / len(pieces))
    blocks, numbers, _ = _highest(kept, limit)
    return blocks, numbers


def _highest(parts: list[tuple[Array, ...]], limit: int) -> tuple[Array, ...]:
    """The parts joined, and cut to the rows whose last column is highest, in their order."""
    columns = tuple(np.concatenate(column) for column in zip(*parts, strict=True))
    if len(columns[-1]) <= limit:
        return columns
    rows = np.sort(np.argpartition(-columns[-1], limit)[:limit])
    return tuple(column.take(rows, 0) for column in columns)


def window_covariances(problem: Problem, white: Whitening, window_ms: float, overlap: int = 1) -> Array:
    """`(windows, sources, sources)` in order of time, with `overlap` windows over each sample."""
    size = max(min(round(window_ms * problem.centred.rate / 1000), problem.centred.samples // 4), 8)

    def describe(frames: Array) -> Blocks:
        covariances = frames @ frames.swapaxes(1, 2) / size
        return covariances, np.einsum("kii->k", covariances) / problem.sources

    return sampled_blocks(problem, white, size, max(size // overlap, 1), describe)[0]


def diagonals(w: Array, covariances: Array) -> Array:
    """`(blocks, sources)`: the power of each output of `w`."""
    rows = (w[:, :, None] * w[:, None]).reshape(len(w), -1)
    return covariances.reshape(len(covariances), -1) @ rows.T


def hadamard_cost(covariances: Array) -> Callable[[Array], float]:
    """Mansour's eq. 5 as a function of W, averaged over blocks: zero only if no block has correlated outputs."""
    fixed = np.linalg.slogdet(covariances)[1].mean()
    return lambda w: float(np.log(diagonals(w, covariances)).sum(1).mean() - 2 * np.linalg.slogdet(w)[1] - fixed)


def report_iteration(problem: Problem, done: int, most: int) -> None:
    problem.progress(READING + (1 - READING) * done / most)
