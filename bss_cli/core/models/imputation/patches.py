"""A recording in which no mic is absent. Each gap is predicted once, and kept."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

import numpy as np

from bss_cli.core.kernels.arrays import Array, spans, spread
from bss_cli.core.models.imputation.imputer import Imputer
from bss_cli.core.models.interface import Problem
from bss_cli.core.signal.excerpt import MIN_COMPLETE, PASSAGE, Excerpt, Passages, Span
from bss_cli.core.signal.recording import Derived, Recording
from bss_cli.core.signal.section import Section
from bss_cli.core.signal.spooled import Spooled

MAX_PREDICTORS = 4
LEARNT, ENOUGH, TOO_FEW = 100, 20, 1.5  # seconds in which the absent mics and their predictors all worked
BLOCK, FADE = 20, 0.02  # seconds

Gaps = Mapping[int, Sequence[Span]]  # by channel


def filled(problem: Problem, gaps: Gaps, wanted: Gaps, *, own_only: bool = False) -> Problem:
    """Every mic has its `gaps`, of which the `wanted` are filled. Its passages leave them out while enough remains.

    With `own_only` they are close mics, and each gets only its own talker.
    """
    together: dict[tuple[Span, ...], list[int]] = {}
    for channel, ranges in wanted.items():
        if ranges:
            together.setdefault(tuple(ranges), []).append(channel)
    patches = [_Patch(problem, channels, ranges, gaps, own_only) for ranges, channels in together.items()]
    centred = _Patched(problem.centred, patches, np.zeros_like(problem.offset))
    too_few = problem.passages.excerpt(LEARNT).muted > 1 - MIN_COMPLETE  # A filled mic misleads less than a silent one.
    return replace(
        problem,
        recording=_Patched(problem.recording, patches, problem.offset),
        centred=centred,
        passages=Passages(centred) if too_few and not own_only else problem.passages,
        absent=sorted(span for ranges in together for span in ranges),
    )


class _Patch:
    """The audio of some `channels` in the `ranges` that they all lack, each with a fade to either side."""

    def __init__(
        self, problem: Problem, channels: list[int], ranges: Sequence[Span], gaps: Gaps, own_only: bool
    ) -> None:
        self._problem, self._gaps, self._own_only, self.channels = problem, gaps, own_only, channels
        recording, self._imputers = problem.centred, dict[tuple[int, ...], Imputer]()
        self.fade = round(FADE * recording.rate)
        self.ranges = [(start - self.fade, stop + self.fade) for start, stop in ranges]
        self._starts = [0, *accumulate(stop - start for start, stop in self.ranges)]
        like = Excerpt(Section(recording, 0, recording.samples, channels), self.ranges)
        self._audio = Spooled((block for span in self.ranges for block in self._blocks(*span)), like)
        self._imputers.clear()

    def lay_over(self, audio: Array, start: int, offset: Array) -> None:
        """Into a block of all the channels, which begins at sample `start`."""
        for (first, last), origin in zip(self.ranges, self._starts, strict=False):
            if (low := max(first, start)) < (high := min(last, start + audio.shape[1])):
                times, where = np.arange(low, high), (self.channels, slice(low - start, high - start))
                share = np.minimum(np.minimum(times - first, last - 1 - times) / self.fade, 1)
                patch = self._audio.read(origin + low - first, origin + high - first) + offset[self.channels, None]
                audio[where] += share * (patch - audio[where])

    def _blocks(self, start: int, stop: int) -> Iterator[Array]:
        """The predictors change wherever another mic comes or goes."""
        recording = self._problem.centred
        others = {k: ranges for k, ranges in self._gaps.items() if k not in self.channels}
        edges = {start, stop} | {
            edge for ranges in others.values() for span in ranges for edge in span if start < edge < stop
        }
        for first, last in pairwise(sorted(edges)):
            present = [k for k, ranges in others.items() if not any(a < last and first < b for a, b in ranges)]
            predictors = self._predictors(present)
            for low, high in spans(last - first, BLOCK * recording.rate):
                if predictors and last > 0 and first < recording.samples:
                    inputs = Section(recording, 0, recording.samples, predictors)
                    inside = max(first + low, 0), min(first + high, recording.samples)
                    block = self._imputer(predictors)(inputs, *inside)
                    yield np.pad(block, ((0, 0), (inside[0] - first - low, first + high - inside[1])))
                else:
                    yield np.zeros((len(self.channels), high - low))

    def _predictors(self, present: list[int]) -> tuple[int, ...]:
        """Those that worked beside the absent mics for longest, as many as leave enough to learn from."""
        rate, chosen = self._problem.centred.rate, list[int]()
        nearness = np.abs(self._problem.covariance[self.channels]).max(0)
        for k in sorted(present, key=lambda k: (-min(_total(self._complete([k])), ENOUGH * rate), -nearness[k])):
            needed = min(ENOUGH * rate, _total(self._complete(chosen)) / 2) if chosen else TOO_FEW * rate
            if len(chosen) < MAX_PREDICTORS and _total(self._complete([*chosen, k])) >= max(needed, TOO_FEW * rate):
                chosen.append(k)
        return tuple(sorted(chosen))

    def _complete(self, predictors: Sequence[int]) -> list[Span]:
        """The ranges in which they and the absent mics all worked."""
        gaps, ranges, start = sorted(span for k in (*self.channels, *predictors) for span in self._gaps[k]), [], 0
        for first, last in (*gaps, (self._problem.centred.samples,) * 2):
            ranges += [(start, first)] * (start < first)
            start = max(start, last)
        return ranges

    def _imputer(self, predictors: tuple[int, ...]) -> Imputer:
        if predictors not in self._imputers:
            recording, complete = self._problem.centred, self._complete(predictors)
            varied = self._problem.passages.excerpt(LEARNT)  # It has even those who seldom speak.
            ranges = [(max(a, c), min(b, d)) for a, b in varied.ranges for c, d in complete if a < d and c < b]
            if _total(ranges) < min(_total(complete), varied.samples) / 2:
                size = PASSAGE * recording.rate
                pieces = [(start + a, start + b) for start, stop in complete for a, b in spans(stop - start, size)]
                ranges = list(map(tuple, spread(np.array(pieces), int(varied.seconds // PASSAGE) + 1).tolist()))
            excerpt = Excerpt(Section(recording, 0, recording.samples, [*predictors, *self.channels]), ranges)
            self._imputers[predictors] = Imputer(excerpt, len(predictors), varied.top_hz, own_only=self._own_only)
        return self._imputers[predictors]


def _total(ranges: Sequence[Span]) -> int:
    return sum(stop - start for start, stop in ranges)


class _Patched(Derived):
    def __init__(self, recording: Recording, patches: Sequence[_Patch], offset: Array) -> None:
        super().__init__(recording)
        self._recording, self._patches, self._offset = recording, patches, offset

    def _read(self, start: int, stop: int) -> Array:
        audio = np.array(self._recording.read(start, stop))
        for patch in self._patches:
            patch.lay_over(audio, start, self._offset)
        return audio
