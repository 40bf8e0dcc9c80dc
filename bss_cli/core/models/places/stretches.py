"""A recording as stretches of half a second: the direction of each point, and how far it stands over the noise."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bss_cli.core.kernels.arrays import TINY, Array, power, spread, unit_length
from bss_cli.core.kernels.chunks import for_chunks
from bss_cli.core.kernels.hermitian import outer
from bss_cli.core.signal.levels import MUTED, noise_floor, over_floor
from bss_cli.core.signal.recording import Recording
from bss_cli.core.signal.stft import Stft

FRAME_MS = 64
BAND_HZ = 150, 5000
CELL = 4  # frames in a cell, which is the step of a talker's activity
STRETCH = 4 * CELL  # frames
MAX_MICS = 8
QUIET = 2  # a point counts as noise under this many times the noise floor


def frames_of(recording: Recording) -> Stft:
    return Stft.lasting(FRAME_MS, recording.rate, overlap=2)


def lowest_bin(recording: Recording) -> int:
    return frames_of(recording).bin_at(BAND_HZ[0], recording.rate)


@dataclass(frozen=True)
class Stretches:
    directions: Array  # (bins, mics, stretches, STRETCH): unit vectors
    sound: Array  # (bins, stretches, STRETCH): from 0 at the noise floor to 1 far over it
    quiet: Array  # the same shape: 1 where a point holds only noise
    energy: Array  # the same shape

    @classmethod
    def read(cls, recording: Recording, numbers: range, unlike: Array | None = None) -> Self:
        """With `unlike`, `(bins, 1, M*M)`, a point is sound only as far as z^H unlike z is over 1."""
        stft = frames_of(recording)
        frames = range(numbers.start * STRETCH, numbers.stop * STRETCH)
        spectra = stft.analyse(recording, frames, stft.bin_at(BAND_HZ[1], recording.rate))[lowest_bin(recording) :]
        if recording.channels > MAX_MICS:
            spectra = spectra[:, spread(np.arange(recording.channels), MAX_MICS)]
        energy = power(spectra)
        # While a mic is muted, every talker would seem to be at a new place.
        energy = energy.sum(1) * (energy.max(0) > MUTED**2).all(0)
        floor, smoothed = noise_floor(energy)
        sound = over_floor(energy, floor)
        quiet = ((smoothed < QUIET * floor) & (energy > 0)).astype(np.float32)
        directions = unit_length(spectra)
        if unlike is not None:
            for_chunks(lambda f: _keep_unlike(sound[f], directions[f], unlike[f]), directions, weight=len(spectra[0]))
        parts = directions, sound, quiet, energy
        return cls(*(each.reshape(*each.shape[:-1], -1, STRETCH) for each in parts))

    def __len__(self) -> int:
        return self.sound.shape[1]

    def take(self, numbers: Array) -> "Stretches":
        return Stretches(*(each.take(numbers, -2) for each in vars(self).values()))

    def followed_by(self, other: "Stretches") -> "Stretches":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Stretches(*(np.concatenate(pair, -2) for pair in pairs))

    def points(self) -> tuple[Array, Array, Array]:
        """`directions`, `sound` and `quiet`, with the stretches end to end."""
        directions, sound, quiet, _ = (each.reshape(*each.shape[:-2], -1) for each in vars(self).values())
        return directions, sound, quiet


def _keep_unlike(sound: Array, directions: Array, unlike: Array) -> None:
    sound *= np.maximum(1 - 1 / ((unlike @ outer(directions))[:, 0] + TINY), 0)
