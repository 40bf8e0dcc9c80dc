"""How a talker sounds, to tell whether someone in a new seat has spoken before."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from bss_cli.core.kernels.arrays import TINY, Array, percentile

BANDS, COEFFICIENTS = 24, 16
PITCHES_HZ = np.geomspace(70, 350, 64)
HARMONIC_HZ = 1550  # harmonics stand apart under this
SAME_VOICE = 1.3  # one pair of different talkers in 200 is closer than this


@dataclass(frozen=True)
class Voice:
    cepstra: Array  # (frames, COEFFICIENTS), on a mel-like scale
    pitches: Array  # votes for each of PITCHES_HZ

    @classmethod
    def of(cls, energy: Array, hertz: Array) -> Self:
        """From the power `(bins, frames)` of someone's speech, in bins at `hertz`."""
        total = energy.sum(0)
        energy = energy[:, total >= 0.3 * percentile(total, 60)]
        edges = np.searchsorted(hertz, np.geomspace(hertz[0] + 400, hertz[-1] + 400, BANDS, endpoint=False) - 400)
        bands = np.log(np.add.reduceat(energy, edges) + 1e-9)
        cosines = np.cos(np.pi * np.outer(np.arange(BANDS) + 0.5, np.arange(1, COEFFICIENTS + 1)) / BANDS)
        low = hertz < HARMONIC_HZ
        peaks = energy[low] ** 0.25
        peaks -= peaks.mean(0)
        combs = np.cos(2 * np.pi * hertz[low] / PITCHES_HZ[:, None]) * np.cos(np.pi / 2 * hertz[low] / HARMONIC_HZ) ** 2
        salience = combs @ peaks / (np.linalg.norm(peaks, axis=0) + TINY)
        return cls(bands.T @ cosines, np.bincount(salience.argmax(0), salience.max(0).clip(0) ** 4, len(PITCHES_HZ)))

    @classmethod
    def pooled(cls, voices: Sequence["Voice"]) -> Self:
        return cls(np.vstack([voice.cepstra for voice in voices]), np.sum([voice.pitches for voice in voices], 0))

    def distance(self, other: "Voice") -> float:
        """The Bhattacharyya distance between their cepstra as Gaussians, plus three times that between pitches."""
        own, their = (np.cov(voice.cepstra.T) + 1e-3 * np.eye(COEFFICIENTS) for voice in (self, other))
        both, apart = (own + their) / 2, self.cepstra.mean(0) - other.cepstra.mean(0)
        volumes = np.linalg.slogdet(np.array([both, own, their]))[1] @ [0.5, -0.25, -0.25]
        a, b = (np.convolve(voice.pitches, np.hanning(7), "same") + TINY for voice in (self, other))
        overlap = np.sum(np.sqrt(a / a.sum() * b / b.sum()))
        return float(apart @ np.linalg.solve(both, apart) / 8 + volumes - 3 * np.log(overlap))
