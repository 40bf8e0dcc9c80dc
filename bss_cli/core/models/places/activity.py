"""Each place as a class of a cACGMM, whose weights change from cell to cell and say which places are active."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isqrt
from typing import Self

import numpy as np

from bss_cli.core.kernels.arrays import TINY, Array, spans, spread, unit_length
from bss_cli.core.kernels.hermitian import outer, trace
from bss_cli.core.models.cacgmm.em import densities, inverse_shapes, m_step, mixture_weights
from bss_cli.core.models.places.linkage import whitening
from bss_cli.core.models.places.stretches import CELL, Stretches
from bss_cli.core.runtime.threads import each

DIMENSIONS = 4
LOADING = 0.01
WEIGHT_STEPS = 8
PIECE = 16  # stretches at a time
MAX_FITTED, MAX_TESTED = 32, 6  # stretches per place
MIN_OWN_WEIGHT = 0.33  # overlaps and noise stay under 0.3, and most true places are over 0.5


@dataclass(frozen=True)
class PlaceModel:
    whiten: Array  # (bins, dimensions, mics)
    inverse: Array  # (bins, places + 1, dimensions**2): each class's B^-1, with the noise last

    @classmethod
    def fit(cls, stretches: Stretches, groups: Sequence[Array]) -> Self:
        whiten = whitening(stretches, DIMENSIONS)
        places = each(lambda group: _inverse_shape(whiten, stretches.take(spread(group, MAX_FITTED))), groups)
        quietest = np.argsort(-stretches.quiet.sum((0, 2)))[:MAX_FITTED]
        return cls(whiten, np.hstack([*places, _inverse_shape(whiten, stretches.take(quietest), noise=True)]))

    def keeping(self, places: Sequence[int]) -> "PlaceModel":
        return PlaceModel(self.whiten, self.inverse[:, [*places, -1]])

    def density(self, stretches: Stretches) -> tuple[Array, Array]:
        """`(cells, classes, points)`, and how much each point counts, `(cells, points)`."""
        directions, sound, _ = stretches.points()
        density = densities(self.inverse, outer(unit_length(self.whiten @ directions)))[1]
        bins, classes, _ = density.shape
        by_cell = density.reshape(bins, classes, -1, CELL).transpose(2, 1, 3, 0).reshape(-1, classes, CELL * bins)
        return by_cell, sound.T.reshape(-1, CELL * bins)

    def activity(self, stretches: Stretches) -> Array:
        """`(places + 1, cells)`: the share of each cell's points that hold sound from each class."""

        def piece(span: tuple[int, int]) -> Array:
            density, sound = self.density(stretches.take(np.arange(*span)))
            return mixture_weights(density, sound, WEIGHT_STEPS).T * sound.mean(1)

        return np.hstack(each(piece, spans(len(stretches), PIECE)))


def true_places(model: PlaceModel, stretches: Stretches, groups: Sequence[Array]) -> list[int]:
    """Which groups are places. The other classes explain an overlap, or a burst of noise, better than its own does.

    This is cross-validation: a group's class is fitted on one half of its stretches, and competes on the other.
    """

    def held_out(k: int) -> tuple[Array, Array]:
        first, second = np.array_split(groups[k], 2)
        parts = []
        for fitted, tested in (first, second), (second, first):
            inverse = model.inverse.copy()
            inverse[:, k, None] = _inverse_shape(model.whiten, stretches.take(spread(fitted, MAX_FITTED)))
            parts.append(PlaceModel(model.whiten, inverse).density(stretches.take(spread(tested, MAX_TESTED))))
        density, sound = map(np.concatenate, zip(*parts, strict=True))
        return density, sound

    def own_weight(k: int) -> float:
        density, sound = held_out(k)
        return float(mixture_weights(density[:, [*kept, -1]], sound, WEIGHT_STEPS)[:, kept.index(k)].mean())

    kept = list(range(len(groups)))
    weights = each(own_weight, kept)
    # Two halves of one place each explain the other, so the doubtful ones are tested again, the weakest first.
    for k in sorted(kept, key=weights.__getitem__):
        if weights[k] < MIN_OWN_WEIGHT and own_weight(k) < MIN_OWN_WEIGHT:
            kept.remove(k)
    return kept


def _inverse_shape(whiten: Array, stretches: Stretches, *, noise: bool = False) -> Array:
    """`(bins, 1, M*M)` of one class. Each bin counts one more point in no direction, since some have few others."""
    directions, sound, quiet = stretches.points()
    directions, weights = outer(unit_length(whiten @ directions)), (quiet if noise else sound)[:, None]
    dimensions, points = isqrt(directions.shape[1]), weights.sum(2, keepdims=True)
    closeness = np.ones_like(weights)
    for _ in range(3):
        shape = m_step(weights, closeness, directions)
        shape *= points / (trace(shape) + TINY)
        shape[..., :dimensions] += 1 / dimensions
        inverse = inverse_shapes(shape, LOADING)
        closeness = densities(inverse, directions)[0]
    return inverse
