"""Blind masks: cluster the directions in each bin with a mixture of complex angular central Gaussians.

The model is that of Ito, Araki and Nakatani (2016). Given only as many classes as sources, it often spends two on a
loud talker, direct and reverberant, and none on a quiet one. So it starts with spare classes, and drops those that
the likelihood misses least.
"""

from math import isqrt
from typing import Self

import numpy as np

from bss_cli.core.dsp.alignment import global_order, local_order
from bss_cli.core.dsp.bins import Basis, across_bins, band_mean, for_chunks, power, unit_length
from bss_cli.core.dsp.delays import delay_masks
from bss_cli.core.dsp.hermitian import invert, loaded, outer, trace
from bss_cli.core.recording import Array
from bss_cli.core.threads import each

DIMENSIONS = 4  # the strongest directions among the mics, or one a source; more of them overfit
LOADING = 1e-4
HARMONIC_BAND = 0.25  # share of the bins in which a voice's harmonics stand apart
CLEARLY = 0.03  # the lead in log-likelihood a point by which a random start displaces the one from delays


def blind_masks(spectra: Array, sources: int, seed: int) -> Array:
    """`(bins, sources, frames)`: the chance that each source owns each point."""
    directions = outer(unit_length(Basis.of(spectra, max(DIMENSIONS, sources)).whiten @ spectra))
    weights = power(spectra).sum(1) ** 0.25
    if sources <= spectra.shape[1]:
        mixture = _Mixture.at_random(directions, sources + 1, seed)
    else:
        # Crowded bins cluster poorly one by one. Delays help, unless the mics are very close or very far apart.
        def start(guided: bool) -> _Mixture:
            if guided:
                return _Mixture.from_masks(directions, delay_masks(spectra, sources + 2))
            return _Mixture.at_random(directions, sources + 2, seed)

        guided, free = each(start, (True, False))
        mixture = free if free.likelihood(weights) > guided.likelihood(weights) + CLEARLY else guided
    while mixture.masks.shape[1] > sources:
        mixture.drop_least_missed(weights)
    mixture.settle()
    return mixture.masks


class _Mixture:
    def __init__(self, directions: Array, masks: Array) -> None:
        self._directions, self._mics = directions, isqrt(directions.shape[1])
        self.masks, self._scatter = masks, masks @ directions.swapaxes(1, 2)

    @classmethod
    def from_masks(cls, directions: Array, masks: Array) -> Self:
        mixture = cls(directions, masks)
        mixture.settle()
        return mixture

    @classmethod
    def at_random(cls, directions: Array, classes: int, seed: int) -> Self:
        start = np.random.default_rng(seed).dirichlet([0.3] * classes, directions.shape[2]).T
        mixture = cls(directions, np.tile(start.astype(np.float32), (len(directions), 1, 1)))
        mixture._improve(8)
        mixture._reorder(global_order(mixture.masks))
        mixture._reorder(local_order(mixture.masks))
        mixture.settle()
        return mixture

    def settle(self) -> None:
        """Let the bins lean on each other, line them up again by their own evidence, and lean once more."""
        for _ in range(3):
            self._improve(2, self._prior(8))
        self._improve(1)
        self._reorder(local_order(self.masks))
        for _ in range(2):
            self._improve(1, self._prior(16))

    def likelihood(self, weights: Array) -> float:
        """The weighted mean of its logarithm."""
        prior = self._prior(8)
        joint = self._densities(self._inverse_shapes(), self._directions)[1] * prior
        return float(np.average(np.log(joint.sum(1) / prior.sum(1)), weights=weights))

    def drop_least_missed(self, weights: Array) -> None:
        prior, inverse = self._prior(8), self._inverse_shapes()
        losses = np.empty(prior.shape[:2])

        def measure(chunk: slice) -> None:
            joint = self._densities(inverse[chunk], self._directions[chunk])[1] * prior[chunk]
            left = [1 - part / part.sum(1, keepdims=True) + 1e-6 for part in (joint, prior[chunk])]
            losses[chunk] = (np.log(left[1] / left[0]) @ weights[chunk, :, None])[..., 0]

        for_chunks(measure, prior)
        kept = np.arange(prior.shape[1]) != losses.sum(0).argmin()
        self.masks, self._scatter = self.masks.compress(kept, 1), self._scatter.compress(kept, 1)
        self._improve(3, self._prior(8))

    def _improve(self, steps: int, prior: Array | None = None) -> None:
        """EM steps, each bin on its own."""

        def step(chunk: slice) -> None:
            directions = self._directions[chunk]
            closeness, masks = self._densities(inverse[chunk], directions)
            if prior is not None:
                masks *= prior[chunk]
            np.divide(masks, masks.sum(1, keepdims=True), out=self.masks[chunk])
            closeness *= self.masks[chunk]
            np.matmul(closeness, directions.swapaxes(1, 2), out=self._scatter[chunk])

        for _ in range(steps):
            inverse = self._inverse_shapes()
            for_chunks(step, self.masks)

    def _reorder(self, order: Array) -> None:
        f = np.arange(len(order))[:, None]
        self.masks, self._scatter = self.masks[f, order], self._scatter[f, order]

    def _prior(self, parts: int) -> Array:
        """Who is active in the band around each point, and at the harmonics that a voice there would have."""
        prior = band_mean(self.masks, len(self.masks) // parts)
        f = np.arange(int(HARMONIC_BAND * len(prior)))
        near = across_bins(self.masks, 0.8, slice(3 * len(f) + 1))
        prior[: len(f)] += (near[f // 2] + near[3 * f // 2] + near[2 * f] + near[3 * f]) / 4
        prior += 1e-3
        return prior

    def _inverse_shapes(self) -> Array:
        """Scaled to a determinant of 1, which leaves the likelihood a power of the quadratic form."""
        shapes = loaded(self._scatter / (trace(self._scatter) + 1e-20), LOADING).astype(float)
        inverse, determinant = invert(np.ascontiguousarray(shapes.reshape(1, -1, self._mics**2).swapaxes(1, 2)))
        return np.asarray((inverse[0] * determinant ** (1 / self._mics)).T.reshape(shapes.shape), np.float32)

    def _densities(self, inverse: Array, directions: Array) -> tuple[Array, Array]:
        """1 / (z^H B^-1 z), and its Mth power."""
        closeness = inverse @ directions
        np.divide(1, np.maximum(closeness, 1e-4, out=closeness), out=closeness)
        likelihood = closeness * closeness
        for _ in range(self._mics - 2):
            likelihood *= closeness
        return closeness, likelihood
