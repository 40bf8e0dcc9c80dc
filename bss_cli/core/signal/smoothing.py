"""Work across the bins of `(bins, channels, frames)` arrays: in chunks on threads, smoothed, and whitened."""

from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import as_strided, sliding_window_view

from bss_cli.core.kernels.arrays import Array

BAND = 32  # bins that one matrix product smooths


def across_frames(values: Array, side: float, gain: float = 1) -> Array:
    """Each value mixed with its two neighbours in time, which weigh `side` each; times `gain`."""
    if values.strides[-1] != values.itemsize:
        values = values.copy()
    smooth, flat, second = np.empty_like(values), values.ravel("K"), min(values.shape[-1] - 1, 1)
    np.add(flat[:-2], flat[2:], out=smooth.ravel("K")[1:-1])
    np.add(values[..., 0], values[..., second], out=smooth[..., 0])  # an end is its own neighbour
    np.add(values[..., -1], values[..., -1 - second], out=smooth[..., -1])
    smooth *= side / (1 - 2 * side)
    smooth += values
    smooth *= gain * (1 - 2 * side)
    return smooth


def across_bins(values: Array, width: float, bins: slice = slice(None)) -> Array:
    """Some bins of `values`, smoothed by a Gaussian whose deviation is `width` bins."""
    first, last, _ = bins.indices(len(values))
    reach, smooth = int(2.5 * width) + 1, np.empty_like(values[first:last])
    rows, smooth_rows = values.swapaxes(0, 1), smooth.swapaxes(0, 1)
    inner = min(max(first, reach), last)
    bands = max(min(last, len(values) - reach) - inner, 0) // BAND
    rest = inner + bands * BAND
    if bands:  # Clear of the spectrum's ends, all bands have the same weights, and one call does them.
        by_row, by_bin, by_frame = rows.strides
        shape = len(rows), bands, BAND + 2 * reach, rows.shape[2]
        around = as_strided(rows[:, inner - reach :], shape, (by_row, BAND * by_bin, by_bin, by_frame))
        banded = smooth_rows[:, inner - first : rest - first].reshape(len(rows), bands, BAND, -1)
        np.matmul(_gaussian(width, reach, reach, BAND, BAND + 2 * reach), around, out=banded)
    for start, stop in (first, inner), (rest, last):
        if start < stop:
            low, high = max(start - reach, 0), min(stop + reach, len(values))
            weights = _gaussian(width, reach, start - low, stop - start, high - low)
            np.matmul(weights, rows[:, low:high], out=smooth_rows[:, start - first : stop - first])
    return smooth


@lru_cache(256)
def _gaussian(width: float, reach: int, offset: int, rows: int, columns: int) -> Array:
    distance = np.arange(columns) - np.arange(offset, offset + rows)[:, None]
    weights = np.exp(-0.5 * (distance / width) ** 2) * (np.abs(distance) <= reach)
    return np.asarray(weights / weights.sum(1, keepdims=True), np.float32)


def band_mean(values: Array, half: int) -> Array:
    """The mean over about `half` bins on each side. Wide bands are averaged in groups, so they cost no more."""
    group = min(max(half // 4, 1), len(values))
    whole = len(values) // group * group
    pooled = values[:whole].reshape(-1, group, *values.shape[1:]).mean(1)
    nearest = np.minimum(np.arange(len(values)) // group, len(pooled) - 1)
    return across_bins(pooled, max(half, 1) / group / 3**0.5)[nearest]


def convolved(rows: Array, kernel: Array) -> Array:
    """Each row under a centred `kernel` of odd length, with zeros past its ends."""
    half = len(kernel) // 2
    return np.array([np.convolve(row, kernel)[half : half + len(row)] for row in rows], np.float32)


def moving_mean(rows: Array, half: int) -> Array:
    return convolved(rows, np.full(2 * half + 1, 1 / (2 * half + 1)))


def moving_max(rows: Array, half: int) -> Array:
    return sliding_window_view(np.pad(rows, ((0, 0), (half, half)), "edge"), 2 * half + 1, 1).max(2)


def dilated(flags: Array, half: int) -> Array:
    """Whether any flag within `half` places along its row is set."""
    return moving_mean(flags, half) > 0


def ringing(energy: Array) -> Array:
    """The most that is left of any of the last eight frames, if a room's echo halves its power in each."""
    left = energy.copy()
    for lag in (1, 2, 4):
        np.maximum(left[..., lag:], 0.5**lag * left[..., :-lag], out=left[..., lag:])
    return left
