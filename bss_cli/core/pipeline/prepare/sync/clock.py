"""The course of a track's clock: a smooth drift, and the steps that dropouts make in it."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bss_cli.core.kernels.arrays import TINY, Array
from bss_cli.core.pipeline.prepare.sync.signatures import Evidence
from bss_cli.core.pipeline.prepare.sync.spline import Spline

TOLERANCE = 200e-6  # a link that is further off joins two talkers, or crosses a dropout
MIN_SCATTER = 1e-6
SPANS = (4, 12, 40, 120, 400, 1500, np.inf)  # the longest link in each round, so that no round has far to reach
FIRST_WANDER = 0.3
MIN_STEP = 0.5e-3  # a smaller one is taken for a talker who moved
MAX_TRAVEL = 0.015  # between two mics, 5 m apart
MIN_SUPPORT = 0.1  # the share of the links over a block that fit, where there is no dropout
MIN_BLOCKS = 2  # in a section
SAME_GAIN_DB, SAME_SIMILARITY = 6, 0.7  # within which one talker is heard on both sides of a step


class Section(NamedTuple):
    """From the block at time `first` to the one at `last`, the lag is the smooth curve plus `shift`."""

    first: float
    last: float
    shift: float


@dataclass(frozen=True)
class Clock:
    knots: Array  # times in the reference
    lags: Array  # the smooth curve at them
    sections: list[Section]
    travel: Array  # (blocks,): what is left of each block's lag
    scatter: float  # of the links about the curve


def weighted_quantile(values: Array, weights: Array, share: float = 0.5) -> float:
    """Zero if nothing has weight."""
    if not weights.any():
        return 0.0
    order = np.argsort(values)
    return float(values[order][np.searchsorted(np.cumsum(weights[order]), share * weights.sum())])


def link_weights(evidence: Evidence) -> Array:
    """The inverse variance of a phase, given its coherence."""
    squared = np.minimum(evidence.similarity, 0.97) ** 2
    return squared / (1 - squared)


def biweight(residuals: Array, tolerance: float = TOLERANCE) -> Array:
    return np.maximum(1 - (residuals / tolerance) ** 2, 0) ** 2


def fit_clock(evidence: Evidence) -> Clock:
    """The curve passes midway between the talkers' lags, so it is right to within the sound's travel time."""
    weights, spline = link_weights(evidence), Spline(evidence)
    smooth = _graduated(spline, evidence, weights)
    runs, shifts = _sections(evidence, spline.residuals(smooth), evidence.lags - spline.lags(smooth))

    labels = np.searchsorted([run.start for run in runs[1:]], np.arange(len(evidence.times)), side="right")
    spline, count = Spline(evidence, labels), len(spline.knots)
    fit, wander = np.concatenate([smooth[:count], shifts]), FIRST_WANDER
    for round_ in range(5):
        residuals = spline.residuals(fit)
        fitting = weights * biweight(residuals)
        scatter = max(weighted_quantile(np.abs(residuals), fitting), MIN_SCATTER)
        if round_:
            fitting /= 1 + (residuals / (4 * scatter)) ** 2
        if round_ == 2:
            wander = spline.best_wander(fit, fitting)
        fit = spline.improved(fit, fitting, wander)

    travel = evidence.lags - spline.lags(fit)
    middle = _middle(travel, np.abs(evidence.peaks))
    sections = [
        Section(evidence.times[run[0]], evidence.times[run[-1]], shift - fit[count])
        for run, shift in zip(runs, fit[count:], strict=True)
    ]
    return Clock(spline.knots, fit[:count] + fit[count] + middle, sections, travel - middle, scatter)


def _middle(lags: Array, weights: Array) -> float:
    weights = weights * (np.abs(lags - weighted_quantile(lags, weights + TINY)) < 2 * MAX_TRAVEL) + TINY
    return (weighted_quantile(lags, weights, 0.1) + weighted_quantile(lags, weights, 0.9)) / 2


def _graduated(spline: Spline, evidence: Evidence, weights: Array) -> Array:
    """A curve without steps. Short links set it first, so that those across a dropout never come to fit."""
    spans = evidence.spans
    shortest = max(SPANS[0], weighted_quantile(spans, weights, 0.05))
    drift = weighted_quantile(evidence.changes / spans, weights * (spans <= shortest))
    fit = np.append(drift * spline.knots, 0)
    for longest in SPANS:
        for _ in range(2):
            fitting = weights * biweight(spline.residuals(fit)) * (spans <= max(longest, shortest))
            fit = spline.improved(fit, fitting, FIRST_WANDER)
    return fit


def supported(evidence: Evidence, fits: Array) -> Array:
    """For each block, whether the links that fit pass over it. Over a dropout none does."""
    count, weights = len(evidence.times), link_weights(evidence)

    def passing(weights: Array) -> Array:
        starting, ending = (np.bincount(at, weights, count + 1) for at in (evidence.earlier + 1, evidence.later))
        return np.cumsum(starting - ending)[:count]

    # Near a dropout the long links all fail, and between two talkers' turns the short ones do.
    near = weights / (evidence.later - evidence.earlier) ** 4
    by_all, by_near = (passing(w * fits) > MIN_SUPPORT * passing(w) + 1e-6 for w in (weights, near))
    return by_all | by_near


def _sections(evidence: Evidence, residuals: Array, lags: Array) -> tuple[list[range], Array]:
    """The runs of blocks between dropouts, and the shift of each. `lags` are the blocks', less the smooth curve."""
    fits = np.abs(residuals) < TOLERANCE
    breaks = [-1, *np.flatnonzero(~supported(evidence, fits)).tolist(), len(lags)]
    runs = [range(a + 1, b) for a, b in pairwise(breaks) if b - a > MIN_BLOCKS] or [range(len(lags))]
    kept, shifts, block_shifts = runs[:1], [0.0], np.full(len(lags), np.nan)
    block_shifts[runs[0]] = 0
    for run in runs[1:]:
        entering = (evidence.later >= run.start) & (evidence.later < run.stop)
        offered = np.where(entering, residuals + block_shifts[evidence.earlier], np.nan) - shifts[-1]
        step = _linked_step(evidence, offered, fits)
        if step is None:
            heights = np.abs(evidence.peaks)
            step = _middle(lags[run], heights[run]) - _middle(lags[kept[-1]], heights[kept[-1]])
            step = step if abs(step) > 2 * MAX_TRAVEL and heights[run].any() else 0
        if abs(step) < MIN_STEP:
            kept[-1] = range(kept[-1].start, run.stop)
        else:
            kept.append(run)
            shifts.append(shifts[-1] + step)
        block_shifts[run] = shifts[-1]
    return kept, np.array(shifts)


def _linked_step(evidence: Evidence, offered: Array, fits: Array) -> float | None:
    """The step that most links agree on, of those that have the same talker at both ends. The others offer NaN."""
    usual = weighted_quantile(evidence.similarity, fits.astype(float))
    same = np.abs(evidence.gains[evidence.later] - evidence.gains[evidence.earlier]) < SAME_GAIN_DB
    usable = np.flatnonzero(same & (evidence.similarity > SAME_SIMILARITY * usual) & ~np.isnan(offered))
    if len(usable) < MIN_BLOCKS:
        return None
    usable = usable[np.argsort(offered[usable])]
    steps, totals = offered[usable], np.cumsum(np.append(0, link_weights(evidence)[usable]))
    first, last = np.searchsorted(steps, [steps - TOLERANCE / 2, steps + TOLERANCE / 2])
    best = (totals[last] - totals[first]).argmax()
    return float(np.median(steps[first[best] : last[best]])) if last[best] - first[best] >= MIN_BLOCKS else None
