"""What may be known beside the recording: the filters, and clean speech. Checks it and scales it for a method."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bss_cli.core.kernels.arrays import Array
from bss_cli.core.models.interface import Problem
from bss_cli.core.pipeline.survey.channels import Channels
from bss_cli.core.signal.recording import Derived, Recording, require_finite
from bss_cli.errors import InputError
from bss_cli.options.limits import MAX_SOURCES, over_limit


@dataclass(frozen=True)
class Known:
    filters: Array  # (mics, sources, taps), at the recording's rate
    true_sources: Recording | None = None  # one channel per source
    training: Sequence[Recording] = ()


class _Scaled(Derived):
    def __init__(self, sources: Recording, levels: Array) -> None:
        super().__init__(sources)
        self._sources, self._levels = sources, levels

    def _read(self, start: int, stop: int) -> Array:
        block = self._sources.read(start, stop)
        require_finite(block, start, self.rate, "true sources")
        return block / self._levels[:, None]


def known_problem(problem: Problem, known: Known, found: Channels) -> Problem:
    """The problem with its filters, from sources of unit power."""
    _check(known, problem.recording, found.count, problem.asked)
    levels = source_levels(known, found)
    true_sources = _Scaled(known.true_sources, levels) if known.true_sources else None
    filters = known.filters[found.usable] / found.levels[:, None, None] * levels[:, None]
    return replace(problem, sources=len(levels), filters=filters, true_sources=true_sources, training=known.training)


def source_levels(known: Known, found: Channels) -> Array:
    """The level of a source that has unit power in the problem."""
    energy = np.sum((known.filters[found.usable] / found.levels[:, None, None]) ** 2, -1).mean(0)
    if not energy.all():
        raise InputError(f"the filter of source {np.argmin(energy) + 1} is silent at every usable mic")
    return 1 / np.sqrt(len(energy) * energy)


def _check(known: Known, recording: Recording, channels: int, asked: int | None) -> None:
    mics, sources, _ = known.filters.shape
    if mics != channels:
        raise InputError(f"the filters are for {mics} mics, but the recording has {channels} channels")
    if sources > MAX_SOURCES:
        raise InputError(over_limit(f"{sources} filters", f"{MAX_SOURCES} sources"))
    if asked not in (None, sources):
        raise InputError(f"`sources` is {asked}, but there are filters for {sources}")
    if not np.isfinite(known.filters).all():
        raise InputError("the filters hold NaN or infinity")
    if (true := known.true_sources) is None:
        return
    if true.channels != sources:
        raise InputError(f"there are {sources} filters but {true.channels} true sources; give a dry mono file for each")
    if (true.rate, true.samples) != (recording.rate, recording.samples):
        raise InputError(
            f"the true sources have {true.samples} samples at {true.rate} Hz, "
            f"but the recording has {recording.samples} at {recording.rate} Hz"
        )
