"""Steps in a channel's gain. Its noise floor and every talker step by as much, and no other mic's do."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bss_cli.core.kernels.arrays import Array, percentile
from bss_cli.core.pipeline.align.junction import REACH, junction
from bss_cli.core.pipeline.align.mishaps.envelopes import FRAME_RATE, Envelopes
from bss_cli.core.pipeline.align.mishaps.mended import GainStep, Mended
from bss_cli.core.signal.recording import Recording
from bss_cli.core.signal.section import Section
from bss_cli.core.signal.smoothing import moving_mean

WINDOW, MAX_WINDOWS, MIN_WINDOWS = 2 * FRAME_RATE, 1000, 2  # frames that show a floor; in all, and between two steps
QUIETEST = 0.15  # the share of the frames that show it
PAUSE_DB, PAUSED = 4, 30  # a window with a pause is so near the lowest floor, or among so many percent
LOWEST = 3  # percent of the frames
MIN_STEP_DB = 2
PENALTY = 20  # of a change point, in variances of the floor
MIN_SCORE = 5
MAX_TRIED, MAX_REFUTED = 24, 3  # the best are tried first, until so many have been no step of gain


class _Candidate(NamedTuple):
    """A step in a channel's noise floor, beside another channel's."""

    score: float  # in deviations
    channel: int
    other: int
    db: float
    frames: tuple[int, int, int]  # the start of what lies before it, the step, and the end of what follows


def gain_steps(recording: Recording, envelopes: Envelopes, present: Array) -> list[GainStep]:
    """`present` is `(channels, frames)`. The clearest step is undone first, and then the search begins again."""
    levels, steps, tried = envelopes.levels.copy(), list[GainStep](), list[_Candidate]()
    # The nearest channel may be of the same stereo track, and step with it.
    pairs = [
        (k, j) for k, near in enumerate(map(envelopes.partners, range(len(levels)))) for j in {*near[:1], *near[-1:]}
    ]
    refuted, candidates = 0, None
    while refuted < MAX_REFUTED and len(tried) < MAX_TRIED:
        if candidates is None:
            candidates = sorted(each for pair in pairs for each in _candidates(levels, present, *pair))
        while candidates and any(_is_same(candidates[-1], each) for each in tried):
            candidates.pop()
        if not candidates:
            break
        tried.append(best := candidates.pop())
        if db := _confirmed(Mended(recording, steps=steps), best, envelopes.seconds):
            for channel, sign in _stepping(levels, present, best):
                steps = sorted([*steps, GainStep(channel, best.frames[1] * envelopes.seconds, sign * db)])
                levels[channel, best.frames[1] :] -= sign * db
            candidates = None
        else:
            refuted += 1
    return steps


def _is_same(one: _Candidate, other: _Candidate) -> bool:
    return {*one[1:3]} == {*other[1:3]} and abs(one.frames[1] - other.frames[1]) < WINDOW


def _confirmed(recording: Recording, step: _Candidate, frame_seconds: float) -> float:
    """The size of the step in dB if the talkers, who have not moved, step as the floor does. Otherwise zero."""
    start, at, stop = (frame * frame_seconds for frame in step.frames)
    other, own = (Section(recording, 0, recording.samples, [k]) for k in (step.other, step.channel))
    found = junction(other, own, (start, at), (at, stop))
    clear = abs(found.gain_db) > max(MIN_STEP_DB, 2 * found.scatter_db)
    if not (found.is_unmoved() and clear and _agree(step.db, found.gain_db)):
        return 0
    return float(np.average([found.gain_db, step.db], weights=[(step.db / step.score) ** 2, found.scatter_db**2]))


def _stepping(levels: Array, present: Array, step: _Candidate) -> list[tuple[int, int]]:
    """The channels that go with one side of a step, each with its sign: the fewer, or else those whose floor moves."""
    start, at, stop = step.frames
    usable = np.flatnonzero(present[:, start:at].mean(1) * present[:, at:stop].mean(1) > 0.5).tolist()
    usable = sorted({*usable, step.channel, step.other})
    sides = slice(max(start, at - REACH * FRAME_RATE), at), slice(at, min(stop, at + REACH * FRAME_RATE))
    moves = {k: np.diff([percentile(levels[k, side][present[k, side]], LOWEST) for side in sides])[0] for k in usable}
    own = [k for k in usable if abs(moves[k] - moves[step.channel]) < abs(moves[k] - moves[step.other])]
    rest = [k for k in usable if k not in own]
    is_own = (len(own), -abs(moves[step.channel])) < (len(rest), -abs(moves[step.other]))
    return [(k, 1) for k in own] if is_own else [(k, -1) for k in rest]


def _candidates(levels: Array, present: Array, channel: int, other: int) -> Iterator[_Candidate]:
    frames = np.flatnonzero(present[channel] & present[other])
    size, levels = max(WINDOW, len(frames) // MAX_WINDOWS), levels[[other, channel]][:, frames]
    if (count := len(frames) // size) < 2 * MIN_WINDOWS:
        return
    floors = _floors(levels[:, : count * size].reshape(2, count, size))
    # Unless the two hear alike, only windows with a pause will do. The other channel tells which those are.
    alike = np.abs(np.diff(floors[1] - floors[0])).mean() < MIN_STEP_DB
    paused = alike | (floors[0] <= max(percentile(floors[0], 5) + PAUSE_DB, percentile(floors[0], PAUSED)))
    balances, firsts = (floors[1] - floors[0])[paused], size * np.flatnonzero(paused)
    edges = _change_points(balances) if len(firsts) >= 2 * MIN_WINDOWS and np.ptp(balances) > MIN_STEP_DB else []
    for first, at, last in zip(edges, edges[1:], edges[2:], strict=False):
        sides = balances[first:at], balances[at:last]
        db = float(percentile(sides[1], 50) - percentile(sides[0], 50))
        score = abs(db) / np.sqrt(sum((side.var() + 1) / len(side) for side in sides))
        if abs(db) >= MIN_STEP_DB and score > MIN_SCORE:
            start, stop = firsts[first] if first else 0, firsts[last - 1] + size if last < len(firsts) else len(frames)
            doubt = firsts[at - 1] - start, firsts[at] + size - start
            step = start + _instant((levels[1] - levels[0])[start:stop], *doubt)
            # Where pauses are few, the windows' floors also step when someone else speaks. The lowest levels do not.
            lowest = percentile(levels[:, step:stop], LOWEST) - percentile(levels[:, start:step], LOWEST)
            if _agree(db, lowest[1] - lowest[0]):
                times = frames[np.array([start, step, stop - 1])].tolist()
                yield _Candidate(float(score), channel, other, db, tuple(times))


def _agree(db: float, other_db: float) -> bool:
    return abs(db - other_db) < abs(other_db) / 2


def _floors(levels: Array) -> Array:
    """`(2, windows)`: a pair's levels in the frames that are quietest in both, from `(2, windows, frames)`."""
    quietest = np.argsort(levels.sum(0))[None, :, : max(round(QUIETEST * levels.shape[2]), 1)]
    return np.take_along_axis(levels, quietest, 2).mean(2)


def _change_points(series: Array) -> list[int]:
    """The edges of the best partition into constant segments (Jackson et al., 2005), with both ends."""
    smooth = percentile(sliding_window_view(np.pad(series, 1, "reflect"), 3), 50).astype(float)  # without lone outliers
    deviation = max(percentile(np.abs(np.diff(series)), 50), MIN_STEP_DB / 4)
    totals, costs = np.append(0, np.cumsum(smooth / deviation)), np.append(0, np.full(len(series), np.inf))
    starts = np.zeros(len(totals), int)
    for stop in range(MIN_WINDOWS, len(totals)):
        tried = np.arange(stop - MIN_WINDOWS + 1)
        options = costs[tried] - (totals[stop] - totals[tried]) ** 2 / (stop - tried) + PENALTY
        starts[stop], costs[stop] = options.argmin(), options.min()
    edges = [len(series)]
    while edges[0]:
        edges.insert(0, int(starts[edges[0]]))
    return edges


def _instant(balance: Array, first: int, last: int) -> int:
    """The frame between two at which the balance passes from its histogram before them to that after them."""
    cells = np.round(balance - balance.min()).astype(int)
    counts = [np.bincount(side, minlength=cells.max() + 1) / len(side) for side in (cells[:first], cells[last:])]
    before, after = np.log(moving_mean(np.array(counts), 1) + 1e-3)
    return first + int(np.cumsum(np.append(0, (before - after)[cells[first:last]])).argmax())
