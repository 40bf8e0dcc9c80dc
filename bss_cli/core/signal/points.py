"""The time-frequency points of a recording on short frames, and what the stages measure on them, each only once."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from bss_cli.core.kernels.arrays import Array, power, spread, unit_length
from bss_cli.core.signal.levels import noise_floor, onsets, over_floor
from bss_cli.core.signal.recording import Recording
from bss_cli.core.signal.section import Section
from bss_cli.core.signal.smoothing import across_bins
from bss_cli.core.signal.stft import Stft

FRAME_MS, MAX_HZ = 64, 6000


def short_frames(rate: int) -> Stft:
    return Stft.lasting(FRAME_MS, rate, overlap=2)


@dataclass(frozen=True)
class Points:
    """Measurements are `(bins, frames)` unless they say otherwise."""

    spectra: Array  # (bins, channels, frames), from 0 Hz
    bin_hz: float

    @classmethod
    def of(
        cls, recording: Recording, frames: range | None = None, channels: int | None = None, max_hz: float = MAX_HZ
    ) -> Self:
        """Of some frames, and of at most so many channels, evenly spaced."""
        if channels and recording.channels > channels:
            kept = spread(np.arange(recording.channels), channels).tolist()
            recording = Section(recording, 0, recording.samples, kept)
        stft = short_frames(recording.rate)
        return cls(stft.analyse(recording, frames, stft.bin_at(max_hz, recording.rate)), recording.rate / stft.size)

    @cached_property
    def powers(self) -> Array:
        """`(bins, channels, frames)`."""
        return power(self.spectra)

    @cached_property
    def energy(self) -> Array:
        """Over all channels."""
        return self.powers.sum(1)

    @cached_property
    def directions(self) -> Array:
        """`(bins, channels, frames)`: each point as a unit vector."""
        return unit_length(self.spectra)

    @cached_property
    def _floor(self) -> tuple[Array, Array]:
        return noise_floor(self.energy)

    @property
    def floor(self) -> Array:
        """`(bins, 1)`: the energy of the steady background."""
        return self._floor[0]

    @property
    def smoothed(self) -> Array:
        """The energy, averaged over a few frames."""
        return self._floor[1]

    @cached_property
    def quiet(self) -> Array:
        """Whether each point holds only that background."""
        return (self.smoothed < 2 * self.floor) & (self.energy > 0)

    @cached_property
    def sound(self) -> Array:
        """From 0 at the noise floor to 1 far over it."""
        return over_floor(self.energy, self.floor)

    @cached_property
    def onsets(self) -> Array:
        """From 0 to 1: how far a sound has just begun, so that its echoes have not yet come."""
        return self.sound * onsets(across_bins(self.energy[:, None], 0.7)[:, 0])

    def during(self, frames: slice) -> "Points":
        """Some of the frames, as they were measured among all of them."""
        part = Points(self.spectra[..., frames], self.bin_hz)
        vars(part).update({name: getattr(self, name)[:, frames] for name in ("energy", "sound", "onsets", "quiet")})
        return part
