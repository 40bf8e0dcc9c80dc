"""Known filters that are much shorter than a frame: Winter's eq. 18 in each bin. The default for such filters.

Each filter is then one complex gain per mic in each bin, so a source's SCM has rank 1. Only the variances are
unknown, and they are found at every point from the mixture itself: nothing is trained.
"""

import numpy as np

from bss_cli.core.kernels.arrays import Array, ceil_div
from bss_cli.core.kernels.chunks import transformed
from bss_cli.core.models.interface import DryModel, Fit, Problem
from bss_cli.core.models.local_gaussian.estimation import dc_offset_weights, filtered_images, inferred_variances
from bss_cli.core.models.local_gaussian.steering import rank_one
from bss_cli.core.models.local_gaussian.variances import Smoothing
from bss_cli.core.signal.levels import VOICE_HZ
from bss_cli.core.signal.stft import Stft
from bss_cli.options.methods import NarrowbandOptions

FRAME_MS = 64
MIN_FRAME_IN_FILTERS = 8


def fit(problem: Problem, options: NarrowbandOptions) -> Fit:
    assert problem.filters is not None
    rate, taps = problem.recording.rate, problem.filters.shape[-1]
    frame_ms = options.frame_ms or max(FRAME_MS, MIN_FRAME_IN_FILTERS * 1000 * taps / rate)
    model = _Model(problem, problem.filters, Stft.lasting(frame_ms, rate), options.iterations)
    return Fit(model, options.iterations, resolved={"frame_ms": frame_ms})


class _Model(DryModel):
    def __init__(self, problem: Problem, filters: Array, stft: Stft, steps: int) -> None:
        self._problem, self._stft, self._steps = problem, stft, steps
        self._smoothing = Smoothing(0.7, 0.25, stft.bin_at(VOICE_HZ, problem.centred.rate), pull=0.1)
        self._margin = self._smoothing.reach(steps)
        self.block = stft.block(sum(filters.shape[:2]), self._margin)
        every = ceil_div(filters.shape[-1], stft.size)
        responses = np.fft.rfft(filters, every * stft.size)[..., ::every].transpose(2, 0, 1)
        self._basis, self._scm, self._to_source = rank_one(responses)
        offset = self._basis.whiten[0] @ problem.offset
        self._offsets = dc_offset_weights(offset, self._scm[0]) * (self._to_source[0] @ offset).real

    def dry(self, start: int, stop: int) -> Array:
        frames, _ = self._stft.around(self._stft.covering(start, stop), self._margin, self._problem.centred)
        x, sounding = self._problem.spectra(self._stft, frames, start, stop)
        x = transformed(self._basis.whiten, x)
        v = inferred_variances(x, self._scm, self._smoothing, self._steps)
        sources = filtered_images(x, self._scm, v, self._to_source[:, :, None])[:, :, 0]
        return self._stft.synthesise(sources, frames, start, stop) + np.outer(self._offsets, sounding)
