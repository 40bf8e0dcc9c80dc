"""What the phases between the channels of a recording say about its mics."""

from typing import NamedTuple

import numpy as np

from bss_cli.core.kernels.arrays import TINY, Array
from bss_cli.core.kernels.hermitian import adjoint
from bss_cli.core.signal.recording import Recording
from bss_cli.core.signal.stft import Stft

HUM = 20  # one bin in so many is left out at each extreme, since mains hum in two sources leans like a delay
NEAR_MS = 0.75  # sound takes this long to pass a head, or an array of 25 cm
MAX_MICS = 8  # that `mic_spacing` compares


def phase_lean(recording: Recording) -> float:
    """How far the channels differ by more than gains: about 0 under a matrix, and 0.002 to 0.1 in a room.

    Under a matrix the phase between two mics is as often ahead as behind. Delays and echoes make it lean one way in
    each bin, so the mean sine over the odd frames agrees with that over the even ones. Two talkers who face each
    other lean opposite ways, so the sines also count signed by the louder mic.
    """
    stft = Stft.lasting(32, recording.rate, overlap=1)
    x = stft.analyse(recording, bins=stft.bin_at(6000, recording.rate))[1:]
    cross = x[:, 1:] * x[:, :-1].conj()
    size = np.abs(cross)
    sines = cross.imag / np.maximum(size, 0.1 * size.mean(2, keepdims=True) + 1e-6)  # faint points count for less
    sines = np.hstack([sines, sines * np.sign(np.diff(np.abs(x), axis=1))])
    by_bin = np.sort(np.mean(sines[..., ::2].mean(2) * sines[..., 1::2].mean(2), 1))
    agreement = by_bin[len(x) // HUM : len(x) - len(x) // HUM].mean()
    by_chance = np.sqrt(np.mean(sines.var(2) ** 2) / sines[..., 0].size) / (sines.shape[2] / 2)
    return float(agreement - 4 * by_chance)


class Spacing(NamedTuple):
    """Each is a mean over the pairs of mics."""

    in_phase: float  # the cosine of twice the phase between them: over 0.4 under gains, and about 0 under delays
    compactness: float  # about 1 under gains, over 0.3 on a small array, and under 0.2 for mics that stand apart


def mic_spacing(recording: Recording) -> Spacing:
    """Compactness is the share of the mics' cross-correlation (GCC-PHAT) that lies at short lags."""
    stft = Stft.lasting(64, recording.rate, overlap=1)
    x = stft.analyse(recording, bins=stft.bin_at(4000, recording.rate))[:, :MAX_MICS]
    low, (i, j) = min(stft.bin_at(300, recording.rate), len(x) - 1), np.triu_indices(x.shape[1], 1)
    loudness, phases = np.abs(x).sum(0), _phases(x)

    doubled = (phases * x)[low:]
    products = doubled @ adjoint(doubled)
    lengths = np.sqrt(np.einsum("fii->fi", products).real) + 1e-9
    in_phase = np.mean(products.real[:, i, j] / (lengths[:, i] * lengths[:, j]), 0)

    # A pair counts while one of the two is the loudest, since a third talker may be as far from both.
    led = (phases * (loudness == loudness.max(0))) @ adjoint(phases)
    cross = (led + adjoint(led))[:, i, j]
    cross[:low] = 0  # any two mics agree in the bass
    energy, near = np.fft.irfft(cross.T, stft.size) ** 2, round(NEAR_MS * recording.rate / 1000)
    share = np.roll(energy, near, 1)[:, : 2 * near + 1].sum(1) / (energy.sum(1) + TINY)
    # Gains of opposite sign flip the phase from point to point, which looks like a long lag.
    return Spacing(float(in_phase.mean()), float(np.maximum(share, in_phase).mean()))


def shares_sound(recording: Recording) -> Array:
    """`(channels,)`: whether each has any sound in common with another channel.

    If it has, the phase between the two tends to stay the same from one frame to the next.
    """
    stft = Stft.lasting(min(128, 50 * recording.seconds + 8), recording.rate, overlap=1)
    phases = _phases(stft.analyse(recording, bins=stft.bin_at(4000, recording.rate)))
    turns = (phases[..., 1:] * phases[..., :-1].conj()).swapaxes(0, 1).reshape(recording.channels, -1)
    agreement = (turns @ turns.conj().T).real / turns.shape[1]
    np.fill_diagonal(agreement, 0)
    return agreement.max(1) > max(5 / turns.shape[1] ** 0.5, 0.02)


def _phases(spectra: Array) -> Array:
    return spectra * (1 / (np.abs(spectra) + 1e-9))
