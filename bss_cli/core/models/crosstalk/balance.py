"""Which track is loudest at each moment, whatever gain each was recorded with."""

import numpy as np

from bss_cli.core.kernels.arrays import Array, percentile, power
from bss_cli.core.signal.recording import Recording
from bss_cli.core.signal.smoothing import across_frames
from bss_cli.core.signal.stft import Stft

BAND = 100, 1000  # Hz. A head or a mic's body casts little shadow here, so a level says how near the talker is.
EXTREME = 98  # the percentile that stands for a talker alone


def track_balance(recording: Recording) -> tuple[Array, Array]:
    """`(mics,)` each: power gains that level the tracks, and the dB by which each then leads the rest at its best.

    Between two mics, the level difference swings from one talker alone to the other. Its middle is their gain.
    """
    stft = Stft.lasting(64, recording.rate, overlap=1)
    low, high = (stft.bin_at(hertz, recording.rate) for hertz in BAND)
    energy = across_frames(power(stft.analyse(recording, bins=high)[min(low, high - 1) :]).sum(0), 0.25)
    loudness = (energy / (energy.mean(1, keepdims=True) + 1e-20)).max(0)
    levels = 10 * np.log10(energy[:, loudness >= 0.1 * percentile(loudness, 75)] + 1e-20)
    swing = percentile(levels[:, None] - levels, EXTREME)
    gains = (swing.T - swing).mean(1) / 2
    levels += gains[:, None]
    second, first = np.sort(levels, 0)[-2:]
    leads = levels - np.where(levels == first, second, first)
    return 10 ** (gains / 10), percentile(leads, EXTREME)
