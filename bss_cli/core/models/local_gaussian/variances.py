"""The variance model: what is assumed of the sources' variances between two updates.

One point says little about its variances. A source that owns a point tends to own its neighbours, so the logarithms
are smoothed. Unlike the variances themselves, they do not let loud points swamp quiet ones.
"""

from dataclasses import dataclass
from math import ceil

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.kernels.logarithms import rough_exp, rough_log
from bss_cli.core.kernels.products import planar
from bss_cli.core.signal.smoothing import across_bins, across_frames

MIN_VARIANCE = 1e-4  # as a share of the strongest source's, so that C stays invertible in single precision


@dataclass(frozen=True)
class Smoothing:
    bins: float  # the standard deviation of a Gaussian across bins
    frames: float  # the weight of each neighbouring frame
    band: int = 0  # how many of the lowest bins tell the others which sources are active
    pull: float = 0  # the weight of the mean over that band
    momentum: float = 0  # the share of that mean's last change that a step repeats

    def reach(self, steps: int) -> int:
        """The frames to each side that a variance depends on: one more per step, up to five standard deviations."""
        return min(steps + 1, ceil(5 * (2 * self.frames * (steps + 1)) ** 0.5))


@dataclass(frozen=True)
class Guide:
    """What is known of the variances beforehand."""

    activity: Array | None = None  # (sources, frames): weighs them at every step
    noise_odds: tuple[Array, Array] | None = None  # (bins, frames) each: bounds on the last one over the others' sum

    def apply(self, v: Array, chunk: slice) -> None:
        if self.activity is not None:
            v *= self.activity
        if self.noise_odds is not None:
            sources = v[:, :-1].sum(1) + MIN_VARIANCE
            np.clip(v[:, -1], *(sources * odds[chunk] for odds in self.noise_odds), out=v[:, -1])
        v /= v.max(1, keepdims=True)


class SmoothedVariances:
    """Variances `(bins, sources, frames)`, which are read and written in chunks of bins."""

    def __init__(self, shape: tuple[int, ...], smoothing: Smoothing, guide: Guide | None = None) -> None:
        self._smoothing, self._guide = smoothing, guide
        self._logs, self._next = planar(shape, np.float32), planar(shape, np.float32)
        self._logs.fill(0)
        self._activity = self._toward_band = np.zeros(shape[1:], np.float32)

    def read(self, chunk: slice) -> Array:
        """The smoothed variances, with the largest at each point about 1."""
        smoothing = self._smoothing
        logs = across_bins(self._logs, smoothing.bins, chunk)
        if smoothing.pull:
            logs += self._toward_band
        logs = across_frames(logs, smoothing.frames, gain=1 - smoothing.pull)
        logs -= logs.max(1, keepdims=True)
        v = rough_exp(logs)
        if self._guide:
            self._guide.apply(v, chunk)
        v += MIN_VARIANCE
        return v

    def write(self, chunk: slice, v: Array) -> None:
        """`read` goes on giving the old variances until `advance`, since each chunk smooths over its neighbours."""
        rough_log(v, out=self._next[chunk])

    def narrow(self, bins: int) -> None:
        logs = self._logs[:bins]
        self._logs, self._next = planar(logs.shape, np.float32), planar(logs.shape, np.float32)
        self._logs[:] = logs

    def advance(self) -> None:
        self._logs, self._next = self._next, self._logs
        if pull := self._smoothing.pull:
            activity = self._logs[: self._smoothing.band].mean(0)
            change, self._activity = activity - self._activity, activity
            self._toward_band = (pull * activity + self._smoothing.momentum * change) / (1 - pull)
