"""Channels of one file that are out of step: late throughout, or from the time at which they lost or gained samples."""

from dataclasses import replace
from itertools import pairwise
from math import inf

import numpy as np

from bss_cli.core.kernels.arrays import TINY, Array, power, spread
from bss_cli.core.pipeline.align.dropouts import located_pieces
from bss_cli.core.pipeline.align.junction import SAME_GAIN_DB, junction
from bss_cli.core.pipeline.align.links import MAX_TRAVEL, TOLERANCE, midway
from bss_cli.core.pipeline.align.mishaps.envelopes import ALIKE_DB, Envelopes
from bss_cli.core.pipeline.align.views import HIGH_HZ, LOW_HZ, Mono, low_view
from bss_cli.core.signal.gcc import gcc_peaks
from bss_cli.core.signal.recording import Recording
from bss_cli.core.signal.section import Section
from bss_cli.core.signal.stft import Stft
from bss_cli.core.signal.warping import Piece, TimeMap, Warped

FRAME_MS = 512  # shows lags of up to about 0.15 s
MAX_FRAMES, MIN_FRAMES = 128, 4  # that are compared in all, and on each side of a slip
MIN_LIKENESS = 0.7  # of the sound before and after a slip; lenient, since all the lags have to agree too
MIN_SLIP = 0.9e-3  # talkers round a small array differ by less
OTHER_TALKERS, SAME_TALKERS = 0.3, 0.6  # shares of the lags that recur


def slips(recording: Recording, envelopes: Envelopes, present: Array, channels: list[int]) -> dict[int, TimeMap]:
    """For those of the `channels` that are out of step with the first, where its instants lie in them."""
    hub, found = channels[0], {}
    times, lags, peaks, balances = _lags(
        Section(recording, 0, recording.samples, channels), envelopes.loud[hub], envelopes.seconds
    )
    for channel, lag, peak, balance in zip(channels[1:], lags, np.abs(peaks), balances, strict=True):
        if np.count_nonzero(peak) < max(len(peak) / 4, 2):
            continue
        at, lag, balance, peak = (values[peak > 0] for values in (times, lag, balance, peak))
        tracks = [Section(recording, 0, recording.samples, [k]) for k in (hub, channel)]
        pieces = _pieces(tracks[0], tracks[1], at, lag, balance)
        shifts = np.array([piece.shift for piece in pieces])[np.searchsorted([piece.stop for piece in pieces], at)]
        late = midway(lag - shifts, peak)
        # A feed comes before its echo, and a close mic before a far one. Mics that hear alike have no such reason.
        is_late = abs(late) > MAX_TRAVEL
        is_late = is_late and envelopes.balance_range(channel, hub, present[channel] & present[hub], late) < ALIKE_DB
        late = _whole_samples(late, recording) if is_late else 0
        if late or len(pieces) > 1:
            found[channel] = replace(TimeMap.linear(late), pieces=pieces)
    return found


def _lags(recording: Recording, loud: Array, seconds: float) -> tuple[Array, ...]:
    """The times of some loud frames, and as `(others, frames)` the strongest path's lag and height, and the balance."""
    stft, size = Stft.lasting(FRAME_MS, recording.rate, overlap=1), max(round(FRAME_MS / 1000 / seconds), 1)
    count = int(np.clip(3 * recording.seconds**0.5, MIN_FRAMES, MAX_FRAMES))
    starts = (np.arange(recording.samples // stft.hop) * stft.hop / recording.rate / seconds).astype(int)
    loudness = np.convolve(loud, np.ones(size))[size - 1 :].take(starts, mode="clip")
    frames = [
        int(some[loudness[some].argmax()]) for some in np.array_split(np.arange(len(starts)), min(count, len(starts)))
    ]
    low, bins, rows = stft.bin_at(LOW_HZ, recording.rate), min(2049, stft.bins), []
    for frame in frames:
        x = stft.analyse(recording, range(frame, frame + 1), bins)[..., 0].T
        cross = x[1:] * x[0].conj()
        cross /= np.abs(cross) + TINY
        cross[:, :low] = cross[:, stft.bin_at(HIGH_HZ, recording.rate) :] = 0
        levels = 10 * np.log10(power(x[:, low:]).sum(1) + TINY)
        rows.append(
            (*gcc_peaks(cross, 2 * (bins - 1) * recording.rate / stft.size, signed=True), levels[1:] - levels[0])
        )
    return (np.array(frames) + 0.5) * stft.hop / recording.rate, *np.moveaxis(np.array(rows), 0, 2)


def _pieces(hub: Recording, track: Recording, times: Array, lags: Array, balances: Array) -> tuple[Piece, ...]:
    """A slip shifts every talker's lag alike, and changes nothing else in the sound between the two."""
    edges, segments = [0, *_breaks(lags), len(lags)], [Piece()]
    for first, at, last in zip(edges, edges[1:], edges[2:], strict=False):
        alike = np.abs(np.subtract.outer(balances[first:at], balances[at:last])) < SAME_GAIN_DB
        if step := _common_shift(lags[first:at], lags[at:last], alike):
            halves = Piece(-inf, times[at - 1]), Piece(times[at - 1], inf, _whole_samples(step, track))
            undone = Warped(track, replace(TimeMap.linear(), pieces=halves), track.rate)
            found = junction(hub, undone, (times[first], times[at - 1]), (times[at], times[last - 1]))
            if found.is_unmoved(MIN_LIKENESS) and abs(found.gain_db) + found.scatter_db < SAME_GAIN_DB:
                shift = segments[-1].shift + _whole_samples(halves[1].shift + found.slip, track)
                segments[-1:] = segments[-1]._replace(stop=times[at - 2]), Piece(times[at + 1], inf, shift)
    if len(segments) == 1:
        return (Piece(),)
    return located_pieces(low_view(Mono(hub)), Mono(track), TimeMap.linear(lags[: edges[1]].mean()), segments)


def _whole_samples(seconds: float, recording: Recording) -> float:
    return round(seconds * recording.rate) / recording.rate


def _breaks(lags: Array) -> list[int]:
    """The edges of the ranges whose lags hardly occur outside them. Talkers come back, but a slip stays."""
    count = len(lags)
    if count < 2 * MIN_FRAMES:
        return []
    totals = np.pad((np.abs(lags - lags[:, None]) < TOLERANCE).cumsum(0).cumsum(1), ((1, 0), (1, 0)))
    parts = [(0, k) for k in range(MIN_FRAMES, count - MIN_FRAMES + 1)]
    parts += [(k, stop) for _, stop in parts for k in range(MIN_FRAMES, stop - MIN_FRAMES + 1)]
    start, stop = np.transpose(parts)
    size, within = stop - start, totals[stop, stop] - 2 * totals[start, stop] + totals[start, start]
    across = totals[stop, -1] - totals[start, -1] - within
    best = np.argmin((across + count / 4) / (size * (count - size)))  # the ratio cut, with a bias to even halves
    first, last = parts[best]
    if _recurring(lags[first:last], np.delete(lags, slice(first, last))) > OTHER_TALKERS:
        return []
    edges = sorted({0, first, last, count})
    return [edge for a, b in pairwise(edges) for edge in (a, *(a + k for k in _breaks(lags[a:b])))][1:]


def _common_shift(before: Array, after: Array, alike: Array) -> float:
    """The shift under which the lags of both sides are the same in frames that are `alike`, or else zero."""
    changes = np.sort(np.subtract.outer(after, before), None)
    best = max(spread(changes, MAX_FRAMES), key=lambda shift: _recurring(before, after - shift, alike))
    is_common = abs(best) > MIN_SLIP and _recurring(before, after - best, alike) > SAME_TALKERS
    return float(np.median(changes[np.abs(changes - best) < TOLERANCE])) if is_common else 0


def _recurring(some: Array, others: Array, alike: Array | bool = True) -> float:
    """The share of the lags on one side that occur on the other, as the geometric mean of both ways."""
    same = alike & (np.abs(np.subtract.outer(some, others)) < TOLERANCE)
    return float(np.sqrt(same.any(0).mean() * same.any(1).mean()))
