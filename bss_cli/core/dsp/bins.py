"""Work across the bins of `(bins, channels, frames)` arrays: in chunks on threads, smoothed, and whitened."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import as_strided

from bss_cli.core.dsp.hermitian import adjoint, product
from bss_cli.core.recording import Array, spans
from bss_cli.core.threads import each

CHUNK = 1 << 19  # values at a time: few enough for the cache, many enough that threads seldom wait for the GIL
BAND = 32  # bins that one matrix product smooths


def for_chunks(work: Callable[[slice], object], like: Array, weight: int = 1) -> None:
    """Call `work` on consecutive slices of the bins of `like`. It handles `weight` values for each one there."""
    pairs = max(round(like.size * weight / (2 * CHUNK)), 1)
    each(work, (slice(*span) for span in spans(len(like), -(-len(like) // (2 * pairs)))))


def transformed(matrices: Array, spectra: Array) -> Array:
    """`matrices @ spectra`, in the place of `spectra` if the matrices are square."""
    shape = (*matrices.shape[:2], spectra.shape[2])
    out = spectra if shape == spectra.shape else np.empty(shape, spectra.dtype)
    for_chunks(lambda chunk: np.copyto(out[chunk], product(matrices[chunk], spectra[chunk])), spectra, weight=4)
    return out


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
    return np.asarray(across_bins(pooled, max(half, 1) / group / 3**0.5)[nearest])


def power(spectra: Array) -> Array:
    return np.asarray(np.abs(spectra) ** 2)


def at_least(floor: float, values: Array) -> Array:
    """In place. `np.maximum` with a scalar takes three times as long."""
    return np.asarray(values.clip(floor, np.inf, out=values))


def percentile(values: Array, percent: float) -> Array:
    """Along the last axis, by rank. numpy's own loads its masked arrays, which takes as long as a short fit."""
    rank = round(percent / 100 * (values.shape[-1] - 1))
    return np.asarray(np.partition(values, rank)[..., rank])


def unit_length(spectra: Array) -> Array:
    """The direction of each point; digital silence stays zero."""
    return np.asarray(spectra * (1 / np.sqrt(power(spectra).sum(1, keepdims=True) + 1e-20)))


@dataclass(frozen=True)
class Basis:
    """For each bin, the strongest directions among the mics, at unit power."""

    whiten: Array  # (bins, dimensions, mics)
    colour: Array  # (bins, mics, dimensions): the way back

    @classmethod
    def of(cls, spectra: Array, dimensions: int) -> Self:
        bins, mics, frames = spectra.shape
        whiten = np.empty((bins, min(dimensions, mics), mics), np.complex64)
        colour = np.empty_like(whiten.swapaxes(1, 2), order="C")

        def find(chunk: slice) -> None:
            x = spectra[chunk].astype(complex)
            values, vectors = np.linalg.eigh(x @ adjoint(x) / frames)
            roots = np.sqrt(np.maximum(values, 1e-7 * values[:, -1:] + 1e-16))[:, None, -dimensions:]
            whiten[chunk], colour[chunk] = (
                adjoint(vectors[..., -dimensions:] / roots),
                vectors[..., -dimensions:] * roots,
            )

        for_chunks(find, spectra)
        return cls(whiten, colour)
