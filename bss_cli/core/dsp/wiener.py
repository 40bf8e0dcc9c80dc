"""The multichannel Wiener filter: Winter's eq. 18 at each time-frequency point.

A point is x ~ N(0, C) with C = sum_n v_n R_n, and source n's image is v_n R_n C^-1 x. That depends only on the
sources' shares of the variance, so we estimate those, and give each point the level that fits it best. A step
multiplies each v_n by the ratio of the power that the point shows along R_n to the power that C predicts there
(Fevotte and Idier, 2011), and then smooths the logarithms, since a source that owns a point tends to own its
neighbours.
"""

from dataclasses import dataclass
from math import isqrt

import numpy as np

from bss_cli.core.dsp.bins import across_bins, across_frames, for_chunks, unit_length
from bss_cli.core.dsp.hermitian import adjugate, loaded, outer, planar, product, sandwich, solve, trace
from bss_cli.core.recording import Array

LEAST_SHARE = 1e-4  # of the strongest source's, so that C stays invertible in single precision
LEAST_RATIO = 0.01  # bounds one step
LOADING = 1e-5
VOICE_HZ = 2400  # the band that shows best whether someone is talking
PULL = 0.1  # toward the mean over `Smoothing.band`


@dataclass(frozen=True)
class Smoothing:
    bins: float  # the deviation of a Gaussian across bins
    frames: float  # the weight of each neighbouring frame
    band: int = 0  # the lowest bins, which tell the rest who is sounding at all


@dataclass(frozen=True)
class _Evidence:
    ratio: Array  # (bins, sources, frames): power shown along R_n, over power predicted
    gradient: Array | None = None  # (bins, sources, M*M): of the log-likelihood a frame, for R_n
    cost: Array | None = None  # (bins,): minus that log-likelihood


class Wiener:
    """The shares of the variance in spectra `x`, given packed covariances `(bins, sources, M*M)` to start from."""

    def __init__(self, x: Array, spatial: Array, smoothing: Smoothing) -> None:
        self.spatial, self._smoothing, self._stereo = spatial, smoothing, x.shape[1] == 2
        self._points = planar((len(x), 4, x.shape[2]), np.float32) if self._stereo else planar(x.shape, x.dtype)

        def prepare(chunk: slice) -> None:
            self._points[chunk] = outer(unit_length(x[chunk])) if self._stereo else unit_length(x[chunk])

        for_chunks(prepare, x)
        logs = planar((*spatial.shape[:2], x.shape[2]), np.float32)
        logs.fill(0)
        self._keep(logs)

    def shares(self, chunk: slice = slice(None)) -> Array:
        """`(bins, sources, frames)`, with the largest at each point about 1."""
        shares = across_frames(across_bins(self._logs, self._smoothing.bins, chunk), self._smoothing.frames)
        if self._smoothing.band:
            shares *= 1 - PULL
            shares += PULL * self._in_band
        shares -= shares.max(1, keepdims=True)
        np.exp(shares, out=shares)
        shares += LEAST_SHARE
        return shares

    def infer(self, steps: int) -> None:
        """Better shares. Each step looks one frame further to each side."""
        for _ in range(steps):
            self._step(learn=False)

    def learn(self) -> float:
        """Better shares and covariances. Returns the cost a point before the step."""
        self.spatial = self.spatial.copy()
        return self._step(learn=True)

    def _keep(self, logs: Array) -> None:
        self._logs = logs
        if band := self._smoothing.band:
            self._in_band = across_frames(logs[:band].mean(0), self._smoothing.frames)

    def _step(self, *, learn: bool) -> float:
        logs, costs = np.empty_like(self._logs), np.zeros(len(self._logs))
        weigh = _stereo_evidence if self._stereo else _evidence

        def update(chunk: slice) -> None:
            shares = self.shares(chunk)
            evidence = weigh(self._points[chunk], self.spatial[chunk], shares, learn=learn)
            shares *= evidence.ratio
            if evidence.gradient is not None:
                self.spatial[chunk], scale = _ascended(self.spatial[chunk], evidence.gradient)
                costs[chunk] = evidence.cost
                shares *= scale
            np.log(shares, out=logs[chunk])

        for_chunks(update, logs)
        self._keep(logs)
        return float(costs.mean())


def weighted_mixture(x: Array, spatial: Array, shares: Array) -> Array:
    """C^-1 x at each point."""
    return solve(product(spatial.swapaxes(1, 2), shares), x)[1]


def steady_masks(x: Array, spatial: Array) -> Array:
    """`(sources,)`: whose a constant `(M,)` is, by its direction. A DC offset in the spectra would swamp its bins."""
    wiener = Wiener(x.astype(np.complex64)[None, :, None], spatial[None], Smoothing(1, 0))
    wiener.infer(12)
    shares = wiener.shares().ravel()
    return np.asarray(shares / shares.sum())


def _evidence(x: Array, spatial: Array, v: Array, *, learn: bool) -> _Evidence:
    mics, frames = x.shape[1:]
    inverse, z, determinant = solve(product(spatial.swapaxes(1, 2), v), x)
    level = np.maximum((x.conj() * z).real.sum(1, keepdims=True) / mics, 1e-9)
    shown = outer(z)
    shown /= level
    ratio = np.maximum(product(spatial, shown), 0) / np.maximum(product(spatial, inverse), 1e-6) + LEAST_RATIO
    if not learn:
        return _Evidence(ratio)
    shown -= inverse
    cost = mics * np.log(level[:, 0]) + np.log(np.maximum(determinant, 1e-37))
    return _Evidence(ratio, v @ shown.swapaxes(1, 2) / frames, cost.mean(1))


def _stereo_evidence(points: Array, spatial: Array, v: Array, *, learn: bool) -> _Evidence:
    """The same from packed x x^H. For two mics adj(C) is linear in C, so no point needs an inverse."""
    adjugates = adjugate(spatial)
    predicted = product(adjugates @ spatial.swapaxes(1, 2), v)
    off_axis = product(adjugates, points)
    determinant = np.einsum("fnt,fnt->ft", v, predicted)[:, None]  # twice det C
    level = np.maximum(np.einsum("fnt,fnt->ft", v, off_axis)[:, None], 1e-9)  # x^H adj(C) x
    off_axis *= determinant / level
    off_axis /= predicted
    ratio = np.maximum(np.subtract(2 + LEAST_RATIO, off_axis, out=off_axis), LEAST_RATIO, out=off_axis)
    if not learn:
        return _Evidence(ratio)
    gradient = (v / determinant) @ v.swapaxes(1, 2) @ spatial - (v / level) @ points.swapaxes(1, 2)
    cost = np.log(level * level / (2 * determinant))[:, 0]
    return _Evidence(ratio, adjugate(gradient) * (2 / v.shape[2]), cost.mean(1))


def _ascended(spatial: Array, gradient: Array) -> tuple[Array, Array]:
    """(I + R G) R (I + R G)^H, at a trace of M, and the scale taken out. Twice EM's step, and always definite."""
    r, g = spatial.astype(float), gradient.astype(float)
    moved = loaded(r + sandwich(r, 2 * g + sandwich(g, r)), LOADING)
    scale = trace(moved) / isqrt(r.shape[-1])
    return moved / scale, scale.astype(np.float32)
