"""Whether a recording has delays between its mics."""

import numpy as np

from bss_cli.core.signal.recording import Recording
from bss_cli.core.signal.stft import Stft

LEAST_LEAN = 3e-4  # of the squared mean sine; steady tones in a studio mix reach a third of it
HUM = 20  # one bin in so many is left out at each extreme, since mains hum in two sources leans like a delay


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
