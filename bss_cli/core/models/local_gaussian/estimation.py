"""Estimating the variances and the SCMs of some spectra, by repeating the updates of `equations.py`."""

from collections.abc import Sequence

import numpy as np

from bss_cli.core.kernels.arrays import Array, unit_length
from bss_cli.core.kernels.chunks import chunks, for_chunks
from bss_cli.core.kernels.products import planar
from bss_cli.core.models.local_gaussian import equations, stereo
from bss_cli.core.models.local_gaussian.variances import MIN_VARIANCE, Guide, SmoothedVariances, Smoothing
from bss_cli.core.runtime.threads import each


class _Bins:
    """A chunk of bins, with their SCMs."""

    def __init__(self, x: Array, scm: Array) -> None:
        self._x, self.scm = planar(x.shape, x.dtype), scm
        self._x[:] = unit_length(x)

    def infer(self, v: Array) -> Array:
        return equations.update_variances(v, self.scm, equations.statistics(self._x, self.scm, v))

    def learn(self, v: Array) -> tuple[Array, Array]:
        points = equations.statistics(self._x, self.scm, v)
        updated = equations.update_variances(v, self.scm, points)
        self.scm, scale = equations.update_scm(self.scm, equations.scm_gradient(v, points))
        return updated * scale, equations.cost(points)


class _StereoBins:
    """The same in closed form."""

    def __init__(self, x: Array, scm: Array) -> None:
        self._points, self.scm = stereo.unit_outer(x), scm
        self._geometry = stereo.geometry(self._points, scm)

    def infer(self, v: Array) -> Array:
        return stereo.update_variances(v, self._geometry)[0]

    def learn(self, v: Array) -> tuple[Array, Array]:
        updated, *terms = stereo.update_variances(v, self._geometry)
        self.scm, scale = equations.update_scm(self.scm, stereo.scm_gradient(self._points, self.scm, v, *terms))
        self._geometry = stereo.geometry(self._points, self.scm)
        return updated * scale, stereo.cost(*terms)


def _bins_of(x: Array, scm: Array) -> _Bins | _StereoBins:
    return _StereoBins(x, scm) if x.shape[1] == 2 else _Bins(x, scm)


class Estimation:
    """Spectra x `(bins, M, frames)` under the model, from SCMs `(bins, sources, M*M)` and equal variances."""

    def __init__(self, x: Array, scm: Array, smoothing: Smoothing, guide: Guide | None = None) -> None:
        self._x, self._variances = x, SmoothedVariances((*scm.shape[:2], x.shape[2]), smoothing, guide)
        self._start(scm)

    def narrow(self, bins: int) -> None:
        """Go on with the lowest bins alone."""
        self._variances.narrow(bins)
        self._start(self.scm[:bins])

    def _start(self, scm: Array) -> None:
        self._shape = (*scm.shape[:2], self._x.shape[2])
        self._chunks = chunks(self._shape)
        self._bins = each(lambda chunk: _bins_of(self._x[chunk], scm[chunk]), self._chunks)

    @property
    def scm(self) -> Array:
        return np.concatenate([bins.scm for bins in self._bins])

    def variances(self) -> Array:
        """`(bins, sources, frames)`, with the largest at each point about 1."""
        v = planar(self._shape, np.float32)
        each(lambda chunk: np.copyto(v[chunk], self._variances.read(chunk)), self._chunks)
        return v

    def infer(self, steps: int) -> None:
        """Update the variances alone."""

        def step(k: int) -> None:
            self._variances.write(self._chunks[k], self._bins[k].infer(self._variances.read(self._chunks[k])))

        for _ in range(steps):
            each(step, range(len(self._chunks)))
            self._variances.advance()

    def learn(self) -> Array:
        """Update the variances and the SCMs once. Returns each bin's cost per point before the step."""

        def step(k: int) -> Array:
            v, cost = self._bins[k].learn(self._variances.read(self._chunks[k]))
            self._variances.write(self._chunks[k], v)
            return cost

        costs = each(step, range(len(self._chunks)))
        self._variances.advance()
        return np.concatenate(costs)


def inferred_variances(x: Array, scm: Array, smoothing: Smoothing, steps: int, guide: Guide | None = None) -> Array:
    """The variances after so many steps, for SCMs that are known."""
    estimation = Estimation(x, scm, smoothing, guide)
    estimation.infer(steps)
    return estimation.variances()


def pointwise_variances(x: Array, scm: Array, v: Array, steps: int) -> Array:
    """v after more steps with no smoothing, in which each point goes by its own direction alone."""
    bins = _bins_of(x, scm)
    for _ in range(steps):
        v = bins.infer(v)
        v = v / v.max(1, keepdims=True) + MIN_VARIANCE
    return v


def wiener_filters(x: Array, scm: Array, variances: Sequence[Array], pickup: Array) -> list[Array]:
    """`equations.wiener_filter` under each of several variances, in its fastest form."""
    readout = equations.readouts(scm, pickup)
    if x.shape[1] == 2:
        return stereo.wiener_filters(x, scm, variances, readout)
    return [equations.wiener_filter(x, scm, v, readout.astype(x.dtype)) for v in variances]


def filtered_images(x: Array, scm: Array, v: Array, pickup: Array) -> Array:
    """The same under one, in chunks."""
    images = np.empty((*pickup.shape[:3], x.shape[2]), x.dtype)
    for_chunks(lambda f: np.copyto(images[f], wiener_filters(x[f], scm[f], [v[f]], pickup[f])[0]), v, weight=4)
    return images


def dc_offset_weights(offset: Array, scm: Array) -> Array:
    """`(sources,)`: splits a DC offset `(M,)` among the sources by its direction, given their SCMs at 0 Hz."""
    v = inferred_variances(offset.astype(np.complex64)[None, :, None], scm[None], Smoothing(1, 0), 12).ravel()
    return v / v.sum()
