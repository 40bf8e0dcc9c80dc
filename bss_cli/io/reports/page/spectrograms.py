"""Spectrograms of a bounded size, whatever the length of the audio."""

import io
from collections.abc import Callable
from itertools import pairwise

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex
from matplotlib.image import imsave

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.signal.convolution import fast_length

COLUMNS, ROWS = 1000, 112
COLUMNS_PER_SECOND, MAX_COLUMNS = 8, 16 * COLUMNS  # of a picture to zoom into
RANGE = 75  # dB from the brightest colour to black
COLOURS = "magma"
FRAME_SECONDS = 0.032
IN_ONE_READ = 1 << 22  # samples; anything longer is sampled, a few frames to a column


def columns_to_zoom(seconds: float) -> int:
    return int(np.clip(COLUMNS_PER_SECOND * seconds // COLUMNS * COLUMNS, COLUMNS, MAX_COLUMNS))


def spectrogram(read: Callable[[int, int], Array], start: int, stop: int, rate: int, columns: int = COLUMNS) -> Array:
    """`(ROWS, columns)` powers, where 1 is a full-scale sine. Rows are even in the square root of frequency."""
    edges = np.linspace(start, stop, columns // COLUMNS + 1).astype(int).tolist()
    return np.hstack([_block(read, first, last, rate) for first, last in pairwise(edges)])


def _block(read: Callable[[int, int], Array], start: int, stop: int, rate: int) -> Array:
    size = fast_length(max(int(FRAME_SECONDS * rate), 16))
    frames = int(np.clip((stop - start) // (COLUMNS * size), 1, 4))
    length = frames * size
    firsts = start + ((np.arange(COLUMNS) + 0.5) * (stop - start) / COLUMNS).astype(int) - length // 2
    if stop - start <= IN_ONE_READ:
        pieces = read(firsts[0], firsts[-1] + length)[:, firsts[:, None] - firsts[0] + np.arange(length)]
    else:
        pieces = np.stack([read(first, first + length) for first in firsts], axis=1)
    window = np.hanning(size)
    spectra = np.fft.rfft(pieces.reshape(-1, COLUMNS, frames, size) * (2 * window / window.sum()))
    power = np.mean(spectra.real**2 + spectra.imag**2, axis=(0, 2))
    edges = np.rint(np.linspace(0, 1, ROWS + 1) ** 2 * (size // 2)).astype(int)
    return np.transpose(np.add.reduceat(power, edges[:-1], axis=1) / np.maximum(np.diff(edges), 1))


def top_of_scale(powers: list[Array]) -> int:
    """In dB, a multiple of 5."""
    return 5 * round(2 * float(np.log10(max(power.max() for power in powers) or 1)))


def picture(power: Array, top: int) -> bytes:
    decibels = 10 * np.log10(np.maximum(power, np.finfo(float).tiny))
    image = io.BytesIO()
    imsave(image, decibels, top - RANGE, top, COLOURS, "jpeg", "lower", pil_kwargs={"quality": 72})
    return image.getvalue()


def frequency_ticks(rate: int) -> list[tuple[str, float]]:
    """Labels, and their heights from 0 to 1."""
    heights = {hertz: (2 * hertz / rate) ** 0.5 for hertz in (250, 1000, 4000, 16_000, 64_000)}
    return [
        (f"{hertz // 1000} kHz" if hertz >= 1000 else f"{hertz} Hz", height)
        for hertz, height in heights.items()
        if 0.15 < height < 0.9
    ]


def legend_colours() -> list[str]:
    return [to_hex(colormaps[COLOURS](place)) for place in np.linspace(0, 1, 9)]
