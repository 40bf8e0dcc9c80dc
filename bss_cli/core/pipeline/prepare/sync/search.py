"""The rough lag all along two tracks: onsets propose it, the waveforms confirm it, and it is followed from there."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bss_cli.core.kernels.arrays import TINY, ceil_div
from bss_cli.core.pipeline.prepare.sync.onsets import HOP, Onsets, candidates
from bss_cli.core.pipeline.prepare.sync.views import RATE, samples_of, whitened
from bss_cli.core.runtime.threads import each
from bss_cli.core.signal.recording import Recording

SLICE, SLICES = 4000, 16  # a slice is short enough that drift does not blur it
STRETCH = SLICE * SLICES
REACH = 2096  # samples to each side of the expected lag
MAX_DRIFT, DRIFT_STEP = 600e-6, 20e-6
MIN_SCORE = 8.0  # standard deviations; unrelated tracks reach about 6
MAX_PASSAGES, PASSAGE = 32, 3  # passages whose onsets are looked up in one search, and the stretches in each
CANDIDATES, MAX_TRIES = 3, 12  # per passage, and per search
MAX_MISSES = 4  # stretches in a row, after which the lag counts as lost


class Fix(NamedTuple):
    """The lag in the middle of one stretch of the reference."""

    stretch: int
    lag: float  # in samples
    drift: float
    score: float

    @property
    def sample(self) -> float:
        return (self.stretch + 0.5) * STRETCH

    def lag_at(self, stretch: int) -> float:
        return self.lag + self.drift * STRETCH * (stretch - self.stretch)


class Search:
    def __init__(self, reference: Recording, track: Recording, onsets: tuple[Onsets, Onsets]) -> None:
        """Both are low views."""
        self._reference, self._track, self._onsets = reference, track, onsets

    def fixes(self) -> list[Fix]:
        """In order of time. After a long dropout, the parts that are left on each side are searched anew."""
        found: list[Fix] = []
        left = [(range(ceil_div(self._reference.samples, STRETCH)), range(self._track.samples))]
        while left:
            stretches, samples = left.pop()
            if stretches and len(samples) > RATE // 2 and (seed := self._seed(stretches, samples)):
                earlier = self._followed(seed, range(seed.stretch - 1, stretches.start - 1, -1))
                run = [*reversed(earlier), seed, *self._followed(seed, range(seed.stretch + 1, stretches.stop))]
                first, last = run[0], run[-1]
                left.append(
                    (range(stretches.start, first.stretch), range(samples.start, int(first.sample + first.lag)))
                )
                left.append((range(last.stretch + 1, stretches.stop), range(int(last.sample + last.lag), samples.stop)))
                found += run
        return sorted(found)

    def _seed(self, stretches: range, samples: range) -> Fix | None:
        """A fix in one of `stretches`, that lies among these `samples` of the track."""
        for stretch, lag in self._proposals(stretches, samples):
            near = [k for k in range(stretch, stretch + PASSAGE) if k in stretches]
            tried = (self._probe(k, lag, 0, MAX_DRIFT) for k in near)
            if fix := max(filter(None, tried), key=lambda fix: fix.score, default=None):
                return fix
        return None

    def _proposals(self, stretches: range, samples: range) -> list[tuple[int, float]]:
        """Passages with a lag for each, best first. Music repeats itself, so passages that agree add up."""
        ours, theirs = (onsets.changes for onsets in self._onsets)
        first, frames = max(samples.start, 0) // HOP, STRETCH // HOP
        theirs = theirs[:, first : samples.stop // HOP]
        # A short track may lie anywhere in a long reference, so then every passage is looked up.
        step = max(min(len(stretches) // MAX_PASSAGES, len(samples) // STRETCH // 4), PASSAGE - 1)

        def looked_up(stretch: int) -> list[tuple[int, float, float]]:
            passage = ours[:, stretch * frames : min(stretch + PASSAGE, stretches.stop) * frames]
            found = candidates(passage, theirs, CANDIDATES) if passage.size else []
            return [(stretch, (first + frame - stretch * frames) * HOP, score) for frame, score in found]

        rows = [row for rows in each(looked_up, stretches[::step]) for row in rows]
        where, lags, scores = np.reshape(rows, (-1, 3)).T
        agree = np.abs(lags - lags[:, None]) <= REACH / 2 + MAX_DRIFT * STRETCH * np.abs(where - where[:, None])
        best = np.argsort(-(agree @ scores**2) * scores, kind="stable")[:MAX_TRIES]
        return [(int(where[k]), float(lags[k])) for k in best]

    def _followed(self, fix: Fix, stretches: range) -> list[Fix]:
        run = []
        for stretch in stretches:
            if abs(stretch - fix.stretch) > MAX_MISSES:
                break
            if found := self._probe(stretch, fix.lag_at(stretch), fix.drift, 2 * DRIFT_STEP):
                run.append(fix := found)
        return run

    def _probe(self, stretch: int, lag: float, drift: float, drift_reach: float) -> Fix | None:
        """The peak of the whitened cross-ambiguity function near this lag and drift, if it is clear."""
        start, size = stretch * STRETCH, SLICE + 2 * REACH
        ours = whitened(samples_of(self._reference, start, STRETCH)).reshape(SLICES, SLICE)
        theirs = whitened(samples_of(self._track, start + round(lag) - REACH, STRETCH + 2 * REACH))
        cross = np.fft.rfft(sliding_window_view(theirs, size)[::SLICE]) * np.fft.rfft(ours, size).conj()
        correlations = np.fft.irfft(cross)[:, : 2 * REACH + 1]

        drifts = drift + np.arange(-drift_reach, drift_reach + DRIFT_STEP / 2, DRIFT_STEP)
        shifts = np.round(np.outer(drifts, np.arange(SLICES) - (SLICES - 1) / 2) * SLICE).astype(int)
        margin = np.abs(shifts).max()
        shifted = sliding_window_view(correlations, 2 * (REACH - margin) + 1, axis=1)
        ambiguity = np.array([shifted[np.arange(SLICES), margin + row].sum(0) for row in shifts])
        row, column = np.unravel_index(np.abs(ambiguity).argmax(), ambiguity.shape)
        # Any two clicks match, so the slice that adds the most is left out.
        shares = shifted[np.arange(SLICES), margin + shifts[row], column] * np.sign(ambiguity[row, column])
        score = float((shares.sum() - shares.max()) / (ambiguity[row].std() + TINY))
        if score < MIN_SCORE:
            return None
        return Fix(stretch, round(lag) + int(column + margin) - REACH, float(drifts[row]), score)
