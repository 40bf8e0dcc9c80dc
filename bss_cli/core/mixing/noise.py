"""Diffuse noise, which reaches the mics from all directions alike, made from one recording of a noise.

E. A. P. Habets, I. Cohen and S. Gannot, "Generating nonstationary multisensor signals under a spatial coherence
constraint", Journal of the Acoustical Society of America 124(5), 2911-2917, 2008.

Independent signals of one spectrum are mixed in each bin by a root of the coherence matrix. Here those signals are the
noise's spectrogram with random phases, so a short file serves any number of mics, and a clatter reaches them all at
once.
"""

import numpy as np

from bss_cli.core.kernels.arrays import Array, ceil_div
from bss_cli.core.mixing.drawing import stream
from bss_cli.core.mixing.rooms import SOUND
from bss_cli.core.signal.recording import Recording
from bss_cli.core.signal.stft import Stft

FRAME_MS = 64  # a frame lasts at least this long,
CROSSINGS = 8  # and for as long as sound takes to cross the array this many times
PHASE_FRAMES = 16  # frames whose phases come from one random stream, so that any range can be drawn alone


class DiffuseNoise(Recording):
    """`noise` is mono. `positions` is `(mics, 3)` in metres, or None for mics too far apart to be coherent.

    `axes` makes the mics directional, as in `coherence_factor`.
    """

    def __init__(
        self, noise: Recording, mics: int, positions: Array | None, seed: int, axes: Array | None = None
    ) -> None:
        self.rate, self.channels, self.samples = noise.rate, mics, noise.samples
        self._noise, self._seed = noise, seed
        distances = None if positions is None else np.linalg.norm(positions[:, None] - positions, axis=-1)
        crossing_ms = 0 if distances is None else 1000 * distances.max() / SOUND
        self._stft = Stft.lasting(max(FRAME_MS, CROSSINGS * crossing_ms), self.rate)
        hertz = np.fft.rfftfreq(self._stft.size, 1 / self.rate)
        if positions is not None and axes is not None:
            self._mixing = coherence_factor(hertz, positions, axes)
        else:
            self._mixing = np.eye(mics, dtype=np.float32) if distances is None else _coherence_root(hertz, distances)

    def _read(self, start: int, stop: int) -> Array:
        frames = self._stft.covering(start, stop)
        magnitudes = np.abs(self._stft.analyse(self._noise, frames))
        magnitudes[:2] = 0  # where the window puts a DC offset
        spectra = self._mixing @ (magnitudes * self._phasors(frames))
        return self._stft.synthesise(spectra, frames, start, stop).astype(float)

    def _phasors(self, frames: range) -> Array:
        """`(bins, mics, frames)` of unit size and random phase."""
        shape = self._stft.bins, self.channels, PHASE_FRAMES
        batches = range(frames.start // PHASE_FRAMES, ceil_div(frames.stop, PHASE_FRAMES))
        drawn = np.dstack([stream(self._seed, f"phases {batch}").random(shape, np.float32) for batch in batches])
        phases = 2 * np.pi * drawn[..., frames.start % PHASE_FRAMES :][..., : len(frames)]
        return np.cos(phases) + 1j * np.sin(phases)


def coherence_factor(hertz: Array, positions: Array, axes: Array) -> Array:
    """`(bins, mics, mics)`: the Cholesky factor of a diffuse field's covariance at first-order mics (Elko, 2001).

    `axes` is `(mics, 3)`: where each mic points, with length 0 for an omni, 0.5 for a cardioid and 1 for a dipole.
    """
    apart = positions[:, None] - positions
    metres = np.linalg.norm(apart, axis=-1) + 1e-9
    along = np.einsum("mx,mnx->mn", axes, apart) / metres  # of mic m's axis, on the line from mic n
    omni = 1 - np.linalg.norm(axes, axis=1)
    kd = 2 * np.pi * hertz[:, None, None] * metres / SOUND
    j0 = np.sinc(kd / np.pi)  # the spherical Bessel functions
    j1_over_kd = np.divide(j0 - np.cos(kd), kd**2, out=np.full_like(kd, 1 / 3), where=kd > 1e-3)
    j1, j2 = j1_over_kd * kd, 3 * j1_over_kd - j0
    covariance = np.outer(omni, omni) * j0 + axes @ axes.T * j1_over_kd + along * along.T * j2
    covariance = covariance + 1j * j1 * (along * omni - (along * omni).T)
    return np.linalg.cholesky(covariance + 1e-5 * np.eye(len(axes))).astype(np.complex64)


def _coherence_root(hertz: Array, distances: Array) -> Array:
    """`(bins, mics, mics)`: the symmetric root of sin(kd) / kd, which alone is unique and smooth across the bins."""
    values, vectors = np.linalg.eigh(np.sinc(2 * hertz[:, None, None] * distances / SOUND))
    return ((vectors * np.sqrt(values.clip(0))[:, None]) @ vectors.swapaxes(1, 2)).astype(np.float32)
