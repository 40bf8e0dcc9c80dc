"""Match one track with another, from the quick check to the time map."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bss_cli.core.pipeline.align.clock import fit_clock
from bss_cli.core.pipeline.align.dropouts import located_pieces
from bss_cli.core.pipeline.align.in_step import is_travel, quick_check, slip_limit
from bss_cli.core.pipeline.align.links import weighted_quantile
from bss_cli.core.pipeline.align.onsets import Onsets
from bss_cli.core.pipeline.align.search import WINDOW, Fix, Search
from bss_cli.core.pipeline.align.signatures import BLOCK, Evidence, measure
from bss_cli.core.pipeline.align.views import RATE, Mono, low_view
from bss_cli.core.runtime.progress import Progress, part_of
from bss_cli.core.signal.recording import Recording
from bss_cli.core.signal.warping import Piece, TimeMap

SAME_SHIFT = RATE // 50  # a block that is read this far from its lag loses little
SEARCHED = 0.5  # of the progress bar
INVERTED_SHARE = 0.7  # of the blocks


class Views:
    """A recording in the forms that matching needs."""

    def __init__(self, recording: Recording, time_map: TimeMap | None = None) -> None:
        self.mono = Mono(recording)
        self.low = low_view(self.mono)
        self.view = low_view(self.low, time_map)
        self.onsets = Onsets(self.view)


@dataclass(frozen=True)
class Match:
    time_map: TimeMap | None  # from the reference's clock to the track; None if they are in step
    seconds: float  # of the track that they were found to share
    inverted: bool


def match(reference: Views, track: Views, progress: Progress) -> Match | None:
    """None if they share no sound."""
    if evidence := quick_check(reference.view, track.view):
        return _match(None, min(reference.view.seconds, track.view.seconds), evidence)
    fixes = Search(reference.view, track.view, (reference.onsets, track.onsets)).fixes(part_of(progress, 0, SEARCHED))
    if not fixes:
        return None
    drift = weighted_quantile(np.array([fix.drift for fix in fixes]), np.array([fix.score for fix in fixes]))
    steadied = low_view(track.low, TimeMap.linear(drift=drift))
    evidence = measure(reference.view, steadied, _plan(fixes, drift), part_of(progress, SEARCHED, 1))
    if not (evidence.peaks.any() or evidence.weights.any()):
        return None
    time_map = _time_map(reference.view, track.mono, evidence, drift)
    return _match(time_map, len(fixes) * WINDOW / RATE, evidence)


def _match(time_map: TimeMap | None, seconds: float, evidence: Evidence) -> Match:
    """The echo of a feed is late by an unknown time, so a mic that hears all of the track is the better match."""
    shared = seconds * (1 - float(evidence.unshared[1]))
    return Match(time_map, shared, bool(np.mean(evidence.peaks < 0) > INVERTED_SHARE))


def _plan(fixes: Sequence[Fix], drift: float) -> list[tuple[int, list[int]]]:
    """For each block, the lags of the fixes around it, in a view of the track that is rid of `drift`."""
    samples = np.array([fix.sample for fix in fixes])
    lags = [round(fix.position / (1 + drift) - fix.sample) for fix in fixes]
    plan = []
    for start in range(max(int(samples[0]) - 2 * WINDOW, 0), int(samples[-1]) + 2 * WINDOW, BLOCK):
        after, shifts = int(np.searchsorted(samples, start + BLOCK / 2)), list[int]()
        for lag in lags[max(after - 1, 0) : after + 1]:
            if all(abs(lag - shift) > SAME_SHIFT for shift in shifts):
                shifts.append(lag)
        plan.append((start, shifts))
    return plan


def _time_map(reference: Recording, mono: Recording, evidence: Evidence, drift: float) -> TimeMap | None:
    """`evidence` is of a view of `mono` that is rid of `drift`."""
    clock = fit_clock(evidence)
    smooth = TimeMap(clock.knots, (clock.knots + clock.lags) * (1 + drift))
    lags = smooth.positions - smooth.times
    if len(clock.segments) == 1 and np.ptp(lags) < slip_limit(evidence, clock.scatter):
        offset = round(lags.mean() * mono.rate) / mono.rate
        return None if is_travel(evidence, clock.travel + lags[0]) else TimeMap.linear(offset)
    segments = [segment._replace(shift=segment.shift * (1 + drift)) for segment in clock.segments]
    pieces, first_lag = located_pieces(reference, mono, smooth, segments), float(smooth.position(0, Piece()))
    if is_travel(evidence, clock.travel + first_lag):  # They were started together, so the delays are the sound's.
        return TimeMap(smooth.times, smooth.positions, pieces).delayed(first_lag / smooth.speed)
    return TimeMap(smooth.times, smooth.positions, pieces)
