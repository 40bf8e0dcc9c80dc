"""Delays between mics: whether a recording has any, and rough masks from them, which tie a source's bins together."""

import numpy as np

from bss_cli.core.dsp.bins import band_mean
from bss_cli.core.dsp.stft import Stft
from bss_cli.core.recording import Array, Recording

FINER = 4  # steps of delay in a period of twice the top frequency
REACH = 256  # steps on each side: 4 ms, or 1.4 m, where the top bin is at 8 kHz
MOST_FRAMES = 400  # that vote
LEAST_LEAN = 3e-4  # of the squared mean sine; steady tones in a studio mix reach a third of it
HUM = 20  # one bin in so many is left out at each extreme, since mains hum in two sources leans like a delay


def delay_masks(spectra: Array, classes: int) -> Array:
    """`(bins, classes, frames)`: how well each point's phase agrees with each of the commonest delays."""
    phase = spectra[:, 0] * spectra[:, 1].conj()
    phase /= np.abs(phase) + 1e-20
    turns = np.outer(np.arange(len(phase)), _common_delays(phase, classes))
    masks = np.exp(3 * (phase[:, None] * np.exp(2j * np.pi * turns).astype(np.complex64)[..., None]).real)
    masks /= masks.sum(1, keepdims=True)
    # Phases wrap, so a point alone fits several delays; the band around it tells them apart.
    around = band_mean(masks, len(masks) // 8)
    masks *= around * around * around
    return np.asarray(masks / masks.sum(1, keepdims=True))


def _common_delays(phase: Array, count: int) -> Array:
    """In frame lengths: the peaks of GCC-PHAT (Knapp and Carter, 1976), cubed so that a frame votes for its best."""
    size = 2 * FINER * (len(phase) - 1)
    lags = np.arange(-min(REACH, size // 2), min(REACH, size // 2))
    correlation = np.fft.irfft(phase[:, :: phase.shape[1] // MOST_FRAMES + 1].T, size, norm="ortho")[:, lags]
    votes = np.sum(np.maximum(correlation, 0) ** 3, 0)
    peaks = (votes > np.roll(votes, 1)) & (votes >= np.roll(votes, -1))
    return np.asarray(np.resize(lags[np.argsort(-votes * peaks, kind="stable")], count) / size)


def has_delays(recording: Recording) -> bool:
    """Whether the channels differ by more than gains.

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
    return bool(agreement > max(4 * by_chance, LEAST_LEAN))
