"""The multichannel Wiener filter: Winter's eq. 18 at each time-frequency point.

A point is x ~ N(0, C) with C = sum_n v_n R_n, and source n's image is v_n R_n C^-1 x. That depends only on the
sources' shares of the variance, so we estimate those, and give each point the level that fits it best. A step
multiplies each v_n by the ratio of the power that the point shows along R_n to the power that C predicts there
(Fevotte and Idier, 2011), and then smooths the logarithms, since a source that owns a point tends to own its
neighbours.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from math import ceil, isqrt

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.kernels.chunks import for_chunks
from bss_cli.core.kernels.hermitian import loaded, planar, sandwich, trace
from bss_cli.core.kernels.logarithms import rough_exp, rough_log
from bss_cli.core.models.local_gaussian.likelihood import directions, evidence, ratios
from bss_cli.core.signal.smoothing import across_bins, across_frames

LEAST_SHARE = 1e-4  # of the strongest source's, so that C stays invertible in single precision
LOADING = 1e-5
VOICE_HZ = 2400  # the band that shows best whether someone is talking


@dataclass(frozen=True)
class Smoothing:
    bins: float  # the deviation of a Gaussian across bins
    frames: float  # the weight of each neighbouring frame
    band: int = 0  # the lowest bins, which tell the rest who is sounding at all
    pull: float = 0  # toward the mean over that band
    momentum: float = 0  # the share of that mean's last change that a step repeats

    def reach(self, steps: int) -> int:
        """The frames to each side that shares depend on: one more a step, but under rounding past five deviations."""
        return min(steps + 1, ceil(5 * (2 * self.frames * (steps + 1)) ** 0.5))


class Wiener:
    """The shares of the variance in spectra `x`, given packed covariances `(bins, sources, M*M)` to start from."""

    def __init__(self, x: Array, spatial: Array, smoothing: Smoothing) -> None:
        self.spatial, self._x, self._smoothing = spatial, x, smoothing
        logs = planar((*spatial.shape[:2], x.shape[2]), np.float32)
        logs.fill(0)
        self._activity = np.zeros_like(logs[0])
        self._keep(logs)

    def shares(self, chunk: slice) -> Array:
        """`(bins, sources, frames)`, with the largest at each point about 1."""
        shares, pull = across_bins(self._logs, self._smoothing.bins, chunk), self._smoothing.pull
        if pull:
            shares += self._toward_band
        shares = across_frames(shares, self._smoothing.frames, gain=1 - pull)
        shares -= shares.max(1, keepdims=True)
        shares = rough_exp(shares)
        shares += LEAST_SHARE
        return shares

    def infer(self, steps: int) -> None:
        """Better shares, for the covariances as they are."""
        ratio = ratios(self._x, self.spatial)
        for _ in range(steps):
            self._step(ratio)

    def learn(self) -> float:
        """Better shares and covariances. Returns the cost a point before the step."""
        points, spatial, costs = self._points, self.spatial.copy(), np.zeros(len(self.spatial))

        def ratio(chunk: slice, shares: Array) -> Array:
            found = evidence(points[chunk], spatial[chunk], shares)
            spatial[chunk], scale = _ascended(spatial[chunk], found.gradient)
            costs[chunk] = found.cost
            return found.ratio * scale

        self._step(ratio)
        self.spatial = spatial
        return float(costs.mean())

    @cached_property
    def _points(self) -> Array:
        return directions(self._x)

    def _keep(self, logs: Array) -> None:
        self._logs = logs
        if pull := self._smoothing.pull:
            activity = logs[: self._smoothing.band].mean(0)
            change, self._activity = activity - self._activity, activity
            self._toward_band = (pull * activity + self._smoothing.momentum * change) / (1 - pull)

    def _step(self, ratio: Callable[[slice, Array], Array]) -> None:
        logs = np.empty_like(self._logs)

        def update(chunk: slice) -> None:
            shares = self.shares(chunk)
            shares *= ratio(chunk, shares)
            rough_log(shares, out=logs[chunk])

        for_chunks(update, logs)
        self._keep(logs)


def inferred_shares(x: Array, spatial: Array, smoothing: Smoothing, steps: int) -> Array:
    """The shares after so many steps, for covariances that are known."""
    wiener = Wiener(x, spatial, smoothing)
    wiener.infer(steps)
    shares = planar((*spatial.shape[:2], x.shape[2]), np.float32)
    for_chunks(lambda chunk: np.copyto(shares[chunk], wiener.shares(chunk)), shares)
    return shares


def steady_masks(x: Array, spatial: Array) -> Array:
    """`(sources,)`: whose a constant `(M,)` is, by its direction. A DC offset in the spectra would swamp its bins."""
    shares = inferred_shares(x.astype(np.complex64)[None, :, None], spatial[None], Smoothing(1, 0), 12).ravel()
    return shares / shares.sum()


def _ascended(spatial: Array, gradient: Array) -> tuple[Array, Array]:
    """(I + R G) R (I + R G)^H, at a trace of M, and the scale taken out. Twice EM's step, and always definite."""
    r, g = spatial.astype(float), gradient.astype(float)
    moved = loaded(r + sandwich(r, 2 * g + sandwich(g, r)), LOADING)
    scale = trace(moved) / isqrt(r.shape[-1])
    return moved / scale, scale.astype(np.float32)
