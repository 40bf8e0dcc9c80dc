"""More sources than channels in a studio stereo mix, where each source is only a gain in each channel.

The pan angles give every source a spatial covariance of rank 1, the same in all bins. The rest is `narrowband`.
"""

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.kernels.hermitian import loaded, pack
from bss_cli.core.models.instantaneous.panning import pan_peaks
from bss_cli.core.models.interface import Fit, Problem
from bss_cli.core.models.local_gaussian.rendering import Directions, WienerModel
from bss_cli.core.models.local_gaussian.variances import Smoothing
from bss_cli.core.signal.basis import Basis
from bss_cli.core.signal.stft import Stft
from bss_cli.errors import InputError
from bss_cli.options.methods import PannedOptions

SMOOTHING = Smoothing(bins=0.7, frames=0.25)


def fit(problem: Problem, options: PannedOptions) -> Fit:
    recording, sources = problem.centred, problem.sources
    if recording.channels != 2:
        raise InputError(f"panned is for stereo, and there are {recording.channels} usable channels; use full-rank")
    angles, plain = pan_peaks(problem.passages.excerpt(64), sources)
    angles = np.resize(angles, sources)
    gains = np.stack([np.cos(angles), np.sin(angles)], 1)
    stft = Stft.lasting(options.frame_ms, recording.rate)
    directions = _directions(gains, stft, stft.bin_at(24_000, recording.rate))
    model = WienerModel(problem, directions, SMOOTHING, options.iterations, gains**2)
    notes = [f"only {plain} pan angles stand out, so there may be fewer than {sources} sources"] * (plain < sources)
    return Fit(model, options.iterations, findings={"angles": _degrees(gains * problem.levels)}, notes=notes)


def _directions(gains: Array, stft: Stft, bins: int) -> Directions:
    colour = np.linalg.cholesky(gains.T @ gains + 1e-4 * np.eye(2))
    whiten = np.linalg.inv(colour)
    steering = gains @ whiten.T
    steering /= np.linalg.norm(steering, axis=1, keepdims=True)
    spatial = loaded(pack(steering[:, :, None] * steering[:, None]), 1e-5).astype(np.float32)
    basis = Basis(*(np.tile(matrix.astype(np.complex64), (bins, 1, 1)) for matrix in (whiten, colour)))
    return Directions(stft, basis, np.tile(spatial, (bins, 1, 1)))


def _degrees(gains: Array) -> list[float]:
    """0 is hard left and 90 hard right; outside that, the channels are in opposite phase."""
    degrees = (np.degrees(np.arctan2(gains[:, 1], gains[:, 0])) + 45) % 180 - 45
    return [round(float(angle), 2) + 0.0 for angle in degrees]
