"""The generalised cross-correlation (GCC), from cross-spectra that have been weighted already."""

import numpy as np

from bss_cli.core.kernels.arrays import TINY, Array, power

CLEAR_PEAK = 6.0  # standard deviations, for a peak to count


def gcc_peaks(spectra: Array, rate: float, *, signed: bool = False) -> tuple[Array, Array]:
    """The lag in seconds and the height of the peak in the cross-correlation of each row of cross-spectra.

    The rows end at half of `rate`. A peak that does not stand out has height zero, and a `signed` one may be a trough.
    """
    frame, rows = 2 * (spectra.shape[1] - 1), np.arange(len(spectra))
    correlations = np.fft.irfft(spectra, 2 * frame) * frame
    best = (np.abs(correlations) if signed else correlations).argmax(1)
    before, peak, after = (correlations[rows, (best + k) % (2 * frame)].astype(float) for k in (-1, 0, 1))
    # A cosine through the three samples has less bias than a parabola.
    turn = np.arccos(np.clip((before + after) / (2 * peak + TINY), -0.99, 0.9999))
    phase = np.arctan((after - before) / (2 * peak * np.sin(turn) + TINY))
    lags = ((best + frame) % (2 * frame) - frame + phase / turn) / (2 * rate)
    clear = np.abs(peak) > CLEAR_PEAK * np.sqrt(power(spectra).sum(1) / 2)
    return lags, np.where(clear, peak / np.cos(phase), 0)
