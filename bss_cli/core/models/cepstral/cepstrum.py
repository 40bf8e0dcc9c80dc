"""Real cepstra as a short description of a speech spectrum, and their statistics in clean speech.

The shipped statistics come from ten LibriSpeech talkers ((c) 2014 Vassil Panayotov, CC BY 4.0), by way of
scripts/train_speech_statistics.py.
"""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bss_cli.core.kernels.arrays import Array, spans
from bss_cli.core.signal.recording import Recording, require_finite
from bss_cli.errors import InputError
from bss_cli.options.paper_methods import MAX_COEFFICIENTS

SHIPPED = "speech_statistics.npz"
SHIPPED_RATES = (8000, 16000)
WINDOW = 256  # samples of clean speech behind one cepstrum
FLOOR = 1e-5  # on its spectrum, under the talker's mean power
PERCENTILES = (10, 70)  # that bound each coefficient
MIN_FRAMES, MAX_FRAMES = 2 * MAX_COEFFICIENTS, 20_000


class Statistics(NamedTuple):
    """How the cepstra of speech at unit power are spread. Coefficient 0 is the level."""

    mean: Array
    covariance: Array
    lower: Array
    upper: Array


@cache
def basis(coefficients: int, size: int) -> Array:
    """Eq. 19 with the cepstrum mirrored: `cepstra @ basis` is the log of the power spectrum."""
    cosines = 4 * np.cos(2 * np.pi / size * np.outer(np.arange(coefficients), np.arange(size // 2 + 1)))
    cosines[0] = 2
    cosines.flags.writeable = False  # the cache shares it
    return cosines


def speech_statistics(training: Sequence[Recording], rate: int, coefficients: int) -> Statistics:
    """The statistics of the first `coefficients`, from the user's speech if there is any, or else as shipped."""
    whole = trained(training, rate) if training else _shipped(rate)
    return Statistics(*(part[(slice(coefficients),) * part.ndim] for part in whole))


def _shipped(rate: int) -> Statistics:
    if rate not in SHIPPED_RATES:
        raise InputError(
            f"the recording is at {rate} Hz, and the built-in speech statistics are for 8000 and 16000 Hz; "
            f"give `train_on` a folder of clean speech at {rate} Hz"
        )
    with (files(__package__) / SHIPPED).open("rb") as file, np.load(file) as stored:
        return Statistics(*(stored[f"{name}_{rate}"].astype(float) for name in Statistics._fields))


def trained(speech: Sequence[Recording], rate: int) -> Statistics:
    """Statistics for recordings at `rate`, from evenly spread frames of speech at that rate or above."""
    if (lowest := min(clip.rate for clip in speech)) < rate:
        raise InputError(f"the speech to train on is at {lowest} Hz, under the recording's {rate} Hz")
    apart = max(WINDOW / 4 / rate, sum(clip.seconds for clip in speech) / MAX_FRAMES)
    cepstra = np.concatenate([_cepstra(clip, rate, round(apart * clip.rate)) for clip in speech])
    if len(cepstra) < MIN_FRAMES:
        needed = (MIN_FRAMES + 4) * WINDOW / 4 / rate
        raise InputError(f"the speech to train on is silent or too short: training needs {needed:.1f} s of sound")
    covariance = np.cov(cepstra.T) + 1e-6 * np.eye(MAX_COEFFICIENTS)
    return Statistics(cepstra.mean(0), covariance, *np.percentile(cepstra, PERCENTILES, axis=0))


def _cepstra(clip: Recording, rate: int, hop: int) -> Array:
    """`(frames, coefficients)` without digital silence. Dropping the bins over half of `rate` resamples the clip."""
    size = round(WINDOW * clip.rate / rate)
    window, spectra = np.hanning(size + 1)[:-1], [np.empty((0, WINDOW + 1))]
    for first, last in spans((clip.samples - size) // hop + 1, max((1 << 16) // hop, 1)):
        block = clip.read(first * hop, (last - 1) * hop + size)
        require_finite(block, first * hop, clip.rate, "the speech to train on")
        frames = sliding_window_view(block[block.var(1).argmax()], size)[::hop]
        if len(frames := frames[np.ptp(frames, 1) > 0]):
            spectra.append(np.abs(np.fft.rfft((frames - frames.mean()) * window, 2 * size)[:, : WINDOW + 1]) ** 2)
    power = np.concatenate(spectra)
    level = power.mean() if len(power) else 1
    return np.fft.irfft(np.log(power / level + FLOOR) / 2)[:, :MAX_COEFFICIENTS].copy()
