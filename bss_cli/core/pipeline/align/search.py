"""The rough lag all along two tracks: onsets propose it, the waveforms confirm it, and it is followed from there."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bss_cli.core.kernels.arrays import TINY, Array, ceil_div, power
from bss_cli.core.pipeline.align.onsets import HOP, Onsets, candidates
from bss_cli.core.pipeline.align.views import samples_of, whitened
from bss_cli.core.runtime.progress import Progress
from bss_cli.core.runtime.threads import each
from bss_cli.core.signal.convolution import correlate
from bss_cli.core.signal.recording import Recording

SLICE, SLICES = 4000, 16  # a slice is short enough that drift does not blur it
WINDOW = SLICE * SLICES
REACH = 2096  # samples to each side of the expected lag
WHITENING = 2048  # its frame
REVERB = 1000  # lags over which a room spreads most of the correlation
MAX_DRIFT, DRIFT_STEP = 600e-6, 20e-6
MIN_SCORE = 8.0  # standard deviations; unrelated tracks reach about 6
MAX_PASSAGES, PASSAGE = 32, 3  # passages whose onsets are looked up in one search, and the windows in each
CANDIDATES, MAX_TRIES = 3, 12  # per passage, and per search
MIN_LEFT = 1  # windows in both tracks, for a further search
MAX_MISSES = 4  # windows in a row, after which the lag counts as lost


class Fix(NamedTuple):
    """The lag in the middle of one window of the reference."""

    window: int
    lag: float  # in samples
    drift: float
    score: float

    @property
    def sample(self) -> float:
        return (self.window + 0.5) * WINDOW

    @property
    def position(self) -> int:
        """The same sample in the track."""
        return int(self.sample + self.lag)

    def lag_at(self, window: int) -> float:
        return self.lag + self.drift * WINDOW * (window - self.window)


class Search:
    def __init__(self, reference: Recording, track: Recording, onsets: tuple[Onsets, Onsets]) -> None:
        """Both are low views."""
        self._reference, self._track, self._onsets = reference, track, onsets

    def fixes(self, progress: Progress) -> list[Fix]:
        """In order of time. After a long dropout, the parts that are left on each side are searched anew."""
        found: list[Fix] = []
        count = ceil_div(self._reference.samples, WINDOW)
        left = [(range(count), range(self._track.samples), 0.0)]
        while left:
            windows, samples, expected = left.pop()
            # A scrap that is left over may match anywhere, if a jingle or a loop comes back.
            if found and min(len(windows), len(samples) // WINDOW) < MIN_LEFT:
                continue
            if windows and (seed := self._seed(windows, samples, expected)):
                begun = len(found)
                earlier = self._followed(seed, range(seed.window - 1, windows.start - 1, -1))
                for fix in chain([seed], earlier, self._followed(seed, range(seed.window + 1, windows.stop))):
                    found.append(fix)
                    progress(len(found) / count)
                first, last = min(found[begun:]), max(found[begun:])
                before, after = (
                    range(samples.start, first.position - WINDOW // 2),
                    range(last.position + WINDOW // 2, samples.stop),
                )
                left.append((range(windows.start, first.window), before, first.lag))
                left.append((range(last.window + 1, windows.stop), after, last.lag))
        return sorted(found)

    def _seed(self, windows: range, samples: range, expected: float) -> Fix | None:
        """A fix in one of `windows`, that lies among these `samples` of the track."""
        for window, lag in self._proposals(windows, samples, expected):
            near = [k for k in range(window, window + PASSAGE) if k in windows]
            near = [k for k in near if samples.start - WINDOW < k * WINDOW + lag < samples.stop]
            tried = (self._probe(k, lag, 0, MAX_DRIFT) for k in near)
            if fix := max(filter(None, tried), key=lambda fix: fix.score, default=None):
                return fix
        return None

    def _proposals(self, windows: range, samples: range, expected: float) -> list[tuple[int, float]]:
        """Passages with a lag for each, best first. Music repeats itself, so passages that agree add up."""
        ours, theirs = (onsets.changes for onsets in self._onsets)
        first, frames = max(samples.start, 0) // HOP, WINDOW // HOP
        theirs = theirs[:, first : samples.stop // HOP]
        # A short track may lie anywhere in a long reference, so then every passage is looked up.
        step = max(min(len(windows) // MAX_PASSAGES, len(samples) // WINDOW // 4), PASSAGE - 1)

        def looked_up(window: int) -> list[tuple[int, float, float]]:
            passage = ours[:, window * frames : min(window + PASSAGE, windows.stop) * frames]
            level = window * frames - first  # where it would be at no lag
            found = candidates(passage, theirs, CANDIDATES, level + int(expected) // HOP) if passage.size else []
            return [(window, (frame - level) * HOP, score) for frame, score in found]

        rows = [row for rows in each(looked_up, windows[::step]) for row in rows]
        where, lags, scores = np.reshape(rows, (-1, 3)).T
        agree = np.abs(lags - lags[:, None]) <= REACH / 2 + MAX_DRIFT * WINDOW * np.abs(where - where[:, None])
        best = np.argsort(-(agree @ scores**2) * scores, kind="stable")[:MAX_TRIES]
        return [(int(where[k]), float(lags[k])) for k in best]

    def _followed(self, fix: Fix, windows: range) -> Iterator[Fix]:
        for window in windows:
            if abs(window - fix.window) > MAX_MISSES:
                break
            if found := self._probe(window, fix.lag_at(window), fix.drift, 2 * DRIFT_STEP):
                fix = found
                yield fix

    def _probe(self, window: int, lag: float, drift: float, drift_reach: float) -> Fix | None:
        """The peak of the whitened cross-ambiguity function near this lag and drift, if it is clear."""
        start, size = window * WINDOW, SLICE + 2 * REACH
        ours = whitened(samples_of(self._reference, start, WINDOW), WHITENING).reshape(SLICES, SLICE)
        theirs = whitened(samples_of(self._track, start + round(lag) - REACH, WINDOW + 2 * REACH), WHITENING)
        correlations = correlate(sliding_window_view(theirs, size)[::SLICE], ours)

        drifts = drift + np.arange(-drift_reach, drift_reach + DRIFT_STEP / 2, DRIFT_STEP)
        shifts = np.round(np.outer(drifts, np.arange(SLICES) - (SLICES - 1) / 2) * SLICE).astype(int)
        margin = np.abs(shifts).max()
        shifted = sliding_window_view(correlations, 2 * (REACH - margin) + 1, axis=1)
        ambiguity = np.array([shifted[np.arange(SLICES), margin + row].sum(0) for row in shifts])
        energies = power(ambiguity)
        by_peak, by_energy = energies.max(1).argmax(), energies.sum(1).argmax()
        row, (score, column) = by_peak, _peak(shifted[np.arange(SLICES), margin + shifts[by_peak]])
        if score < MIN_SCORE:
            row, (score, column) = by_energy, _reverberant_peak(shifted[np.arange(SLICES), margin + shifts[by_energy]])
        if score < MIN_SCORE:
            return None
        return Fix(window, round(lag) + int(column + margin) - REACH, float(drifts[row]), score)


def _peak(correlations: Array) -> tuple[float, int]:
    """The score and the lag of the highest peak in the sum of `(slices, lags)`."""
    total = correlations.sum(0)
    best = int(np.abs(total).argmax())
    shares = correlations[:, best] * np.sign(total[best])
    # Any two clicks match, so the slice that adds the most is left out.
    return float((shares.sum() - shares.max()) / (total.std() + TINY)), best


def _reverberant_peak(correlations: Array) -> tuple[float, int]:
    """The same for mics that hear no direct sound: the range of lags in which the slices agree the most."""
    energy = power(correlations).sum(0).astype(float)
    totals = np.cumsum([power(correlations.sum(0)) - energy, energy**2], axis=1)
    agreement, variance = totals[:, REVERB:] - totals[:, :-REVERB]
    best = int(agreement.argmax())
    excess = agreement[best] - 2 * max(agreement.min(), 0)  # Steady tones agree at every lag.
    return float(excess / (2 * np.sqrt(variance[best]) + TINY)), best + REVERB // 2
