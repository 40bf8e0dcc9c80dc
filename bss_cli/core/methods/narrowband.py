"""Known filters that are much shorter than a frame: Winter's eq. 18 in each bin. The default for such filters.

Each filter is then one complex gain a mic in each bin, so a source's spatial covariance has rank 1. Only the
variances are unknown, and they are found at every point from the mixture itself: nothing is trained.
"""

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.kernels.chunks import for_chunks, transformed
from bss_cli.core.kernels.hermitian import adjoint, loaded, pack, product
from bss_cli.core.models.interface import DryModel, Fit, Problem
from bss_cli.core.models.local_gaussian.variances import VOICE_HZ, Smoothing, inferred_shares, steady_masks
from bss_cli.core.models.local_gaussian.wiener import weighted_mixture
from bss_cli.core.signal.stft import Stft
from bss_cli.options.methods import NarrowbandOptions

FRAME_MS = 64
FRAME_IN_FILTERS = 8  # the least that a frame lasts
NOISE = 1e-5  # under the filters' mean power; it bounds the gain where they have a null


def fit(problem: Problem, options: NarrowbandOptions) -> Fit:
    assert problem.filters is not None
    rate, taps = problem.recording.rate, problem.filters.shape[-1]
    frame_ms = options.frame_ms or max(FRAME_MS, FRAME_IN_FILTERS * 1000 * taps / rate)
    model = _Model(problem, problem.filters, Stft.lasting(frame_ms, rate), options.iterations)
    return Fit(model, options.iterations, resolved={"frame_ms": frame_ms})


class _Model(DryModel):
    def __init__(self, problem: Problem, filters: Array, stft: Stft, steps: int) -> None:
        self._problem, self._stft, self._steps = problem, stft, steps
        self._smoothing = Smoothing(0.7, 0.25, stft.bin_at(VOICE_HZ, problem.centred.rate), pull=0.1)
        self._margin = self._smoothing.reach(steps)
        self.block = stft.block(sum(filters.shape[:2]), self._margin)
        every = -(-filters.shape[-1] // stft.size)
        responses = np.fft.rfft(filters, every * stft.size)[..., ::every].transpose(2, 0, 1)
        directions, strengths, _ = np.linalg.svd(responses, full_matrices=False)
        whiten = adjoint(directions) / np.sqrt(strengths**2 + NOISE * np.mean(strengths**2))[..., None]
        steering = (whiten @ responses).swapaxes(1, 2)
        steering_power = np.sum(np.abs(steering) ** 2, -1, keepdims=True) + NOISE
        spatial = pack(steering[..., None] * steering[..., None, :].conj()) / steering_power
        self._whiten, self._spatial = whiten.astype(np.complex64), loaded(spatial, 1e-5).astype(np.float32)
        self._matched = (steering.conj() / steering_power).astype(np.complex64)
        offset = whiten[0] @ problem.offset
        self._offsets = steady_masks(offset, self._spatial[0]) * (self._matched[0] @ offset).real

    def dry(self, start: int, stop: int) -> Array:
        frames, _ = self._stft.around(self._stft.covering(start, stop), self._margin, self._problem.centred)
        x, sounding = self._problem.heard(self._stft, frames, start, stop)
        x = transformed(self._whiten, x)
        shares = inferred_shares(x, self._spatial, self._smoothing, self._steps)
        sources = np.empty(shares.shape, np.complex64)

        def separate(chunk: slice) -> None:
            z = weighted_mixture(x[chunk], self._spatial[chunk], shares[chunk])
            sources[chunk] = shares[chunk] * product(self._matched[chunk], z)

        for_chunks(separate, shares)
        offsets = np.outer(self._offsets, sounding)
        return self._stft.synthesise(sources, frames, start, stop) + offsets
