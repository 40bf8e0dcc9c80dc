"""The instant of a dropout, once the lag before and after it is known."""

import numpy as np

from bss_cli.core.kernels.arrays import TINY, Array, power
from bss_cli.core.pipeline.prepare.sync.signatures import FRAME, WINDOW
from bss_cli.core.pipeline.prepare.sync.views import RATE, samples_of, short_time_spectra, whitened
from bss_cli.core.signal.convolution import convolve
from bss_cli.core.signal.recording import Recording

CONTEXT = 2 * RATE  # on each side, from which the path between the tracks is learned
MAX_SAMPLES = 60 * RATE  # that are looked through
MIN_CONTRAST, SIDE = 100, 80  # the power beside inserted silence over that in it, and the samples that show it
EDGE = 8  # samples over which the low view blurs the edge of a silence


def locate(short: Recording, before: Recording, after: Recording, surplus: float, first: float, last: float) -> float:
    """The time between `first` and `last` at which `short` stops matching `before`, and starts to match `after`.

    All are low views on one clock. `before` and `after` show the track that has `surplus` seconds more than `short`.
    """
    count = int(np.clip((last - first) * RATE, 1, MAX_SAMPLES))
    start = round((first + last) / 2 * RATE) - count // 2
    signals = [samples_of(view, start - CONTEXT, count + 2 * CONTEXT) for view in (short, before, after)]
    cut = _silence(signals[1], signals[2], round(surplus * RATE))
    return (start - CONTEXT + (_switch(*map(whitened, signals)) if cut is None else cut)) / RATE


def _silence(before: Array, after: Array, length: int) -> int | None:
    """Where a silence of the surplus's length was put in: it starts there in `before`, and ends there in `after`."""
    length = min(length, CONTEXT // 2) - 2 * EDGE
    if length < EDGE:
        return None
    totals = np.cumsum(np.square([before, after], dtype=float), axis=1)
    cuts, side = np.arange(CONTEXT, len(before) - CONTEXT), min(length, SIDE)

    def level(row: int, first: int, count: int) -> Array:
        return np.maximum(totals[row, cuts + first + count] - totals[row, cuts + first], 0) / count

    inside = level(0, EDGE, length) + level(1, -EDGE - length, length)
    contrast = np.minimum(level(0, -side, side), level(1, 0, side)) / (inside + TINY)
    return int(cuts[contrast.argmax()]) if contrast.max() > MIN_CONTRAST else None


def _switch(short: Array, before: Array, after: Array) -> int:
    """The frame at which a splice is most coherent, then the sample at which the path near it fits best."""
    spectra, at = short_time_spectra(short, WINDOW), np.arange(len(short))
    early, late = (np.cumsum(spectra * short_time_spectra(x, WINDOW).conj(), axis=0) for x in (before, after))
    coherence, margin = power(early + late[-1] - late).sum(1), CONTEXT // (FRAME // 2) - 1
    cut = (margin + int(coherence[margin : len(coherence) - margin].argmax()) + 1.5) * FRAME / 2
    for reach in (CONTEXT, CONTEXT // 2):
        spliced = np.where(at < cut, before, after) * (np.abs(at - cut) < reach)
        cross = (spectra * short_time_spectra(spliced, WINDOW).conj()).sum(0)
        path = np.fft.fftshift(np.fft.irfft(cross / (np.abs(cross).max() + TINY)))
        lead = np.cumsum(short * convolve(before - after, path)[FRAME // 2 :][: len(short)])
        cut = CONTEXT + int(lead[CONTEXT:-CONTEXT].argmax())
    return int(cut)
