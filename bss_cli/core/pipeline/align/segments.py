"""Divide the blocks at the dropouts, and find the step that each one makes in the lag.

The lag also steps when another person starts to talk. So a step is measured between blocks of one talker.
"""

from itertools import pairwise

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.pipeline.align.links import MAX_TRAVEL, TOLERANCE, bridged, midway, weighted_quantile
from bss_cli.core.pipeline.align.signatures import Evidence

MIN_STEP = 0.3e-3
SAME_GAIN_DB, SAME_SIMILARITY = 6, 0.7  # within which one talker is heard at both ends of a link
MIN_LINKS = 3  # that agree on a step


def find_segments(evidence: Evidence, residuals: Array, lags: Array) -> tuple[list[range], Array]:
    """The runs of blocks between dropouts, and each one's shift.

    The links' `residuals` and the blocks' `lags` are what a curve without steps leaves.
    """
    held = bridged(evidence, residuals)
    # Links pass over two dropouts that undo each other, so a lag that leaps also ends a run.
    leaps = np.pad(np.abs(lags[2:] - lags[:-2]) > 2 * MAX_TRAVEL, 1)[: len(lags)]
    breaks = [-1, *np.flatnonzero(~held | leaps).tolist(), len(lags)]
    runs = [range(before + 1, after) for before, after in pairwise(breaks) if after > before + 1]
    if not runs:
        return [range(len(lags))], np.zeros(1)
    votes = _Votes(evidence, residuals)
    votes.settle(runs, lags, held)

    segments, shifts = runs[:1], [votes.shifts[runs[0].start]]
    for run in runs[1:]:
        shift = votes.shifts[run.start]
        if abs(shift - shifts[-1]) < MIN_STEP:
            segments[-1] = range(segments[-1].start, run.stop)
        else:
            last, first = votes.border(range(segments[-1].stop, run.start), shifts[-1], shift)
            segments[-1:] = range(segments[-1].start, last + 1), range(first, run.stop)
            shifts.append(shift)
    return segments, np.array(shifts) - shifts[0]


class _Votes:
    """What the links say of a block's shift, given those that are settled."""

    def __init__(self, evidence: Evidence, residuals: Array) -> None:
        self._evidence, self.shifts = evidence, np.full(len(evidence.times), np.nan)
        fits = 1.0 * (np.abs(residuals) < TOLERANCE)
        usual, self._high = (weighted_quantile(evidence.similarity, fits, share) for share in (0.5, 0.8))
        same = np.abs(evidence.gains[evidence.later] - evidence.gains[evidence.earlier]) < SAME_GAIN_DB
        self._one_talker = same & (evidence.similarity > SAME_SIMILARITY * usual)
        # Each link votes at both of its ends, and the votes are sorted by the block that they are for.
        blocks = np.append(evidence.later, evidence.earlier)
        order = np.argsort(blocks, kind="stable")
        self._blocks, self._links = blocks[order], np.tile(np.arange(len(residuals)), 2)[order]
        self._voters = np.append(evidence.earlier, evidence.later)[order]
        self._steps = np.append(residuals, -residuals)[order]

    def settle(self, runs: list[range], lags: Array, held: Array) -> None:
        """Spread from the longest run along the links. Where none leads on, go by the lags themselves."""
        self.shifts[max(runs, key=len)] = 0
        while unsettled := [run for run in runs if np.isnan(self.shifts[run.start])]:
            for run in unsettled:
                self.shifts[run] = self._elected(run)
            if np.isnan(self.shifts[[run.start for run in unsettled]]).all():
                known = ~np.isnan(self.shifts[[run.start for run in runs]])
                k = int(np.argmax(known[1:] != known[:-1]))
                settled, run = (runs[k], runs[k + 1]) if known[k] else (runs[k + 1], runs[k])
                step = 0 if held[runs[k].stop : runs[k + 1].start].all() else self._plain_step(settled, run, lags)
                self.shifts[run] = self.shifts[settled.start] + step

    def border(self, between: range, before: float, after: float) -> tuple[int, int]:
        """The last block that has the shift `before`, and the first that has `after`."""
        leads = [self._weight(block, before) - self._weight(block, after) for block in between]
        totals = np.cumsum([0, *leads])
        best = np.flatnonzero(totals == totals.max())
        return between.start + int(best[0]) - 1, between.start + int(best[-1])

    def _cast(self, run: range) -> tuple[Array, Array]:
        """The shifts that are voted for, in order, and the links that do so."""
        chosen = slice(*np.searchsorted(self._blocks, [run.start, run.stop]))
        shifts = self._steps[chosen] + self.shifts[self._voters[chosen]]
        order = np.argsort(shifts)[: np.isfinite(shifts).sum()]
        return shifts[order], self._links[chosen][order]

    def _weight(self, block: int, shift: float) -> float:
        shifts, links = self._cast(range(block, block + 1))
        return float(self._evidence.weights[links] @ (np.abs(shifts - shift) < TOLERANCE))

    def _elected(self, run: range) -> float:
        """The shift that most links within one talker agree on, or NaN if too few do."""
        shifts, links = self._cast(run)
        shifts, links = shifts[self._one_talker[links]], links[self._one_talker[links]]
        if len(shifts) < MIN_LINKS:
            return np.nan
        totals = np.cumsum(np.append(0, self._evidence.weights[links]))
        first, last = np.searchsorted(shifts, [shifts - TOLERANCE / 2, shifts + TOLERANCE / 2])
        best = (totals[last] - totals[first]).argmax()
        agreeing = slice(first[best], last[best])
        if len(shifts[agreeing]) < MIN_LINKS:
            return np.nan
        shift, settled = float(np.median(shifts[agreeing])), self.shifts[np.isfinite(self.shifts)]
        nearest = float(settled[np.abs(settled - shift).argmin()])
        unchanged = self._evidence.similarity[links[agreeing]].max() >= self._high
        # Another talker, or one who has moved, can feign a step of up to the sound's travel.
        return nearest if abs(shift - nearest) < (MIN_STEP if unchanged else MAX_TRAVEL) else shift

    def _plain_step(self, settled: range, run: range, lags: Array) -> float:
        """The change of lag, if it is more than another talker could make."""
        heights = np.abs(self._evidence.peaks)
        step = midway(lags[run], heights[run]) - midway(lags[settled], heights[settled])
        clear = heights[run].any() and heights[settled].any()
        return step if abs(step) > (2 if clear else 8) * MAX_TRAVEL else 0
