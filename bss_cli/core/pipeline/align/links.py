"""Robust statistics of the links between blocks, and the scales that they are judged by."""

import numpy as np

from bss_cli.core.kernels.arrays import TINY, Array
from bss_cli.core.pipeline.align.signatures import Evidence

TOLERANCE = 200e-6  # a link that is further off joins two talkers, or crosses a dropout
MAX_TRAVEL = 0.015  # between two mics 5 m apart
MIN_SUPPORT = 0.1  # the share of the links over a block that fit, where there is no dropout


def weighted_quantile(values: Array, weights: Array, share: float = 0.5) -> float:
    """Zero if nothing has weight."""
    return float(np.quantile(values, share, weights=weights, method="inverted_cdf")) if weights.any() else 0.0


def biweight(residuals: Array) -> Array:
    """Tukey's weight, which is zero beyond the tolerance."""
    return np.maximum(1 - (residuals / TOLERANCE) ** 2, 0) ** 2


def midway(lags: Array, weights: Array) -> float:
    """The lag halfway between those of the talkers, which is the clocks' own to within the sound's travel time."""
    weights = weights + TINY
    weights = weights * (np.abs(lags - weighted_quantile(lags, weights)) < 2 * MAX_TRAVEL)
    return (weighted_quantile(lags, weights, 0.1) + weighted_quantile(lags, weights, 0.9)) / 2


def bridged(evidence: Evidence, residuals: Array) -> Array:
    """For each block, whether links that fit pass over it. Over a dropout none does."""
    count, fits = len(evidence.times), np.abs(residuals) < TOLERANCE

    def passing(weights: Array) -> Array:
        starting, ending = (np.bincount(at, weights, count + 1) for at in (evidence.earlier + 1, evidence.later))
        return np.cumsum(starting - ending)[:count]

    # Near a dropout the long links all fail, and between two talkers' turns the short ones do.
    near = evidence.weights / (evidence.later - evidence.earlier) ** 4
    by_all, by_near = (passing(w * fits) > MIN_SUPPORT * passing(w) + 1e-6 for w in (evidence.weights, near))
    return by_all | by_near
