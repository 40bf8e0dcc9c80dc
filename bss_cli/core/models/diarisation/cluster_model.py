"""Each cluster of segments as a class of a cACGMM, whose mixture weights change from cell to cell."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isqrt
from typing import Self

import numpy as np

from bss_cli.core.kernels.arrays import TINY, Array, spread, unit_length
from bss_cli.core.kernels.hermitian import outer, trace
from bss_cli.core.models.cacgmm.em import densities, e_step, inverse_shapes, m_step, mixture_weights
from bss_cli.core.models.diarisation.activity import CELL
from bss_cli.core.models.diarisation.linkage import whitening
from bss_cli.core.models.diarisation.segments import Segments
from bss_cli.core.runtime.threads import each, in_order

DIMENSIONS = 4
LOADING = 0.01
WEIGHT_STEPS = 6
MAX_FITTED, MAX_TESTED = 32, 4  # segments per cluster
MIN_OWN_WEIGHT = 0.33


@dataclass(frozen=True)
class ClusterModel:
    whiten: Array  # (bins, dimensions, mics)
    inverse: Array  # (bins, clusters + 1, dimensions**2): each class's B^-1. The last class is the background.

    @classmethod
    def fit(cls, segments: Segments, clusters: Sequence[Array]) -> Self:
        whiten = whitening(segments, DIMENSIONS)
        shapes = each(lambda cluster: _inverse_shape(whiten, segments, cluster), clusters)
        directions, _, pauses = segments.take(np.argsort(-segments.pauses.sum((0, 2)))[:MAX_FITTED]).points()
        return cls(whiten, np.hstack([*shapes, _fitted(whiten @ directions, pauses)]))

    def keeping(self, clusters: Sequence[int]) -> "ClusterModel":
        return ClusterModel(self.whiten, self.inverse[:, [*clusters, -1]])

    def density(self, directions: Array) -> Array:
        """`(bins, classes, frames)`."""
        return densities(self.inverse, outer(unit_length(self.whiten @ directions)))[1]

    def posteriors(self, directions: Array, sound: Array, sparsity: float, prior: Array | None) -> Array:
        """`(bins, classes, frames)`. A `prior` `(cells, classes)` leans the weights at each step of their EM."""
        density = self.density(directions)
        # Points under the noise floor count a little, so that the background gets the pauses.
        weights = mixture_weights(*_by_cell(density, sound + 0.03), WEIGHT_STEPS, sparsity, prior)
        return e_step(density, weights.T.repeat(CELL, 1))


def blends(model: ClusterModel, segments: Segments, clusters: Sequence[Array], tested: Sequence[int]) -> list[int]:
    """Those of the `tested` clusters that the other classes explain better than their own does, as with an overlap.

    This is cross-validation: a cluster's class is fitted on one half of its segments, and competes on the other.
    """

    def held_out(k: int) -> tuple[Array, Array]:
        first, second = np.array_split(clusters[k], 2)
        parts = []
        for fitted, other in (first, second), (second, first):
            inverse = model.inverse.copy()
            inverse[:, k, None] = _inverse_shape(model.whiten, segments, fitted)
            directions, sound, _ = segments.take(spread(other, MAX_TESTED)).points()
            parts.append(_by_cell(ClusterModel(model.whiten, inverse).density(directions), sound))
        density, sound = map(np.concatenate, zip(*parts, strict=True))
        return density, sound

    # Two clusters of one place each explain the other, so they are tested in turn, the smallest first.
    kept, tested = list(range(len(clusters))), sorted(tested, key=lambda k: len(clusters[k]))
    for k, (density, sound) in zip(tested, in_order(held_out, tested), strict=True):
        if mixture_weights(density[:, [*kept, -1]], sound, WEIGHT_STEPS)[:, kept.index(k)].mean() < MIN_OWN_WEIGHT:
            kept.remove(k)
    return [k for k in tested if k not in kept]


def _by_cell(density: Array, sound: Array) -> tuple[Array, Array]:
    """As `(cells, classes, points)` and `(cells, points)`."""
    bins, classes, _ = density.shape
    by_cell = density.reshape(bins, classes, -1, CELL).transpose(2, 1, 3, 0).reshape(-1, classes, CELL * bins)
    return by_cell, sound.T.reshape(-1, CELL * bins)


def _inverse_shape(whiten: Array, segments: Segments, cluster: Array) -> Array:
    directions, sound, _ = segments.take(spread(cluster, MAX_FITTED)).points()
    return _fitted(whiten @ directions, sound)


def _fitted(whitened: Array, weights: Array) -> Array:
    """B^-1 `(bins, 1, M*M)` of one class. Each bin counts one more point in no direction, since some have few."""
    directions, weights = outer(unit_length(whitened)), weights[:, None]
    dimensions, points = isqrt(directions.shape[1]), weights.sum(2, keepdims=True)
    closeness = np.ones_like(weights)
    for _ in range(3):
        shape = m_step(weights, closeness, directions)
        shape *= points / (trace(shape) + TINY)
        shape[..., :dimensions] += 1 / dimensions
        inverse = inverse_shapes(shape, LOADING)
        closeness = densities(inverse, directions)[0]
    return inverse
