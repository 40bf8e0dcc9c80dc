"""A studio stereo mix, where each source is only a gain in each channel. There may be more sources than channels.

The pan angles give every source an SCM of rank 1, the same in all bins. Only the variances are left to infer.
"""

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.models.instantaneous.panning import pan_peaks
from bss_cli.core.models.interface import Fit, Problem
from bss_cli.core.models.local_gaussian.rendering import Scms, StillSources, WienerModel
from bss_cli.core.models.local_gaussian.steering import rank_one
from bss_cli.core.models.local_gaussian.variances import Smoothing
from bss_cli.core.signal.basis import Basis
from bss_cli.core.signal.stft import Stft
from bss_cli.options.limits import MAX_SOURCES
from bss_cli.options.methods import PannedOptions

SMOOTHING = Smoothing(bins=0.7, frames=0.25)
MAX_HZ = 24_000


def fit(problem: Problem, options: PannedOptions) -> Fit:
    recording = problem.centred
    angles, plain, _ = pan_peaks(problem.passages.excerpt(64))
    angles = np.resize(angles, problem.asked or min(max(plain, 1), MAX_SOURCES))
    gains = np.stack([np.cos(angles), np.sin(angles)], 1)
    stft = Stft.lasting(options.frame_ms, recording.rate)
    scms = _in_every_bin(gains, stft.bin_at(MAX_HZ, recording.rate))
    spatial = StillSources(scms, len(stft.covering(0, recording.samples)))
    model = WienerModel(problem, stft, spatial, SMOOTHING, options.iterations, gains**2)
    return Fit(model, options.iterations, findings={"angles": _degrees(gains * problem.levels)}, counted=plain or None)


def _in_every_bin(gains: Array, bins: int) -> Scms:
    basis, scm, _ = rank_one(gains.T[None])
    whiten, colour, scm = (np.repeat(each, bins, 0) for each in (basis.whiten, basis.colour, scm))
    return Scms(list(range(len(gains))), Basis(whiten, colour), scm)


def _degrees(gains: Array) -> list[float]:
    """0 is hard left and 90 hard right; outside that, the channels are in opposite phase."""
    degrees = (np.degrees(np.arctan2(gains[:, 1], gains[:, 0])) + 45) % 180 - 45
    return [round(float(angle), 2) + 0.0 for angle in degrees]
