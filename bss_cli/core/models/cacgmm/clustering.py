"""Blind masks: cluster the directions in each bin with a mixture of complex angular central Gaussians.

Given only as many classes as sources, it often spends two on a loud talker, direct and reverberant, and none on a
quiet one. So it starts with spare classes, and drops those that the likelihood misses least.
"""

import numpy as np

from bss_cli.core.kernels.arrays import Array, power, unit_length
from bss_cli.core.kernels.chunks import for_chunks
from bss_cli.core.kernels.hermitian import outer
from bss_cli.core.models.cacgmm.em import densities, em_step, inverse_shapes
from bss_cli.core.models.cacgmm.initialisation import tracked_masks
from bss_cli.core.models.cacgmm.permutations import mended_order
from bss_cli.core.signal.basis import Basis
from bss_cli.core.signal.smoothing import across_bins, band_mean

DIMENSIONS = 4  # the strongest directions among the mics, or one a source; more of them overfit
HARMONIC_BAND = 0.25  # share of the bins in which a voice's harmonics stand apart


def blind_masks(spectra: Array, sources: int, seed: int) -> Array:
    """`(bins, sources, frames)`: the chance that each source owns each point."""
    mics = spectra.shape[1]
    spare = 1 if sources <= min(mics, 3) else 2
    loading = 0.03 if min(sources, mics) > 3 else 1e-3  # many classes of many dimensions would overfit a bin's frames
    directions = outer(unit_length(Basis.of(spectra, max(DIMENSIONS, sources)).whiten @ spectra))
    mixture = _Mixture(directions, tracked_masks(spectra, sources + spare, loading, seed), loading)
    mixture.settle()
    for _ in range(spare):
        mixture.drop_least_missed(power(spectra).sum(1) ** 0.25)
    mixture.settle()
    return mixture.masks


class _Mixture:
    def __init__(self, directions: Array, masks: Array, loading: float) -> None:
        self._directions, self._loading = directions, loading
        self.masks, self._scatter = masks, masks @ directions.swapaxes(1, 2)

    def settle(self) -> None:
        """Let the bins lean on each other, line them up again by their own evidence, and lean once more."""
        for _ in range(3):
            self._improve(2, self._prior(8))
        self._improve(1)
        f, order = np.arange(len(self.masks))[:, None], mended_order(self.masks)
        self.masks, self._scatter = self.masks[f, order], self._scatter[f, order]
        for _ in range(2):
            self._improve(1, self._prior(16))

    def drop_least_missed(self, weights: Array) -> None:
        prior, inverse = self._prior(8), inverse_shapes(self._scatter, self._loading)
        losses = np.empty(prior.shape[:2])

        def measure(chunk: slice) -> None:
            joint = densities(inverse[chunk], self._directions[chunk])[1] * prior[chunk]
            left = [1 - part / part.sum(1, keepdims=True) + 1e-6 for part in (joint, prior[chunk])]
            losses[chunk] = (np.log(left[1] / left[0]) @ weights[chunk, :, None])[..., 0]

        for_chunks(measure, prior)
        kept = np.arange(prior.shape[1]) != losses.sum(0).argmin()
        self.masks, self._scatter = self.masks.compress(kept, 1), self._scatter.compress(kept, 1)
        self._improve(3, self._prior(8))

    def _improve(self, steps: int, prior: Array | None = None) -> None:
        """EM steps, each bin on its own."""

        def improve(chunk: slice) -> None:
            directions, weights = self._directions[chunk], 1 if prior is None else prior[chunk]
            for _ in range(steps):
                masks, self._scatter[chunk] = em_step(self._scatter[chunk], directions, weights, self._loading)
            self.masks[chunk] = masks

        for_chunks(improve, self.masks)

    def _prior(self, parts: int) -> Array:
        """Who is active in the band around each point, and at the harmonics that a voice there would have."""
        prior = band_mean(self.masks, len(self.masks) // parts)
        f = np.arange(int(HARMONIC_BAND * len(prior)))
        near = across_bins(self.masks, 0.8, slice(3 * len(f) + 1))
        prior[: len(f)] += (near[f // 2] + near[3 * f // 2] + near[2 * f] + near[3 * f]) / 4
        prior += 1e-3
        return prior
