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
from bss_cli.core.runtime.threads import each

DIMENSIONS = 4
LOADING = 0.01
WEIGHT_STEPS = 6
MAX_FITTED = 32  # segments per cluster
SPARSITY = 1.25  # left to itself, EM would explain one talker's echoes by a blend of everyone
FLOOR_WEIGHT = 0.03  # of a point under the noise floor, so that the background gets the pauses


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

    def density(self, directions: Array) -> Array:
        """`(bins, classes, frames)`."""
        return densities(self.inverse, outer(unit_length(self.whiten @ directions)))[1]

    def posteriors(self, directions: Array, sound: Array) -> Array:
        """`(bins, classes, frames)`."""
        density = self.density(directions)
        weights = mixture_weights(*by_cell(density, sound + FLOOR_WEIGHT), WEIGHT_STEPS, SPARSITY)
        return e_step(density, weights.T.repeat(CELL, 1))


def by_cell(density: Array, sound: Array) -> tuple[Array, Array]:
    """As `(cells, classes, points)` and `(cells, points)`."""
    bins, classes, _ = density.shape
    cells = density.reshape(bins, classes, -1, CELL).transpose(2, 1, 3, 0).reshape(-1, classes, CELL * bins)
    return cells, sound.T.reshape(-1, CELL * bins)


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
