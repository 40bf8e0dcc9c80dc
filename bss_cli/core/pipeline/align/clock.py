"""The course of a track's clock: a smooth drift, and the steps that dropouts make in it."""

from dataclasses import dataclass

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.pipeline.align.links import biweight, midway, weighted_quantile
from bss_cli.core.pipeline.align.segments import find_segments
from bss_cli.core.pipeline.align.signatures import Evidence
from bss_cli.core.pipeline.align.spline import Spline
from bss_cli.core.signal.warping import Piece

SPANS = (4, 12, 40, 120, 400, 1500, np.inf)  # the longest link in each round, so that no round has far to reach
FIRST_WANDER = 0.3
MIN_SCATTER = 1e-6


@dataclass(frozen=True)
class Clock:
    knots: Array  # times in the reference
    lags: Array  # the smooth curve at them
    segments: list[Piece]  # between the dropouts, from the first block of each to its last
    travel: Array  # (blocks,): what is left of each block's lag
    scatter: float  # of the links about the curve


def fit_clock(evidence: Evidence) -> Clock:
    """The curve passes midway between the talkers' lags."""
    spline = Spline(evidence)
    smooth, count = _without_steps(spline, evidence), len(spline.knots)
    runs, shifts = find_segments(evidence, spline.residuals(smooth), evidence.lags - spline.lags(smooth))

    labels = np.searchsorted([run.start for run in runs[1:]], np.arange(len(evidence.times)), side="right")
    spline, fit = Spline(evidence, labels), np.append(smooth[:count], shifts)
    for _ in range(2):
        fit = spline.improved(fit, evidence.weights * biweight(spline.residuals(fit)), FIRST_WANDER)
    wander = spline.best_wander(fit, _robust_weights(evidence, spline.residuals(fit))[0])
    for _ in range(4):
        weights, scatter = _robust_weights(evidence, spline.residuals(fit))
        fit = spline.improved(fit, weights, wander)

    travel = evidence.lags - spline.lags(fit)
    middle = midway(travel, np.abs(evidence.peaks))
    segments = [
        Piece(evidence.times[run[0]], evidence.times[run[-1]], shift - fit[count])
        for run, shift in zip(runs, fit[count:], strict=True)
    ]
    return Clock(spline.knots, fit[:count] + fit[count] + middle, segments, travel - middle, scatter)


def _without_steps(spline: Spline, evidence: Evidence) -> Array:
    """Short links set the curve first, so that those across a dropout never come to fit."""
    spans, weights = evidence.spans, evidence.weights
    shortest = max(SPANS[0], weighted_quantile(spans, weights, 0.05))
    drift = weighted_quantile(evidence.changes / spans, weights * (spans <= shortest))
    fit = np.append(drift * spline.knots, 0)
    for longest in np.maximum(SPANS, shortest).repeat(2):
        fit = spline.improved(fit, weights * biweight(spline.residuals(fit)) * (spans <= longest), FIRST_WANDER)
    return fit


def _robust_weights(evidence: Evidence, residuals: Array) -> tuple[Array, float]:
    """Cauchy's weights, under which a talker who has moved a little counts for less, and the scatter that sets them."""
    weights = evidence.weights * biweight(residuals)
    scatter = max(weighted_quantile(np.abs(residuals), weights), MIN_SCATTER)
    return weights / (1 + (residuals / (4 * scatter)) ** 2), scatter
