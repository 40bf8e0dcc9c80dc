"""Each channel's level from moment to moment."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bss_cli.core.kernels.arrays import TINY, Array, percentile, spans
from bss_cli.core.runtime.threads import each
from bss_cli.core.signal.levels import MUTED, holds_steady
from bss_cli.core.signal.recording import Recording
from bss_cli.core.signal.smoothing import dilated, moving_mean

FRAME_RATE, RATE = 16, 8000
MAX_FRAMES = 1 << 17  # past about two hours the frames grow longer, so that memory does not
STEADY_FRAMES, CLICKS = 17, 4  # over which a level must hold, and the loudest of them that do not count
STEADY = 0.88  # hiss and hum pass this, and dense talk in a hard room does not
LOUD_DB = 15  # under a channel's top level
LINKED, MAX_CHANGE_DB = 0.25, 4  # the correlation of two levels' changes, and the largest change that counts
BY_CHANCE = FRAME_RATE * MAX_CHANGE_DB**2  # so that a second or two of changes cannot link two channels
ALIKE_DB = 7  # the range of the balance between two mics that hear everyone from afar


@dataclass(frozen=True)
class Envelopes:
    """Arrays are `(channels, frames)`."""

    powers: Array  # up to 1; zero in digital silence, and all NaN if a sample is not finite
    seconds: float  # of a frame

    @classmethod
    def of(cls, recording: Recording) -> Self:
        step = max(recording.rate // RATE, 1)
        size = max(recording.rate // step // FRAME_RATE, recording.samples // step // MAX_FRAMES, 2)

        def measured(span: tuple[int, int]) -> Array:
            audio = recording.read(span[0] * size * step, span[1] * size * step)
            if not np.isfinite(audio).all():
                return np.full((len(audio), span[1] - span[0]), np.nan)
            changes = np.diff(audio[:, ::step].reshape(len(audio), -1, size))  # without rumble or a DC offset
            return np.einsum("cft,cft->cf", changes, changes)

        batches = spans(recording.samples // (size * step), max(recording.piece // (size * step), 1))
        powers = np.hstack(each(measured, batches))
        powers = (powers / (powers.max() + np.finfo(float).tiny)).astype(np.float32)
        return cls(powers * (powers > MUTED**2), size * step / recording.rate)

    @cached_property
    def levels(self) -> Array:
        """In dB."""
        return 10 * np.log10(self.powers + TINY)

    @cached_property
    def steady(self) -> Array:
        """Whether a frame lies in a second of silence or of steady noise."""
        windows = (sliding_window_view(row, STEADY_FRAMES) for row in self.powers + TINY)
        middles = np.array([holds_steady(np.sort(rows)[:, :-CLICKS], STEADY) for rows in windows])
        half = STEADY_FRAMES // 2
        return dilated(np.pad(middles, ((0, 0), (half, half))), half) | (self.powers == 0)

    @cached_property
    def loud(self) -> Array:
        """Whether a channel has a sound that comes and goes, and is near its top level."""
        pairs = zip(self.levels, ~self.steady, strict=True)
        tops = np.array([percentile(row[varying], 95) if varying.any() else np.inf for row, varying in pairs])
        return (self.levels > tops[:, None] - LOUD_DB) & ~self.steady

    @cached_property
    def links(self) -> Array:
        """`(channels, channels)`: how well two levels rise and fall together while both vary; 0 on the diagonal."""
        varying = (~self.steady[:, 1:] & ~self.steady[:, :-1]).astype(np.float32)
        changes = np.diff(self.levels).clip(-MAX_CHANGE_DB, MAX_CHANGE_DB) * varying
        energies = changes**2 @ varying.T
        return changes @ changes.T / (np.sqrt(energies * energies.T) + BY_CHANCE) * (1 - np.eye(len(changes)))

    def partners(self, channel: int) -> list[int]:
        """The channels that hear the same sounds, the nearest first."""
        return [k for k in np.argsort(-self.links[channel]).tolist() if self.links[channel, k] > LINKED]

    @cached_property
    def _smooth_levels(self) -> Array:
        return 10 * np.log10(moving_mean(self.powers, 2) + TINY)

    def balance_range(self, one: int, other: int, frames: Array, lag: float = 0) -> float:
        """How far the balance varies in dB, over the loud ones of some `frames`, if `one` is `lag` seconds late."""
        times = np.arange(len(frames))
        balance = np.interp(times + lag / self.seconds, times, self._smooth_levels[one]) - self._smooth_levels[other]
        chosen = balance[frames & (self.loud[one] | self.loud[other])]
        return float(percentile(chosen, 90) - percentile(chosen, 10)) if len(chosen) >= FRAME_RATE else np.inf

    def frames(self, start: float, stop: float) -> slice:
        """Those that touch a range of seconds."""
        return slice(int(start / self.seconds), int(np.ceil(stop / self.seconds)))
