"""The instant of a dropout, once the lag before and after it is known."""

from itertools import pairwise
from math import inf

import numpy as np

from bss_cli.core.kernels.arrays import TINY, Array
from bss_cli.core.pipeline.align.signatures import FRAME, STFT
from bss_cli.core.pipeline.align.views import CROSSINGS, RATE, low_view, samples_of, whitened
from bss_cli.core.signal.convolution import convolve
from bss_cli.core.signal.recording import Recording
from bss_cli.core.signal.warping import Piece, TimeMap

CONTEXT = 2 * RATE  # on each side, from which the path between the tracks is learned
MAX_SAMPLES = 60 * RATE  # that are looked through
MIN_CONTRAST, SIDE = 1e4, 80  # the power beside inserted silence over that in it, and the samples that show it
DOUBT = 0.7  # seconds to each side of a segment's last block, in which its dropout may lie
WHITENING = 256  # its frame, which blurs the cut


def located_pieces(reference: Recording, mono: Recording, smooth: TimeMap, segments: list[Piece]) -> tuple[Piece, ...]:
    """The `segments` of a track, each extended to the dropouts at its ends. `reference` is a low view."""

    def shifted(recording: Recording, seconds: float) -> Recording:
        return low_view(recording, TimeMap.linear(round(seconds * RATE) / RATE))

    def placed(segment: Piece) -> Recording:
        return low_view(mono, TimeMap(smooth.times, smooth.positions + segment.shift))

    pieces, start = [], -inf
    for before, after in pairwise(segments):
        lost = (before.shift - after.shift) / smooth.speed
        first, last = max(before.stop - DOUBT, start), after.start + DOUBT
        if lost > 0:
            stop = _locate(placed(before), reference, shifted(reference, lost), lost, first, max(last - lost, first))
        else:
            stop = _locate(reference, placed(before), placed(after), -lost, first, max(last, first))
        pieces.append(Piece(start, stop, before.shift))
        start = stop + max(lost, 0)
    return (*pieces, Piece(start, inf, segments[-1].shift))


def _locate(short: Recording, before: Recording, after: Recording, surplus: float, first: float, last: float) -> float:
    """The time between `first` and `last` at which `short` stops matching `before`, and starts to match `after`.

    All are low views on one clock. `before` and `after` show the track that has `surplus` seconds more than `short`.
    """
    count = int(np.clip((last - first) * RATE, FRAME, MAX_SAMPLES))
    start = round((first + last) / 2 * RATE) - count // 2
    signals = [samples_of(view, start - CONTEXT, count + 2 * CONTEXT) for view in (short, before, after)]
    cut = _silence(signals[1], signals[2], round(surplus * RATE))
    return (start - CONTEXT + (_switch(*(whitened(x, WHITENING) for x in signals)) if cut is None else cut)) / RATE


def _silence(before: Array, after: Array, length: int) -> int | None:
    """Where a silence of the surplus's length was put in: it starts there in `before`, and ends there in `after`."""
    length = min(length, CONTEXT // 2) - 2 * CROSSINGS  # A low view blurs each edge over so many samples.
    if length < CROSSINGS:
        return None
    totals = np.cumsum(np.square([before, after], dtype=float), axis=1)
    cuts, side = np.arange(CONTEXT, len(before) - CONTEXT), min(length, SIDE)

    def level(row: int, first: int, count: int) -> Array:
        return np.maximum(totals[row, cuts + first + count] - totals[row, cuts + first], 0) / count

    inside = level(0, CROSSINGS, length) + level(1, -CROSSINGS - length, length)
    contrast = np.minimum(level(0, -side, side), level(1, 0, side)) / (inside + TINY)
    return int(cuts[contrast.argmax()]) if contrast.max() > MIN_CONTRAST else None


def _switch(short: Array, before: Array, after: Array) -> int:
    """The frame at which a splice fits best, then the sample at which the path learned around it does."""
    spectra, at = STFT.transform(short), np.arange(len(short))
    cut = _best_splice(*(spectra * STFT.transform(x).conj() for x in (before, after)))
    for reach in (CONTEXT, CONTEXT // 2):
        spliced = np.where(at < cut, before, after) * (np.abs(at - cut) < reach)
        cross = (spectra * STFT.transform(spliced).conj()).sum(0)
        path = np.fft.fftshift(np.fft.irfft(cross / (np.abs(cross).max() + TINY)))
        lead = np.cumsum(short * convolve(before - after, path)[FRAME // 2 :][: len(short)])
        near = (np.abs(at - cut) < reach // 4) & (at >= CONTEXT - FRAME) & (at < len(short) - CONTEXT + FRAME)
        cut = int(np.where(near, lead, -np.inf).argmax())
    return cut


def _best_splice(early: Array, late: Array) -> int:
    """The sample at which to go from one set of cross-spectra `(frames, bins)` to the other, so that they agree most.

    Agreement is squared, since that between two talkers is slight but would add up.
    """

    def agreement(a: Array, b: Array) -> Array:
        return np.triu(np.maximum((a @ b.conj().T).real, 0), 2).astype(float) ** 2

    both_early, across, both_late = agreement(early, early), agreement(early, late), agreement(late, late)
    # As a frame goes from late to early, it changes its pairs with the frames before it and with those after it.
    totals = np.cumsum((both_early - across).sum(0) + (across - both_late).sum(1))
    margin = CONTEXT // (FRAME // 2) - 1
    return round((margin + int(totals[margin : len(totals) - margin].argmax()) + 1.5) * FRAME / 2)
