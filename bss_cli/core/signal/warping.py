"""A recording on another clock: resampling by a ratio that varies, readable by range."""

from dataclasses import dataclass, replace
from functools import lru_cache
from math import ceil, inf
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bss_cli.core.kernels.arrays import Array, ceil_div
from bss_cli.core.signal.recording import Derived, Recording

# A Kaiser-windowed sinc. With 64 zero crossings a side it is flat to 92% of the lower Nyquist frequency, and 80 dB
# down at it.
CROSSINGS, BETA, HALF_TRANSITION = 64, 8.0, 2.5
BLOCK = 64  # output samples that one matrix gives; the ratio is taken as constant for so long
PHASES = 48  # matrices per input sample, with linear interpolation between them
STEPS_PER_PHASE = 8  # of the table that the kernel is read from


class Piece(NamedTuple):
    """From `start` to `stop` on the new clock, the recording has no break, and is read `shift` later. In seconds."""

    start: float = -inf
    stop: float = inf
    shift: float = 0.0


@dataclass(frozen=True, eq=False)
class TimeMap:
    """Where each instant of the new clock lies in a recording, in seconds. Between pieces there is silence."""

    times: Array  # knots on the new clock, at least two
    positions: Array  # the same instants in the recording; linear between the knots and beyond them
    pieces: tuple[Piece, ...] = (Piece(),)

    @classmethod
    def linear(cls, position: float = 0.0, drift: float = 0.0) -> "TimeMap":
        """The recording is at `position` at time zero, and gains `drift` seconds per second."""
        return cls(np.array([0.0, 1.0]), np.array([position, position + 1 + drift]))

    @property
    def speed(self) -> float:
        """The mean of the recording's seconds per second."""
        return float((self.positions[-1] - self.positions[0]) / (self.times[-1] - self.times[0]))

    def position(self, times: Array | float, piece: Piece) -> Array:
        return _extrapolated(times, self.times, self.positions) + piece.shift

    def time(self, position: float, piece: Piece) -> float:
        return float(_extrapolated(position - piece.shift, self.positions, self.times))

    def span(self, seconds: float) -> tuple[float, float]:
        """When a recording of this length starts and ends on the new clock."""
        starts = (self.time(0, piece) for piece in self.pieces if self.time(0, piece) < piece.stop)
        ends = [self.time(seconds, piece) for piece in self.pieces if self.time(seconds, piece) > piece.start]
        return next(starts), ends[-1]

    def delayed(self, seconds: float) -> "TimeMap":
        """The same for a clock that starts so much earlier."""
        pieces = tuple(Piece(start + seconds, stop + seconds, shift) for start, stop, shift in self.pieces)
        return replace(self, times=self.times + seconds, pieces=pieces)

    def opened(self, time: float, seconds: float) -> "TimeMap":
        """The same for a clock with `seconds` put in at `time`, during which the recording is silent."""
        times = np.union1d(self.times, [time])
        positions, added = _extrapolated(times, self.times, self.positions), seconds * self.speed
        before, after = times <= time, times >= time
        early = [Piece(start, min(stop, time), shift) for start, stop, shift in self.pieces if start < time]
        late = [
            Piece(max(start, time) + seconds, stop + seconds, shift - added)
            for start, stop, shift in self.pieces
            if stop > time
        ]
        return TimeMap(
            np.append(times[before], times[after] + seconds),
            np.append(positions[before], positions[after] + added),
            (*early, *late),
        )


def _extrapolated(x: Array | float, xs: Array, ys: Array) -> Array:
    left = np.clip(np.searchsorted(xs, x) - 1, 0, len(xs) - 2)
    return ys[left] + (x - xs[left]) * (ys[left + 1] - ys[left]) / (xs[left + 1] - xs[left])


class Warped(Derived):
    """`recording` read along `time_map` at `rate`. A shift by whole samples at the same rate copies them exactly.

    A block of output is a window of input times a matrix, which depends only on the fraction of a sample at which
    the block starts. So the work is a few large matrix products. Blocks lie on a fixed grid, and the range asked for
    changes nothing but single-precision rounding. Fewer `crossings` are faster, and keep less of the band.
    """

    def __init__(self, recording: Recording, time_map: TimeMap, rate: int, crossings: int = CROSSINGS) -> None:
        super().__init__(recording)
        self._recording, self._map, self._crossings, self.rate = recording, time_map, crossings, rate
        self.samples = max(self._sample_at(time_map.span(recording.seconds)[1]), 0)
        self._step = round(time_map.speed * recording.rate / rate, 9)
        shifts = np.array([time_map.position(time_map.times, piece) - time_map.times for piece in time_map.pieces])
        self._copies = rate == recording.rate and np.abs(shifts * rate - np.round(shifts[:, :1] * rate)).max() < 1e-4

    def _sample_at(self, time: float) -> int:
        return ceil(time * self.rate - 1e-4)

    def _read(self, start: int, stop: int) -> Array:
        audio = np.zeros((self.channels, stop - start))
        for piece in self._map.pieces:
            first, last = (self._sample_at(np.clip(edge, start / self.rate, stop / self.rate)) for edge in piece[:2])
            if first < last:
                read = self._copied if self._copies else self._interpolated
                audio[:, first - start : last - start] = read(piece, first, last)
        return audio

    def _copied(self, piece: Piece, start: int, stop: int) -> Array:
        first = round(float(self._map.position(start / self.rate, piece)) * self.rate)
        return self._recording.read(first, first + stop - start)

    def _interpolated(self, piece: Piece, start: int, stop: int) -> Array:
        matrices, reach = _matrices(self._step, self._crossings)
        blocks, width = np.arange(start // BLOCK, ceil_div(stop, BLOCK)), matrices.shape[1]
        centres = self._map.position((blocks + 0.5) * BLOCK / self.rate, piece) * self._recording.rate
        fine = np.round((centres - self._step * BLOCK / 2 - reach) * PHASES, 4)
        firsts, phases = np.divmod(np.floor(fine).astype(int), PHASES)
        audio = self._recording.read(int(firsts[0]), int(firsts[-1]) + width).astype(np.float32)
        windows = sliding_window_view(audio, width, axis=1)
        both = np.empty((self.channels, len(blocks), 2 * BLOCK), np.float32)
        with np.errstate(invalid="ignore"):  # The survey names a sample that is not finite.
            for phase in np.flatnonzero(np.bincount(phases)):
                chosen = np.flatnonzero(phases == phase)
                both[:, chosen] = windows[:, firsts[chosen] - firsts[0]] @ matrices[phase]
            out = both[..., :BLOCK] + (fine % 1).astype(np.float32)[:, None] * both[..., BLOCK:]
        return out.reshape(self.channels, -1)[:, start % BLOCK :][:, : stop - start]


@lru_cache(maxsize=16)
def _matrices(step: float, crossings: int) -> tuple[Array, int]:
    """`(PHASES, window, 2 * BLOCK)`: each phase's matrix beside its difference to the next, and the kernel's reach.

    `step` is in input samples per output sample.
    """
    stretch = max(step, 1)
    reach, cutoff = ceil(crossings * stretch), (1 - HALF_TRANSITION / crossings) / stretch
    # The kernel on a fine grid, on which each phase is a whole number of steps. It has zeros past both its ends.
    fine, margin = PHASES * STEPS_PER_PHASE, ceil(step * BLOCK) + 2
    grid = np.linspace(-reach, reach, 2 * reach * fine + 1)
    window = np.interp(grid, np.linspace(-reach, reach, 4097), np.kaiser(4097, BETA))  # few points, since it is slow
    kernel = np.pad((cutoff * np.sinc(cutoff * grid) * window).astype(np.float32), margin * fine)
    distances = step * np.arange(BLOCK) - np.arange(ceil(step * BLOCK) + 2 * reach + 1)[:, None] + reach
    places, shares = np.divmod((distances + reach + margin) * fine, 1)
    places = places.astype(int) + STEPS_PER_PHASE * np.arange(PHASES + 1)[:, None, None]
    matrices = kernel[places] + shares.astype(np.float32) * np.diff(kernel)[places]
    return np.concatenate([matrices[:-1], np.diff(matrices, axis=0)], axis=2), reach
