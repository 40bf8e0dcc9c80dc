"""Blind masks: cluster the directions in each bin with a cACGMM.

Given only as many classes as sources, EM often spends two on a loud talker, direct and reverberant, and none on a
quiet one. So it starts with spare classes, and drops those that the likelihood misses least.
"""

from typing import Self

import numpy as np

from bss_cli.core.kernels.arrays import Array, power, unit_length
from bss_cli.core.kernels.chunks import for_chunks
from bss_cli.core.kernels.hermitian import outer
from bss_cli.core.models.cacgmm.em import densities, em_step, inverse_shapes
from bss_cli.core.models.cacgmm.initialisation import tracked_posteriors
from bss_cli.core.models.cacgmm.permutations import align_permutations
from bss_cli.core.signal.basis import Basis
from bss_cli.core.signal.smoothing import across_bins, band_mean

DIMENSIONS = 4  # the strongest directions among the mics, or one per source; more of them overfit
HARMONIC_BAND = 0.25  # the share of the bins in which a voice's harmonics stand apart
MAX_COUNTED = 6  # sources that sound at once
LOADING, CROWDED_LOADING = 1e-3, 0.03  # many classes of many dimensions would overfit a bin's frames


def guided_posteriors(spectra: Array, activity: Array) -> Array:
    """For sources whose `activity` `(sources, frames)` is roughly known. That tells who is who in every bin.

    C. Boeddeker et al., "Front-end processing for the CHiME-5 dinner party scenario", CHiME 2018.
    """
    mixture = Mixture(spectra, np.tile(activity / activity.sum(0), (len(spectra), 1, 1)), len(activity))
    mixture.follow(activity)
    return mixture.posteriors


class Mixture:
    """A cACGMM in every bin, with classes that stand for the same source in all of them."""

    def __init__(self, spectra: Array, posteriors: Array, sources: int) -> None:
        self.posteriors, self._loading = posteriors, _loading(spectra, sources)
        dimensions = max(min(DIMENSIONS, sources + 1), sources)
        self._directions = outer(unit_length(Basis.of(spectra, dimensions).whiten @ spectra))
        self._importance = power(spectra).sum(1) ** 0.25
        self._shapes = self.posteriors @ self._directions.swapaxes(1, 2)

    @classmethod
    def blind(cls, spectra: Array, sources: int | None, seed: int) -> Self:
        """With classes to spare, for so many `sources` or for any number."""
        classes = sources + (1 if sources <= min(spectra.shape[1], 3) else 2) if sources else MAX_COUNTED
        sources = sources or DIMENSIONS
        mixture = cls(spectra, tracked_posteriors(spectra, classes, _loading(spectra, sources), seed), sources)
        mixture.refine()
        return mixture

    def follow(self, activity: Array) -> None:
        """Run EM with the activity as the prior, and then with neighbouring bins too."""
        self._run_em(8, np.broadcast_to(activity, self.posteriors.shape))
        for _ in range(4):
            self._run_em(2, self._prior(8) * np.sqrt(activity))

    def refine(self) -> None:
        """Run EM with priors from neighbouring bins, align permutations, and run EM again."""
        for _ in range(3):
            self._run_em(2, self._prior(8))
        self._run_em(1)
        f, order = np.arange(len(self.posteriors))[:, None], align_permutations(self.posteriors)
        self.posteriors, self._shapes = self.posteriors[f, order], self._shapes[f, order]
        for _ in range(2):
            self._run_em(1, self._prior(16))

    def narrowed(self, sources: int) -> Array:
        """The posteriors `(bins, sources, frames)`, once the spare classes are gone."""
        while self.posteriors.shape[1] > sources:
            self._drop_least_missed()
        self.refine()
        return self.posteriors

    def _drop_least_missed(self) -> None:
        """Remove the class whose loss lowers the likelihood least."""
        prior, inverse = self._prior(8), inverse_shapes(self._shapes, self._loading)
        losses = np.empty(prior.shape[:2])

        def measure(chunk: slice) -> None:
            joint = densities(inverse[chunk], self._directions[chunk])[1] * prior[chunk]
            left = [1 - part / part.sum(1, keepdims=True) + 1e-6 for part in (joint, prior[chunk])]
            losses[chunk] = (np.log(left[1] / left[0]) @ self._importance[chunk, :, None])[..., 0]

        for_chunks(measure, prior)
        kept = np.arange(prior.shape[1]) != losses.sum(0).argmin()
        self.posteriors, self._shapes = self.posteriors.compress(kept, 1), self._shapes.compress(kept, 1)
        self._run_em(3, self._prior(8))

    def _run_em(self, steps: int, prior: Array | None = None) -> None:
        def run(chunk: slice) -> None:
            directions, weights = self._directions[chunk], 1 if prior is None else prior[chunk]
            for _ in range(steps):
                posteriors, self._shapes[chunk] = em_step(self._shapes[chunk], directions, weights, self._loading)
            self.posteriors[chunk] = posteriors

        for_chunks(run, self.posteriors)

    def _prior(self, bands: int) -> Array:
        """Who is active in the band around each point, and at the harmonics that a voice there would have."""
        prior = band_mean(self.posteriors, len(self.posteriors) // bands)
        f = np.arange(int(HARMONIC_BAND * len(prior)))
        near = across_bins(self.posteriors, 0.8, slice(3 * len(f) + 1))
        prior[: len(f)] += (near[f // 2] + near[3 * f // 2] + near[2 * f] + near[3 * f]) / 4
        prior += 1e-3
        return prior


def _loading(spectra: Array, sources: int) -> float:
    return CROWDED_LOADING if min(sources, spectra.shape[1]) > 3 else LOADING
